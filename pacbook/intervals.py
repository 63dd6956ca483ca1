"""Confidence intervals for a mean and for a share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Interval(NamedTuple):
    low: float
    high: float


def mean_interval(values: ArrayLike, level: float = 0.95) -> Interval:
    """Student's interval for the mean of independent values; NaN for fewer than two."""
    sample = np.asarray(values, dtype=float)
    if sample.size < 2:
        return Interval(np.nan, np.nan)
    margin = stats.t.ppf((1 + level) / 2, sample.size - 1) * sample.std(ddof=1) / sample.size**0.5
    return Interval(float(sample.mean() - margin), float(sample.mean() + margin))


def share_interval(outcomes: ArrayLike, level: float = 0.95) -> Interval:
    """Wilson's interval for the share of true outcomes, which stays honest at 0 and 1."""
    sample = np.asarray(outcomes, dtype=bool)
    bounds = stats.binomtest(int(sample.sum()), sample.size).proportion_ci(level, method="wilson")
    return Interval(float(bounds.low), float(bounds.high))
