"""The eigenvalues of a similarity matrix."""

import threading
from concurrent.futures import Future, wait

import numpy as np

from pacbook.progress import progress

MAX_TRAJECTORIES = 15_000  # distinct ones: the matrix and its copy then take 3.6 GB

_LARGE = 3000  # rows, from which a decomposition takes seconds


def spectrum(matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Eigenvalues clamped at zero, summing to one, largest first. Row i has `counts[i]` copies."""
    if counts.max() > 1:
        matrix = matrix * np.sqrt(counts)
        matrix *= np.sqrt(counts)[:, None]
    values = _eigenvalues(matrix)[::-1]
    # Low orders would count rounding errors as items.
    values[values < values[0] * len(values) * 10 * np.finfo(float).eps] = 0
    return values / values.sum()


def _eigenvalues(matrix: np.ndarray) -> np.ndarray:
    """LAPACK cannot be interrupted, so a large matrix goes to a thread that can be left behind."""
    if len(matrix) < _LARGE:
        return np.linalg.eigvalsh(matrix)
    result: Future[np.ndarray] = Future()

    def solve() -> None:
        try:
            result.set_result(np.linalg.eigvalsh(matrix))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=solve, daemon=True).start()
    with progress(description="eigenvalues") as bar:
        while not wait([result], timeout=1).done:
            bar.update()
    return result.result()
