"""The distance between two routes: a root mean square along their best warping.

The stations of both routes are passed in one order that keeps each route's own. A station costs
its squared distance from the leg that the other route is on. Measuring to legs, and not to
stations as plain dynamic time warping does, makes it no matter where the stations happened to fall.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pacbook.diversity.tracing import STATIONS
from pacbook.jit import compiled
from pacbook.reach import Indexed

LANES = 32  # pairs that run in step, as the lanes of vector instructions

_ENDS_TWICE = np.r_[0, np.arange(STATIONS), STATIONS - 1]  # a route waits at both of its ends
_ZERO, _HALF, _ONE, _TINY = np.array([0, 0.5, 1, 1e-30], np.float32)


class Shapes(NamedTuple):
    """Routes as arrays with a row for each, in single precision and multiples of some scale.

    `stations` are points, or else indices of states; `legs` the squared distances from each to the
    next; and `cycles` what a route of many laps repeats.
    """

    stations: np.ndarray
    legs: np.ndarray
    cycles: np.ndarray

    @classmethod
    def of(
        cls, stations: np.ndarray, cycles: np.ndarray, indexed: Indexed | None, scale: float
    ) -> "Shapes":
        stations = np.ascontiguousarray(stations[:, _ENDS_TWICE])
        if indexed is None:  # coordinates are taken three at a time
            stations = np.pad(stations, ((0, 0), (0, 0), (0, -stations.shape[2] % 3)))
            legs = np.square(np.diff(stations, axis=1)).sum(axis=2)
        else:
            legs = (indexed.paired(stations[:, :-1].ravel(), stations[:, 1:].ravel()) / scale) ** 2
        return cls(stations, legs.reshape(len(stations), -1).astype(np.float32), cycles)

    def take(self, rows: np.ndarray | slice) -> "Shapes":
        return Shapes(*(column[rows] for column in self))


def warp(
    first: Shapes, second: Shapes, indexed: Indexed | None, scale: float, band: float
) -> np.ndarray:
    """The distance from each route of `first` to each of `second`."""
    routes, others, table = first.stations, second.stations, np.empty((0, 0), np.float32)
    if indexed is not None:  # a station's one coordinate is then its place in a table
        states, codes = zip(
            *(np.unique(s, return_inverse=True) for s in (routes, others)), strict=True
        )
        table = np.square(indexed.between(*states) / scale, dtype=np.float32, order="C")
        routes, others = (c.reshape(-1, len(_ENDS_TWICE), 1).astype(np.float32) for c in codes)
    filled = np.resize(np.arange(len(others)), (-(-len(others) // LANES), LANES))
    half_width = max(int(np.ceil(band * STATIONS)), 1)
    totals = np.empty((len(filled), len(routes), LANES), np.float32)
    here, ahead, above, row = np.empty((4, len(_ENDS_TWICE) * LANES), np.float32)
    for chosen, total in zip(filled, totals, strict=True):
        lanes = np.ascontiguousarray(others[chosen].T).reshape(others.shape[2], -1)
        lane_legs = second.legs[chosen].T.ravel()
        given = routes, first.legs, lanes, lane_legs, table, half_width
        _warp_lanes(*given, here, ahead, above, row, total)
    squares = np.concatenate(totals, axis=1)[:, : len(others)] / (2 * STATIONS)
    if first.cycles.size:
        squares += cdist(first.cycles, second.cycles, "sqeuclidean")
    return scale * np.sqrt(squares)


@compiled(error_model="numpy")
def _from_leg(to_start: np.float32, to_end: np.float32, leg: np.float32) -> np.float32:
    """By the law of cosines, which needs no coordinates. All four lengths are squared."""
    twice_along = to_start - to_end + leg
    share = _HALF * twice_along / (leg + _TINY)
    share = _ZERO if share < _ZERO else _ONE if share > _ONE else share
    square = to_start - share * (twice_along - share * leg)
    return square if square > _ZERO else _ZERO


@compiled()
def _warp_lanes(
    routes: np.ndarray,
    legs: np.ndarray,
    lanes: np.ndarray,
    lane_legs: np.ndarray,
    table: np.ndarray,
    half_width: int,
    here: np.ndarray,
    ahead: np.ndarray,
    above: np.ndarray,
    row: np.ndarray,
    totals: np.ndarray,
) -> None:
    """The least total cost of each route against each of `lanes[axis, station * LANES + lane]`.

    `here` and `ahead` hold squared distances from two successive stations of the route, and
    `above` and `row` two rows of least costs. Unsigned indices let the loops be vectorised.
    """
    zero, width, size = np.uint64(0), np.uint64(LANES), np.uint64(len(row))
    for route in range(len(routes)):
        for station in range(STATIONS + 2):
            here, ahead, above, row = ahead, here, row, above
            for k in range(zero, size):
                ahead[k], row[k] = 0, np.inf
            if table.size:
                squares = table[np.uint32(routes[route, station, 0])]
                for k in range(zero, size):
                    ahead[k] = squares[np.uint32(lanes[0, k])]
            else:
                point = routes[route, station]
                for axis in range(len(lanes) // 3):
                    x, y, z = point[3 * axis], point[3 * axis + 1], point[3 * axis + 2]
                    xs, ys, zs = lanes[3 * axis], lanes[3 * axis + 1], lanes[3 * axis + 2]
                    for k in range(zero, size):
                        dx, dy, dz = xs[k] - x, ys[k] - y, zs[k] - z
                        ahead[k] += dx * dx + dy * dy + dz * dz
            if station == 0:
                for k in range(zero, width):  # the start, which the next row's first cost cancels
                    row[k + width] = -ahead[k]
                continue
            leg, low, high = (
                legs[route, station - 1],
                station - 1 - half_width,
                station + half_width,
            )
            first = np.uint64(low * LANES if low > 0 else 0)
            last = np.uint64((high if high <= STATIONS else STATIONS + 1) * LANES)
            for k in range(first, last):
                down = above[k + width] + _from_leg(here[k], here[k + width], lane_legs[k])
                across = row[k] + _from_leg(here[k], ahead[k], leg)
                row[k + width] = across if across < down else down
        for k in range(zero, width):
            totals[route, k] = row[size - width + k]
