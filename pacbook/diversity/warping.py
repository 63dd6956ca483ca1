"""The distance between two routes: a root mean square along their best warping.

The stations of both routes are passed in one order that keeps each route's own. A station costs
its squared distance from the leg that the other route is on. Measuring to legs, and not to
stations as plain dynamic time warping does, makes it no matter where the stations happened to fall.
"""

import numpy as np

from pacbook.diversity.tracing import STATIONS
from pacbook.jit import compiled

LANES = 32  # pairs that run in step, as the lanes of vector instructions

_ENDS_TWICE = np.r_[0, np.arange(STATIONS), STATIONS - 1]  # a route waits at both of its ends
_ZERO, _HALF, _ONE = np.float32([0, 0.5, 1])
_TINY = np.float32(1e-30)


def warp(first: np.ndarray, second: np.ndarray, table: np.ndarray, band: float) -> np.ndarray:
    """Mean squared distances between two sets of routes, `[route, station, coordinate]`.

    With a `table` of squared distances, a station's one coordinate is its row in that.
    """
    first, second = first[:, _ENDS_TWICE], second[:, _ENDS_TWICE]
    filled = np.resize(np.arange(len(second)), (-(-len(second) // LANES), LANES))
    half_width = max(int(np.ceil(band * STATIONS)), 1)
    first, legs = np.ascontiguousarray(first), _legs(first, table)
    blocks = []
    for lanes in second[filled]:
        points = np.ascontiguousarray(lanes.T).reshape(lanes.shape[2], -1)
        lane_legs = _legs(lanes, table).T.ravel()
        blocks.append(_warp_lanes(first, legs, points, lane_legs, table, half_width))
    return np.hstack(blocks)[:, : len(second)] / (2 * STATIONS)


def _legs(routes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The squared length of each leg."""
    if table.size:
        rows = routes[:, :, 0].astype(np.intp)
        return np.ascontiguousarray(table[rows[:, :-1], rows[:, 1:]])
    steps = np.diff(routes, axis=1)
    return np.ascontiguousarray(np.einsum("ijk,ijk->ij", steps, steps))


@compiled(inline="always")
def _from_leg(to_start: np.float32, to_end: np.float32, leg: np.float32) -> np.float32:
    """By the law of cosines, which needs no coordinates. All four lengths are squared."""
    twice_along = to_start - to_end + leg
    share = min(max(_HALF * twice_along / (leg + _TINY), _ZERO), _ONE)
    return max(to_start - share * (twice_along - share * leg), _ZERO)


@compiled(error_model="numpy")
def _warp_lanes(
    routes: np.ndarray,
    legs: np.ndarray,
    lanes: np.ndarray,
    lane_legs: np.ndarray,
    table: np.ndarray,
    half_width: int,
) -> np.ndarray:
    """The least total cost of each route against each of `lanes[axis, station * LANES + lane]`."""
    width, size = np.uint64(LANES), lanes.shape[1]
    totals = np.empty((len(routes), LANES), np.float32)
    here, ahead = np.empty(size, np.float32), np.empty(size, np.float32)
    above, row = np.empty(size, np.float32), np.empty(size, np.float32)
    for route in range(len(routes)):
        for station in range(STATIONS + 2):
            here, ahead, above, row = ahead, here, row, above
            for k in range(size):
                ahead[k], row[k] = 0, np.inf
            for axis in range(len(lanes)):
                point = routes[route, station, axis]
                if table.size:
                    for k in range(size):
                        ahead[k] = table[np.uint32(point), np.uint32(lanes[axis, k])]
                else:
                    for k in range(size):
                        ahead[k] += (lanes[axis, k] - point) * (lanes[axis, k] - point)
            if station == 0:
                for k in range(width):  # the start, which the first row's first cost cancels
                    row[k + width] = -ahead[k]
                continue
            leg = legs[route, station - 1]
            first = np.uint64(max(station - 1 - half_width, 0) * LANES)
            last = np.uint64(min(station + half_width, STATIONS + 1) * LANES)
            for k in range(first, last):
                cost = _from_leg(here[k], here[k + width], lane_legs[k])
                row[k + width] = above[k + width] + cost
            for k in range(first, last):
                here[k] = _from_leg(here[k], ahead[k], leg)
            for k in range(first, last):
                row[k + width] = min(row[k + width], row[k] + here[k])
        for lane in range(LANES):
            totals[route, lane] = row[size - LANES + lane]
    return totals
