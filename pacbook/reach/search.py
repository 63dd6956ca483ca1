"""Shortest paths in a graph too large to solve for every pair."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from pacbook.jit import compiled
from pacbook.progress import progress
from pacbook.reach.base import largest_finite, longer_way

_WHOLE_SPACE_NODES = 5_000  # up to here, "the largest finite distance" is the whole space's
_CHUNK_NODES = 4_000_000  # searched between two chances to interrupt


class Search:
    """The `Measure` among the visited nodes of a graph whose moves each take one step."""

    def __init__(self, directions: list[sparse.csr_matrix], visited: np.ndarray) -> None:
        self._directions = [
            (g.indptr.astype(np.int64), g.indices.astype(np.int32)) for g in directions
        ]
        self._size, self._visited = directions[0].shape[0], visited

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if len(rows) > len(columns):
            return np.ascontiguousarray(self(columns, rows).T)
        block = np.empty((len(rows), len(columns)))
        for part, found in self._chunks(self._visited[rows], self._visited[columns]):
            block[part] = np.minimum(found, self._unreachable) if found.max() == np.inf else found
        return block

    @cached_property
    def _unreachable(self) -> float:
        nodes = np.arange(self._size) if self._size <= _WHOLE_SPACE_NODES else self._visited
        return 1 + max(largest_finite(found) for _, found in self._chunks(nodes, nodes))

    def _chunks(
        self, sources: np.ndarray, targets: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        chunk = max(1, _CHUNK_NODES // self._size)
        for start in progress(range(0, len(sources), chunk), description="distances"):
            rows = slice(start, start + chunk)
            found = [_breadth_first(*graph, sources[rows], targets) for graph in self._directions]
            yield rows, longer_way(*found) if len(found) == 2 else found[0]


@compiled()
def _breadth_first(
    starts: np.ndarray, neighbours: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Steps from each source to each target. Unlike SciPy's search, it stops at the last target."""
    size = len(starts) - 1
    wanted, count = np.zeros(size, np.bool_), 0
    for target in targets:
        count += not wanted[target]
        wanted[target] = True
    found = np.empty((len(sources), len(targets)))
    steps, queue = np.full(size, -1, np.int32), np.empty(size, np.int32)
    for row in range(len(sources)):
        queue[0], steps[sources[row]] = sources[row], 0
        head, tail, left = 0, 1, count
        while head < tail and left > 0:
            node = np.uint32(queue[head])  # unsigned indices skip numba's check for negative ones
            head += 1
            left -= int(wanted[node])
            further = steps[node] + 1
            for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                neighbour = np.uint32(neighbours[edge])
                if steps[neighbour] < 0:
                    steps[neighbour], queue[tail] = further, neighbour
                    tail += 1
        for column in range(len(targets)):
            taken = steps[targets[column]]
            found[row, column] = taken if taken >= 0 else np.inf
        for place in range(tail):
            steps[queue[place]] = -1
    return found
