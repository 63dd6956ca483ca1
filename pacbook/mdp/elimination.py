"""Policy evaluation by a Gaussian elimination whose pattern is worked out once for all policies.

Every policy's system (I - discount x P) x = b fits inside the links of all actions together, and
is diagonally dominant, so it needs no pivoting. Where the fill-in would cost too much it is
dropped. The solution is then approximate, and the caller repeats it on what is left over.

Arrays end in an axis of lanes: independent systems, which the processor solves in step.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from pacbook.jit import compiled

_WORTH_ORDERING = 2e9  # operations of a banded elimination, which bound those of a good order


class Pattern(NamedTuple):
    """A sparse matrix's cells, row by row: links to earlier pivots, the diagonal, later links."""

    order: np.ndarray  # the state of each pivot
    starts: np.ndarray  # each state's first cell
    diagonals: np.ndarray
    columns: np.ndarray
    complete: bool  # whether it has all the fill-in


def plan_elimination(links: sparse.csr_array, budget: float) -> Pattern:
    """The pattern for these links between states: complete, if that takes `budget` operations."""
    states = links.shape[0]
    links = sparse.csr_array(links / (1 + links.sum(axis=1).max()) - sparse.eye_array(states))
    links.indices, links.indptr = sparse.safely_cast_index_arrays(links)
    rank, complete = np.arange(states), False
    if _banded_operations(links) <= _WORTH_ORDERING:
        options = {"SymmetricMode": True}
        factors = splu(links.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
        lower, upper = factors.L, factors.U.tocsr()
        if (np.diff(lower.indptr) - 1.0) @ np.diff(upper.indptr) <= budget:
            rank, complete = factors.perm_c, True
            links = sparse.csr_array(abs(lower) + abs(upper))[rank][:, rank] + abs(links)
    rows, columns = links.nonzero()
    layout = np.lexsort((rank[columns], rows))
    rows, columns = rows[layout], columns[layout]
    starts = np.searchsorted(rows, np.arange(states + 1))
    indices = np.argsort(rank), starts, np.flatnonzero(rows == columns), columns
    order, starts, diagonals, columns = (each.astype(np.uint32) for each in indices)
    return Pattern(order, starts, diagonals, columns, complete)


def cells_at(pattern: Pattern, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The cell of each link from a state to a state."""
    states = len(pattern.order)
    keys = np.repeat(np.arange(states), np.diff(pattern.starts)) * states + pattern.columns
    ranked = np.argsort(keys)
    return ranked[np.searchsorted(keys, rows.astype(np.int64) * states + columns, sorter=ranked)]


def _banded_operations(links: sparse.csr_array) -> float:
    both = sparse.csr_array(abs(links) + abs(links).T)
    rank = np.argsort(csgraph.reverse_cuthill_mckee(both, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[both.indices], both.indptr[:-1])
    return float(np.square(widths, dtype=float).sum())


@compiled(inline="always")
def lane_count(array: np.ndarray, alone: bool | None) -> int:
    """`alone` is None or True, so that a single lane is compiled apart, with no loops over it."""
    return array.shape[1] if alone is None else 1


@compiled(error_model="numpy")
def factorise(pattern: Pattern, cells: np.ndarray, places: np.ndarray, alone: bool | None) -> None:
    """Turn the `cells` of discount x P into the factors of I - discount x P.

    `places` is scratch: each state's cell in the row at hand, or else the last cell, a spare.
    """
    order, starts, diagonals, columns, _ = pattern
    lanes, spare = lane_count(cells, alone), len(cells) - 1
    for state in order:
        first, diagonal, last = starts[state], diagonals[state], starts[state + 1]
        for cell in range(first, last):
            places[columns[cell]] = cell
        for cell in range(first, diagonal):
            pivot = columns[cell]
            if lanes == 1 and cells[cell, 0] == 0:
                continue
            for link in range(diagonals[pivot] + np.uint32(1), starts[pivot + 1]):
                place = places[columns[link]]
                for lane in range(lanes):
                    cells[place, lane] += cells[cell, lane] * cells[link, lane]
        for lane in range(lanes):
            cells[diagonal, lane] = 1 / (1 - cells[diagonal, lane])
        for cell in range(diagonal + np.uint32(1), last):
            for lane in range(lanes):
                cells[cell, lane] *= cells[diagonal, lane]
        if not pattern.complete:
            for cell in range(first, last):
                places[columns[cell]] = spare


@compiled()
def substitute(pattern: Pattern, cells: np.ndarray, x: np.ndarray, alone: bool | None) -> None:
    """Solve the factorised system in place, from the right-hand side in `x`."""
    order, starts, diagonals, columns, _ = pattern
    lanes = lane_count(x, alone)
    for state in order:
        for cell in range(starts[state], diagonals[state]):
            column = columns[cell]
            for lane in range(lanes):
                x[state, lane] += cells[cell, lane] * x[column, lane]
        diagonal = diagonals[state]
        for lane in range(lanes):
            x[state, lane] *= cells[diagonal, lane]
    for turn in range(len(order) - 1, -1, -1):
        state = order[turn]
        for cell in range(diagonals[state] + np.uint32(1), starts[state + 1]):
            column = columns[cell]
            for lane in range(lanes):
                x[state, lane] += cells[cell, lane] * x[column, lane]


@compiled()
def substitute_transposed(pattern: Pattern, cells: np.ndarray, x: np.ndarray) -> None:
    """As `substitute`, for the transposed system of the first lane. `x` has no lanes."""
    order, starts, diagonals, columns, _ = pattern
    for state in order:
        for cell in range(diagonals[state] + np.uint32(1), starts[state + 1]):
            x[columns[cell]] += cells[cell, 0] * x[state]
    for turn in range(len(order) - 1, -1, -1):
        state = order[turn]
        x[state] *= cells[diagonals[state], 0]
        for cell in range(starts[state], diagonals[state]):
            x[columns[cell]] += cells[cell, 0] * x[state]
