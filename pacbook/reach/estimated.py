"""Distances estimated from episodes, where there is no model."""

import numpy as np
from scipy import sparse

from pacbook.reach.direct import spread
from pacbook.reach.graphs import KEPT_TABLE_NODES, GraphReach, moves_graph
from pacbook.reach.visits import Visits, distinct

LANDMARKS = KEPT_TABLE_NODES
NEIGHBOURS = 8
_CANDIDATES = 20_000  # the most states that landmarks are chosen from


class ObservedReach(GraphReach):
    """Shortest paths along the moves that were seen, each taken to be possible both ways."""

    def __init__(self, visits: Visits) -> None:
        self._known, codes = distinct(visits.states)
        moves = visits.moves()
        graph = moves_graph(codes[moves], codes[moves + 1], len(self._known))
        super().__init__(graph.maximum(graph.T), f"moves seen among {len(self._known):,} states")

    def _nodes(self, visits: Visits) -> np.ndarray:
        cause = "is not in the episodes that these distances were estimated from"
        named = [states.dtype.kind == "U" for states in (visits.states, self._known)]
        if visits.states.shape[1:] != self._known.shape[1:] or named[0] != named[1]:
            visits.require(np.array([False]), cause)
        states, codes = distinct(np.concatenate([self._known, visits.states]))
        node_of = np.full(len(states), -1)
        node_of[codes[: self._size]] = np.arange(self._size)
        nodes = node_of[codes[self._size :]]
        visits.require(nodes >= 0, cause)
        return nodes

    def _states(self, nodes: np.ndarray) -> np.ndarray:
        return self._known[nodes]


class NeighbourReach(GraphReach):
    """Temporal distance between continuous states, over a graph of landmarks.

    Coordinates are scaled by their spread, and a state counts as its nearest landmark. An edge
    joins two landmarks that are neighbours, or that an episode passed between. It takes its length
    divided by the length of a step in that region, so distances are in steps.
    """

    def __init__(self, visits: Visits) -> None:
        from scipy.spatial import KDTree

        points = visits.states.reshape(len(visits.states), -1).astype(float)
        self._shape, self._scale = visits.states.shape[1:], spread(points)
        points /= self._scale
        chosen = _far_apart(points)
        self._landmarks, self._tree = visits.states[chosen], KDTree(points[chosen])
        size, nodes, moves = len(chosen), self._nodes(visits), visits.moves()

        _, nearest = self._tree.query(points[chosen], k=range(1, min(NEIGHBOURS + 1, size) + 1))
        near = moves_graph(np.arange(size).repeat(nearest.shape[1]), nearest.ravel(), size)
        passed = moves_graph(nodes[moves], nodes[moves + 1], size)
        # An outlier's nearest landmarks may lie across a gap, so neighbours must choose each other.
        first, second = sparse.triu(near.minimum(near.T) + passed + passed.T, k=1).nonzero()

        strides = np.linalg.norm(points[moves + 1] - points[moves], axis=1)
        speed = _speeds(strides, nodes[moves], nodes[moves + 1], size)
        lengths = np.linalg.norm(points[chosen[first]] - points[chosen[second]], axis=1)
        steps = 2 * lengths / (speed[first] + speed[second])
        graph = sparse.csr_matrix((steps, (first, second)), shape=(size, size))
        super().__init__(graph + graph.T, f"steps over a neighbour graph of {size:,} landmarks")

    def _nodes(self, visits: Visits) -> np.ndarray:
        if visits.states.shape[1:] != self._shape or visits.states.dtype.kind == "U":
            visits.require(np.array([False]), f"is not a point with {len(self._scale)} coordinates")
        return self._tree.query(visits.states.reshape(len(visits.states), -1) / self._scale)[1]

    def _states(self, nodes: np.ndarray) -> np.ndarray:
        return self._landmarks[nodes]


def _far_apart(points: np.ndarray) -> np.ndarray:
    """Indices of landmarks, each the point farthest from those before it."""
    candidates = np.random.default_rng(0).permutation(len(points))[:_CANDIDATES]
    columns = np.ascontiguousarray(points[candidates].T)
    gaps = np.full(len(candidates), np.inf)
    chosen: list[int] = []
    while len(chosen) < LANDMARKS and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        offsets = columns - columns[:, chosen[-1], None]
        np.minimum(gaps, np.einsum("ij,ij->j", offsets, offsets), out=gaps)
    return candidates[chosen]


def _speeds(strides: np.ndarray, starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """The mean length of the steps that start or end at each landmark, pauses left out."""
    moved = strides > 0
    nodes, strides = np.concatenate([starts[moved], ends[moved]]), np.tile(strides[moved], 2)
    counts = np.bincount(nodes, minlength=size)
    usual = np.full(size, np.median(strides) if strides.size else 1.0)
    return np.divide(np.bincount(nodes, strides, size), counts, out=usual, where=counts > 0)
