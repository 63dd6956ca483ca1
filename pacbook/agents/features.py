"""Where things are in a maze: shortest paths, the nearest pellet and the nearest prey."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.checks import limit
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    PACMAN,
    STOP,
    TIMER,
    Rules,
    ghost_slot,
    has_item,
    inlined,
)
from pacbook.pacman.game import Game
from pacbook.pacman.maze import Maze

MAX_CELLS = 4_000  # open cells; the agents' tables grow with the square
FAR = 30_000  # the distance between cells with no path
NOWHERE = -1
_NEAR_HOME = 4


class Paths(NamedTuple):
    """Shortest paths in a maze, by cell number."""

    distances: np.ndarray
    towards: np.ndarray  # [cell, target]: a bit for each move that gets nearer; none to NOWHERE
    nearby: np.ndarray  # [cell]: the pellets, nearest first
    items: np.ndarray  # each item's cell


@lru_cache(maxsize=4)
def paths_of(maze: Maze) -> Paths:
    game = Game(maze)
    beside, cells = game.rules.cells[:, :ACTIONS], len(game.places)
    limit(f"open cells in {maze.name}, for the built-in agents", cells, MAX_CELLS)
    starts = np.arange(cells + 1, dtype=np.int32) * ACTIONS
    links = sparse.csr_array((np.ones(beside.size), beside.ravel(), starts), (cells, cells))
    lengths = csgraph.shortest_path(links, unweighted=True).clip(max=FAR)
    distances = lengths.astype(np.int16, order="C")
    towards = np.zeros((cells, cells + 1), dtype=np.int8)
    for move in range(STOP):
        towards[:, :NOWHERE] |= (distances[beside[:, move]] < distances).view(np.int8) << move
    nearby = distances[:, game.items[: game.rules.pellets]].argsort(kind="stable")
    return Paths(
        distances, towards, nearby.astype(np.uint16, order="C"), game.items.astype(np.int64)
    )


@inlined
def nearest_food(rules: Rules, paths: Paths, game: np.ndarray) -> int:
    """The cell of the nearest pellet."""
    for pellet in paths.nearby[np.uint64(game[PACMAN])]:
        if has_item(rules, game, np.int64(pellet)):  # type: ignore[arg-type]
            return paths.items[pellet]
    return NOWHERE


@inlined
def nearest_prey(rules: Rules, paths: Paths, game: np.ndarray, within: int) -> int:
    """The cell of the nearest ghost `within` steps that Pacman can reach while it is scared.

    A ghost near its home does not count: eaten there, it is straight back at Pacman's heels.
    """
    nearest = NOWHERE
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        if game[at + TIMER] == 0:
            continue
        distance = paths.distances[game[PACMAN], game[at + CELL]]
        if distance < game[at + TIMER] and distance <= within:
            from_home = paths.distances[game[at + CELL], rules.start[at + CELL]]
            if from_home > _NEAR_HOME:
                nearest, within = game[at + CELL], distance - 1
    return nearest
