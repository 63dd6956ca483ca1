"""An estimate of either score from subsamples, at a cost that the user chooses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pacbook.checks import whole
from pacbook.diversity.routes import Routes, route_score
from pacbook.diversity.space import Space
from pacbook.diversity.temporal_vendi import published_sigma, tvs
from pacbook.intervals import mean_interval
from pacbook.progress import progress
from pacbook.reach import ReachSource, resolve
from pacbook.seeds import Seed, generator
from pacbook.trajectories.collection import Episodes, as_trajectories


@dataclass(frozen=True)
class Estimate:
    """Not an exact score.

    Attributes:
        measure: "TVS" or "route score".
        score: the estimate for all the `trajectories`, from subsamples of `sample`.
        low: with `high`, a 95% interval for the noise of subsampling, and not for any bias.
        sigma: as in the score itself.

    Example:
        >>> pb.diversity.estimate([[0, 1]] * 50, sample=10).trajectories
        50
    """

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
    trajectories: Episodes,
    reach: ReachSource | None = None,
    measure: Literal["TVS", "route score"] = "TVS",
    *,
    sigma: float | None = None,
    band: float | None = None,
    sample: int = 1500,
    repeats: int = 4,
    seed: Seed = 0,
) -> Estimate:
    """Estimate the order-2 score of all N trajectories from a few subsamples.

    A subsample scores lower than the whole. But 1 / score is the mean squared similarity (for the
    TVS, nearly), whose expectation is a straight line in 1 / size. So we score each subsample and
    halves of it, and follow the line out to N.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance between states, as for the scores.
        measure: "TVS" or "route score".
        sigma: by default, the measure's own for all the trajectories.
        band: by default, the measure's own.
        sample: the trajectories in each subsample.
        repeats: the number of subsamples.
        seed: of the subsamples.

    Returns:
        The estimate, with an interval.

    Example:
        >>> lanes = [[(0, 5 * lane), (10, 5 * lane)] for lane in range(4)] * 500
        >>> round(pb.diversity.estimate(lanes, None, "route score", sample=200).score)
        4
    """
    if measure not in ("TVS", "route score"):
        raise ValueError(f'measure is "TVS" or "route score", not {measure!r}')
    runs = as_trajectories(trajectories)
    reach, total = resolve(reach, runs).fitted(runs), whole("trajectories", len(runs), 2)
    sample = min(whole("sample", sample, 2), total)
    scorer = tvs if measure == "TVS" else route_score
    if sigma is None:
        sigma = (
            published_sigma(Space(runs, reach)) if scorer is tvs else Routes.of(runs, reach).sigma
        )
    banded = {} if band is None else {"band": band}
    random, inverses, half = generator(seed), [], sample // 2
    for _ in progress(range(whole("repeats", repeats, 2)), description="estimating"):
        result = scorer(runs[random.choice(total, sample, replace=False)], reach, sigma, **banded)
        halves = result.convergence([half], draws=8, seed=random)
        slope = ((1 / halves["score"]).mean() - 1 / result.score) / (1 / half - 1 / sample)
        inverses.append(1 / result.score + slope * (1 / total - 1 / sample))
    least, most = mean_interval(inverses)
    score, low, high = (1 / np.clip([np.mean(inverses), most, least], 1 / total, 1)).tolist()
    return Estimate(measure, score, low, high, sigma, total, sample)
