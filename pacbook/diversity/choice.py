"""Choice: the diversity that is left when the world's luck is held fixed."""

from typing import NamedTuple

import numpy as np

from pacbook.diversity.resampling import bounded_interval, margin, members

_ALIKE = 0.5  # squared similarities that add up to less than this hold no pair that is alike


class Choice(NamedTuple):
    """How many ways an agent takes when the world decides everything else alike.

    Attributes:
        score: 1 over the mean squared similarity of two different episodes of one condition.
        low: the lower end of a 95% interval, over conditions.
        high: the upper end. Where no two are alike it is infinite, and `score` is only `low`.

    Example:
        >>> routes, conditions = np.array([0, 0, 1, 1]), ["wet", "wet", "dry", "dry"]
        >>> pb.diversity.from_similarity(routes[:, None] == routes, 2, conditions).choice().score
        1.0
    """

    score: float
    low: float
    high: float


def choice(distinct: np.ndarray, kinds: np.ndarray, conditions: np.ndarray) -> Choice:
    """Episode i is row `kinds[i]` of the similarities `distinct`, and met `conditions[i]`."""
    groups = [rows for rows in members(conditions) if len(rows) > 1]
    likeness = [_likeness(distinct, kinds[rows]) for rows in groups]
    sizes = np.array([len(rows) for rows in groups])
    totals, pairs = np.array([each.sum() / 2 for each in likeness]), sizes * (sizes - 1) / 2
    mean = float(np.clip(totals.sum() / pairs.sum(), 0, 1))
    if len(groups) == 1 and sizes[0] > 2:
        # Leave out an episode at a time instead. Each pair belongs to two, which doubles its pull.
        spread = 2 * margin(likeness[0], np.full(sizes[0], sizes[0] - 1))
    else:
        spread = margin(totals, pairs)
    # An episode that strays from the rest spoils all its pairs at once.
    least, most = bounded_interval(mean, spread, pairs.sum() if mean < 0.5 else sizes.sum() / 2)
    if totals.sum() < _ALIKE:
        return Choice(1 / most, 1 / most, np.inf)
    return Choice(1 / mean, 1 / most, 1 / least if least > 1e-12 else np.inf)


def has_repeats(conditions: np.ndarray | None) -> bool:
    return conditions is not None and len(np.unique(conditions)) < len(conditions)


def _likeness(distinct: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Each episode's squared similarities to the others, summed."""
    rows, places, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    squares = distinct[np.ix_(rows, rows)].astype(float) ** 2
    np.fill_diagonal(squares, 1)
    return (squares @ counts)[places] - 1
