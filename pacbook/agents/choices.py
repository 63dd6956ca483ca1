"""Every agent's choice of move, in one kernel, and the loop that plays games with it."""

from typing import NamedTuple

import numpy as np

from pacbook.agents.encodings import action_of, encode
from pacbook.agents.planner import Search, plan
from pacbook.agents.senses import FAR, Atlas, nearest_food, towards
from pacbook.agents.table import MISSING, Table, best_column, find
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    EXITS,
    PACMAN,
    SEED,
    STOP,
    TIME,
    TIMER,
    Rules,
    first,
    ghost_slot,
    inlined,
    kernel,
    legal_actions,
    mix,
    over,
    pick,
    restart,
    step,
)
from pacbook.pacman.observations import View

RANDOM, HEURISTIC, TABLE, PLANNER = range(4)
ENOUGH_TRIES = 10  # a compact key covers many states, so a few lucky tries prove little
ALARM = 2  # the heuristic flees a ghost this near


class Mind(NamedTuple):
    """An agent in one game, as the kernels read it."""

    kind: int
    fallback: int  # the kind that decides where the table has no advice
    compact: bool
    epsilon: float
    seed: int
    atlas: Atlas
    sight: View
    table: Table
    search: Search
    values: np.ndarray  # of each action in the last decision; minus infinity where there is none


@inlined
def happens(chance: float, noise: int) -> bool:
    """True with this chance. It reads other bits of the noise than `pick` does."""
    return noise >> 32 < chance * 2.0**31


@inlined
def heuristic(rules: Rules, atlas: Atlas, game: np.ndarray) -> int:
    """Flee a ghost that is near; otherwise take a shortest path to the nearest pellet."""
    cell = game[PACMAN]
    to_food = towards(rules, atlas, cell, nearest_food(rules, atlas, game))
    if _ghost_distance(rules, atlas, game, cell) > ALARM:
        return first(to_food)
    best, furthest = STOP, 0
    for move in range(STOP):
        distance = _ghost_distance(rules, atlas, game, rules.cells[cell, move])
        merit = 2 * distance + (to_food >> move & 1)
        if rules.cells[cell, EXITS] >> move & 1 and distance > 0 and merit > furthest:
            best, furthest = move, merit
    return best


@inlined
def _ghost_distance(rules: Rules, atlas: Atlas, game: np.ndarray, cell: int) -> int:
    least = FAR
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        if game[at + TIMER] <= ALARM:
            least = min(least, atlas.distances[cell, game[at + CELL]])
    return least


@inlined
def _look_up(rules: Rules, game: np.ndarray, mind: Mind) -> int:
    key, columns, order = encode(rules, mind.atlas, game, mind.sight, mind.compact)
    row = find(mind.table, key)
    if row == MISSING:
        return MISSING
    for column in range(ACTIONS - 1, -1, -1):  # so that real columns overwrite spare ones
        value, tried = mind.table.q[row, column], mind.table.visits[row, column]
        mind.values[action_of(order, column)] = value if tried else -np.inf
    # An untried action is worth 0, as in training. If it comes out best, the table has no advice.
    best = best_column(mind.table, row, columns)
    trusted = mind.table.visits[row, best] >= (ENOUGH_TRIES if mind.compact else 1)
    return action_of(order, best) if trusted else MISSING


@inlined
def _look_ahead(rules: Rules, game: np.ndarray, mind: Mind, taste: int) -> int:
    plan(rules, mind.atlas, game, mind.search, taste, mind.values)
    best = 0
    for action in range(ACTIONS):
        if mind.values[action] > mind.values[best]:
            best = action
    return best


@inlined
def decide(rules: Rules, game: np.ndarray, mind: Mind) -> tuple[int, bool, bool]:
    """The action, whether it was drawn uniformly, and whether the fallback chose it.

    Chance comes from hashing the seeds and the clock, so a choice depends on no earlier call.
    """
    taste = mix(mix(game[SEED], -2), mind.seed)
    noise = mix(taste, -2 - game[TIME])
    kind = RANDOM if happens(mind.epsilon, noise) else mind.kind
    for action in range(ACTIONS):
        mind.values[action] = -np.inf
    if kind == PLANNER:
        return _look_ahead(rules, game, mind, taste), False, False
    fell_back = kind == TABLE
    if kind == TABLE:
        action = _look_up(rules, game, mind)
        if action != MISSING:
            return action, False, False
        kind = mind.fallback
    if kind == HEURISTIC:
        return heuristic(rules, mind.atlas, game), False, fell_back
    return pick(legal_actions(rules, game), noise), True, fell_back


@kernel
def decide_each(
    rules: Rules, games: np.ndarray, mind: Mind, choices: np.ndarray, values: np.ndarray
) -> None:
    """For each game, write what `decide` returns, and the action values."""
    for index in range(len(games)):
        choices[index, 0], choices[index, 1], choices[index, 2] = decide(rules, games[index], mind)
        for action in range(ACTIONS):
            values[index, action] = mind.values[action]


@kernel
def play_steps(
    rules: Rules,
    game: np.ndarray,
    mind: Mind,
    seeds: np.ndarray,
    moves: np.ndarray,
    endings: np.ndarray,
) -> tuple[int, int]:
    """Play on until `moves` is full or every seed's game is over. Returns steps and games done.

    A row of `moves` is the action, whether the fallback chose it, and the cell that it led to.
    A row of `endings` is a finished game's event counts.
    """
    finished = 0
    for index in range(len(moves)):
        if game[TIME] == 0:
            game[SEED] = seeds[finished]
        action, _, fell_back = decide(rules, game, mind)
        step(rules, game, action)
        moves[index, 0], moves[index, 1], moves[index, 2] = action, fell_back, game[PACMAN]
        if over(rules, game):
            for event in range(SEED):
                endings[finished, event] = game[event]
            restart(rules, game, 0)
            finished += 1
            if finished == len(seeds):
                return index + 1, finished
    return len(moves), finished
