"""The route score: how many routes, whatever their pace."""

from typing import Any

import numpy as np

from pacbook.checks import within
from pacbook.diversity.alignment import distinct_sequences, similarities
from pacbook.diversity.results import Diversity
from pacbook.diversity.space import Space
from pacbook.diversity.spectra import make_semidefinite
from pacbook.diversity.vendi import check_order
from pacbook.jit import compiled

ROUTE_POINTS = 64
_NARROWING = 5


class Routes(Diversity):
    """What `route_score` returns."""

    measure = "route score"
    semidefinite = True
    lengths_only = 1.0

    def __init__(self, distinct: np.ndarray, kinds: np.ndarray, q: float, sigma: float) -> None:
        super().__init__(distinct, kinds, q)
        self.sigma = sigma

    def _settings(self) -> dict[str, float | str]:
        return {"sigma": self.sigma, "q": self.q}


def route_score(
    trajectories: Any, reach: Any, sigma: float | None = None, band: float = 1.0, q: float = 2
) -> Routes:
    """The effective number of routes among these trajectories, whatever their pace."""
    check_order(q)
    within("band", band, 0, 1)
    sigma = default_sigma(trajectories, reach) if sigma is None else sigma
    if not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")
    space = Space(trajectories, reach)
    distinct, kinds = distinct_sequences([route(states, space) for states in space.sequences])
    matrix = similarities(distinct, space.local_kernel(sigma), band)
    make_semidefinite(matrix)  # exp(-d / sigma) on a maze need not be
    return Routes(matrix, kinds, q, sigma)


def default_sigma(trajectories: Any, reach: Any) -> float:
    """The sigma that `route_score` takes for these trajectories."""
    return float(ROUTE_POINTS / _NARROWING * Space(trajectories, reach).median_distance / np.log(2))


def route(states: np.ndarray, space: Space) -> np.ndarray:
    """ROUTE_POINTS states at equal distances along the path, less its pauses and back-steps."""
    path = _without_dithering(states)
    return _evenly_spaced(path, space.step_lengths(path))


@compiled()
def _without_dithering(states: np.ndarray) -> np.ndarray:
    path, kept, just_undone = np.empty_like(states), 0, False
    for state in states:
        if kept and state == path[kept - 1]:
            continue
        # Only one step is undone: walking all the way back out of a dead end is part of a route.
        just_undone = kept > 1 and state == path[kept - 2] and not just_undone
        if just_undone:
            kept -= 1
        else:
            path[kept] = state
            kept += 1
    return path[:kept]


@compiled()
def _evenly_spaced(path: np.ndarray, step_lengths: np.ndarray) -> np.ndarray:
    points, spacing = np.empty(ROUTE_POINTS, path.dtype), step_lengths.sum() / (ROUTE_POINTS - 1)
    at, walked = 0, 0.0
    for point in range(ROUTE_POINTS):
        while at < len(step_lengths) and walked + step_lengths[at] / 2 < point * spacing:
            walked += step_lengths[at]
            at += 1
        points[point] = path[at]
    return points
