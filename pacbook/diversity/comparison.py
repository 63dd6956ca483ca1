"""Several agents side by side: performance, both diversity scores, choice, and simpler measures."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from pacbook.checks import whole
from pacbook.diversity.choice import has_repeats
from pacbook.diversity.differences import FEWEST_RUNS, Difference, difference
from pacbook.diversity.leaders import contenders, leaders, spread_out
from pacbook.diversity.measurements import (
    FEWEST_FOR_INTERVAL,
    Measured,
    Settings,
    measure,
    occupancy,
    over_runs,
    performance,
    still_rising,
)
from pacbook.diversity.results import Diversity
from pacbook.diversity.routes import Routes
from pacbook.diversity.space import Space
from pacbook.diversity.tables import ROUTES, TVS, Table
from pacbook.diversity.temporal_vendi import check_settings, published_sigma
from pacbook.progress import progress
from pacbook.reach import Reach, ReachSource, resolve, time_to_reach
from pacbook.reach.visits import Visits, distinct
from pacbook.seeds import Seed, seed_number
from pacbook.trajectories import Episodes, Trajectories, as_trajectories

ENOUGH_WINS = 20
_LARGEST_DEFAULT_SIZE = 128
_VISITS_FOR_SIGMA = 500_000  # beyond this many, the rule's medians come from some of the episodes
_ENDS = ("", " low", " high")
_COLUMNS = [
    *("episodes", "training runs"),
    *(name + end for name in ("win rate", "return", "score", "length") for end in _ENDS),
    *("fallback share", "scored", "scored episodes", TVS, "lengths only", ROUTES),
    *(f"{TVS} pooled", f"{ROUTES} pooled", "coverage", "entropy"),
    *("choice" + end for end in _ENDS),
    *("n", *(name + end for name in (TVS, ROUTES) for end in (" at n", " low", " high"))),
    *("still rising", "sigma", "sigma from", "route sigma", "route sigma from", "note"),
]

Agents: TypeAlias = Mapping[Any, Episodes | Sequence[Trajectories]] | Episodes
Scored: TypeAlias = Literal["auto", "wins", "all"]


def compare(
    agents: Agents,
    reach: ReachSource | None = None,
    *,
    scored: Scored = "auto",
    sigma: float | None = None,
    route_sigma: float | None = None,
    band: float = 0.2,
    q: float = 2,
    size: int | None = None,
    seed: Seed = 0,
) -> pd.DataFrame:
    """A table of how well and how variously each agent plays, comparable from row to row.

    The best agents (by wins, then returns, then headway) set both sigmas, so that adding an idle
    or a lost baseline moves no other row. Rank agents by `route score at n`.

    Args:
        agents: a dict from name to episodes, or to a list of `Trajectories`, one for each training
            run; or one `Trajectories` that names its agents.
        reach: the distance between states, as for `tvs`.
        scored: "auto" scores the wins where success is recorded, and leaves blank an agent that
            has under 20 and lost the rest. "wins" scores however few. "all" scores every episode.
        sigma: for the TVS; by default its published rule, on the best agents' scored episodes.
        route_sigma: for the route score; by default from the world, or else those same episodes.
        band: for the TVS.
        q: the order of both scores.
        size: the common sample size n: by default half of the fewest scored episodes, up to 128,
            among the best agents and those that win at least half as often.
        seed: for the subsamples.

    Returns:
        A row for each agent. Its performance is over all episodes; `TVS`, `lengths only`,
        `route score`, `coverage`, `entropy` and, given repeats, `choice` are over the scored ones.
        `TVS low` and `route score low` (and `high`) are 95% intervals for the scores `at n`. With
        training runs a score is the mean within a run, its interval is over runs, and `pooled`
        stands beside it. `note` explains any blank. What nothing recorded is left out.

    Example:
        >>> left, right = [0, 1, 2], [0, 3, 2]
        >>> table = pb.compare({"one": [left] * 8, "two": [left, right] * 4}, 1 - np.eye(4))
        >>> table["route score"].round(1).to_dict()
        {'one': 1.0, 'two': 2.0}
    """
    return Comparison(
        agents,
        reach,
        scored=scored,
        sigma=sigma,
        route_sigma=route_sigma,
        band=band,
        q=q,
        size=size,
        seed=seed,
    ).table


class Comparison:
    """What `compare` works out, with the results behind its table. It takes the same arguments.

    Attributes:
        table: the table that `compare` returns.
        by_run: the scores of each training run that was scored, indexed by agent and run.
        runs: each agent's episodes.
        chosen: which of them were scored.
        scores: their results, as `scores["TVS"][name]` and `scores["route score"][name]`,
            for each score that is not blank. An agent's training runs are pooled in it.

    Example:
        >>> comparison = pb.diversity.Comparison({"mine": [[0, 1, 2], [0, 3, 2]]}, 1 - np.eye(4))
        >>> comparison.scores["route score"]["mine"].similarity.round().tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self,
        agents: Agents,
        reach: ReachSource | None = None,
        *,
        scored: Scored = "auto",
        sigma: float | None = None,
        route_sigma: float | None = None,
        band: float = 0.2,
        q: float = 2,
        size: int | None = None,
        seed: Seed = 0,
    ) -> None:
        check_settings(sigma, band, q)
        if scored not in ("auto", "wins", "all"):
            raise ValueError(f'scored is "auto", "wins" or "all", not {scored!r}')
        self.runs = _named(agents)
        self.chosen = {name: _chosen(name, runs, scored) for name, runs in self.runs.items()}
        self.scores: dict[str, dict[Hashable, Diversity]] = {TVS: {}, ROUTES: {}}
        kept = {name: self.runs[name][rows] for name, rows in self.chosen.items() if rows.any()}

        given = None if reach is None else time_to_reach(reach)
        firsts = Trajectories.join([runs[:1] for runs in self.runs.values()])
        resolve(given, firsts).index(firsts)  # refuses agents that played in different layouts
        candidates = {name: self.runs[name] for name in kept or self.runs}
        best, rule = leaders(candidates, given)
        played = Trajectories.join([self.runs[name] for name in best])
        standard = Trajectories.join([kept[name] for name in best]) if kept else played
        shared = resolve(given, played).fitted(standard)
        origin = f"set by {', '.join(map(str, best))} ({rule})"
        scales = _sigmas(standard, shared, sigma, route_sigma, origin)
        size = _common_size([kept[name] for name in contenders(candidates, best) if kept], size)
        settings = Settings(
            scales["sigma"], scales["route sigma"], band, q, size, seed_number(seed)
        )

        states, rows = _countable_states(kept.values(), shared), []
        by_run: dict[tuple[Hashable, str], dict[str, Any]] = {}
        for name, runs in progress(self.runs.items(), description="comparing"):
            found, parts = Measured(), dict[str, Measured]()
            if name in kept:
                own = shared
                if given is None and name not in best:  # moves that it alone made serve it alone
                    own = resolve(None, Trajectories.join([played, runs]))
                found, parts = _measure(kept[name], own, settings, states, _run_count(runs) > 1)
            for label, result in found.results.items():
                self.scores[label][name] = result
            by_run |= {(name, run): part.figures for run, part in parts.items()}
            rows.append(_row(runs, self.chosen[name], scored, found, len(parts)) | scales)
        self.table: pd.DataFrame = _table(rows, list(self.runs))
        self.table.attrs = {"sigma": settings.sigma, "route_sigma": settings.route_sigma}
        index = pd.MultiIndex.from_tuples(list(by_run), names=["agent", "training run"])
        self.by_run = pd.DataFrame(list(by_run.values()), index).filter(_COLUMNS)

    def sigma(self, measure: str) -> float:
        """The one sigma at which every agent got its "TVS" or its "route score"."""
        return self.table.attrs[{TVS: "sigma", ROUTES: "route_sigma"}[measure]]

    def difference(
        self, first: Hashable, second: Hashable, column: str = "route score at n"
    ) -> Difference:
        """Is `first` more diverse than `second`? Each needs three training runs or more.

        `column` is any of `by_run`, such as "choice" or "TVS at n".
        """
        if column not in self.by_run:
            raise ValueError(f"no run has a {column!r}; there are {list(self.by_run)}")
        known, samples = self.by_run[column].dropna(), []
        for name in (first, second):
            if name not in self.runs:
                raise ValueError(f"there is no agent {name!r} among {list(self.runs)}")
            samples.append(np.array([value for key, value in known.items() if key[0] == name]))
            if len(samples[-1]) < FEWEST_RUNS:
                raise ValueError(
                    f"a test over training runs needs {FEWEST_RUNS} or more with a {column!r}, and "
                    f"{name} has {len(samples[-1])}; give it a list of Trajectories, one a run"
                )
        return difference(*samples)

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def _named(agents: Agents) -> dict[Hashable, Trajectories]:
    """Labelled, so that an error gives the agent's name and its own episode number."""
    if isinstance(agents, list | tuple) and agents and isinstance(agents[0], Trajectories):
        agents = {"agent": agents}
    given = agents if isinstance(agents, Mapping) else as_trajectories(agents).by_agent()
    if not given:
        raise ValueError("there are no agents to compare")
    named = {}
    for name, episodes in given.items():
        try:
            runs = Trajectories.join({name: episodes})
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        named[name] = runs if runs.names is not None else replace(runs, names=np.arange(len(runs)))
    return named


def _run_labels(runs: Trajectories) -> np.ndarray:
    return np.zeros(len(runs)) if runs.training_runs is None else runs.training_runs


def _run_count(runs: Trajectories) -> int:
    return len(np.unique(_run_labels(runs)))


def _chosen(name: Hashable, runs: Trajectories, scored: Scored) -> np.ndarray:
    if scored == "wins" and runs.wins is None:
        raise ValueError(f'{name} has no recorded wins to score; use scored="auto" or "all"')
    if scored == "all" or runs.wins is None:
        return np.ones(len(runs), dtype=bool)
    _, run, played = np.unique(_run_labels(runs), return_inverse=True, return_counts=True)
    needed = np.minimum(played, ENOUGH_WINS if scored == "auto" else 1)
    return runs.wins & (np.bincount(run, runs.wins) >= needed)[run]


def _sigmas(
    runs: Trajectories, reach: Reach, sigma: float | None, route_sigma: float | None, origin: str
) -> dict[str, Any]:
    enough = max(_VISITS_FOR_SIGMA * len(runs) // (runs.lengths + 1).sum(), 1)
    routes = Routes.of(runs, reach, route_sigma)
    source = routes.sigma_source.removeprefix("from ")
    return {
        "sigma": published_sigma(Space(spread_out(runs, enough), reach))
        if sigma is None
        else sigma,
        "sigma from": f"the published rule, {origin}" if sigma is None else "given",
        "route sigma": routes.sigma,
        "route sigma from": source if route_sigma or reach.extent else f"{source}, {origin}",
    }


def _common_size(sets: list[Trajectories], size: int | None) -> int:
    """A run with under four episodes gets no interval, rather than spoil the others'."""
    if size is not None:
        return whole("size", size, 1)
    counts = [len(part) for runs in sets for part in runs.by_training_run().values()]
    fewest = min((n for n in counts if n >= FEWEST_FOR_INTERVAL), default=FEWEST_FOR_INTERVAL)
    return min(fewest // 2, _LARGEST_DEFAULT_SIZE)


def _countable_states(sets: Iterable[Trajectories], reach: Reach) -> int | None:
    """What coverage is a share of. Continuous states have none."""
    if reach.walls is not None:
        return int((~reach.walls).sum())
    states = []
    for visits in map(Visits, sets):
        if visits.continuous:
            return None
        states.append(visits.states)
    return len(distinct(np.concatenate(states))[0]) if states else None


def _measure(
    runs: Trajectories, reach: Reach, settings: Settings, states: int | None, trained_again: bool
) -> tuple[Measured, dict[str, Measured]]:
    """The agent's figures, and those of each of its training runs."""
    parts = {}
    for label, part in runs.by_training_run().items():
        parts[label] = found = measure(part, reach, settings)
        found.figures |= occupancy(part, states) if states else {}
    if trained_again:
        found = over_runs(list(parts.values()))
        # A size that is out of reach asks for no interval.
        found.results = measure(runs, reach, replace(settings, size=len(runs) + 1)).results
    found.figures |= {f"{label} pooled": result.score for label, result in found.results.items()}
    return found, parts


def _row(
    runs: Trajectories, chosen: np.ndarray, scored: Scored, found: Measured, scored_runs: int
) -> dict[str, Any]:
    notes, count = list(found.notes), _run_count(runs)
    if runs.wins is not None and scored_runs < count:
        few = f"too few wins to score ({runs.wins.sum()} of {len(runs)})"
        if count > 1:
            few = f"{count - scored_runs} of its {count} training runs have too few wins to score"
        notes.insert(0, f'{few}; scored="all" scores every episode')
    figures = dict(found.figures)
    if has_repeats(runs.conditions) and "choice" not in figures:
        figures["choice"] = np.nan
        if chosen.any():
            notes.append("choice needs two scored episodes of one condition, in one training run")
    return {
        **performance(runs),
        **figures,
        "training runs": count,
        "scored": "all" if scored == "all" or runs.wins is None else "wins",
        "scored episodes": int(chosen.sum()),
        "still rising": still_rising(figures),
        "note": "; ".join(notes),
    }


def _table(rows: list[dict[str, Any]], names: list[Hashable]) -> Table:
    table = pd.DataFrame(rows, pd.Index(names, name="agent", tupleize_cols=False))
    table["still rising"] = table["still rising"].fillna("")
    shown = {*table, TVS, "lengths only", ROUTES}
    if "n" not in table:
        shown -= {"still rising"}
    if table["training runs"].max() == 1:
        shown -= {"training runs", f"{TVS} pooled", f"{ROUTES} pooled"}
    return Table(table.reindex(columns=[column for column in _COLUMNS if column in shown]))
