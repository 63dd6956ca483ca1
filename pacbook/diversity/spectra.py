"""The eigenvalues of a similarity matrix, and the repair of one that has negative ones."""

import tempfile
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path
from typing import Any

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from scipy import linalg

from pacbook.progress import progress

MAX_TRAJECTORIES = 15_000  # distinct ones: the matrix and its copy then take 3.6 GB

_LARGE = 3000  # rows, from which a decomposition takes seconds
_ROUNDING = 1e-11


def spectrum(matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Eigenvalues clamped at zero, summing to one, largest first. Row i has `counts[i]` copies."""
    values = _on_a_copy(_weighted_eigenvalues, matrix, np.sqrt(counts))[::-1]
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


def _weighted_eigenvalues(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    matrix *= weights
    matrix *= weights[:, None]
    return linalg.eigvalsh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")


def _is_semidefinite(matrix: np.ndarray) -> bool:
    np.fill_diagonal(matrix, 1 + _ROUNDING)
    return linalg.lapack.dpotrf(matrix.T, overwrite_a=True)[1] == 0


def _negative_part(matrix: np.ndarray) -> np.ndarray:
    below_zero = (-np.inf, -_ROUNDING / 100)
    values, vectors = linalg.eigh(matrix.T, subset_by_value=below_zero, overwrite_a=True)
    return vectors * np.sqrt(-values)


def _on_a_copy(function: Callable[..., Any], matrix: np.ndarray, *arguments: Any) -> Any:
    """LAPACK cannot be interrupted, so a large matrix goes to a process that can be killed."""
    if len(matrix) < _LARGE:
        return function(matrix.copy(), *arguments)
    with tempfile.TemporaryDirectory() as folder, progress(description="eigenvalues") as bar:
        path = Path(folder, "matrix.npy")
        np.save(path, matrix)
        worker = ProcessPoolExecutor(max_workers=1)
        try:
            result = worker.submit(_on_a_file, function, path, *arguments)
            while not wait([result], timeout=1).done:
                bar.update()
            return result.result()
        finally:
            worker.shutdown(kill_workers=True)


def _on_a_file(function: Callable[..., Any], path: Path, *arguments: Any) -> Any:
    return function(np.load(path), *arguments)
