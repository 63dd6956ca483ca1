"""Intervals for means over episodes that come in groups, such as conditions or training runs."""

import numpy as np
from scipy import special

from pacbook.intervals import Interval

TAIL = 0.025  # on each side of a 95% interval


def margin(totals: np.ndarray, counts: np.ndarray) -> float:
    """Half of Student's interval for sum(totals) / sum(counts), leaving out a group at a time."""
    groups = len(totals)
    if groups < 2:
        return np.nan
    without = (totals.sum() - totals) / (counts.sum() - counts)
    return float(special.stdtrit(groups - 1, 1 - TAIL) * np.sqrt((groups - 1) * without.var()))


def bounded_interval(mean: float, margin: float, most: float) -> Interval:
    """An interval for a mean of values from 0 to 1, which stays honest near both ends.

    It is Clopper and Pearson's, for the number of independent tosses that would give this margin
    (Korn and Graubard), but no more than `most`: what varies rarely may not have varied yet.
    """
    spread = mean * (1 - mean) * special.ndtri(1 - TAIL) ** 2
    tosses = min(spread / margin**2, most) if margin > 1e-9 and spread > 0 else most
    heads, tails = mean * tosses, (1 - mean) * tosses
    low = special.betaincinv(heads, tails + 1, TAIL) if heads > 1e-9 else 0
    high = special.betaincinv(heads + 1, tails, 1 - TAIL) if tails > 1e-9 else 1
    return Interval(float(low), float(high))


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The rows that have each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(labels[order][1:] != labels[order][:-1]) + 1)
