"""The global alignment recursion.

    GA(i, j) = kappa(i, j) x (GA(i - 1, j - 1) + GA(i - 1, j) + GA(i, j - 1))

GA grows almost sixfold a step, and would overflow near 400 steps. So we hold GA(i, j) x
TILT^(i + j) instead. As TILT^2 + 2 TILT = 1, that is at most the chance that a random walk passes
(i, j), and cannot overflow. The factor cancels when the kernel is normalised.
"""

from typing import NamedTuple

import numpy as np

from pacbook.diversity.lanes import LANES, Lanes, decay, every, gather, load, store
from pacbook.jit import compiled

_ROWS = 4  # of the recursion in one pass, so that what is read from memory serves four times
_TILT = 2**0.5 - 1
_START = 1e300  # leaves 600 powers of ten to sink through
LOG_FLOOR = np.log(1e-280) - np.log(_START)  # below this, underflow may have cost precision


class Coordinates(NamedTuple):
    """Scaled points, and the lanes' own as `[step, axis, lane]`.

    kappa is a short `series` of their distance, up to `cap`, which is then squared repeatedly.
    """

    points: np.ndarray
    lanes: np.ndarray
    cap: np.floating
    series: tuple[np.floating, ...]
    squarings: int


@compiled()
def align_lanes(
    queries: np.ndarray,
    offsets: np.ndarray,
    half_widths: np.ndarray,
    lengths: np.ndarray,
    above: np.ndarray,
    kappa: np.ndarray | None,
    columns: np.ndarray | None,
    coordinates: Coordinates | None,
) -> np.ndarray:
    """Tilted log GA of each query against each of LANES sequences, inside the query's band.

    Queries are rows of `kappa`, of which `columns[step, lane]` are the lanes' states; without
    `columns`, it is already spread out in that order. Or else they are rows of the `coordinates`.
    `above` is room for one row of the recursion.
    """
    longest, zero = len(above) // LANES - 1, every(0.0)
    result = np.empty((len(half_widths), len(lengths)))
    for query in range(len(half_widths)):
        start, half_width = offsets[query], half_widths[query]
        length = offsets[query + 1] - start
        for step in range(longest + 1):
            store(above, step, every(0.0 if step else _START))
        for top in range(0, length, _ROWS):
            here, end = start + top, start + length - 1
            states = (
                queries[here],
                queries[min(here + 1, end)],
                queries[min(here + 2, end)],
                queries[min(here + 3, end)],
            )
            first = min(max(top - half_width, 0), longest)
            corner, a, b, c, d = load(above, first), zero, zero, zero, zero
            store(above, first, zero)
            for step in range(first, min(top + _ROWS + half_width, longest)):
                if kappa is not None:  # numba compiles only the branch that applies
                    local = _looked_up(kappa, states, columns, step, longest)
                if coordinates is not None:
                    local = _worked_out(coordinates, states, step)
                up, place = load(above, step + 1), (step, half_width, length)
                new_a = _cell(local[0], corner, up, a, top, place)
                new_b = _cell(local[1], a, new_a, b, top + 1, place)
                new_c = _cell(local[2], b, new_b, c, top + 2, place)
                d = _cell(local[3], c, new_c, d, top + 3, place)
                corner, a, b, c = up, new_a, new_b, new_c
                store(above, step + 1, d)
        for lane in range(len(lengths)):
            inside = abs(length - lengths[lane]) <= half_width
            total = above[lengths[lane] * LANES + lane] if inside else 0.0
            result[query, lane] = np.log(total) - np.log(_START) if total > 0 else -np.inf
    return result


@compiled(forceinline=True)
def _cell(
    kappa: Lanes, corner: Lanes, up: Lanes, left: Lanes, row: int, place: tuple[int, int, int]
) -> Lanes:
    column, half_width, length = place
    if row >= length:  # past the query's end, its last row is handed down
        return up
    if abs(row - column) > half_width:
        return every(0.0)
    return every(_TILT) * kappa * (every(_TILT) * corner + left + up)


@compiled(forceinline=True)
def _looked_up(
    kappa: np.ndarray, states: tuple[int, ...], columns: np.ndarray | None, step: int, longest: int
) -> tuple[Lanes, ...]:
    if columns is None:
        return (
            load(kappa, states[0] * longest + step),
            load(kappa, states[1] * longest + step),
            load(kappa, states[2] * longest + step),
            load(kappa, states[3] * longest + step),
        )
    width = kappa.shape[1]
    return (
        gather(kappa, states[0] * width, columns, step),
        gather(kappa, states[1] * width, columns, step),
        gather(kappa, states[2] * width, columns, step),
        gather(kappa, states[3] * width, columns, step),
    )


@compiled(forceinline=True)
def _worked_out(coordinates: Coordinates, states: tuple[int, ...], step: int) -> tuple[Lanes, ...]:
    points, lanes, cap, series, squarings = coordinates
    a = b = c = d = every(points.dtype.type(0))
    for axis in range(points.shape[1]):
        there = load(lanes, step * points.shape[1] + axis)
        to_a, to_b = there - every(points[states[0], axis]), there - every(points[states[1], axis])
        to_c, to_d = there - every(points[states[2], axis]), there - every(points[states[3], axis])
        a, b, c, d = a + to_a * to_a, b + to_b * to_b, c + to_c * to_c, d + to_d * to_d
    w, x = decay(a, cap, series), decay(b, cap, series)
    y, z = decay(c, cap, series), decay(d, cap, series)
    for _ in range(squarings):
        w, x, y, z = w * w, x * x, y * y, z * z
    return w, x, y, z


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
