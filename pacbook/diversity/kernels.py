"""The TVS's local kernel, kappa = exp(-d / sigma): from a table, from coordinates, or in blocks."""

from dataclasses import dataclass
from math import factorial, isqrt

import numpy as np

from pacbook.diversity.recursion import LANES, Coordinates, align_lanes
from pacbook.reach import Indexed
from pacbook.trajectories.collection import split

_TABLE_ENTRIES = 2**25  # of kappa at a time: 270 MB
_PROFILE_ENTRIES = 4_000_000  # beyond this a profile falls out of the processor's cache
_CELLS_PER_JOB = 500_000_000  # a fraction of a second, so that an interrupt is heard
_STRIP = 256  # rows of distances at a time
_SERIES_RANGE = 1 / 16  # of x, where 7 terms of exp(-x) - 1 fill a double, and 4 a single
_AXES_A_PASS = 9  # more would not stay in the processor's registers
_FARTHEST = 750  # sigmas, beyond which kappa is 0 in doubles
_SINGLE_RANGE, _SINGLE_VISITS = 64, 10_000

Sequences = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    """kappa between all the states at hand."""

    kappa: np.ndarray

    def tile_shape(self, sequences: Sequences) -> tuple[int, int]:
        return _job_height(sequences, LANES), LANES

    def tabled(
        self, rows: Sequences, columns: Sequences, half_width: int
    ) -> tuple["Table", Sequences, Sequences]:
        return self, rows, columns

    ready_for = tabled

    def align(self, queries: Sequences, half_widths: np.ndarray, lanes: Sequences) -> np.ndarray:
        columns, states = _interleaved(lanes), len(self.kappa)
        if states * columns.size > _PROFILE_ENTRIES or sum(map(len, queries)) < 8 * states:
            return _align(queries, half_widths, lanes, self.kappa, columns, None)
        profile = self.kappa.take(columns, axis=1)
        return _align(queries, half_widths, lanes, profile, None, None)


@dataclass(frozen=True, eq=False)
class Blocks:
    """For too many states to table at once: each job tables those that it meets."""

    indexed: Indexed
    sigma: float

    def tile_shape(self, sequences: Sequences) -> tuple[int, int]:
        """As wide as fits, since a column that many sequences share is worked out once."""
        states, each = len(self.indexed.states), max(len(np.unique(s)) for s in sequences)
        width = len(sequences) if states * each <= _TABLE_ENTRIES else _TABLE_ENTRIES // each**2
        width = int(np.clip(width, 1, max(_job_height(sequences, 1), LANES)))
        height = _TABLE_ENTRIES // (min(states, width * each) * each)
        return int(np.clip(height, 1, 8 * _job_height(sequences, width))), width

    def tabled(
        self, rows: Sequences, columns: Sequences, half_width: int
    ) -> tuple[Table, Sequences, Sequences]:
        """With the sequences renumbered. Only states that can meet in the band are filled in."""
        down, earliest, latest, rows = _by_first_visit(rows)
        across, first, last, columns = _by_first_visit(columns)
        kappa = np.zeros((len(down), len(across)))
        for top in range(0, len(down), _STRIP):
            strip = slice(top, top + _STRIP)
            start = int(np.argmax(last >= earliest[top] - half_width))
            near = slice(start, np.searchsorted(first, latest[strip].max() + half_width, "right"))
            if len(across[near]):
                distances = self.indexed.between(down[strip], across[near])
                np.exp(distances / -self.sigma, out=kappa[strip, near])
        return Table(kappa), rows, columns

    ready_for = tabled


@dataclass(frozen=True, eq=False)
class Points(Blocks):
    """For Euclidean distances, which are quicker to work out afresh than to store."""

    coordinates: Coordinates

    def tile_shape(self, sequences: Sequences) -> tuple[int, int]:
        return _job_height(sequences, LANES * (1 + self.coordinates.points.shape[1] // 8)), LANES

    def ready_for(  # type: ignore[override]
        self, rows: Sequences, columns: Sequences, half_width: int
    ) -> tuple["Points", Sequences, Sequences]:
        return self, rows, columns

    def align(self, queries: Sequences, half_widths: np.ndarray, lanes: Sequences) -> np.ndarray:
        spread = np.ascontiguousarray(self.coordinates.points[_interleaved(lanes)].T)
        return _align(
            queries, half_widths, lanes, None, None, self.coordinates._replace(lanes=spread)
        )


LocalKernel = Table | Blocks


def local_kernel(indexed: Indexed, sigma: float) -> LocalKernel:
    """The quickest form of kappa for these states."""
    states, visits = len(indexed.states), len(indexed.codes)
    fits = states <= isqrt(_TABLE_ENTRIES)
    if indexed.points is not None and not (fits and 8 * states < visits):
        return _points(indexed, indexed.points, sigma)
    if not fits:
        return Blocks(indexed, sigma)
    scaled = np.divide(indexed.distances(), -sigma, order="C")
    return Table(np.exp(scaled, out=scaled))


def _points(indexed: Indexed, points: np.ndarray, sigma: float) -> Blocks:
    low, high = points.min(axis=0), points.max(axis=0)
    span = float(np.linalg.norm(high - low)) / sigma
    if span > 1e6:  # scaling would round away what such a sigma can tell apart
        return Blocks(indexed, sigma)
    squarings = int(np.ceil(np.log2(max(min(span, _FARTHEST) / _SERIES_RANGE, 1))))
    # Single precision is twice as fast. Its errors add up along a path like a random walk's steps,
    # and within this range move no similarity by a millionth.
    drift = span * np.sqrt(np.diff(indexed.offsets).max())
    single = drift <= _SINGLE_RANGE and len(indexed.codes) > _SINGLE_VISITS
    number, terms = (np.float32, 4) if single else (np.float64, 7)
    series = tuple(number((-1) ** power / factorial(power)) for power in range(terms, 0, -1))
    scaled = ((points - (low + high) / 2) / (sigma * 2**squarings)).astype(number, order="C")
    passes = -(-scaled.shape[1] // _AXES_A_PASS)
    axes = tuple(range(-(-scaled.shape[1] // passes)))
    scaled = np.pad(scaled, [(0, 0), (0, passes * len(axes) - scaled.shape[1])])
    cap = number(_SERIES_RANGE)
    return Points(indexed, sigma, Coordinates(scaled, scaled, axes, cap, series, squarings))


def _job_height(sequences: Sequences, width: int) -> int:
    return max(_CELLS_PER_JOB // (len(sequences[-1]) ** 2 * width), 1)


def _by_first_visit(sequences: Sequences) -> tuple[np.ndarray, np.ndarray, np.ndarray, Sequences]:
    """The distinct states, the first and last step of each, and the sequences as their numbers."""
    visits, lengths = np.concatenate(sequences), np.array([len(each) for each in sequences])
    steps = np.concatenate([np.arange(length) for length in lengths])
    states, codes = np.unique(visits, return_inverse=True)
    first, last = np.full(len(states), lengths.max()), np.zeros(len(states), dtype=int)
    np.minimum.at(first, codes, steps)
    np.maximum.at(last, codes, steps)
    order = np.argsort(first, kind="stable")
    numbers = np.argsort(order).astype(np.int32)[codes]
    return states[order], first[order], last[order], split(numbers, lengths)


def _interleaved(lanes: Sequences) -> np.ndarray:
    """`[step * LANES + lane]`. What lies past a lane's end is never used, so any state pads it."""
    states = np.full((len(lanes[-1]), LANES), lanes[0][0], dtype=np.int32)
    for position, lane in enumerate(lanes):
        states[: len(lane), position] = lane
    return states.ravel()


def _align(
    queries: Sequences,
    half_widths: np.ndarray,
    lanes: Sequences,
    kappa: np.ndarray | None,
    columns: np.ndarray | None,
    coordinates: Coordinates | None,
) -> np.ndarray:
    rows, offsets = np.concatenate(queries).view(np.uint32), np.cumsum([0, *map(len, queries)])
    lengths = np.array([len(lane) for lane in lanes])
    return align_lanes(rows, offsets, half_widths, lengths, kappa, columns, coordinates)
