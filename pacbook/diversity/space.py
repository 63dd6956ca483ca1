"""The visited states of a set of trajectories."""

from functools import cached_property

import numpy as np

from pacbook.reach import ReachSource, index_states
from pacbook.trajectories.collection import Episodes, as_trajectories, split

_EXACT_MEDIAN_STATES, _EXACT_MEDIAN_POINTS, _MEDIAN_SAMPLE = 16_000, 3000, 2000
_STRIP = 128  # rows of distances at a time


class Space:
    """Trajectories as sequences of indices into their distinct states."""

    def __init__(self, trajectories: Episodes, reach: ReachSource | None) -> None:
        self.runs = as_trajectories(trajectories)
        self.indexed = index_states(self.runs, reach)
        self.sequences = split(self.indexed.codes, np.diff(self.indexed.offsets))
        self.size = len(self.indexed.states)

    @cached_property
    def median_distance(self) -> float:
        """Of the positive distances among the distinct states; 1 where there is none to scale."""
        states = np.arange(self.size)
        if self.size > (_EXACT_MEDIAN_POINTS if self.indexed.continuous else _EXACT_MEDIAN_STATES):
            states = np.random.default_rng(0).choice(self.size, _MEDIAN_SAMPLE, replace=False)
        strips = (
            self._positive(states[: top + _STRIP], top) for top in range(0, len(states), _STRIP)
        )
        if len(states) <= _EXACT_MEDIAN_POINTS:
            found = np.concatenate(list(strips))
            return float(np.median(found, overwrite_input=True)) if len(found) else 1.0
        # Among many discrete states the same few distances recur, so a tally takes no room.
        values, counts = np.hstack([np.unique(strip, return_counts=True) for strip in strips])
        order = np.argsort(values)
        below = np.cumsum(counts[order])
        middle = np.searchsorted(below, [(counts.sum() - 1) // 2, counts.sum() // 2], side="right")
        return float(values[order[middle]].mean()) if len(values) else 1.0

    def _positive(self, states: np.ndarray, top: int) -> np.ndarray:
        """Distances from each state from `top` on, to those before it."""
        block = self.indexed.between(states[top:], states)
        return block[(block > 0) & np.tri(len(block), len(states), top, dtype=bool)]
