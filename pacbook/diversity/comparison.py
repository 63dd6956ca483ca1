"""Several agents side by side: performance, both diversity scores, and simpler measures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from pacbook.diversity.routes import Routes, route_score
from pacbook.diversity.space import Space
from pacbook.diversity.temporal_vendi import published_sigma, tvs
from pacbook.diversity.vendi import effective_number
from pacbook.progress import progress
from pacbook.reach import Reach, time_to_reach
from pacbook.trajectories import Trajectories, as_trajectories
from pacbook.trajectories.collection import split

TVS, ROUTES = "TVS", "route score"
ENOUGH_WINS = 20
_LARGEST_DEFAULT_SIZE = 128
_LEVEL = 1.1  # a score has levelled off if twice the episodes or more add under a tenth


def compare(agents: Any, reach: Any, **options: Any) -> pd.DataFrame:
    """A table with a row for each agent. `Comparison` lists the options and the columns."""
    return Comparison(agents, reach, **options).table


class Comparison:
    """Agents scored at one sigma for each measure, and at one common sample size.

    Args:
        agents: a dict from name to trajectories, or one `Trajectories` that names its agents.
        reach: the distance between states, as for `tvs`.
        scored: "wins", "all", or "auto": an agent's wins if it has 20 or more, otherwise all.
        sigma: for the TVS. The default applies its rule to all the scored episodes together.
        route_sigma: the same for the route score.
        band: for the TVS.
        q: the order of both scores.
        size: the common sample size: by default half of the fewest scored episodes, up to 128.
        seed: for the subsamples.

    Attributes:
        table: performance over all episodes; then `scored` and `scored episodes`, over which the
            rest is measured: `TVS`, `lengths only`, `route score`, `coverage` (the share of open
            cells, or else of the states that any agent visited) and `entropy` (of the visits, in
            nats); both scores at the common size `n` with 95% intervals; and which of them are
            `still rising` at n. Columns that nothing recorded are left out.
        runs: each agent's episodes.
        chosen: which of them were scored.
        scores: the `Diversity` of each, as `scores["TVS"][name]` and `scores["route score"][name]`.
    """

    def __init__(
        self,
        agents: Any,
        reach: Any,
        *,
        scored: Literal["auto", "wins", "all"] = "auto",
        sigma: float | None = None,
        route_sigma: float | None = None,
        band: float = 0.2,
        q: float = 2,
        size: int | None = None,
        seed: int = 0,
    ) -> None:
        self.runs = _named(agents)
        kinds = {name: _which(name, runs, scored) for name, runs in self.runs.items()}
        self.chosen = {
            name: np.asarray(runs.wins) if kinds[name] == "wins" else np.ones(len(runs), dtype=bool)
            for name, runs in self.runs.items()
        }
        pooled = Trajectories.join({n: _numbered(r)[self.chosen[n]] for n, r in self.runs.items()})
        if reach is not None and not isinstance(reach, Reach):
            reach = time_to_reach(reach)
        space = Space(pooled, reach)
        counts = np.array([chosen.sum() for chosen in self.chosen.values()])
        rows = dict(zip(self.runs, split(np.arange(len(pooled)), counts), strict=True))
        size = _common_size(counts, size)
        reach = time_to_reach(pooled) if reach is None else reach
        sigma = published_sigma(space) if sigma is None else sigma
        route_sigma = Routes.of(pooled, reach).sigma if route_sigma is None else route_sigma
        self.scores: dict[str, Any] = {
            TVS: {n: tvs(pooled[r], reach, sigma, band, q) for n, r in rows.items()},
            ROUTES: {n: route_score(pooled[r], reach, route_sigma, q=q) for n, r in rows.items()},
        }
        walls = getattr(reach, "walls", None)
        states = space.size if walls is None else int((~walls).sum())
        records = [
            _performance(self.runs[name])
            | {"scored": kinds[name], "scored episodes": len(rows[name])}
            | {TVS: self.scores[TVS][name].score}
            | {"lengths only": self.scores[TVS][name].lengths_only}
            | {ROUTES: self.scores[ROUTES][name].score}
            | _occupancy(space, rows[name], states)
            | self._at_size(name, size, seed)
            for name in progress(self.runs, description="comparing")
        ]
        index = pd.Index(list(self.runs), name="agent", tupleize_cols=False)
        self.table = pd.DataFrame(records, index).dropna(axis="columns", how="all")
        self.table.attrs = {"sigma": self.sigma(TVS), "route_sigma": self.sigma(ROUTES)}

    def sigma(self, measure: str) -> float:
        """The one sigma at which every agent got its "TVS" or its "route score"."""
        return next(iter(self.scores[measure].values())).sigma

    def _at_size(self, name: Any, size: int, seed: int) -> dict[str, Any]:
        if len(self.scores[TVS][name]) < 2 * size:
            return {}
        columns: dict[str, Any] = {"n": size}
        rising = []
        for measure, results in self.scores.items():
            _, score, low, high = results[name].at_size(size, seed=seed)
            columns |= {f"{measure} at n": score, f"{measure} low": low, f"{measure} high": high}
            if results[name].score > _LEVEL * score:
                rising.append(measure)
        return columns | {"still rising": ("neither", "".join(rising), "both")[len(rising)]}

    def _repr_html_(self) -> str:
        return self.table.round(2).to_html()


def _named(agents: Any) -> dict[Any, Trajectories]:
    if not isinstance(agents, Mapping):
        return as_trajectories(agents).by_agent()
    if not agents:
        raise ValueError("there are no agents to compare")
    named = {}
    for name, episodes in agents.items():
        try:
            named[name] = as_trajectories(episodes)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return named


def _numbered(runs: Trajectories) -> Trajectories:
    """So that an error among the pooled episodes gives the agent's own episode number."""
    return runs if runs.names is not None else replace(runs, names=np.arange(len(runs)))


def _which(name: Any, runs: Trajectories, scored: str) -> str:
    wins = 0 if runs.wins is None else runs.wins.sum()
    if scored not in ("auto", "wins", "all"):
        raise ValueError(f'scored is "auto", "wins" or "all", not {scored!r}')
    if scored == "wins" and not wins:
        raise ValueError(f'{name} has no recorded wins to score; use scored="auto" or "all"')
    return scored if scored != "auto" else "wins" if wins >= ENOUGH_WINS else "all"


def _common_size(counts: np.ndarray, size: int | None) -> int:
    """An agent with under four episodes gets no interval, rather than spoil the others'."""
    half = int(counts.min(where=counts >= 4, initial=max(counts.max(), 4))) // 2
    if size is not None and not 1 <= size <= half:
        raise ValueError(f"size must be from 1 to {half}, half of the fewest scored, not {size}")
    return size or min(half, _LARGEST_DEFAULT_SIZE)


def _performance(runs: Trajectories) -> dict[str, Any]:
    recorded = {"win rate": runs.wins, "return": runs.returns, "score": runs.scores}
    means = {name: np.nan if values is None else values.mean() for name, values in recorded.items()}
    fallbacks = np.nan if runs.fallback_moves is None else runs.fallback_moves.sum()
    return {
        "episodes": len(runs),
        **means,
        "length": runs.lengths.mean(),
        "fallback share": fallbacks / max(runs.lengths.sum(), 1),
    }


def _occupancy(space: Space, rows: np.ndarray, states: int) -> dict[str, float]:
    if space.indexed.continuous:
        return {}
    visits = np.bincount(np.concatenate([space.sequences[row] for row in rows]))
    return {
        "coverage": np.count_nonzero(visits) / states,
        "entropy": float(np.log(effective_number(visits / visits.sum(), 1))),
    }
