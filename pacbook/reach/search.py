"""Exact shortest paths in a graph too large to solve for every pair.

The graph is cut in two, and each half again (nested dissection). A path between two nodes either
passes through a cut or stays on one side of it, so it is enough to keep each visited node's steps
to the cuts around it. On a grid of n cells those are about 3 sqrt(n) numbers.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from tqdm import tqdm

from pacbook.checks import limit
from pacbook.jit import compiled
from pacbook.progress import progress
from pacbook.reach.base import largest_finite, longer_way

MAX_UNCUT_STATES = 25_000  # their table takes 2.5 GB while it is made
_SMALL_REGION = 500  # visited nodes, among which a table is cheaper than another cut
_WHOLE_SPACE_NODES = 5_000  # up to here, "the largest finite distance" is the whole space's
_WIDE = 12  # a plain search is quicker for rows that reach one node in so many
_CHUNK_NODES = 4_000_000  # searched between two chances to interrupt


class Search:
    """The `Measure` among the visited nodes of a graph whose moves each take one step."""

    def __init__(self, graph: sparse.csr_matrix, visited: np.ndarray) -> None:
        self._graph, self._visited = graph, visited
        self._two_way = not (graph != graph.T).nnz

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        block = self.unfilled(rows, columns)
        return np.minimum(block, self._largest + 1) if block.max(initial=0) == np.inf else block

    def unfilled(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The distances, infinite where there is no way."""
        if self._two_way and len(rows) <= len(columns) > self._graph.shape[0] / _WIDE:
            with progress(description="distances") as bar:
                found = _searched(self._graph, self._visited[rows], self._visited[columns], bar)
            return np.where(found < 0, np.inf, found)
        there = self._whole.steps(rows, columns)
        return there if self._two_way else longer_way(there, self._whole.steps(columns, rows).T)

    @cached_property
    def _whole(self) -> "_Region":
        with progress(description="distances") as bar:
            return _Region(self._graph, self._visited, self._two_way, bar)

    @cached_property
    def _largest(self) -> float:
        size, count = self._graph.shape[0], len(self._visited)
        if count < size <= _WHOLE_SPACE_NODES:
            return Search(self._graph, np.arange(size))._largest
        largest, at_most = 0.0, np.full(count, np.inf)
        order = np.random.default_rng(0).permutation(count)
        while len(rows := order[at_most[order] > largest][:32]):
            found = self.unfilled(rows, np.arange(count))
            farthest = np.array([largest_finite(row) for row in found])
            largest, at_most[rows] = max(largest, farthest.max()), farthest
            if self._two_way:  # the triangle inequality then rules out most nodes unsearched
                at_most = np.minimum(at_most, (found + farthest[:, None]).min(axis=0))
        return largest


class _Region:
    """The steps among some visited nodes, by paths that stay within a part of the graph."""

    def __init__(
        self, graph: sparse.csr_matrix, visited: np.ndarray, two_way: bool, bar: tqdm
    ) -> None:
        self._halves: list[tuple[np.ndarray, _Region]] = []
        sides = _dissect(graph) if len(visited) > _SMALL_REGION else None
        if sides is None or len(visited) <= 2 * len(cut := np.flatnonzero(sides == 0)):
            limit("distinct states in a densely linked graph", len(visited), MAX_UNCUT_STATES)
            self._table: np.ndarray | None = _narrowed(_searched(graph, visited, visited, bar))[0]
            return
        self._table = None
        graphs = [graph] if two_way else [graph, graph.T.tocsr()]
        labels = _narrowed(*(_searched(way, cut, visited, bar).T for way in graphs))
        self._from_cut, self._to_cut = labels[0], labels[-1]
        for side in (sides < 0, sides > 0):
            if (inside := side[visited]).any():
                nodes = (np.cumsum(side) - 1)[visited[inside]]
                places = np.where(inside, np.cumsum(inside) - 1, -1)
                self._halves.append((places, _Region(graph[side][:, side], nodes, two_way, bar)))

    def steps(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """From each of `rows` to each of `columns`, which count this region's visited nodes."""
        if self._table is not None:
            found = self._table[np.ix_(rows, columns)]
        else:
            far = _far(self._to_cut)
            found = _through_cut(self._to_cut, self._from_cut, rows, columns, far)
        block = np.where(found < _far(found), found, np.inf)
        for places, half in self._halves:
            starts, ends = places[rows] >= 0, places[columns] >= 0
            if starts.any() and ends.any():
                part = np.ix_(starts, ends)
                within = half.steps(places[rows[starts]], places[columns[ends]])
                block[part] = np.minimum(block[part], within)
        return block


def _dissect(graph: sparse.csr_matrix) -> np.ndarray:
    """-1 and 1 for the nodes of two sides that no move joins, and 0 for the cut between them."""
    _, parts = csgraph.connected_components(graph, directed=False)
    sizes = np.bincount(parts)
    if sizes.max() <= len(parts) / 2:
        return np.where(np.cumsum(sizes)[parts] <= len(parts) / 2, -1, 1)
    start = int((parts == sizes.argmax()).argmax())
    rim = csgraph.breadth_first_order(graph, start, directed=False)[0][-1]
    levels = csgraph.dijkstra(graph, directed=False, indices=rim)
    reached = levels[np.isfinite(levels)].astype(int)
    first, last = np.quantile(reached, [0.35, 0.65]).astype(int)
    return np.sign(levels - first - np.bincount(reached)[first : last + 1].argmin())


def _searched(
    graph: sparse.csr_matrix, sources: np.ndarray, targets: np.ndarray, bar: tqdm
) -> np.ndarray:
    """Steps from each source to each target; -1 where there is no way."""
    found = np.empty((len(sources), len(targets)), np.int32)
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
    chunk = max(1, _CHUNK_NODES // graph.shape[0])
    for start in range(0, len(sources), chunk):
        _breadth_first(*edges, sources[start : start + chunk], targets, found[start:])
        bar.update()
    return found


def _far(steps: np.ndarray) -> np.integer:
    """Stands for "no way", and can be added to itself."""
    return steps.dtype.type(np.iinfo(steps.dtype).max // 2)


def _narrowed(*tables: np.ndarray) -> list[np.ndarray]:
    """In 16 bits where the sum of two entries fits: half the memory, and twice the speed."""
    kind = np.uint16 if max(table.max(initial=0) for table in tables) < 2**14 else np.uint32
    narrow = [table.astype(kind, order="C") for table in tables]  # -1 becomes the largest number
    return [np.minimum(table, _far(table), out=table) for table in narrow]


@compiled()
def _through_cut(
    to_cut: np.ndarray, from_cut: np.ndarray, rows: np.ndarray, columns: np.ndarray, far: np.integer
) -> np.ndarray:
    found, kind = np.empty((len(rows), len(columns)), to_cut.dtype), to_cut.dtype.type
    for top in range(0, len(rows), 16):  # so few rows stay in the cache
        for column in range(len(columns)):
            onward = from_cut[columns[column]]
            for row in range(top, min(top + 16, len(rows))):
                outward, fewest = to_cut[rows[row]], far
                for node in range(len(onward)):
                    fewest = min(fewest, kind(outward[node] + onward[node]))
                found[row, column] = fewest
    return found


@compiled()
def _breadth_first(
    starts: np.ndarray,
    neighbours: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fills in `found[source, target]`. Unlike SciPy's search, it stops at the last target."""
    size = len(starts) - 1
    wanted = np.zeros(size, np.bool_)
    for target in targets:
        wanted[target] = True
    steps, queue = np.full(size, -1, np.int32), np.empty(size, np.int32)
    for row in range(len(sources)):
        queue[0], steps[sources[row]] = sources[row], 0
        head, tail, left = 0, 1, len(targets)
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
            found[row, column] = steps[targets[column]]
        for place in range(tail):
            steps[queue[place]] = -1
