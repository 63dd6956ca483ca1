"""An estimate of either score, for more trajectories than the exact one can take."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pacbook.diversity.routes import default_sigma, route_score
from pacbook.diversity.space import Space
from pacbook.diversity.temporal_vendi import published_sigma, tvs
from pacbook.intervals import mean_interval
from pacbook.progress import progress
from pacbook.reach import time_to_reach
from pacbook.trajectories import as_trajectories

_MEASURES: dict[str, Any] = {
    "TVS": (tvs, lambda runs, reach: published_sigma(Space(runs, reach))),
    "route score": (route_score, default_sigma),
}


@dataclass(frozen=True)
class Estimate:
    """Not an exact score. `low` and `high` cover the noise of subsampling, and not any bias."""

    measure: str
    score: float
    low: float
    high: float
    sigma: float
    trajectories: int
    sample: int

    def __repr__(self) -> str:
        return (
            f"Estimated {self.measure} {self.score:.2f} ({self.low:.2f} to {self.high:.2f}) over "
            f"{self.trajectories:,} trajectories, from subsamples of {self.sample:,}"
        )


def estimate(
    trajectories: Any,
    reach: Any,
    measure: Literal["TVS", "route score"] = "TVS",
    *,
    sigma: float | None = None,
    band: float | None = None,
    sample: int = 1500,
    repeats: int = 4,
    seed: int = 0,
) -> Estimate:
    """Estimate the order-2 score of all N trajectories from `repeats` subsamples.

    A subsample scores lower than the whole. But for a semidefinite matrix, 1 / score is the mean
    squared similarity, whose expectation is a straight line in 1 / size. So we score each subsample
    and halves of it, and follow the line out to N. Sigma comes from all the trajectories.
    """
    if measure not in _MEASURES:
        raise ValueError(f'measure is "TVS" or "route score", not {measure!r}')
    runs = as_trajectories(trajectories)
    reach, total = time_to_reach(runs if reach is None else reach), len(runs)
    sample = min(sample, total)
    if sample < 2 or repeats < 2:
        raise ValueError("an estimate needs 2 or more repeats, of 2 or more trajectories")
    scorer, rule = _MEASURES[measure]
    sigma = rule(runs, reach) if sigma is None else sigma
    settings = (reach, sigma) if band is None else (reach, sigma, band)
    generator, inverses = np.random.default_rng(seed), []
    for _ in progress(range(repeats), description="estimating"):
        result = scorer(runs[generator.choice(total, sample, replace=False)], *settings)
        half = sample // 2
        halves = result.convergence([half], draws=8, seed=int(generator.integers(2**32)))
        slope = ((1 / halves["score"]).mean() - 1 / result.score) / (1 / half - 1 / sample)
        inverses.append(1 / result.score + slope * (1 / total - 1 / sample))
    least, most = mean_interval(inverses)
    score, low, high = (1 / np.clip([np.mean(inverses), most, least], 1 / total, 1)).tolist()
    return Estimate(measure, score, low, high, sigma, total, sample)
