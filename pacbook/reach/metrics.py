"""Distances between positions: SciPy's metrics, with a scale for each coordinate."""

import copy
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pacbook.reach.base import Indexed, Reach
from pacbook.reach.visits import Visits, distinct, plain
from pacbook.trajectories.collection import Episodes

_EUCLIDEAN = ("euclidean", "euclid", "eu", "e")
# cdist would fit these two anew to each block, and fail on a constant coordinate.
_STANDARDISED = ("seuclidean", "se", "s")
_WHITENED = ("mahalanobis", "mahal", "mah")


class MetricReach(Reach):
    """A metric of `scipy.spatial.distance.cdist`, on coordinates that are divided by `scale`."""

    def __init__(self, metric: str = "euclidean", scale: ArrayLike | None = None) -> None:
        from scipy.spatial.distance import cdist

        try:
            cdist(np.eye(3, 2), np.eye(3, 2), metric)
        except ValueError:
            raise ValueError(
                f'{metric!r} is not a SciPy metric, such as "euclidean", "seuclidean" or '
                '"cityblock". For a maze or an env, pass the object and not its name'
            ) from None
        super().__init__(f"the {metric} metric")
        self._metric = "euclidean" if metric.lower() in _EUCLIDEAN else metric.lower()
        self._scale = None if scale is None else np.asarray(scale, dtype=float).ravel()
        self._rotation: np.ndarray | None = None
        if self._scale is not None:
            if not (self._scale > 0).all():
                raise ValueError(f"scale must be above 0 for each coordinate, not {scale!r}")
            self.unit = "scaled units"
        if self._metric in _STANDARDISED + _WHITENED:
            self.unit = "standard deviations"

    def fitted(self, trajectories: Episodes) -> "MetricReach":
        if self._metric not in _STANDARDISED + _WHITENED:
            return self
        visits, fit = Visits(trajectories), copy.copy(self)
        points = self._points(visits, distinct(visits.states)[0])
        deviations = points.std(axis=0, ddof=min(1, len(points) - 1))
        spread = np.where(np.ptp(points, axis=0) > 0, deviations, 1.0)
        fit._metric, fit._scale = "euclidean", spread * (1 if self._scale is None else self._scale)
        if self._metric in _WHITENED:
            centred = (points - points.mean(axis=0)) / spread
            _, sizes, axes = np.linalg.svd(centred, full_matrices=False)
            sizes[sizes <= 1e-9 * max(sizes[0], 1)] = np.inf
            fit._rotation = axes.T / sizes * np.sqrt(len(points) - 1)
        return fit

    def positions(self, trajectories: Episodes) -> tuple[np.ndarray, np.ndarray] | None:
        fit = self.fitted(trajectories)
        if fit._metric != "euclidean":
            return None
        visits = Visits(trajectories)
        return fit._points(visits, visits.states), visits.offsets

    def _index(self, visits: Visits) -> Indexed:
        fit = self.fitted(visits.runs)
        states, codes = distinct(visits.states)
        points = fit._points(visits, states)
        euclidean = points if fit._metric == "euclidean" else None
        return Indexed(
            codes, visits.offsets, states, partial(_block, points, fit._metric), euclidean
        )

    def _points(self, visits: Visits, states: np.ndarray) -> np.ndarray:
        if states.dtype.kind == "U":
            visits.refuse("is a name, and a metric needs coordinates")
        points = np.ascontiguousarray(states.reshape(len(states), -1), dtype=float)
        if self._scale is not None:
            if len(self._scale) not in (1, points.shape[1]):
                visits.refuse(f"does not fit the scale, which has {len(self._scale)} coordinates")
            points = points / self._scale
        return points if self._rotation is None else points @ self._rotation


def _block(points: np.ndarray, metric: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    block = cdist(points[rows], points[columns], metric)
    if not np.isfinite(block.sum()):
        row, column = np.argwhere(~np.isfinite(block))[0]
        raise ValueError(
            f"the {metric} distance from {plain(points[rows[row]])} to "
            f"{plain(points[columns[column]])} is undefined"
        )
    return block
