"""From a trajectory to its route: the same path, with the pace taken out."""

import numpy as np

from pacbook.diversity.space import Space
from pacbook.jit import compiled

ROUTE_POINTS = 64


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
