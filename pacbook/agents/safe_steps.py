"""How far Pacman can surely walk, wherever the ghosts go."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pacbook.agents.features import Paths, nearest_food, paths_of
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    EXITS,
    FOOD,
    HEADING,
    PACMAN,
    TIMER,
    Rules,
    first,
    ghost_slot,
    has_item,
    inlined,
    kernel,
    onward,
    pick,
)
from pacbook.pacman.game import Game
from pacbook.pacman.maze import Maze

SIGHT = 8  # steps ahead that danger is traced
_IN_RANGE = 2 * SIGHT + 1  # a ghost further off cannot meet Pacman within sight
_WALKS = 4  # from each exit, tried before searching them all
_STEPS = (2 << SIGHT) - 1  # a bit for now, and one for each step in sight
_EACH_CELL = 0x0001_0001_0001_0001
_REFUGE = 1 << 15  # a capsule, or the pellet that wins


class Threats(NamedTuple):
    """Where ghosts can be within SIGHT, by cell number."""

    reach: np.ndarray  # [cell * ACTIONS + heading]: such a ghost's `danger_words`
    crossings: np.ndarray  # [a row of `reach`, Pacman's cell]: the walks that it can cut off
    danger: np.ndarray  # bit t, if a ghost could kill Pacman as he enters the cell at step t
    danger_words: np.ndarray  # the same memory, four cells a word


def threats_of(maze: Maze) -> Threats:
    """A maze's shared tables, with a danger map of the caller's own."""
    reach, crossings = _tables(maze)
    danger = np.zeros_like(reach[0])
    return Threats(reach.view(np.int64), crossings, danger, danger.view(np.int64))


@lru_cache(maxsize=4)
def _tables(maze: Maze) -> tuple[np.ndarray, np.ndarray]:
    rules, distances = Game(maze).rules, paths_of(maze).distances
    cells = len(distances)
    reach = np.zeros((cells * ACTIONS, -(-cells // 4) * 4), dtype=np.uint16)  # whole words
    _trace_ghosts(rules, reach)
    reach |= reach << 1 & _STEPS  # Pacman moves first, so he meets last step's ghost too
    walks, crossings = np.zeros((cells, 4 * _WALKS, SIGHT), dtype=np.uint16), np.zeros_like(reach)
    _sample_walks(rules, walks)
    _cross_walks(walks, distances, reach, crossings)
    return reach, crossings


@kernel
def _trace_ghosts(rules: Rules, reach: np.ndarray) -> None:
    """Set bit t where a ghost can be after exactly t moves."""
    for row in range(len(reach)):
        reach[row, row // ACTIONS] = 1
    for time in range(SIGHT):
        for row in range(len(reach)):
            options = onward(rules, row // ACTIONS, row % ACTIONS)
            for move in range(ACTIONS):
                if options >> move & 1:
                    after = rules.cells[row // ACTIONS, move] * ACTIONS + move
                    for cell in range(reach.shape[1]):
                        reach[row, cell] |= (reach[after, cell] & 1 << time) << 1


@kernel
def _sample_walks(rules: Rules, walks: np.ndarray) -> None:
    """Fill [cell, 4 x walk + opening, step].

    The walks differ in whether they take the first or the last way on, early and late.
    """
    for start in range(len(walks)):
        for trial in range(4 * _WALKS):
            cell, move = start, trial & 3
            for time in range(SIGHT):
                cell = walks[start, trial, time] = rules.cells[cell, move]
                last = trial >> 2 + 2 * time // SIGHT & 1
                move = pick(onward(rules, cell, move), last * 0xFFFFFFFF)


@kernel
def _cross_walks(
    walks: np.ndarray, distances: np.ndarray, reach: np.ndarray, crossings: np.ndarray
) -> None:
    """Set a bit for each of a cell's walks that a ghost can cut off."""
    for row in range(len(reach)):
        for start in range(len(walks)):
            if distances[row // ACTIONS, start] <= _IN_RANGE:
                for trial in range(4 * _WALKS):
                    met = 0
                    for time in range(SIGHT):
                        met |= reach[row, walks[start, trial, time]] & 2 << time
                    crossings[row, start] |= (met > 0) << trial


@inlined
def doubtful_exits(rules: Rules, paths: Paths, threats: Threats, game: np.ndarray) -> int:
    """A bit for each exit that `safe_steps` must search. The others are safe as far as SIGHT."""
    cell, crossed = np.uint64(game[PACMAN]), 0
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        if game[at + TIMER] == 0:
            row = game[at + CELL] * ACTIONS + game[at + HEADING]
            crossed |= threats.crossings[np.uint64(row), cell]
        elif _matters(rules, paths, game, ghost):
            crossed = -1
    doubtful = rules.cells[cell, EXITS]
    for walk in range(_WALKS):
        doubtful &= crossed >> 4 * walk
    if doubtful:
        _map_danger(rules, paths, threats, game)
    return doubtful


@inlined
def _map_danger(rules: Rules, paths: Paths, threats: Threats, game: np.ndarray) -> None:
    danger, words = threats.danger, threats.danger_words
    for word in range(len(words)):
        words[word] = 0
    for ghost in range(rules.ghosts):
        if not _matters(rules, paths, game, ghost):
            continue
        at = ghost_slot(ghost)
        timer, row = game[at + TIMER], game[at + CELL] * ACTIONS + game[at + HEADING]
        reach = threats.reach[row]
        if timer == 0:
            for word in range(len(words)):
                words[word] |= reach[word]
            continue
        if timer <= SIGHT:  # it will recover, behind schedule by half its timer, give or take one
            recovered = (_STEPS >> timer << timer) * _EACH_CELL
            for word in range(len(words)):
                late = reach[word] << timer // 2
                words[word] |= (late | late >> 1 | late << 1) & recovered
        for move in range(ACTIONS):  # eaten beside its home, it is back at once and unscared
            cell = rules.cells[rules.start[at + CELL], move]
            meeting = max(2 * paths.distances[game[at + CELL], cell] - 2, 0)
            danger[cell] |= _STEPS << min(meeting, SIGHT + 1) & _STEPS
    for item in range(rules.pellets, len(paths.items)):
        if has_item(rules, game, item):
            danger[paths.items[item]] = _REFUGE
    if game[FOOD] == rules.pellets - 1:
        danger[nearest_food(rules, paths, game)] = _REFUGE


@inlined
def _matters(rules: Rules, paths: Paths, game: np.ndarray, ghost: int) -> bool:
    at, distances = ghost_slot(ghost), paths.distances[game[PACMAN]]
    if game[at + TIMER] > SIGHT:  # it is a danger only if it can be eaten beside its home
        home = rules.start[at + CELL]
        near_home = paths.distances[home, game[at + CELL]] <= SIGHT // 2 + 2
        return near_home and distances[home] <= SIGHT + 1
    return distances[game[at + CELL]] <= _IN_RANGE


@inlined
def safe_steps(rules: Rules, threats: Threats, cell: int, move: int) -> int:
    """How far, up to SIGHT, Pacman can walk by this first move, wherever the ghosts go.

    A depth-first search of the walks that never turn back. Its stack is two integers: four bits a
    step for the moves left to try, and two for the move that was taken.
    """
    depth, longest, untried, taken = 0, 0, 1 << move, 0
    while untried:
        if untried & 15 == 0:
            cell = rules.cells[np.uint64(cell), (taken & 3) ^ 1]
            untried, taken, depth = untried >> 4, taken >> 2, depth - 1
            continue
        move = first(untried)
        untried &= untried - 1
        ahead = rules.cells[np.uint64(cell), np.uint64(move)]
        danger = threats.danger[np.uint64(ahead)]
        if not danger >> depth + 1 & 1:
            cell, depth = ahead, depth + 1
            if depth == SIGHT or danger == _REFUGE:
                return SIGHT
            longest = max(longest, depth)
            untried, taken = untried << 4 | onward(rules, cell, move), taken << 2 | move
    return longest
