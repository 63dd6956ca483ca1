"""Exact policy evaluation by a Gaussian elimination that is worked out once for all policies.

Every policy's system V = R + discount x P V fits inside the links of all actions together. So the
pivot order, the fill-in and the address of every multiply-add can be fixed in advance, and one
evaluation is a single pass over a list. The matrix is diagonally dominant and needs no pivoting.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pacbook.irl.inference.lanes import load, spread, store
from pacbook.jit import compiled

_MAX_STATES = 6000  # planning the elimination takes a states x states table
_MAX_OPERATIONS = 2_000_000


class Elimination(NamedTuple):
    """Addresses into one array of cells, which holds each pivot's row: diagonal, reward, links."""

    order: np.ndarray  # the state of each pivot; empty where elimination does not pay
    row_starts: np.ndarray  # each pivot's first cell
    cell_states: np.ndarray  # the state that each link cell points to
    entry_cells: np.ndarray  # the cell of each transition
    update_starts: np.ndarray  # each pivot's first update
    updates: np.ndarray  # cells[first] += cells[second] * cells[third]


def plan_elimination(
    states: int, origins: np.ndarray, targets: np.ndarray, sweeps: float
) -> Elimination:
    """The elimination for these transitions, unless it costs more than so many sweeps of them."""
    if states <= _MAX_STATES:
        links = np.zeros((states, states), dtype=bool)
        links[origins, targets] = True
        budget = int(min(sweeps * (len(targets) + states), _MAX_OPERATIONS))
        order, updates = _order_and_fill(links, budget)
        if len(updates) <= budget:
            return _addresses(links, order, updates, origins, targets)
    nothing = np.zeros(0, np.uint32)
    return Elimination(nothing, nothing, nothing, nothing, nothing, nothing.reshape(0, 3))


def _addresses(
    links: np.ndarray,
    order: np.ndarray,
    updates: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
) -> Elimination:
    states = len(order)
    rank = np.append(np.argsort(order), states)  # the extra column is the reward
    rows, columns = np.nonzero(links)
    rows = np.concatenate([rows, order, order])
    columns = np.concatenate([columns, order, np.full(states, states)])
    # Links to earlier pivots are used up along the way, and go after all the rows.
    group = np.where(rank[columns] < rank[rows], states, rank[rows])
    layout = np.lexsort((columns != states, columns != rows, group))
    rows, columns = rows[layout], columns[layout]
    cells = sparse.csr_array((np.arange(len(rows), dtype=np.uint32), (rows, columns)))

    def address(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return cells[row, column] if len(row) else np.zeros(0, np.uint32)

    pivot, row, column = updates.T
    return Elimination(
        order.astype(np.uint32),
        np.searchsorted(group[layout], np.arange(states + 1)).astype(np.uint32),
        columns.astype(np.uint32),
        address(origins, targets),
        np.searchsorted(rank[pivot], np.arange(states + 1)).astype(np.uint32),
        np.column_stack([address(row, column), address(row, pivot), address(pivot, column)]),
    )


@compiled()
def _order_and_fill(links: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Markowitz's order, and each (pivot, row, column) update. Adds the fill-in to `links`."""
    states = len(links)
    order, done = np.zeros(states, np.int64), np.zeros(states, np.bool_)
    outgoing, incoming = np.zeros(states, np.int64), np.zeros(states, np.int64)
    columns, updates, count = np.zeros(states + 1, np.int64), np.empty((budget + 1, 3), np.int32), 0
    for row in range(states):
        for column in range(states):
            outgoing[row] += links[row, column]
            incoming[column] += links[row, column]
    for turn in range(states):
        pivot, least = 0, states**3
        for state in range(states):
            if not done[state] and incoming[state] * (outgoing[state] + 1) < least:
                pivot, least = state, incoming[state] * (outgoing[state] + 1)
        order[turn], done[pivot] = pivot, True
        columns[0], width = states, 1
        for column in range(states):
            if links[pivot, column] and not done[column]:
                columns[width], width = column, width + 1
                incoming[column] -= 1
        for row in range(states):
            if done[row] or not links[row, pivot]:
                continue
            outgoing[row] -= 1
            for column in columns[:width]:
                updates[count, 0], updates[count, 1], updates[count, 2] = pivot, row, column
                count += 1
                if count > budget:
                    return order, updates
                if column != states and column != row and not links[row, column]:
                    links[row, column] = True
                    outgoing[row] += 1
                    incoming[column] += 1
    return order, updates[:count]


@compiled(_nrt=False)
def eliminate(plan: Elimination, cells: np.ndarray, values: np.ndarray) -> None:
    """Solve the systems loaded into `cells`, one a lane. The cells are used up."""
    order, row_starts, cell_states, _, update_starts, updates = plan
    one = spread(1.0)
    for turn in range(len(order)):
        scale = one / (one - load(cells, row_starts[turn]))
        for cell in range(row_starts[turn] + 1, row_starts[turn + 1]):
            store(cells, cell, load(cells, cell) * scale)
        for update in range(update_starts[turn], update_starts[turn + 1]):
            product = load(cells, updates[update, 1]) * load(cells, updates[update, 2])
            cell = updates[update, 0]
            store(cells, cell, load(cells, cell) + product)
    for turn in range(len(order) - 1, -1, -1):
        value = load(cells, row_starts[turn] + 1)
        for link in range(row_starts[turn] + np.uint32(2), row_starts[turn + 1]):
            value = value + load(cells, link) * load(values, cell_states[link])
        store(values, order[turn], value)
