"""The eigenvalues of a similarity matrix, and the repair of one that has negative ones."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import numpy as np
from scipy import linalg

from pacbook.progress import progress

MAX_TRAJECTORIES = 15_000  # distinct ones: the matrix and its copy then take 3.6 GB

_LARGE = 3000  # rows, from which a decomposition takes seconds
_ROUNDING = 1e-11


def spectrum(matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Eigenvalues clamped at zero, summing to one, largest first. Row i has `counts[i]` copies."""
    if counts.max() > 1:
        matrix = matrix * np.sqrt(counts)
        matrix *= np.sqrt(counts)[:, None]
    values = _eigenvalues(matrix)[::-1]
    # Low orders would count rounding errors as items.
    values[values < values[0] * len(values) * 10 * np.finfo(float).eps] = 0
    return values / values.sum()


def make_semidefinite(matrix: np.ndarray) -> None:
    """Remove any negative eigenvalues in place, and scale back to ones on the diagonal."""
    if _on_a_copy(_is_semidefinite, matrix):
        return
    negative = _on_a_copy(_negative_part, matrix)
    matrix += negative @ negative.T
    scales = matrix.diagonal() ** -0.5
    matrix *= np.outer(scales, scales)
    np.fill_diagonal(matrix, 1)


# These overwrite their matrix. Its transpose has the layout that LAPACK wants, which saves a copy.


def _is_semidefinite(matrix: np.ndarray) -> bool:
    np.fill_diagonal(matrix, 1 + _ROUNDING)
    return linalg.lapack.dpotrf(matrix.T, overwrite_a=True)[1] == 0


def _negative_part(matrix: np.ndarray) -> np.ndarray:
    below_zero = (-np.inf, -_ROUNDING / 100)
    values, vectors = linalg.eigh(matrix.T, subset_by_value=below_zero, overwrite_a=True)
    return vectors * np.sqrt(-values)


def _on_a_copy(function: Callable[..., Any], matrix: np.ndarray) -> Any:
    return function(matrix.copy())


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
