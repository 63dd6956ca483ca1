"""The normalised alignment kernel between all pairs of sequences, cut into parallel jobs."""

from collections.abc import Iterator, Sequence

import numpy as np

from pacbook.checks import limit
from pacbook.diversity.kernels import LocalKernel
from pacbook.diversity.recursion import LANES, LOG_FLOOR, align_in_logs
from pacbook.diversity.spectra import MAX_TRAJECTORIES
from pacbook.parallel import run_jobs

MAX_LENGTH = 10_000  # states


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
    advice = "pb.diversity.estimate takes more"
    limit("distinct trajectories in an exact score", len(lengths), MAX_TRAJECTORIES, advice)
    advice = "keep every k-th state, or use route_score"
    limit("states in a trajectory", lengths[-1], MAX_LENGTH, advice)
    # Rounded first, since 0.07 x 100 is a shade over 7 in floating point.
    half_widths = np.ceil(np.round(band * lengths, 9)).astype(np.int64)
    tiles = list(_tiles(lengths, half_widths, *kernel.tile_shape(sequences)))
    jobs = [(sequences[rows], half_widths[rows], sequences[lanes], kernel) for rows, lanes in tiles]
    blocks = run_jobs(_align_tile, jobs, description="aligning", prefer="threads")
    logs = np.full((len(sequences), len(sequences)), -np.inf)
    for tile, block in zip(tiles, blocks, strict=True):
        logs[tile] = block
    _redo_faint_pairs(logs, sequences, half_widths, kernel)
    return _normalised(logs)


def _tiles(
    lengths: np.ndarray, half_widths: np.ndarray, height: int, width: int
) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of the blocks that cover the lower triangle, as far as the band reaches."""
    for first in range(0, len(lengths), width):
        columns = slice(first, min(first + width, len(lengths)))
        end = int(np.searchsorted(lengths - half_widths, lengths[columns][-1], side="right"))
        for top in range(first, end, height):
            bottom = min(top + height, end)
            yield slice(top, bottom), slice(first, min(columns.stop, bottom))


def _align_tile(
    queries: list[np.ndarray],
    half_widths: np.ndarray,
    others: list[np.ndarray],
    kernel: LocalKernel,
) -> np.ndarray:
    ready, queries, others = kernel.ready_for(queries, others, int(half_widths[-1]))
    groups = (others[first : first + LANES] for first in range(0, len(others), LANES))
    return np.hstack([ready.align(queries, half_widths, group) for group in groups])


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
    table, (rows,), (columns,) = kernel.tabled([first], [second], half_width)
    return align_in_logs(rows, columns, half_width, table.kappa)


def _normalised(logs: np.ndarray) -> np.ndarray:
    """In place, from the lower triangle: at 10,000 trajectories a copy is 800 MB."""
    halves = logs.diagonal() / 2
    for row in range(len(logs)):
        below = logs[row, : row + 1] - halves[: row + 1] - halves[row]
        logs[row, : row + 1] = logs[: row + 1, row] = np.exp(np.minimum(below, 0))
    return logs
