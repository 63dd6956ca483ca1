"""Vendi scores (Friedman and Dieng) of any order (Pasarkar and Dieng)."""

import numpy as np
from numpy.typing import ArrayLike

from pacbook.diversity.spectra import spectrum

_SLACK = 1e-6  # a matrix may have been stored in single precision


def vendi_score(similarity: ArrayLike, q: float = 2, quality: ArrayLike | None = None) -> float:
    """The effective number of different items behind an N x N similarity matrix.

    With p the eigenvalues of K / N, clamped at zero and rescaled to sum to one, the score is
    (sum of p^q)^(1 / (1 - q)). Order 0 is the rank, order 1 the exponential of the entropy, and
    order infinity is 1 / max p.

    Args:
        similarity: a symmetric matrix K with ones on its diagonal.
        q: the order, from 0 to infinity. Low orders count rare items in full.
        quality: a number of at least zero for each item. The score is multiplied by their mean:
            Nguyen and Dieng's quality-weighted score.

    Returns:
        A number from 1 to N, before any weighting. `pb.diversity.from_similarity` adds intervals.

    Example:
        >>> round(pb.vendi_score([[1, 1, 0], [1, 1, 0], [0, 0, 1]]), 2)
        1.8
    """
    check_order(q)
    matrix = checked_similarity(similarity)
    score = effective_number(spectrum(matrix, np.ones(len(matrix))), q)
    return score if quality is None else score * mean_quality(quality, len(matrix))


def check_order(q: float) -> None:
    if not q >= 0:
        raise ValueError(f"the order q must be from 0 to infinity, not {q}")


def effective_number(shares: np.ndarray, q: float) -> float:
    """Hill's number of order q."""
    shares = shares[shares > 0]
    if abs(q - 1) < 1e-7:
        return float(np.exp(-shares @ np.log(shares)))
    top = shares.max()
    if q == np.inf:
        return float(1 / top)
    # Relative to the largest share, so that high orders do not underflow.
    return float(
        len(shares) if q == 0 else (top * ((shares / top) ** q).sum()) ** (1 / (1 - q)) / top
    )


def mean_quality(quality: ArrayLike, count: int) -> float:
    values = np.asarray(quality, dtype=float)
    if values.shape != (count,):
        raise ValueError(f"quality needs one number for each of {count} items, not {values.shape}")
    for item in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1]:
        raise ValueError(f"quality must be 0 or more, but item {item} has {values[item]}")
    return float(values.mean())


def checked_similarity(similarity: ArrayLike) -> np.ndarray:
    matrix = np.asarray(similarity, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"a similarity matrix is square and not empty, not {matrix.shape}")
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise ValueError(f"not a similarity matrix: entry ({row}, {column}) is missing or infinite")
    for faults, rule in (
        (np.diag(abs(matrix.diagonal() - 1) > _SLACK), "the diagonal must be 1"),
        (abs(matrix) > 1 + _SLACK, "none may be beyond -1 or 1"),
        (abs(matrix - matrix.T) > _SLACK, "its mirror image differs"),
    ):
        for row, column in np.argwhere(faults)[:1]:
            raise ValueError(
                f"not a similarity matrix: entry ({row}, {column}) is {matrix[row, column]:g}, "
                f"and {rule}"
            )
    return matrix
