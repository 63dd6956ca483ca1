"""The heuristic: flee a ghost that is near, or else take a shortest path to the nearest pellet."""

import numpy as np

from pacbook.agents.features import FAR, Paths, nearest_food
from pacbook.pacman.engine import (
    CELL,
    EXITS,
    PACMAN,
    STOP,
    TIMER,
    Rules,
    first,
    ghost_slot,
    inlined,
)

ALARM = 2  # a ghost this near is fled


@inlined
def heuristic(
    paths: Paths, rules: Rules, game: np.ndarray, taste: int, values: np.ndarray
) -> tuple[int, bool]:
    """A policy, as `playing.choose` calls it. It has no tastes, and puts no value on actions."""
    cell = game[PACMAN]
    to_food = paths.towards[cell, nearest_food(rules, paths, game)]
    if _ghost_distance(rules, paths, game, cell) > ALARM:
        return first(to_food), False
    best, furthest = STOP, 0
    for move in range(STOP):
        distance = _ghost_distance(rules, paths, game, np.int64(rules.cells[cell, move]))
        merit = 2 * distance + (to_food >> move & 1)
        if rules.cells[cell, EXITS] >> move & 1 and distance > 0 and merit > furthest:
            best, furthest = move, merit
    return best, False


@inlined
def _ghost_distance(rules: Rules, paths: Paths, game: np.ndarray, cell: np.int64) -> int:
    least = FAR
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        if game[at + TIMER] <= ALARM:
            least = min(least, paths.distances[cell, game[at + CELL]])
    return least
