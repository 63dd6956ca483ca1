"""The route score: how many routes, at a resolution of sigma."""

from dataclasses import dataclass, replace
from hashlib import sha1

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from pacbook.checks import limit, within
from pacbook.diversity.route_results import EstimatedRouteScore, RouteScore, route_similarity
from pacbook.diversity.tracing import Trace, trace_positions, trace_states
from pacbook.diversity.vendi import check_order
from pacbook.diversity.warping import Shapes, warp
from pacbook.parallel import run_jobs
from pacbook.progress import progress
from pacbook.reach import Indexed, Reach, ReachSource, resolve
from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories, split

MAX_EXACT_ROUTES = 10_000  # distinct ones: their distances and similarities take 1.2 GB
SAMPLE = 3000  # episodes that stand for more than that
WORLD_SHARE, PATH_SHARE = 0.1, 0.12  # the default sigma, as a share of either extent

_NOISE_WIDTHS = 5  # two noisy copies of one route then have a similarity of 0.99
_TILE = 128  # routes on each side of a job
_BATCH = 500  # episodes that are traced together
_ROUNDS, _PRECISION = 6, 0.02  # an estimate pairs up the episodes anew until it is this close
_LONGEST_TABLE = 1500  # states of one path; a longer one is read at a stride


def route_score(
    trajectories: Episodes,
    reach: ReachSource | None = None,
    sigma: float | None = None,
    band: float = 1.0,
    q: float = 2,
) -> RouteScore:
    """The effective number of routes among these trajectories.

    Pace, waits, sampling rate, noise and wild samples do not count. Two routes whose root mean
    square distance along their best warping is D have the similarity exp(-(D / sigma)^4).

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance between states, or anything that `time_to_reach` takes. With None,
            vectors are positions, and ids and grid cells are measured by the moves that were seen.
        sigma: a distance in the units of `reach`. Paths much closer are one route, and paths much
            further apart are two. By default 10% of the world's extent, or else 12% of a path's.
        band: the share of its length by which one route may run ahead of the other; 1 is any.
        q: the order of the Vendi score, from 0 to infinity.

    Returns:
        The score, its sigma and `by_sigma()`. Past 10,000 distinct routes, a labelled estimate.

    Example:
        >>> low, high = [(0, 0), (5, -4), (10, 0)], [(0, 0), (5, 4), (10, 0)]
        >>> slow_low = [(0, 0), (2.5, -2), (2.5, -2), (5, -4), (10, 0)]
        >>> pb.route_score([low, slow_low, high, high])
        route score 2.00 over 4 trajectories (sigma 1.2 units, from the paths' extent, q 2)
    """
    check_order(q)
    return Routes.of(trajectories, reach, sigma, band=band).score(q)


@dataclass(frozen=True, eq=False)
class Routes:
    """The routes of some episodes, traced once so that any of them can be compared at one sigma.

    Episode i takes the route `kinds[i]` of `shapes`. Their stations are points in multiples of
    `scale`, the extent of a usual path, or else indices into `indexed`. No gap between routes
    narrower than `grain` means anything, and any gap wider than `gulf` does.
    """

    runs: Trajectories
    kinds: np.ndarray
    shapes: Shapes
    indexed: Indexed | None
    scale: float
    grain: float
    gulf: float
    unit: str
    sigma: float
    sigma_source: str
    band: float

    @classmethod
    def of(
        cls,
        trajectories: Episodes,
        reach: ReachSource | None,
        sigma: float | None = None,
        reference: ArrayLike | None = None,
        band: float = 1.0,
    ) -> "Routes":
        """Without a world or a sigma, the episodes numbered in `reference` set the resolution."""
        within("band", band, 0, 1)
        if sigma is not None and not 0 < sigma < np.inf:
            raise ValueError(f"sigma must be a positive distance, not {sigma}")
        runs = as_trajectories(trajectories)
        rows = _rows(reference, len(runs))
        measure = resolve(reach, runs).fitted(runs if reference is None else runs[rows])
        traces, indexed = _traced(runs, measure)
        usual = [traces[row] for row in rows]
        extent = _usual_extent(usual, indexed)
        noise = _NOISE_WIDTHS * float(np.quantile([trace.noise for trace in usual], 0.85))
        grain = max(extent / 100, 0.5 if measure.unit == "moves" else 0)
        gulf = max(PATH_SHARE * extent, noise, grain)
        if sigma is not None:
            source = "given"
        elif measure.extent:
            sigma, source = WORLD_SHARE * measure.extent, "from the world"
        elif noise > PATH_SHARE * extent:
            sigma, source = noise, "from the noise"
        else:
            sigma, source = PATH_SHARE * extent, "from the paths' extent"
        origin = np.median([trace.stations[0] for trace in usual], axis=0)
        kinds, shapes = _distinct(traces, indexed, origin, extent)
        settings = measure.unit, float(sigma), source, band
        return cls(runs, kinds, shapes, indexed, extent, grain, gulf, *settings)

    def __len__(self) -> int:
        return len(self.kinds)

    def distances(
        self, rows: ArrayLike | None = None, columns: ArrayLike | None = None
    ) -> np.ndarray:
        """Between the episodes with these numbers. By default, columns are the same as rows."""
        first, down = np.unique(self.kinds[_rows(rows, len(self))], return_inverse=True)
        if columns is None:
            return self.between(first)[np.ix_(down, down)]
        second, across = np.unique(self.kinds[_rows(columns, len(self))], return_inverse=True)
        return self.between(first, second)[np.ix_(down, across)]

    def similarities(
        self, rows: ArrayLike | None = None, columns: ArrayLike | None = None
    ) -> np.ndarray:
        """The `distances`, as similarities from 0 to 1."""
        return route_similarity(self.distances(rows, columns), self.sigma)

    def between(self, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
        """The distances between distinct routes, or among the `first`."""
        others = first if second is None else second
        limit("pairs of routes", len(first) * len(others), 4 * MAX_EXACT_ROUTES**2)
        side = _TILE if self.indexed is None else _TILE // 2  # a tile's table must stay small
        tiles = [
            (slice(top, top + side), slice(left, left + side))
            for top in range(0, len(first), side)
            for left in range(0, top + 1 if second is None else len(others), side)
        ]
        rows, columns = self.shapes.take(first), self.shapes.take(others)
        settings = self.indexed, self.scale, self.band
        jobs = [(rows.take(down), columns.take(across), *settings) for down, across in tiles]
        blocks = run_jobs(warp, jobs, description="comparing routes", prefer="threads")
        distances = np.empty((len(first), len(others)), np.float32)
        for (down, across), block in zip(tiles, blocks, strict=True):
            if second is None:
                block = np.tril(block, -1) + np.tril(block, -1).T if down == across else block
                distances[across, down] = block.T
            distances[down, across] = block
        return distances

    def score(self, q: float = 2, rows: ArrayLike | None = None) -> RouteScore:
        """The route score of the episodes with these numbers."""
        rows = _rows(rows, len(self))
        routes = len(np.unique(self.kinds[rows]))
        if q != 2:
            limit("distinct routes at this order", routes, MAX_EXACT_ROUTES, "q=2 takes any number")
        sample = rows if routes <= MAX_EXACT_ROUTES else rows[self.sample(rows)]
        distinct, kinds = np.unique(self.kinds[sample], return_inverse=True)
        conditions = None if self.runs.conditions is None else self.runs.conditions[sample]
        exact = RouteScore(
            self.between(distinct), kinds, q, conditions, self.sigma, self.sigma_source, self.unit
        )
        if routes <= MAX_EXACT_ROUTES:
            return exact
        random, pairs = np.random.default_rng(0), []
        for _ in progress(range(_ROUNDS), description="estimating"):
            for batch in np.array_split(random.permutation(rows), len(rows) // (2 * _TILE) + 1):
                pairs.append(self.distances(*np.array_split(batch, 2)))
            estimate = EstimatedRouteScore(exact, pairs, len(rows))
            if estimate.high < (1 + _PRECISION) * estimate.score:
                break
        return estimate

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """`SAMPLE` places in `rows`, the same every time, keeping small conditions whole."""
        random = np.random.default_rng(0)
        places = random.permutation(len(rows))
        if self.runs.conditions is not None:
            labels, groups = np.unique(self.runs.conditions[rows[places]], return_inverse=True)
            if len(rows) / len(labels) < SAMPLE / 50:
                places = places[np.argsort(random.permutation(len(labels))[groups], kind="stable")]
        return np.sort(places[:SAMPLE])


def _rows(chosen: ArrayLike | None, count: int) -> np.ndarray:
    return np.arange(count) if chosen is None else np.arange(count)[np.asarray(chosen)]


def _traced(runs: Trajectories, reach: Reach) -> tuple[list[Trace], Indexed | None]:
    traces: list[Trace] = []
    named = runs if runs.names is not None else replace(runs, names=np.arange(len(runs)))
    for start in range(0, len(runs), _BATCH):  # so that no copy of all the points is made
        located = reach.positions(named[start : start + _BATCH])
        if located is None:
            indexed = reach.index(runs)
            return _traced_states(indexed), indexed
        points, offsets = located
        traces += map(trace_positions, split(np.ascontiguousarray(points), np.diff(offsets)))
    return traces, None


def _traced_states(indexed: Indexed) -> list[Trace]:
    paths = split(indexed.codes, np.diff(indexed.offsets))
    traces = {}
    for key, path in {path.tobytes(): path for path in paths}.items():
        path = path[np.r_[True, path[1:] != path[:-1]]]
        path = path[np.linspace(0, len(path) - 1, min(len(path), _LONGEST_TABLE)).astype(int)]
        # Rounding can leave a state a shade away from itself, as it does under the cosine.
        table = np.where(path[:, None] == path, 0, indexed.between(path, path))
        trace = trace_states(np.ascontiguousarray(table, float))
        traces[key] = trace._replace(stations=path[trace.stations])
    return [traces[path.tobytes()] for path in paths]


def _usual_extent(traces: list[Trace], indexed: Indexed | None) -> float:
    """The median extent of the paths that go anywhere, or how far apart they stand if none do."""
    extents = np.array([trace.extent for trace in traces])
    if extents.any():
        extents = extents[extents > 0]
        return float(np.median(extents[extents >= np.quantile(extents, 0.9) / 3]))
    places = np.unique([trace.stations[0] for trace in traces], axis=0)
    places = places[:: 1 + len(places) // _BATCH]
    apart = cdist(places, places) if indexed is None else indexed.between(places, places)
    return float(apart.max()) or 1.0


def _distinct(
    traces: list[Trace], indexed: Indexed | None, origin: np.ndarray, scale: float
) -> tuple[np.ndarray, Shapes]:
    """Each trace's row among the distinct shapes. Single precision needs points near `origin`."""
    rows: dict[bytes, int] = {}
    keys = (sha1(trace.stations.tobytes() + trace.cycle.tobytes()).digest() for trace in traces)
    kinds = np.array([rows.setdefault(key, len(rows)) for key in keys])
    traces = [traces[first] for first in np.unique(kinds, return_index=True)[1]]
    cycles = np.zeros((len(traces), max(len(trace.cycle) for trace in traces)), np.float32)
    for row, trace in enumerate(traces):
        cycles[row, : len(trace.cycle)] = trace.cycle / scale
    stations = [trace.stations for trace in traces]
    if indexed is None:
        stations = [((points - origin) / scale).astype(np.float32) for points in stations]
    return kinds, Shapes.of(np.stack(stations), cycles, indexed, scale)
