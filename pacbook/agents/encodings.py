"""How a game becomes a key into a table."""

import numpy as np

from pacbook.agents.senses import (
    SIGHT,
    Atlas,
    doubtful_exits,
    nearest_food,
    nearest_prey,
    safe_steps,
    towards,
)
from pacbook.pacman.engine import (
    EXITS,
    FOOD,
    PACMAN,
    STOP,
    Rules,
    count,
    first,
    inlined,
    legal_actions,
    mix,
)
from pacbook.pacman.observations import MODES, RAW, View, observe

ENCODINGS = ("compact", *MODES)
SAFETY = ("deadly", "cornered", "risky", "safe")  # for 0, 1-2, 3-7 and 8 safe steps
_IN_ORDER = 0o43210  # an octal digit for each column: the action that it stands for


@inlined
def encode(
    rules: Rules, atlas: Atlas, game: np.ndarray, view: View, compact: bool
) -> tuple[int, int, int]:
    """The table's key, a bit for each of its legal columns, and the columns' actions."""
    if compact:
        return _compact(rules, atlas, game)
    key = 0
    if view.mode == RAW:  # without the score and the clock, or no state would ever recur
        for index in range(PACMAN, len(game)):
            key = mix(mix(key, game[index] >> 32), game[index] & 0xFFFFFFFF)
    else:
        observe(rules, game, view)
        for value in view.counts:
            key = mix(key, value)
        for start in range(0, len(view.flags), 32):
            word = 0
            for index in range(start, min(start + 32, len(view.flags))):
                word = 2 * word + view.flags[index]
            key = mix(key, word)
    return key, legal_actions(rules, game), _IN_ORDER


def exits_in_words(key: int) -> list[str]:
    """What a compact key says of each exit, in the order of the table's columns."""
    words = []
    for column in range(STOP):
        safety, leads = divmod(key >> 5 * column & 31, 4)
        if safety:
            food = "last pellet" if key >> 5 * STOP else "food"
            words.append(
                ", ".join([SAFETY[safety - 1]] + [food] * (leads & 1) + ["prey"] * (leads >> 1))
            )
    return words


@inlined
def action_of(order: int, column: int) -> int:
    return order >> 3 * column & 7


@inlined
def _compact(rules: Rules, atlas: Atlas, game: np.ndarray) -> tuple[int, int, int]:
    """Describe each exit by its danger, and whether it leads to food or to a scared ghost.

    The exits are sorted by description, so a lesson learned facing north also holds facing east.
    """
    cell = game[PACMAN]
    food = towards(rules, atlas, cell, nearest_food(rules, atlas, game))
    prey = towards(rules, atlas, cell, nearest_prey(rules, atlas, game))
    doubtful = doubtful_exits(rules, atlas, game)
    exits = rules.cells[cell, EXITS]
    ways = 0  # 16 bits a move: safety, prey, food, safe steps (for ties) and move; 0 for a wall
    for move in range(STOP):
        way = 4 << 8 | (prey >> move & 1) << 7 | (food >> move & 1) << 6 | SIGHT << 2
        ways |= (way | move) * (exits >> move & 1) << 16 * move
    while doubtful:
        move, doubtful = first(doubtful), doubtful & doubtful - 1
        steps = safe_steps(rules, atlas, cell, move)
        worse = (steps == 0) + (steps <= 2) + (steps < SIGHT)
        ways -= (worse << 8 | SIGHT - steps << 2) << 16 * move
    a, b, c, d = ways & 0xFFFF, ways >> 16 & 0xFFFF, ways >> 32 & 0xFFFF, ways >> 48
    a, b, c, d = max(a, b), min(a, b), max(c, d), min(c, d)  # a sorting network
    a, b, c, d = max(a, c), max(b, d), min(a, c), min(b, d)
    b, c = max(b, c), min(b, c)
    key, order = int(game[FOOD] == rules.pellets - 1), STOP
    for way in (d, c, b, a):
        key, order = key << 5 | way >> 6, order << 3 | way & 3
    return key, (1 << count(exits)) - 1, order
