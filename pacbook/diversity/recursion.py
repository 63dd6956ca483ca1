"""The global alignment recursion.

    GA(i, j) = kappa(i, j) x (GA(i - 1, j - 1) + GA(i - 1, j) + GA(i, j - 1))

GA grows almost sixfold a step, and would overflow near 400 steps. So we hold GA(i, j) x
TILT^(i + j) instead. As TILT^2 + 2 TILT = 1, that is at most the chance that a random walk passes
(i, j), and cannot overflow. The factor cancels when the kernel is normalised.
"""

from typing import NamedTuple

import numpy as np

from pacbook.jit import compiled

LANES = 32  # pairs that run in step, as the lanes of vector instructions
_WIDTH = np.uint64(LANES)  # unsigned indices skip numba's check for negative ones
_ROWS = 4  # of distances at a time, while their coordinates are in the processor's cache
_TILT = 2**0.5 - 1
_START = 1e300  # leaves 600 powers of ten to sink through
LOG_FLOOR = np.log(1e-280) - np.log(_START)  # below this, underflow may have cost precision


class Coordinates(NamedTuple):
    """Scaled points, and the lanes' own as `[axis, step * LANES + lane]`.

    kappa is a short `series` of their distance, up to `cap`, which is then squared repeatedly.
    `axes` has an entry for each axis of a pass: a tuple's length is known to the compiler.
    """

    points: np.ndarray
    lanes: np.ndarray
    axes: tuple[int, ...]
    cap: np.floating
    series: tuple[np.floating, ...]
    squarings: int


@compiled(fastmath={"contract"})
def align_lanes(
    queries: np.ndarray,
    offsets: np.ndarray,
    half_widths: np.ndarray,
    lengths: np.ndarray,
    kappa: np.ndarray | None,
    columns: np.ndarray | None,
    coordinates: Coordinates | None,
) -> np.ndarray:
    """Tilted log GA of each query against each of LANES sequences, inside the query's band.

    Queries are rows of `kappa`, of which `columns[step * LANES + lane]` are the lanes' states;
    without `columns`, it is already spread out in that order. Or else they are `coordinates`.
    """
    longest = lengths[-1]
    result = np.full((len(half_widths), len(lengths)), -np.inf)
    size = longest * LANES
    above, row, local = np.empty(size + LANES), np.empty(size + LANES), np.empty(size)
    if coordinates is not None:  # numba compiles only the branches that apply
        squares = np.empty((_ROWS, size), coordinates.points.dtype)
    for query in range(len(half_widths)):
        states, half_width = queries[offsets[query] : offsets[query + 1]], half_widths[query]
        above[:], row[:] = 0.0, 0.0
        above[:LANES] = _START
        for step in range(len(states)):
            first = np.uint64(min(max(step - half_width, 0), longest) * LANES)
            last = np.uint64(min(step + half_width + 1, longest) * LANES)
            for k in range(first, first + _WIDTH):
                row[k] = 0.0
            if kappa is not None:
                values = kappa[states[step]]
                if columns is None:
                    local = values
                else:
                    for k in range(first, last):
                        local[k] = values[np.uint64(columns[k])]
                _row(local, above, row, first, last)
            if coordinates is not None:
                if step % _ROWS == 0:
                    end = np.uint64(min(step + _ROWS + half_width, longest) * LANES)
                    _squared_distances(coordinates, states[step:], first, end, squares)
                _row_by_series(coordinates, squares[step % _ROWS], local, above, row, first, last)
            above, row = row, above
        for lane in range(len(lengths)):
            total = above[lengths[lane] * LANES + lane]
            if total > 0 and abs(len(states) - lengths[lane]) <= half_width:
                result[query, lane] = np.log(total) - np.log(_START)
    return result


@compiled(fastmath={"contract"})
def _squared_distances(
    coordinates: Coordinates,
    states: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    squares: np.ndarray,
) -> None:
    """From each of the next _ROWS states to the lanes' states."""
    points, lanes, group = coordinates.points, coordinates.lanes, len(coordinates.axes)
    here, zero = np.empty((_ROWS, group), points.dtype), points.dtype.type(0)
    for start in range(0, len(lanes), group):
        for row in range(_ROWS):
            for axis in range(group):
                here[row, axis] = points[states[min(row, len(states) - 1)], start + axis]
        part = lanes[start : start + group]
        for row in range(_ROWS):
            out = squares[row]
            for k in range(first, last):
                total = out[k] if start else zero
                for axis in range(group):
                    gap = part[axis, k] - here[row, axis]
                    total += gap * gap
                out[k] = total


@compiled(inline="always")
def _cell(kappa: float, corner: float, up: float, left: float) -> float:
    # Multiplied out, so that a cell waits only one operation for its left neighbour.
    return _TILT * kappa * (_TILT * corner + up) + _TILT * kappa * left


@compiled(inline="always")
def _decay(square: float, cap: np.floating, series: tuple[np.floating, ...]) -> float:
    """exp(-distance), by a series: the library's exp would keep a loop from being vectorised."""
    distance, total = min(np.sqrt(square), cap), series[0]
    for term in range(1, len(series)):
        total = total * distance + series[term]
    return 1.0 + np.float64(total * distance)


@compiled(fastmath={"contract"})
def _row(
    kappa: np.ndarray, above: np.ndarray, row: np.ndarray, first: np.uint64, last: np.uint64
) -> None:
    for k in range(first, last):
        row[k + _WIDTH] = _cell(kappa[k], above[k], above[k + _WIDTH], row[k])


@compiled(fastmath={"contract", "nnan", "nsz"})
def _row_by_series(
    coordinates: Coordinates,
    squares: np.ndarray,
    kappa: np.ndarray,
    above: np.ndarray,
    row: np.ndarray,
    first: np.uint64,
    last: np.uint64,
) -> None:
    """`_row`, from squared distances. `kappa` is room to work in."""
    cap, series = coordinates.cap, coordinates.series
    if not coordinates.squarings:  # as at the rule's sigma; one pass is then quicker than two
        for k in range(first, last):
            local = _decay(squares[k], cap, series)
            row[k + _WIDTH] = _cell(local, above[k], above[k + _WIDTH], row[k])
        return
    for k in range(first, last):
        kappa[k] = _decay(squares[k], cap, series)
    for _ in range(coordinates.squarings):
        for k in range(first, last):
            kappa[k] *= kappa[k]
    _row(kappa, above, row, first, last)


@compiled()
def align_in_logs(
    rows: np.ndarray, columns: np.ndarray, half_width: int, kappa: np.ndarray
) -> float:
    """Tilted log GA of one pair. Far slower, but long trajectories at a narrow sigma need it."""
    above = np.full(len(columns) + 1, -np.inf)
    above[0] = 0.0
    for step, state in enumerate(rows):
        row = np.full(len(columns) + 1, -np.inf)
        for k in range(max(step - half_width, 0), min(step + half_width + 1, len(columns))):
            top = max(above[k], above[k + 1], row[k])
            if top > -np.inf and kappa[state, columns[k]] > 0:
                paths = np.exp(above[k] - top) + np.exp(above[k + 1] - top) + np.exp(row[k] - top)
                row[k + 1] = top + np.log(kappa[state, columns[k]] * paths)
        above = row
    return above[-1] + (len(rows) + len(columns)) * np.log(_TILT)
