"""How a game becomes a key into a table."""

import numpy as np

from pacbook.agents.senses import (
    SIGHT,
    Atlas,
    nearest_food,
    nearest_prey,
    safe_steps,
    towards,
)
from pacbook.pacman.engine import (
    ACTIONS,
    EXITS,
    FOOD,
    PACMAN,
    STOP,
    Rules,
    inlined,
    kernel,
    legal_actions,
    mix,
)
from pacbook.pacman.observations import MODES, RAW, View, observe

ENCODINGS = ("compact", *MODES)
_IN_ORDER = 0o43210  # an octal digit for each column: the action that it stands for


@kernel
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


@inlined
def action_of(order: int, column: int) -> int:
    return order >> 3 * column & 7


@inlined
def column_of(order: int, action: int) -> int:
    for column in range(ACTIONS):
        if action_of(order, column) == action:
            return column
    return STOP


@inlined
def _compact(rules: Rules, atlas: Atlas, game: np.ndarray) -> tuple[int, int, int]:
    """Describe each exit by its danger, and whether it leads to food or to a scared ghost.

    The exits are sorted by description, so a lesson learned facing north also holds facing east.
    """
    cell = game[PACMAN]
    food = towards(rules, atlas, cell, nearest_food(rules, atlas, game))
    prey = towards(rules, atlas, cell, nearest_prey(rules, atlas, game))
    ranked, exits = 0, 0  # a byte for each exit: its description, then its move; largest first
    for move in range(STOP):
        if rules.cells[cell, EXITS] >> move & 1:
            steps = safe_steps(rules, atlas, game, move)
            safety = 1 + (steps > 0) + (steps > 2) + (steps == SIGHT)
            byte = safety << 4 | (prey >> move & 1) << 3 | (food >> move & 1) << 2 | move
            shift = 0
            while ranked >> shift & 255 > byte:
                shift += 8
            ranked = (ranked >> shift << 8 | byte) << shift | ranked & (1 << shift) - 1
            exits += 1
    order = STOP << 3 * STOP
    for column in range(exits):
        order |= (ranked >> 8 * column & 3) << 3 * column
    last_pellet = game[FOOD] == rules.pellets - 1
    return ranked & 0xFCFCFCFC | last_pellet, (1 << exits) - 1 | 1 << STOP, order
