"""Distances that are given outright: a matrix, a function or a SciPy metric."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pacbook.progress import progress
from pacbook.reach.base import Measure, Reach, check_table, largest_finite, longer_way, look_up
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
        self._table = _completed(np.asarray(matrix, dtype=float), np.arange(len(matrix)))

    def _locate(self, visits: Visits) -> tuple[np.ndarray, np.ndarray, Measure]:
        size = len(self._table)
        states = visits.whole_numbers((), "an index into the matrix (walls need a bool array)")
        visits.require((states >= 0) & (states < size), f"is outside the {size} x {size} matrix")
        visited, codes = used(states, size)
        return visited, codes, partial(look_up, self._table, visited)


class FunctionReach(Reach):
    """A function of two states. It gets cells as tuples and continuous states as arrays."""

    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        super().__init__("a function")
        self._function = function

    def _locate(self, visits: Visits) -> tuple[np.ndarray, np.ndarray, Measure]:
        states, codes = distinct(visits.states)
        if len(states) > MAX_FUNCTION_STATES:
            raise ValueError(
                f"{len(states):,} distinct states is past the limit of {MAX_FUNCTION_STATES:,} for "
                'a Python function; name a SciPy metric, such as pb.time_to_reach("euclidean")'
            )
        given = list(states) if visits.continuous else [plain(state) for state in states]
        table = np.empty((len(states), len(states)))
        for row, first in enumerate(progress(given, description="distances")):
            table[row] = [self._function(first, second) for second in given]
        return states, codes, partial(look_up, _completed(table, states), np.arange(len(states)))


class MetricReach(Reach):
    """A metric of `scipy.spatial.distance.cdist` on the states' coordinates."""

    def __init__(self, metric: str) -> None:
        from scipy.spatial.distance import cdist

        try:
            cdist(np.eye(3, 2), np.eye(3, 2), metric)
        except ValueError:
            raise ValueError(
                f'{metric!r} is not a SciPy metric, such as "euclidean", "seuclidean" or '
                '"cityblock". For a maze or an env, pass the object and not its name'
            ) from None
        super().__init__(f"the {metric} metric")
        self._metric = metric.lower()

    def _locate(self, visits: Visits) -> tuple[np.ndarray, np.ndarray, Measure]:
        if visits.states.dtype.kind == "U":
            visits.require(np.array([False]), "is a name, and a metric needs coordinates")
        states, codes = distinct(visits.states)
        points, metric = states.reshape(len(states), -1).astype(float), self._metric
        # cdist would fit these two anew to each block, and fail on a constant coordinate.
        if metric in ("seuclidean", "se", "s"):
            points, metric = points / spread(points), "euclidean"
        elif metric in ("mahalanobis", "mahal", "mah"):
            points, metric = _whitened(points), "euclidean"
        return states, codes, partial(_metric_block, points, metric)


def spread(points: np.ndarray) -> np.ndarray:
    """Each coordinate's standard deviation, or 1 where it is constant."""
    deviations = points.std(axis=0, ddof=min(1, len(points) - 1))
    return np.where(np.ptp(points, axis=0) > 0, deviations, 1.0)


def _whitened(points: np.ndarray) -> np.ndarray:
    scaled = (points - points.mean(axis=0)) / spread(points)
    directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    return directions * (sizes > 1e-9 * max(sizes[0], 1)) * np.sqrt(len(points) - 1)


def _metric_block(
    points: np.ndarray, metric: str, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    from scipy.spatial.distance import cdist

    block = cdist(points[rows], points[columns], metric)
    if not np.isfinite(block.sum()):
        row, column = np.argwhere(~np.isfinite(block))[0]
        raise ValueError(
            f"the {metric} distance from {plain(points[rows[row]])} to "
            f"{plain(points[columns[column]])} is undefined"
        )
    return block


def _completed(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """A checked table of distances, made symmetric and with unreachable pairs filled in."""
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
    table[np.isinf(table)] = largest_finite(table) + 1
    return table
