"""The normalised alignment kernel between all pairs of sequences, cut into parallel jobs."""

from collections.abc import Iterator, Sequence

import numpy as np

from pacbook.diversity.recursion import LANES, LOG_FLOOR, align_in_logs, align_lanes
from pacbook.diversity.space import LocalKernel
from pacbook.diversity.spectra import MAX_TRAJECTORIES
from pacbook.parallel import run_jobs

MAX_LENGTH = 10_000  # states

_CELLS_PER_JOB = 500_000_000  # a fraction of a second, so that an interrupt is heard
_CELLS_PER_BLOCK = 8_000_000  # of kappa, where it has no ready table
_PROFILE_CELLS = 4_000_000  # beyond this a profile falls out of the processor's cache


def distinct_sequences(sequences: Sequence[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The distinct sequences, shortest first, and which of them each given one is."""
    keys = [sequence.tobytes() for sequence in sequences]
    found = dict(zip(keys, sequences, strict=True))
    places = {key: place for place, key in enumerate(sorted(found, key=len))}
    return [found[key] for key in places], np.array([places[key] for key in keys])


def similarities(sequences: list[np.ndarray], kernel: LocalKernel, band: float) -> np.ndarray:
    """K = GA(a, b) / sqrt(GA(a, a) GA(b, b)), clipped to [0, 1], for sequences shortest first.

    Each sequence meets only those before it, so the band of a pair is always its own.
    """
    lengths = np.array([len(sequence) for sequence in sequences])
    _check_limits(lengths)
    # Rounded first, since 0.07 x 100 is a shade over 7 in floating point.
    half_widths = np.ceil(np.round(band * lengths, 9)).astype(np.int64)
    tiles = list(_tiles(lengths, half_widths, tabled=kernel.table is not None))
    jobs = [(sequences[rows], half_widths[rows], sequences[lanes], kernel) for rows, lanes in tiles]
    blocks = run_jobs(_align_tile, jobs, description="aligning", prefer="threads")
    logs = np.full((len(sequences), len(sequences)), -np.inf)
    for tile, block in zip(tiles, blocks, strict=True):
        logs[tile] = block
    _redo_faint_pairs(logs, sequences, half_widths, kernel)
    return _normalised(logs)


def _check_limits(lengths: np.ndarray) -> None:
    if len(lengths) > MAX_TRAJECTORIES:
        raise ValueError(
            f"{len(lengths):,} distinct trajectories is past the limit of {MAX_TRAJECTORIES:,} "
            "for an exact score; pb.diversity.estimate takes more"
        )
    if lengths[-1] > MAX_LENGTH:
        raise ValueError(
            f"a trajectory of {lengths[-1]:,} states is past the limit of {MAX_LENGTH:,}; "
            "keep every k-th state, or use route_score"
        )


def _tiles(
    lengths: np.ndarray, half_widths: np.ndarray, tabled: bool
) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of the blocks that cover the lower triangle, as far as the band reaches."""
    longest = int(lengths[-1])
    width = LANES if tabled else int(np.clip(_CELLS_PER_BLOCK // longest**2, 1, LANES))
    for first in range(0, len(lengths), width):
        lanes = slice(first, min(first + width, len(lengths)))
        steps = int(lengths[lanes][-1])
        end = int(np.searchsorted(lengths - half_widths, steps, side="right"))
        cells = int(lengths[end - 1]) * steps * LANES
        height = max(_CELLS_PER_JOB // cells, 1) if tabled else 1
        for top in range(first, end, height):
            yield slice(top, min(top + height, end)), lanes


def _align_tile(
    queries: list[np.ndarray], half_widths: np.ndarray, lanes: list[np.ndarray], kernel: LocalKernel
) -> np.ndarray:
    lengths = np.array([len(lane) for lane in lanes])
    # What lies past a lane's end is never read, so any real state serves as padding.
    interleaved = np.full((lengths[-1], len(lanes)), lanes[0][0], dtype=np.int32)
    for position, lane in enumerate(lanes):
        interleaved[: len(lane), position] = lane
    kappa, rows, columns = kernel.block(np.concatenate(queries), interleaved, half_widths[-1])
    columns = np.pad(columns, ((0, 0), (0, LANES - len(lanes))), "edge").ravel()
    offsets = np.cumsum([0, *map(len, queries)])
    profiled = len(kappa) * len(columns) <= _PROFILE_CELLS and len(rows) > 4 * len(kappa)
    return align_lanes(rows, offsets, half_widths, columns, lengths, kappa, profiled)


def _redo_faint_pairs(
    logs: np.ndarray, sequences: list[np.ndarray], half_widths: np.ndarray, kernel: LocalKernel
) -> None:
    """Underflow matters only beside a normaliser that is itself near the floor."""
    faint = logs.diagonal() < LOG_FLOOR
    if not faint.any():
        return
    pairs = [
        (row, column)
        for row, column in np.argwhere(np.tril(faint | faint[:, None]))
        if len(sequences[row]) - len(sequences[column]) <= half_widths[row]
    ]
    jobs = [(sequences[row], sequences[column], half_widths[row], kernel) for row, column in pairs]
    values = run_jobs(_align_pair, jobs, description="aligning in logs", prefer="threads")
    logs[tuple(np.transpose(pairs))] = list(values)


def _align_pair(
    first: np.ndarray, second: np.ndarray, half_width: int, kernel: LocalKernel
) -> float:
    kappa, rows, columns = kernel.block(first, second[:, None], half_width)
    return align_in_logs(rows, columns.ravel(), half_width, kappa)


def _normalised(logs: np.ndarray) -> np.ndarray:
    """In place, from the lower triangle: at 10,000 trajectories a copy is 800 MB."""
    halves = logs.diagonal() / 2
    for row in range(len(logs)):
        below = logs[row, : row + 1] - halves[: row + 1] - halves[row]
        logs[row, : row + 1] = logs[: row + 1, row] = np.exp(np.minimum(below, 0))
    return logs
