"""The visited states of a set of trajectories, their distances, and the local kernel on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacbook.reach import Indexed, index_states
from pacbook.reach.base import MAX_TABLE_STATES
from pacbook.trajectories.collection import as_trajectories, split

_CONTINUOUS_TABLE_STATES = 3000  # each point is visited once, so a larger table saves nothing
_MEDIAN_SAMPLE = 2000
_STEP_BLOCK = 64
_STRIP = 12  # rows of kappa at a time: few enough to hug the band and stay in the cache


class Space:
    """Trajectories as sequences of indices into their distinct states.

    `table` holds all the distances, or is None where there are too many states for one.
    """

    def __init__(self, trajectories: Any, reach: Any) -> None:
        self.runs = as_trajectories(trajectories)
        self.indexed = index_states(self.runs, reach)
        self.sequences = split(self.indexed.codes, np.diff(self.indexed.offsets))
        self.size = len(self.indexed.states)

    @cached_property
    def table(self) -> np.ndarray | None:
        most = _CONTINUOUS_TABLE_STATES if self.indexed.continuous else MAX_TABLE_STATES
        return self.indexed.distances() if self.size <= most else None

    @cached_property
    def median_distance(self) -> float:
        """Of the positive distances among the distinct states; 1 where there is none to scale."""
        table = self.table
        if table is None:
            sample = np.random.default_rng(0).choice(self.size, _MEDIAN_SAMPLE, replace=False)
            table = self.indexed.between(sample, sample)
        positive = table[(table > 0) & np.tri(len(table), dtype=bool)]
        return float(np.median(positive, overwrite_input=True)) if len(positive) else 1.0

    def step_lengths(self, states: np.ndarray) -> np.ndarray:
        """The distance from each of these states to the next."""
        if self.table is not None:
            return self.table[states[:-1], states[1:]]
        blocks = (states[i : i + _STEP_BLOCK + 1] for i in range(0, len(states), _STEP_BLOCK))
        return np.concatenate([self.indexed.between(b, b).diagonal(1) for b in blocks])

    def local_kernel(self, sigma: float) -> "LocalKernel":
        if self.table is None:
            return LocalKernel(sigma, indexed=self.indexed)
        return LocalKernel(sigma, table=_kappa(self.table, sigma))


@dataclass(frozen=True, eq=False)
class LocalKernel:
    """kappa = exp(-d / sigma): a ready `table`, or else worked out block by block."""

    sigma: float
    table: np.ndarray | None = None
    indexed: Indexed | None = None

    def block(
        self, query: np.ndarray, lanes: np.ndarray, half_width: int
    ) -> tuple[np.ndarray, ...]:
        """A table of kappa, and the rows of `query` and the columns of `lanes[step, lane]` in it.

        Without a ready table, only what lies inside the band is filled in.
        """
        if self.indexed is None:
            assert self.table is not None
            return self.table, query, lanes
        table, width = np.empty((len(query), lanes.size)), lanes.shape[1]
        for top in range(0, len(query), _STRIP):
            rows = slice(top, top + _STRIP)
            band = slice(max(top - half_width, 0) * width, (top + _STRIP + half_width) * width)
            distances = self.indexed.between(query[rows], lanes.ravel()[band])
            table[rows, band] = _kappa(distances, self.sigma)
        places = np.arange(lanes.size, dtype=np.int32).reshape(lanes.shape)
        return table, np.arange(len(query), dtype=np.int32), places


def _kappa(distances: np.ndarray, sigma: float) -> np.ndarray:
    scaled = np.divide(distances, -sigma, order="C")
    return np.exp(scaled, out=scaled)
