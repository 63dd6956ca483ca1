"""The rules of Pacman: one compiled step, shared by the envs, training, rollouts and planning.

A game is one int64 array: a running count of each event, the seed, Pacman's cell, four numbers
for each ghost, and then a bit for each item (the pellets, then the capsules). Everything from
`PACMAN` on is the Markov state. Cells are numbered, and only open cells have a number.
"""

from typing import NamedTuple

import numpy as np

from pacbook.jit import compiled

NORTH, SOUTH, EAST, WEST, STOP = range(5)  # opposite directions differ in the last bit
ACTIONS = 5
X, Y, ITEM, EXITS = range(ACTIONS, ACTIONS + 4)  # columns of `Rules.cells`

TIME, FOOD, CAPSULE, GHOST_EATEN, WIN, LOSS, INVALID, SEED, PACMAN, GHOSTS = range(10)
CELL, HEADING, HALFWAY, TIMER = range(4)  # halfway: half a cell past CELL, along HEADING
GHOST_FIELDS = 4
POINTS = (-1, 10, 0, 200, 500, -500)  # the score for each event

# Kernels that allocate nothing need no reference counts, which would triple their cost.
_LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel = compiled(**_LEAN)
# Only compiled code may call these: leaving out their Python entry saves a quarter of compiling.
inlined = compiled(**_LEAN, forceinline=True, no_cpython_wrapper=True)


class Rules(NamedTuple):
    """A maze and its settings, as the kernels read them."""

    cells: np.ndarray  # by cell: where each action leads, X, Y, ITEM (or -1) and a bit an exit
    start: np.ndarray  # the game before the first move
    rewards: np.ndarray  # by event
    ghosts: int
    pellets: int
    scared_steps: int
    max_steps: int


@inlined
def mix(state: int, value: int) -> int:
    """SplitMix64's hash, as a non-negative number."""
    step = np.uint64(np.int64(value + 1))  # uncompiled, NumPy refuses a negative Python int
    bits = np.uint64(state) + step * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def count(options: int) -> int:
    """How many of five bits are set."""
    return ((0x4332322132212110 >> 4 * (options & 15)) & 7) + (options >> 4)


@inlined
def first(options: int) -> int:
    """The action of the lowest of five bits that is set."""
    return (0x0102010301020104 >> 4 * (options & 15)) & 7


@inlined
def pick(options: int, noise: int) -> int:
    """One of the actions whose bits are set, uniformly if `noise` is random."""
    index = (noise & 0xFFFFFFFF) * count(options) >> 32
    for earlier in range(ACTIONS - 1):
        options &= options - (earlier < index)
    return first(options)


@inlined
def happens(chance: float, noise: int) -> bool:
    """True with this chance. It reads other bits of the noise than `pick` does."""
    return noise >> 32 < chance * 2.0**31


@inlined
def ghost_slot(ghost: int) -> int:
    """Where a ghost's numbers start in a game. After the last ghost come the items."""
    return GHOSTS + GHOST_FIELDS * ghost


@inlined
def has_item(rules: Rules, game: np.ndarray, item: int) -> bool:
    return (game[np.uint64(ghost_slot(rules.ghosts) + (item >> 6))] >> (item & 63)) & 1 == 1


@inlined
def legal_actions(rules: Rules, game: np.ndarray) -> int:
    return rules.cells[game[PACMAN], EXITS] | 1 << STOP


@inlined
def onward(rules: Rules, cell: int, heading: int) -> int:
    """A bit for each way on from a cell, turning back only in a dead end."""
    exits = rules.cells[np.uint64(cell), EXITS]
    ahead = exits & ~(1 << (heading ^ 1))
    return ahead if ahead else exits if exits else 1 << STOP


@inlined
def ghost_options(rules: Rules, game: np.ndarray, ghost: int) -> int:
    """A bit for each of the equally likely moves of a ghost."""
    at = ghost_slot(ghost)
    if game[at + HALFWAY]:
        return 1 << game[at + HEADING]
    return onward(rules, game[at + CELL], game[at + HEADING])


@inlined
def nearest_cell(rules: Rules, game: np.ndarray, ghost: int) -> int:
    """A ghost's cell, with halves rounded up."""
    at = ghost_slot(ghost)
    if game[at + HALFWAY] and game[at + HEADING] & 1 == 0:
        return rules.cells[game[at + CELL], game[at + HEADING]]
    return game[at + CELL]


@inlined
def ended(game: np.ndarray) -> bool:
    return game[WIN] + game[LOSS] > 0


@inlined
def over(rules: Rules, game: np.ndarray) -> bool:
    return ended(game) or game[TIME] >= rules.max_steps


@inlined
def score(game: np.ndarray) -> int:
    total = 0
    for event in range(len(POINTS)):
        total += POINTS[event] * game[event]
    return total


@inlined
def copy_into(source: np.ndarray, game: np.ndarray) -> None:
    for index in range(len(source)):
        game[index] = source[index]


@inlined
def _pay(rules: Rules, game: np.ndarray, event: int) -> float:
    game[event] += 1
    return rules.rewards[event]


@inlined
def _collide(rules: Rules, game: np.ndarray, ghost: int) -> float:
    at = ghost_slot(ghost)
    cell, pacman = game[at + CELL], game[PACMAN]
    if cell != pacman and not (
        game[at + HALFWAY] and rules.cells[cell, game[at + HEADING]] == pacman
    ):
        return 0.0
    if game[at + TIMER] == 0:
        return 0.0 if game[WIN] else _pay(rules, game, LOSS)
    for index in range(at, at + GHOST_FIELDS):
        game[index] = rules.start[index]
    return _pay(rules, game, GHOST_EATEN)


@inlined
def move_pacman(rules: Rules, game: np.ndarray, action: int) -> float:
    """Pacman's part of a step. Returns its reward."""
    reward = _pay(rules, game, TIME)
    cell = rules.cells[game[PACMAN], action]
    if cell == game[PACMAN] and action != STOP:
        reward += _pay(rules, game, INVALID)
    game[PACMAN] = cell
    item = rules.cells[cell, ITEM]
    if item >= 0 and has_item(rules, game, item):
        game[ghost_slot(rules.ghosts) + (item >> 6)] ^= 1 << (item & 63)
        if item < rules.pellets:
            reward += _pay(rules, game, FOOD)
            if game[FOOD] == rules.pellets:
                reward += _pay(rules, game, WIN)
        else:
            reward += _pay(rules, game, CAPSULE)
            for ghost in range(rules.ghosts):
                game[ghost_slot(ghost) + TIMER] = rules.scared_steps
    for ghost in range(rules.ghosts):
        reward += _collide(rules, game, ghost)
    return reward


@inlined
def move_ghost(rules: Rules, game: np.ndarray, ghost: int, direction: int) -> float:
    """One ghost's part of a step. Returns its reward."""
    at = ghost_slot(ghost)
    timer = game[at + TIMER]
    game[at + HEADING] = direction
    if timer and not game[at + HALFWAY] and direction != STOP:
        game[at + HALFWAY] = 1
    else:
        game[at + CELL] = rules.cells[game[at + CELL], direction]
        game[at + HALFWAY] = 0
    if timer == 1:
        game[at + CELL] = nearest_cell(rules, game, ghost)
        game[at + HALFWAY] = 0
    game[at + TIMER] = max(timer - 1, 0)
    return _collide(rules, game, ghost)


@inlined
def step(rules: Rules, game: np.ndarray, action: int) -> float:
    """Play one step in place, and return its reward.

    A ghost's die is a hash of the seed, the clock and its number, so no move shifts a later die.
    """
    reward = move_pacman(rules, game, action)
    for ghost in range(rules.ghosts):
        if ended(game):
            break
        noise = mix(game[SEED], game[TIME] * rules.ghosts + ghost)
        reward += move_ghost(rules, game, ghost, pick(ghost_options(rules, game, ghost), noise))
    return reward
