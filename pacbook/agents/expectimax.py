"""Expectimax: look a few steps ahead on the true rules, averaging over the ghosts' moves.

The search plays the engine's own moves, but never reads the seed, so it cannot foresee a ghost.
"""

from typing import NamedTuple

import numpy as np

from pacbook.agents.features import FAR, Paths, paths_of
from pacbook.agents.safe_steps import SIGHT, Threats, doubtful_exits, safe_steps, threats_of
from pacbook.pacman.engine import (
    CAPSULE,
    CELL,
    EXITS,
    FOOD,
    GHOST_EATEN,
    ITEM,
    LOSS,
    PACMAN,
    STOP,
    TIMER,
    WIN,
    Rules,
    count,
    ended,
    first,
    ghost_options,
    ghost_slot,
    has_item,
    inlined,
    legal_actions,
    mix,
    move_ghost,
    move_pacman,
    onward,
)
from pacbook.pacman.game import Game

MAX_DEPTH = 8
DISTRICTS = 12
PATIENCE = 8  # the best item always counts as if it were at most this many steps away
DISCOUNT = 0.9
CAUTION = 40.0  # how many losses a loss counts for: winning comes before points
UNLIKELY = 1 / 40  # below this chance, a branch follows only a ghost's most menacing move
_POWERS = np.cumprod([1] + [DISCOUNT] * 1023)  # products round alike on every processor
_TRAPPED = 0.3 * np.cumprod([1] + [0.6] * SIGHT)  # a guess at the risk, by safe steps
_VALUE, _REWARD, _CHANCE, _SHARE = range(4)  # columns of `Search.numbers`
_UNTRIED, _MOVE = range(2)  # columns of `Search.moves`


class Search(NamedTuple):
    """A planner's settings, and its stack: a row for each turn of Pacman or of a ghost."""

    depth: int
    wander: float
    paths: Paths
    threats: Threats
    games: np.ndarray
    moves: np.ndarray
    numbers: np.ndarray
    worth: np.ndarray  # of each item


def new_search(game: Game, depth: int, wander: float) -> Search:
    turns = depth * (game.rules.ghosts + 1) + 1
    return Search(
        depth,
        float(wander),
        paths_of(game.maze),
        threats_of(game.maze),
        np.zeros((turns, len(game.rules.start)), dtype=np.int64),
        np.zeros((turns, 2), dtype=np.int64),
        np.zeros((turns, 4)),
        np.zeros(len(game.items)),
    )


@inlined
def expectimax(
    search: Search, rules: Rules, game: np.ndarray, taste: int, values: np.ndarray
) -> tuple[int, bool]:
    """A policy, as `playing.choose` calls it. The tree is walked depth first, without recursion."""
    paths, best, highest = search.paths, STOP, -np.inf
    richest = _appraise(rules, paths, game, search, taste)
    games, moves, numbers, players = search.games, search.moves, search.numbers, rules.ghosts + 1
    for index in range(len(game)):
        games[0, index] = game[index]
    moves[0, _UNTRIED], numbers[0, _CHANCE], turn = legal_actions(rules, game), 1.0, 0
    while turn or moves[0, _UNTRIED]:
        if moves[turn, _UNTRIED] == 0:
            value = numbers[turn, _VALUE] * (DISCOUNT if turn % players == 0 else 1.0)
            turn -= 1
        else:
            move = moves[turn, _MOVE] = first(moves[turn, _UNTRIED])
            moves[turn, _UNTRIED] ^= 1 << move
            for index in range(len(game)):
                games[turn + 1, index] = games[turn, index]
            after = games[turn + 1]
            numbers[turn, _REWARD] = _play(rules, search, after, turn % players - 1, move)
            if ended(after):
                value = 0.0
            elif turn + 1 == search.depth * players:
                value = DISCOUNT * _promise(rules, paths, after, search, richest)
            else:
                turn += 1
                _open(rules, paths, search, turn)
                continue
        value += numbers[turn, _REWARD]
        if turn == 0:
            if len(values):
                values[moves[0, _MOVE]] = value
            if value > highest:
                best, highest = moves[0, _MOVE], value
        elif turn % players == 0:
            numbers[turn, _VALUE] = max(numbers[turn, _VALUE], value)
        else:
            numbers[turn, _VALUE] += numbers[turn, _SHARE] * value
    return best, False


@inlined
def _open(rules: Rules, paths: Paths, search: Search, turn: int) -> None:
    """List the moves to try in a turn."""
    game, players = search.games[turn], rules.ghosts + 1
    ghost, chance = turn % players - 1, search.numbers[turn - 1, _CHANCE]
    if ghost < 0:
        options = onward(rules, game[PACMAN], search.moves[turn - players, _MOVE])
        # A plan turns back only after its first move or a meal, which keeps the tree narrow.
        if turn == players or _meals(game) > _meals(search.games[turn - players]):
            options = rules.cells[game[PACMAN], EXITS]
        search.numbers[turn, _VALUE] = -np.inf
    else:
        options, cell = ghost_options(rules, game, ghost), game[ghost_slot(ghost) + CELL]
        reach = 2 * (search.depth - turn // players) + SIGHT
        if count(options) > 1 and (
            chance < UNLIKELY or paths.distances[game[PACMAN], cell] > reach
        ):
            menacing = options & paths.towards[cell, game[PACMAN]]
            options = 1 << first(menacing if menacing else options)
        search.numbers[turn, _VALUE], search.numbers[turn, _SHARE] = 0.0, 1 / count(options)
        chance /= count(options)
    search.moves[turn, _UNTRIED], search.numbers[turn, _CHANCE] = options, chance


@inlined
def _play(rules: Rules, search: Search, game: np.ndarray, ghost: int, move: int) -> float:
    """Make a move of a ghost, or of Pacman for -1, and return what the planner makes of it."""
    eaten, items = game[GHOST_EATEN], _meals(game)
    reward = 0.0
    if ghost >= 0:
        move_ghost(rules, game, ghost, move)
    else:
        hunting = _hunting(rules, game)
        move_pacman(rules, game, move)
        if _meals(game) > items:
            item = rules.cells[game[PACMAN], ITEM]
            wasted = hunting and item >= rules.pellets
            reward = -search.worth[item] if wasted else search.worth[item]
    reward += (game[GHOST_EATEN] - eaten) * rules.rewards[GHOST_EATEN]
    return reward + (CAUTION * rules.rewards[LOSS] if game[LOSS] else 0.0)


@inlined
def _meals(game: np.ndarray) -> int:
    return game[FOOD] + game[CAPSULE]


@inlined
def _hunting(rules: Rules, game: np.ndarray) -> bool:
    timers = 0
    for ghost in range(rules.ghosts):
        timers += game[ghost_slot(ghost) + TIMER]
    return timers > 0


@inlined
def _discounted(steps: int) -> float:
    return _POWERS[min(steps, len(_POWERS) - 1)]


@inlined
def _aversion(paths: Paths, taste: int, cell: int) -> float:
    """From 0 to 1, and the same all over a district: the cells nearest one of some random items."""
    least, aversion = FAR, 0.0
    for district in range(DISTRICTS):
        noise = mix(taste, district)
        distance = paths.distances[paths.items[noise % len(paths.items)], cell]
        if distance < least:
            least, aversion = distance, (noise >> 32) / 2.0**31
    return aversion


@inlined
def _appraise(rules: Rules, paths: Paths, game: np.ndarray, search: Search, taste: int) -> float:
    """Set each item's worth, and return that of the richest pellet.

    A pellet carries its share of the win, and a capsule a quarter of a ghost. To a wanderer, an
    item is worth what it would be if it lay up to `wander` steps further off.
    """
    pellet = rules.rewards[FOOD] + rules.rewards[WIN] / rules.pellets
    capsule = rules.rewards[CAPSULE] + 0.25 * min(rules.ghosts, 1) * rules.rewards[GHOST_EATEN]
    for item, cell in enumerate(paths.items):
        search.worth[item] = 0.0
        if has_item(rules, game, item):
            detour = int(search.wander * _aversion(paths, taste, cell)) if search.wander else 0
            search.worth[item] = (pellet if item < rules.pellets else capsule) * _discounted(detour)
    # Distant items would be worth no risk at all, and the clock would run out.
    pull = _pull(rules, paths, game, search, np.inf)
    urgency = max(1.0, pellet * _discounted(PATIENCE) / pull) if pull > 0 else 1.0
    richest = 0.0
    for item in range(len(search.worth)):
        search.worth[item] *= urgency
        richest = max(richest, search.worth[item] * (item < rules.pellets))
    return richest


@inlined
def _pull(rules: Rules, paths: Paths, game: np.ndarray, search: Search, richest: float) -> float:
    """The most that any one item is worth, discounted by the walk to it."""
    distances, most = paths.distances[game[PACMAN]], 0.0
    if not _hunting(rules, game):
        for item in range(rules.pellets, len(paths.items)):
            if has_item(rules, game, item) and distances[paths.items[item]] < FAR:
                most = max(most, search.worth[item] * _discounted(distances[paths.items[item]]))
    for item in paths.nearby[game[PACMAN]]:
        if has_item(rules, game, item):
            discount = _discounted(distances[paths.items[item]])
            most = max(most, search.worth[item] * discount)
            if most >= richest * discount:
                break
    return most


@inlined
def _promise(rules: Rules, paths: Paths, game: np.ndarray, search: Search, richest: float) -> float:
    """A guess at what lies past the horizon: the next item, any prey, and the risk of a trap."""
    cell, value = game[PACMAN], _pull(rules, paths, game, search, richest)
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        distance = paths.distances[cell, game[at + CELL]]
        if distance < game[at + TIMER]:
            value += 0.8 * rules.rewards[GHOST_EATEN] * _discounted(distance)
    doubtful = doubtful_exits(rules, paths, search.threats, game)
    room = 0 if doubtful == rules.cells[cell, EXITS] else SIGHT
    for move in range(STOP):
        if room < SIGHT and rules.cells[cell, EXITS] >> move & 1:
            room = max(room, safe_steps(rules, search.threats, cell, move))
    if room < SIGHT:
        value += CAUTION * rules.rewards[LOSS] * _TRAPPED[room]
    return value
