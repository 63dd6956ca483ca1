"""One row of a comparison: an agent's performance, and its scores at the common settings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pacbook.diversity.choice import has_repeats
from pacbook.diversity.resampling import bounded_interval, margin, members
from pacbook.diversity.results import Diversity
from pacbook.diversity.routes import route_score
from pacbook.diversity.tables import ROUTES, TVS
from pacbook.diversity.temporal_vendi import affordable, tvs
from pacbook.diversity.vendi import effective_number
from pacbook.intervals import mean_interval, share_interval
from pacbook.reach import Reach
from pacbook.reach.visits import Visits, distinct
from pacbook.seeds import generator
from pacbook.trajectories import Trajectories

FEWEST_FOR_INTERVAL = 4
_LEVEL = 1.1  # a score has levelled off if all the episodes add under a tenth
_SIZES_SAMPLED = 4  # a TVS that is too slow in full comes from this many times n episodes


@dataclass(frozen=True)
class Settings:
    """What every row of a comparison shares."""

    sigma: float
    route_sigma: float
    band: float
    q: float
    size: int
    seed: int


@dataclass
class Measured:
    """Figures by column, the results behind them, and why any is missing."""

    figures: dict[str, Any] = field(default_factory=dict)
    results: dict[str, Diversity] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def measure(runs: Trajectories, reach: Reach, settings: Settings) -> Measured:
    """Both scores of these episodes, in full and at the common size, and their choice."""
    routes = route_score(runs, reach, settings.route_sigma, q=settings.q)
    found = Measured(results={ROUTES: routes})
    samples = dict(found.results)
    if routes.estimated:
        found.notes.append("there are so many routes that the route score is an estimate")
    most = affordable(runs, settings.band)
    if most == len(runs):
        result = tvs(runs, reach, settings.sigma, settings.band, settings.q)
        found.results[TVS] = samples[TVS] = result
        found.figures["lengths only"] = result.lengths_only
    elif most >= max(settings.size, FEWEST_FOR_INTERVAL):
        count = min(most, _SIZES_SAMPLED * settings.size)
        drawn = runs[generator(settings.seed).choice(len(runs), count, replace=False)]
        samples[TVS] = tvs(drawn, reach, settings.sigma, settings.band, settings.q)
        found.notes.append(f"too much for a quick TVS, so TVS at n is from {count} random episodes")
    else:
        found.notes.append("these episodes are too long for a quick TVS; see pb.tvs")
    found.figures |= {name: result.score for name, result in found.results.items()}
    if has_repeats(runs.conditions):
        found.figures |= zip(("choice", "choice low", "choice high"), routes.choice(), strict=True)
        if found.figures["choice"] == found.figures["choice low"] != 1:
            found.notes.append("no two repeats are alike, so choice is a lower bound")
    if len(runs) < max(settings.size, FEWEST_FOR_INTERVAL):
        advice = "; pass a smaller size=" if len(runs) >= FEWEST_FOR_INTERVAL else ""
        found.notes.append(f"too few episodes for a score at n = {settings.size}{advice}")
        return found
    for name, sample in samples.items():
        size, score, low, high = sample.at_size(settings.size, seed=settings.seed)
        found.figures |= {
            "n": size,
            f"{name} at n": score,
            f"{name} low": low,
            f"{name} high": high,
        }
    return found


def over_runs(runs: list[Measured]) -> Measured:
    """The mean of each figure, with intervals over the training runs in place of their own."""
    figures = pd.DataFrame([run.figures for run in runs])
    means = figures.mean().to_dict()
    for name, column in {TVS: f"{TVS} at n", ROUTES: f"{ROUTES} at n", "choice": "choice"}.items():
        if column in figures:
            low, high = mean_interval(figures[column].dropna())
            endless = np.isinf(figures[f"{name} high"]).any()
            means |= {
                f"{name} low": np.maximum(low, 1),
                f"{name} high": np.inf if endless else high,
            }
    notes = pd.Series([note for run in runs for note in run.notes]).value_counts(sort=False)
    return Measured(means, {}, [f"in {count} of its runs, {note}" for note, count in notes.items()])


def still_rising(figures: dict[str, Any]) -> str | None:
    if "n" not in figures:
        return None
    rising = [
        name
        for name in (TVS, ROUTES)
        if figures.get(name, 0) > _LEVEL * figures.get(f"{name} at n", np.inf)
    ]
    return ("neither", "".join(rising), "both")[len(rising)]


def performance(runs: Trajectories) -> dict[str, Any]:
    """Means over all episodes, with intervals over training runs, or else whole conditions."""
    labels = [each for each in (runs.training_runs, runs.conditions) if each is not None]
    groups = next((rows for rows in map(members, labels) if len(rows) > 1), None)
    figures: dict[str, Any] = {"episodes": len(runs)}
    recorded = {"win rate": runs.wins, "return": runs.returns, "score": runs.scores}
    for name, values in (recorded | {"length": runs.lengths}).items():
        if values is not None:
            low, high = _interval(values, groups)
            figures |= {name: values.mean(), f"{name} low": low, f"{name} high": high}
    if runs.fallback_moves is not None:
        figures["fallback share"] = runs.fallback_moves.sum() / max(runs.lengths.sum(), 1)
    return figures


def occupancy(runs: Trajectories, states: int) -> dict[str, float]:
    visits = np.bincount(distinct(Visits(runs).states)[1])
    entropy = float(np.log(effective_number(visits / visits.sum(), 1)))
    return {"coverage": len(visits) / states, "entropy": entropy}


def _interval(values: np.ndarray, groups: list[np.ndarray] | None) -> tuple[float, float]:
    if groups is None:
        return share_interval(values) if values.dtype == bool else mean_interval(values)
    totals, counts = np.array([(values[rows].sum(), len(rows)) for rows in groups]).T
    mean, spread = values.mean(), margin(totals, counts)
    if values.dtype == bool:
        return bounded_interval(mean, spread, len(values))
    return mean - spread, mean + spread
