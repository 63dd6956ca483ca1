"""Policy evaluation by a Gaussian elimination whose pattern is worked out once for all policies.

Every policy's system (I - discount x P) x = b fits inside the links of all actions together, and
is diagonally dominant, so it needs no pivoting. The order, the fill-in and the address of every
multiply-add can thus be fixed in advance. Where that costs too much, sweeps take its place.

Arrays end in an axis of lanes: independent systems, which the processor solves in step.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from pacbook.jit import compiled

ONE = np.uint32(1)  # indices that stay unsigned are not checked for wrapping around
_SWEEPS = 16
_WORTH_ORDERING = 2e9  # operations of a banded elimination, which bound those of a good order


class Pattern(NamedTuple):
    """A sparse matrix's cells, row by row: links to earlier pivots, the diagonal, later links."""

    order: np.ndarray  # the state of each pivot
    starts: np.ndarray  # each state's first cell
    diagonals: np.ndarray
    columns: np.ndarray
    update_starts: np.ndarray  # each state's first update
    updates: np.ndarray  # cells[first] += cells[second] * cells[third]
    eliminates: bool


def plan_elimination(links: sparse.csr_array, budget: float) -> Pattern:
    """The pattern for these links between states. It eliminates if `budget` operations suffice."""
    states = links.shape[0]
    links = sparse.csr_array(links / (1 + links.sum(axis=1).max()) - sparse.eye_array(states))
    links.indices, links.indptr = sparse.safely_cast_index_arrays(links)
    rank, eliminates = np.arange(states), False
    if _banded_operations(links) <= _WORTH_ORDERING:
        options = {"SymmetricMode": True}
        factors = splu(links.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
        lower, upper = factors.L, factors.U.tocsr()
        if (np.diff(lower.indptr) - 1.0) @ (np.diff(upper.indptr) - 1) <= budget:
            rank, eliminates = factors.perm_c, True
            links = sparse.csr_array(abs(lower) + abs(upper))[rank][:, rank] + abs(links)
    rows, columns = links.nonzero()
    layout = np.lexsort((rank[columns], rows))
    rows, columns = rows[layout], columns[layout]
    starts, diagonals = rows.searchsorted(np.arange(states + 1)), np.flatnonzero(rows == columns)
    # Each link to an earlier pivot takes in that pivot's later links.
    sizes = (starts[1:] - diagonals - 1)[columns] * (rank[columns] < rank[rows]) * eliminates
    earlier, ends = np.repeat(np.arange(len(rows)), sizes), np.append(0, sizes.cumsum())
    later = diagonals[columns[earlier]] + 1 + np.arange(len(earlier)) - ends[earlier]
    changed = cells_at(starts, columns, rows[earlier], columns[later])
    updates = np.column_stack([changed, earlier, later])
    indices = np.argsort(rank), starts, diagonals, columns, ends[starts], updates
    return Pattern._make([*(each.astype(np.uint32) for each in indices), eliminates])


def cells_at(
    starts: np.ndarray, columns: np.ndarray, origins: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The cell of each link from a state to a state."""
    shape = (len(starts) - 1,) * 2
    cells = sparse.csr_array((np.arange(len(columns)), columns, starts), shape, copy=True)
    cells.sort_indices()
    return cells[origins, targets] if len(origins) else origins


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
def factorise(pattern: Pattern, cells: np.ndarray, alone: bool | None) -> None:
    """Turn the `cells` of discount x P into the factors of I - discount x P."""
    order, starts, diagonals, _, update_starts, updates, _ = pattern
    lanes = lane_count(cells, alone)
    for state in order:
        for update in range(update_starts[state], update_starts[state + ONE]):
            changed, earlier, later = updates[update, 0], updates[update, 1], updates[update, 2]
            for lane in range(lanes):
                cells[changed, lane] += cells[earlier, lane] * cells[later, lane]
        diagonal = diagonals[state]
        for lane in range(lanes):
            cells[diagonal, lane] = 1 / (1 - cells[diagonal, lane])
        for cell in range(diagonal + ONE, starts[state + ONE]):
            for lane in range(lanes):
                cells[cell, lane] *= cells[diagonal, lane]


@compiled()
def relax(
    pattern: Pattern, cells: np.ndarray, b: np.ndarray, x: np.ndarray, alone: bool | None
) -> None:
    """Gauss-Seidel sweeps of `x`, to and fro, after a `factorise` that did not eliminate."""
    _, starts, diagonals, columns, _, _, _ = pattern
    lanes, states = lane_count(x, alone), len(x)
    for sweep in range(_SWEEPS):
        for turn in range(states):
            state = np.uint32(states - 1 - turn if sweep % 2 else turn)
            diagonal = diagonals[state]
            for lane in range(lanes):
                x[state, lane] = b[state, lane]
            for cell in range(starts[state], starts[state + ONE]):
                if cell == diagonal:
                    for lane in range(lanes):
                        x[state, lane] *= cells[cell, lane]
                else:
                    column = columns[cell]
                    for lane in range(lanes):
                        x[state, lane] += cells[cell, lane] * x[column, lane]


@compiled()
def substitute(pattern: Pattern, cells: np.ndarray, x: np.ndarray, alone: bool | None) -> None:
    """Solve the factorised system in place, from the right-hand side in `x`."""
    order, starts, diagonals, columns, _, _, _ = pattern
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
        for cell in range(diagonals[state] + ONE, starts[state + ONE]):
            column = columns[cell]
            for lane in range(lanes):
                x[state, lane] += cells[cell, lane] * x[column, lane]


@compiled()
def substitute_transposed(pattern: Pattern, cells: np.ndarray, x: np.ndarray) -> None:
    """As `substitute`, for the transposed system of the first lane. `x` has no lanes."""
    order, starts, diagonals, columns, _, _, _ = pattern
    for state in order:
        for cell in range(diagonals[state] + ONE, starts[state + ONE]):
            x[columns[cell]] += cells[cell, 0] * x[state]
    for turn in range(len(order) - 1, -1, -1):
        state = order[turn]
        x[state] *= cells[diagonals[state], 0]
        for cell in range(starts[state], diagonals[state]):
            x[columns[cell]] += cells[cell, 0] * x[state]
