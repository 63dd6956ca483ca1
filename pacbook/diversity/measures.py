"""The Temporal Vendi Score as published, and pacbook's route score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbook.diversity.alignment import distinct_sequences, similarities
from pacbook.diversity.results import ROUTES, TVS, Diversity
from pacbook.diversity.routes import ROUTE_POINTS, route
from pacbook.diversity.space import LocalKernel, Space
from pacbook.diversity.spectra import make_semidefinite
from pacbook.diversity.vendi import check_order

_ROUTE_NARROWING = 5


def tvs(
    trajectories: Any, reach: Any, sigma: float | None = None, band: float = 0.2, q: float = 2
) -> Diversity:
    """The Temporal Vendi Score of exactly these trajectories.

    States are alike by kappa = exp(-d / sigma), and trajectories by the normalised global
    alignment kernel (Cuturi). The score also rises with differences of length alone: see the
    result's `lengths_only`, and `route_score`.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance d, from `time_to_reach`, or a square array that the states index.
        sigma: by default, median length x median positive distance among visited states / ln 2.
        band: states align only within ceil(band x the longer length) steps; 1 is no band.
        q: the order of the Vendi score, from 0 to infinity.
    """
    return Scorer.of_trajectories(Space(trajectories, reach), sigma, band).score(q)


def route_score(
    trajectories: Any, reach: Any, sigma: float | None = None, band: float = 1.0, q: float = 2
) -> Diversity:
    """The effective number of routes among these trajectories, whatever their pace.

    This score is pacbook's own. It drops pauses and single back-steps, takes 64 evenly spaced
    points along each path, and aligns those as `tvs` does, at a fifth of its default sigma. Its
    similarity matrix is positive semidefinite. Routes that stay close together, compared with
    the typical distance between visited states, count as less than two.
    """
    return Scorer.of_routes(Space(trajectories, reach), sigma, band).score(q)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Trajectories made ready for one measure, so that any of them are scored at one sigma."""

    measure: str
    sequences: list[np.ndarray]
    kernel: LocalKernel
    band: float

    def __post_init__(self) -> None:
        if not 0 <= self.band <= 1:
            raise ValueError(f"band is a share of the length, from 0 to 1, not {self.band}")

    @classmethod
    def of_trajectories(cls, space: Space, sigma: float | None, band: float = 0.2) -> "Scorer":
        length = float(np.median(np.diff(space.indexed.offsets)))
        return cls(TVS, space.sequences, _local_kernel(space, sigma, length), band)

    @classmethod
    def of_routes(cls, space: Space, sigma: float | None, band: float = 1.0) -> "Scorer":
        kernel = _local_kernel(space, sigma, ROUTE_POINTS / _ROUTE_NARROWING)
        return cls(ROUTES, [route(states, space) for states in space.sequences], kernel, band)

    def score(self, q: float, rows: Iterable[int] | None = None) -> Diversity:
        check_order(q)
        chosen = self.sequences if rows is None else [self.sequences[row] for row in rows]
        distinct, kinds = distinct_sequences(chosen)
        matrix = similarities(distinct, self.kernel, self.band)
        if self.measure == ROUTES:
            make_semidefinite(matrix)  # exp(-d / sigma) on a maze need not be
        lengths = np.array([len(sequence) for sequence in chosen])
        return Diversity(self.measure, matrix, kinds, lengths, self.kernel.sigma, self.band, q)


def _local_kernel(space: Space, sigma: float | None, length: float) -> LocalKernel:
    if sigma is None:
        sigma = length * space.median_distance / np.log(2)
    if not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")
    return space.local_kernel(float(sigma))
