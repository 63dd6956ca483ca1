"""What an agent can work out from the maze: distances, and where ghosts could be."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    FOOD,
    HEADING,
    ITEM,
    PACMAN,
    STOP,
    TIMER,
    Rules,
    ghost_slot,
    has_item,
    inlined,
    kernel,
    nth,
    onward,
)
from pacbook.pacman.game import Game
from pacbook.pacman.maze import Maze

MAX_CELLS = 4_000  # open cells; the tables below grow with the square
SIGHT = 8  # steps ahead that danger is traced
FAR = 30_000  # the distance between cells with no path
NOWHERE = -1


class Atlas(NamedTuple):
    """Tables about a maze, by cell number."""

    distances: np.ndarray
    threats: np.ndarray  # [cell * ACTIONS + heading, cell]: bit t, if a ghost can be there at t
    nearby: np.ndarray  # the pellets, nearest first
    items: np.ndarray  # each item's cell


@lru_cache(maxsize=4)
def atlas_of(maze: Maze) -> Atlas:
    game = Game(maze)
    rules, cells = game.rules, len(game.places)
    if cells > MAX_CELLS:
        raise ValueError(
            f"{maze.name}: {cells:,} open cells is past the built-in agents' limit of {MAX_CELLS:,}"
        )
    beside = rules.cells[:, :ACTIONS]
    starts = np.arange(cells + 1, dtype=np.int32) * ACTIONS
    links = sparse.csr_array((np.ones(beside.size), beside.ravel(), starts), (cells, cells))
    distances = csgraph.shortest_path(links, unweighted=True).clip(max=FAR).astype(np.int16)
    nearby = distances[:, game.items[: rules.pellets]].argsort(kind="stable").astype(np.int16)
    threats = np.zeros((cells * ACTIONS, cells), dtype=np.uint16)
    _trace_ghosts(rules, threats)
    return Atlas(*map(np.ascontiguousarray, (distances, threats, nearby, game.items)))


@kernel
def _trace_ghosts(rules: Rules, threats: np.ndarray) -> None:
    for row in range(len(threats)):
        threats[row, row // ACTIONS] = 1
    for time in range(SIGHT):
        for row in range(len(threats)):
            options = onward(rules, row // ACTIONS, row % ACTIONS)
            for move in range(ACTIONS):
                if options >> move & 1:
                    after = rules.cells[row // ACTIONS, move] * ACTIONS + move
                    for cell in range(threats.shape[1]):
                        threats[row, cell] |= (threats[after, cell] & 1 << time) << 1


@inlined
def nearest_food(rules: Rules, atlas: Atlas, game: np.ndarray) -> int:
    """The cell of the nearest pellet."""
    for rank in range(rules.pellets):
        pellet = atlas.nearby[game[PACMAN], rank]
        if has_item(rules, game, pellet):
            return atlas.items[pellet]
    return NOWHERE


@inlined
def nearest_capsule(rules: Rules, atlas: Atlas, game: np.ndarray) -> int:
    nearest, least = NOWHERE, FAR
    for item in range(rules.pellets, len(atlas.items)):
        distance = atlas.distances[game[PACMAN], atlas.items[item]]
        if distance < least and has_item(rules, game, item):
            nearest, least = atlas.items[item], distance
    return nearest


@inlined
def nearest_prey(rules: Rules, atlas: Atlas, game: np.ndarray) -> int:
    """The cell of the nearest ghost that will still be scared when Pacman gets there."""
    nearest, least = NOWHERE, FAR
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        distance = atlas.distances[game[PACMAN], game[at + CELL]]
        if distance < min(least, game[at + TIMER]):
            nearest, least = game[at + CELL], distance
    return nearest


@inlined
def towards(rules: Rules, atlas: Atlas, cell: int, target: int) -> int:
    """A bit for each move that starts a shortest path to the target."""
    moves = 0
    if target != NOWHERE:
        distance = atlas.distances[target, cell]
        for move in range(STOP):
            moves |= (atlas.distances[target, rules.cells[cell, move]] < distance) << move
    return moves


@inlined
def safe_steps(rules: Rules, atlas: Atlas, game: np.ndarray, move: int) -> int:
    """How far, up to SIGHT, Pacman can walk by this first move whatever the ghosts do.

    A depth-first search of the walks that never turn back. Its stack is two integers: four bits a
    step for the moves left to try, and two for the move that was taken.
    """
    cell, depth, longest = game[PACMAN], 0, 0
    untried, taken = 1 << move, 0
    while untried:
        if untried & 15 == 0:
            cell = rules.cells[cell, (taken & 3) ^ 1]
            untried, taken, depth = untried >> 4, taken >> 2, depth - 1
            continue
        move = nth(untried & 15, 0)
        untried &= untried - 1
        ahead = rules.cells[cell, move]
        if _is_refuge(rules, game, ahead):
            return SIGHT
        if not _threatened(rules, atlas, game, ahead, depth + 1):
            cell, depth = ahead, depth + 1
            if depth == SIGHT:
                return SIGHT
            longest = max(longest, depth)
            untried, taken = untried << 4 | onward(rules, cell, move), taken << 2 | move
    return longest


@inlined
def _is_refuge(rules: Rules, game: np.ndarray, cell: int) -> bool:
    """A capsule, or the pellet that wins."""
    item = rules.cells[cell, ITEM]
    saves = item >= rules.pellets or (item >= 0 and game[FOOD] == rules.pellets - 1)
    return saves and has_item(rules, game, item)


@inlined
def _threatened(rules: Rules, atlas: Atlas, game: np.ndarray, cell: int, time: int) -> bool:
    """Whether a ghost could kill Pacman, if he entered the cell `time` steps from now."""
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        timer = game[at + TIMER]
        if timer == 0:
            if atlas.threats[game[at + CELL] * ACTIONS + game[at + HEADING], cell] >> time - 1 & 3:
                return True
        else:
            distance = atlas.distances[game[at + CELL], cell]
            if time >= timer and distance <= time - timer // 2 + 1:
                return True
            # A ghost that is eaten beside its home is back at once, and no longer scared.
            if distance <= time // 2 + 1 and atlas.distances[rules.start[at + CELL], cell] <= 1:
                return True
    return False
