"""The global alignment recursion.

    GA(i, j) = kappa(i, j) x (GA(i - 1, j - 1) + GA(i - 1, j) + GA(i, j - 1))

GA grows almost sixfold a step, and would overflow near 400 steps. So we hold GA(i, j) x
TILT^(i + j) instead. As TILT^2 + 2 TILT = 1, that is at most the chance that a random walk passes
(i, j), and cannot overflow. The factor cancels when the kernel is normalised.
"""

import numpy as np

from pacbook.jit import compiled

LANES = 32  # pairs that run in step, as the lanes of vector instructions
_TILT = 2**0.5 - 1
_START = 1e300  # leaves 600 powers of ten to sink through
LOG_FLOOR = np.log(1e-280) - np.log(_START)  # below this, underflow may have cost precision


@compiled()
def align_lanes(
    queries: np.ndarray,
    offsets: np.ndarray,
    half_widths: np.ndarray,
    lanes: np.ndarray,
    lengths: np.ndarray,
    kappa: np.ndarray,
    profiled: bool,
) -> np.ndarray:
    """Tilted log GA of each query against each lane, inside the query's band.

    Queries index the rows of `kappa`. `lanes[step * LANES + lane]` indexes its columns. With
    `profiled`, each row is spread out in that order once, rather than at every use.
    """
    width, longest = np.uint64(LANES), len(lanes) // LANES
    profile = np.empty((len(kappa) if profiled else 1, len(lanes)))
    for state in range(len(kappa) if profiled else 0):
        _spread(kappa[state], lanes, profile[state], np.uint64(0), np.uint64(len(lanes)))
    result = np.full((len(half_widths), len(lengths)), -np.inf)
    above, row = np.empty(len(lanes) + LANES), np.empty(len(lanes) + LANES)
    for query, half_width in enumerate(half_widths):
        states = queries[offsets[query] : offsets[query + 1]]
        above[:], row[:] = 0.0, 0.0
        above[:LANES] = _START
        for step, state in enumerate(states):
            first = np.uint64(min(max(step - half_width, 0), longest) * LANES)
            last = np.uint64(min(step + half_width + 1, longest) * LANES)
            if not profiled:
                _spread(kappa[state], lanes, profile[0], first, last)
            local = profile[state if profiled else 0]
            for k in range(first, first + width):
                row[k] = 0.0
            for k in range(first, last):
                row[k + width] = _TILT * local[k] * (_TILT * above[k] + above[k + width] + row[k])
            above, row = row, above
        for lane, length in enumerate(lengths):
            end = above[length * LANES + lane]
            if end > 0 and abs(len(states) - length) <= half_width:
                result[query, lane] = np.log(end) - np.log(_START)
    return result


@compiled()
def _spread(
    values: np.ndarray, lanes: np.ndarray, target: np.ndarray, first: np.uint64, last: np.uint64
) -> None:
    for k in range(first, last):
        target[k] = values[np.uint64(lanes[k])]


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
