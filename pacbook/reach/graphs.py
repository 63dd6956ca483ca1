"""Shortest paths: through a grid, a table of transitions or any other graph of moves."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.checks import limit
from pacbook.mdp.toytext import Model
from pacbook.reach.base import (
    Indexed,
    Measure,
    Reach,
    filled,
    longer_way,
    look_up,
    positive_finite,
    sample,
)
from pacbook.reach.visits import Visits, used

if TYPE_CHECKING:
    from pacbook.reach.search import Search

MAX_GRID_CELLS = 4_000_000
KEPT_TABLE_NODES = 1_000  # up to here, all pairs are solved once and kept
_SAMPLED_WORK = 25_000_000  # nodes searched to learn the size of a large world


class GraphReach(Reach):
    """Shortest paths along the moves of `graph[from, to]`."""

    unit = "moves"

    def __init__(self, graph: sparse.csr_matrix, description: str) -> None:
        super().__init__(description)
        self._graph = graph
        self._size = graph.shape[0]

    @abstractmethod
    def _nodes(self, visits: Visits) -> np.ndarray:
        """The node of each visit."""

    @abstractmethod
    def _states(self, nodes: np.ndarray) -> np.ndarray:
        """The state of each node."""

    def _index(self, visits: Visits) -> Indexed:
        if (layouts := visits.runs.recorded().get("layouts")) is not None and (
            layouts != layouts[0]
        ).any():
            raise ValueError(
                f"these episodes are from {len(set(layouts))} layouts, and distances hold within "
                "one. Keep to one with pb.rollout(..., same_start=True), or score each by itself, "
                "as runs[runs.layouts == runs.layouts[0]] with reach=None"
            )
        nodes, codes = used(self._nodes(visits), self._size)
        if self._size <= KEPT_TABLE_NODES:
            measure: Measure = partial(look_up, filled(self._table), nodes)
        else:
            measure = self._search(nodes)
        return Indexed(codes, visits.offsets, self._states(nodes), measure)

    @cached_property
    def world_distances(self) -> np.ndarray | None:
        if self._size <= KEPT_TABLE_NODES:
            return positive_finite(self._table)
        nodes = sample(self._size, max(32, min(400, _SAMPLED_WORK // self._size)))
        everyone = np.arange(len(nodes))
        return positive_finite(self._search(nodes).unfilled(everyone, everyone))

    def _search(self, nodes: np.ndarray) -> "Search":
        from pacbook.reach.search import Search  # numba is slow to import

        return Search(self._graph, nodes)

    @cached_property
    def _table(self) -> np.ndarray:
        table = csgraph.dijkstra(self._graph)
        return longer_way(table, table.T)


def moves_graph(sources: np.ndarray, targets: np.ndarray, size: int) -> sparse.csr_matrix:
    """One step for each move, however often it is listed."""
    graph = sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    graph.data[:] = 1
    return graph


class GridReach(GraphReach):
    """Moves between open cells that share a side. A cell in `ends` is entered but never left."""

    def __init__(self, walls: np.ndarray, ends: np.ndarray | None = None) -> None:
        if walls.ndim != 2:
            raise ValueError(f"walls are a 2-D array indexed [x, y], not of shape {walls.shape}")
        limit("cells in a grid", walls.size, MAX_GRID_CELLS)
        self.walls = walls.astype(bool)
        self._cells = np.argwhere(~self.walls)
        if not len(self._cells):
            raise ValueError("every cell is a wall; true marks a wall, and false an open cell")
        node_of = np.full(walls.shape, -1, dtype=np.int32)
        self._node_of: np.ndarray = node_of
        node_of[~self.walls] = np.arange(len(self._cells))
        pairs = np.hstack(
            [np.stack([side[:-1].ravel(), side[1:].ravel()]) for side in (node_of, node_of.T)]
        )
        pairs = pairs[:, (pairs >= 0).all(axis=0)]
        sources, targets = pairs.ravel(), pairs[::-1].ravel()
        if ends is not None:
            leaves = ~ends[~self.walls][sources]
            sources, targets = sources[leaves], targets[leaves]
        super().__init__(
            moves_graph(sources, targets, len(self._cells)),
            "moves on a {} x {} grid with {:,} open cells".format(*walls.shape, len(self._cells)),
        )

    def _nodes(self, visits: Visits) -> np.ndarray:
        cells = visits.whole_numbers((2,), "an (x, y) cell")
        (width, height), x, y = self._node_of.shape, cells[:, 0], cells[:, 1]
        if cells.min() < 0 or x.max() >= width or y.max() >= height:
            inside = (cells >= 0) & (cells < (width, height))
            visits.require(inside, f"is outside the {width} x {height} grid")
        nodes = self._node_of.take(x * height + y)
        visits.require(nodes >= 0, "is on a wall")
        return nodes

    def _states(self, nodes: np.ndarray) -> np.ndarray:
        return self._cells[nodes]


class ModelReach(GraphReach):
    """Moves that have any chance of happening. None leaves a terminal state."""

    def __init__(self, model: Model) -> None:
        size, actions = model.rewards.shape
        pairs, targets = model.transitions.nonzero()
        leaves = ~model.terminal[pairs // actions]
        graph = moves_graph(pairs[leaves] // actions, targets[leaves], size)
        super().__init__(graph, f"moves in a table of {size:,} states")

    def _nodes(self, visits: Visits) -> np.ndarray:
        states = visits.whole_numbers((), "an index into the env's P table")
        inside = (states >= 0) & (states < self._size)
        visits.require(inside, f"is outside the env's states, 0 to {self._size - 1}")
        return states

    def _states(self, nodes: np.ndarray) -> np.ndarray:
        return nodes
