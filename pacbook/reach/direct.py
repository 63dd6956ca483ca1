"""Distances that are given outright: a matrix, or a function of two states."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pacbook.checks import limit
from pacbook.progress import progress
from pacbook.reach.base import (
    Indexed,
    Reach,
    check_table,
    filled,
    largest_finite,
    longer_way,
    look_up,
    positive_finite,
    sample,
)
from pacbook.reach.visits import Visits, distinct, plain, used

MAX_FUNCTION_STATES = 5_000  # a Python function is called on every ordered pair


class MatrixReach(Reach):
    """States are indices into a square array."""

    def __init__(self, matrix: np.ndarray) -> None:
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
            raise ValueError(
                f"a matrix of distances must be square, not {matrix.shape}. For walls pass "
                "a bool array, and to estimate distances from episodes pass Trajectories(episodes)"
            )
        check_table(len(matrix))
        super().__init__(f"a matrix over {len(matrix):,} states")
        table = _symmetric(np.asarray(matrix, dtype=float), np.arange(len(matrix)))
        some = sample(len(table), 1_000)
        self.world_distances = positive_finite(table[np.ix_(some, some)])
        self._table = filled(table)

    def _index(self, visits: Visits) -> Indexed:
        size = len(self._table)
        states = visits.whole_numbers((), "an index into the matrix (walls need a bool array)")
        visits.require((states >= 0) & (states < size), f"is outside the {size} x {size} matrix")
        visited, codes = used(states, size)
        return Indexed(codes, visits.offsets, visited, partial(look_up, self._table, visited))


class FunctionReach(Reach):
    """A function of two states. It gets cells as tuples and continuous states as arrays."""

    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        super().__init__("a function")
        self._function = function

    def _index(self, visits: Visits) -> Indexed:
        states, codes = distinct(visits.states)
        advice = 'name a SciPy metric, such as pb.time_to_reach("euclidean")'
        limit("distinct states under a Python function", len(states), MAX_FUNCTION_STATES, advice)
        given = list(states) if visits.continuous else [plain(state) for state in states]
        table = np.empty((len(states), len(states)))
        for row, first in enumerate(progress(given, description="distances")):
            table[row] = [self._function(first, second) for second in given]
        measure = partial(look_up, filled(_symmetric(table, states)), np.arange(len(states)))
        return Indexed(codes, visits.offsets, states, measure)


def _symmetric(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """A checked table of distances, with the longer way for both directions."""
    if not table.min() >= 0:
        row, column = np.argwhere(~(table >= 0))[0]
        raise ValueError(
            f"the distance from state {plain(states[row])} to {plain(states[column])} is "
            f"{table[row, column]}; distances are at least 0, and inf where there is no way"
        )
    for row in np.flatnonzero(table.diagonal() > 1e-6 * largest_finite(table))[:1]:
        raise ValueError(
            f"the distance from state {plain(states[row])} to itself is {table[row, row]}, not 0"
        )
    table = longer_way(table, table.T)
    np.fill_diagonal(table, 0)
    return table
