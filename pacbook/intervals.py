"""Confidence intervals for a mean and for a share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Interval(NamedTuple):
    """The two ends of a confidence interval.

    Attributes:
        low: The lower end.
        high: The upper end.

    >>> low, high = pb.intervals.mean_interval([2, 2, 2])
    >>> low, high
    (2.0, 2.0)
    """

    low: float
    high: float


def mean_interval(values: ArrayLike, level: float = 0.95) -> Interval:
    """Student's interval for the mean of independent values.

    Args:
        values: The sample, such as one score for each seed.
        level: The share of such intervals that hold the true mean.

    Returns:
        The interval, or NaN at both ends for fewer than two values.

    >>> np.round(pb.intervals.mean_interval([4, 5, 6]), 2).tolist()
    [2.52, 7.48]
    """
    sample = np.asarray(values, dtype=float)
    if sample.size < 2:
        return Interval(np.nan, np.nan)
    margin = stats.t.ppf((1 + level) / 2, sample.size - 1) * sample.std(ddof=1) / sample.size**0.5
    return Interval(float(sample.mean() - margin), float(sample.mean() + margin))


def share_interval(outcomes: ArrayLike, level: float = 0.95) -> Interval:
    """Wilson's interval for the share of true outcomes, which stays honest at 0 and 1.

    Args:
        outcomes: True or false for each trial, such as `runs.wins`.
        level: The share of such intervals that hold the true share.

    Returns:
        The interval.

    >>> np.round(pb.intervals.share_interval([True] * 20), 2).tolist()
    [0.84, 1.0]
    """
    sample = np.asarray(outcomes, dtype=bool)
    bounds = stats.binomtest(int(sample.sum()), sample.size).proportion_ci(level, method="wilson")
    return Interval(float(bounds.low), float(bounds.high))
