"""Distances where there is no model: by the moves that were seen, or else between positions.

Logs have stray samples: a glitch, or the next episode's first state at the end of this one. One
such move would be a short cut for every path, so moves that look like strays are left out.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.reach.base import Reach
from pacbook.reach.graphs import GraphReach, moves_graph
from pacbook.reach.metrics import MetricReach
from pacbook.reach.visits import Visits, distinct
from pacbook.trajectories.collection import Episodes, as_trajectories


def estimated_reach(trajectories: Episodes) -> Reach:
    """Names, single whole numbers and cells that move to neighbours are ids; the rest positions."""
    runs = as_trajectories(trajectories)
    first = runs.states[0]
    if first.dtype.kind == "f" and (first % 1).any():  # most positions show it at once
        return MetricReach()
    visits = Visits(runs)
    if visits.continuous:
        return MetricReach()
    cell_moves = _cell_moves(visits) if visits.states.ndim > 1 else None
    if visits.states.ndim > 1 and cell_moves is None:
        return MetricReach()
    known, codes = distinct(visits.states)
    if cell_moves is None:
        return ObservedReach(known, _id_graph(codes, visits, len(known)))
    steps, skips = (codes[pairs] for pairs in cell_moves)
    return ObservedReach(known, _joined(steps, skips, len(known)))


class ObservedReach(GraphReach):
    """Shortest paths along the moves that were seen, each taken to be possible both ways."""

    def __init__(self, known: np.ndarray, graph: sparse.csr_matrix) -> None:
        super().__init__(graph, f"moves seen among {len(known):,} states")
        self._known, self.world_distances = known, None

    def _nodes(self, visits: Visits) -> np.ndarray:
        cause = "is not in the episodes that these distances were estimated from"
        named = [states.dtype.kind == "U" for states in (visits.states, self._known)]
        if visits.states.shape[1:] != self._known.shape[1:] or named[0] != named[1]:
            visits.refuse(cause)
        states, codes = distinct(np.concatenate([self._known, visits.states]))
        node_of = np.full(len(states), -1)
        node_of[codes[: self._size]] = np.arange(self._size)
        nodes = node_of[codes[self._size :]]
        visits.require(nodes >= 0, cause)
        return nodes

    def _states(self, nodes: np.ndarray) -> np.ndarray:
        return self._known[nodes]


def _cell_moves(visits: Visits) -> tuple[np.ndarray, np.ndarray] | None:
    """Pairs of visits a move apart, and across a glitch. None if they jump as positions do."""

    def strides(starts: np.ndarray, ahead: int) -> np.ndarray:
        return abs(visits.states[starts + ahead] - visits.states[starts]).max(axis=1)

    moves = visits.moves()
    lengths = strides(moves, 1)
    steps, jumps = moves[lengths == 1], moves[lengths > 1]
    if 2 * len(jumps) >= len(steps):
        return None
    # A glitch is one sample out of place, between two that are close. The path skips it.
    skips = np.union1d(jumps - 1, jumps)
    skips = skips[np.isin(skips, moves) & np.isin(skips + 1, moves)]
    skips = skips[strides(skips, 2) <= 2]
    at_ends = [visits.offsets[:-1], visits.offsets[1:] - 2]
    if not np.isin(jumps, np.concatenate([skips, skips + 1, *at_ends])).all():
        return None
    return np.array([steps, steps + 1]), np.array([skips, skips + 2])


def _id_graph(codes: np.ndarray, visits: Visits, size: int) -> sparse.csr_matrix:
    """The moves among ids, less the doubtful ones that would be short cuts."""
    moves = visits.moves()
    pairs = np.sort([codes[moves], codes[moves + 1]], axis=0)
    _, kinds, counts = np.unique(
        pairs[0].astype(np.int64) * size + pairs[1], return_inverse=True, return_counts=True
    )
    first, last = ~np.isin(moves - 1, moves), ~np.isin(moves + 1, moves)
    times = counts[kinds]
    before, after = np.where(first, 0, np.roll(times, 1)), np.where(last, 0, np.roll(times, -1))

    leak = last & ~first & np.isin(codes[moves + 1], codes[visits.offsets[:-1]])
    doubtful = np.bincount(kinds, leak)[kinds] == times
    doubtful |= (times == 1) & ((first & (after > 1)) | (last & (before > 1)))
    # A glitch is a rare move out and a rare move back, between two states that others join.
    rare = times == 1 + (kinds == np.roll(kinds, 1)) + (kinds == np.roll(kinds, -1))
    out = np.flatnonzero(rare & np.roll(rare, -1) & ~last)
    trodden = _both_ways(pairs[:, ~rare], size)
    out = out[_within(trodden, codes[[moves[out], moves[out] + 2]], 2)]
    doubtful[out] = doubtful[out + 1] = True

    suspects = np.unique(pairs[:, doubtful], axis=1)
    graph = _joined(pairs[:, ~doubtful], suspects, size)
    harmless = suspects[:, _within(graph, suspects, 3)]  # they save at most two moves
    return graph.maximum(_both_ways(harmless, size))


def _joined(sure: np.ndarray, doubtful: np.ndarray, size: int) -> sparse.csr_matrix:
    """The sure moves, and such doubtful ones as alone join two parts, and so shorten no path."""
    graph, others = _both_ways(sure, size), _both_ways(doubtful, size)
    tree = csgraph.minimum_spanning_tree(2 * graph.maximum(others) - graph)
    return _both_ways(np.array((graph + tree).nonzero()), size)


def _both_ways(pairs: np.ndarray, size: int) -> sparse.csr_matrix:
    return moves_graph(pairs.ravel(), pairs[::-1].ravel(), size)


def _within(graph: sparse.csr_matrix, pairs: np.ndarray, moves: int) -> np.ndarray:
    """Whether the two nodes of each pair are at most 2 or 3 moves apart."""
    near = graph + sparse.identity(graph.shape[0], format="csr")
    onward = near[pairs[0]] if moves == 2 else near[pairs[0]] @ near
    return onward.multiply(near[pairs[1]]).getnnz(axis=1) > 0
