"""How a game becomes a key into a table.

Each encoding gives the key, a bit for each of the row's columns that is open, and the columns'
actions as octal digits. A saved table means nothing under another key, so none may change.
"""

import numpy as np

from pacbook.agents.dispatch import by_type
from pacbook.agents.features import FAR, Paths, nearest_food, nearest_prey
from pacbook.agents.risk import CERTAIN, Risks, assess, risks_of
from pacbook.agents.safe_steps import SIGHT, Threats, doubtful_exits, safe_steps, threats_of
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    EXITS,
    FOOD,
    PACMAN,
    STOP,
    TIMER,
    Rules,
    count,
    ghost_slot,
    has_item,
    inlined,
    legal_actions,
    mix,
)
from pacbook.pacman.game import Game
from pacbook.pacman.observations import MODES, RAW, Observer, View, observe

ENCODINGS = ("compact", "safe_steps", *MODES)
AIMS = ("elsewhere", "food", "prey", "food and prey")  # the compact key's columns
RISKS = (0.0005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8)  # the chances at which its levels end
CHASE = 4  # steps to a scared ghost; a longer chase wastes the time in which dead ends are safe
REFUGE = 8  # steps to a capsule
SAFETY = ("deadly", "cornered", "risky", "safe")  # for 0, 1-2, 3-7 and 8 safe steps
_NO_MOVE = CERTAIN + 1
_LEVELS = np.append(1 + np.searchsorted(RISKS, np.linspace(0, 1, CERTAIN + 1) ** 2), 0)
_IN_ORDER = 0o43210

Encoding = Risks | Threats | View


def encoding_of(game: Game, name: str) -> Encoding:
    """What the encoding of this name needs to know of a game. Its type selects the key."""
    if name == "compact":
        return risks_of(game)
    return threats_of(game.maze) if name == "safe_steps" else Observer(game, name).view


@inlined
def action_of(order: int, column: int) -> int:
    return order >> 3 * column & 7


@inlined
def _compact(risks: Risks, rules: Rules, paths: Paths, game: np.ndarray) -> tuple[int, int, int]:
    """For each of the AIMS, the risk of the safest move with that aim. Stop leads elsewhere."""
    cell, pellet = game[PACMAN], nearest_food(rules, paths, game)
    food = paths.towards[cell, pellet]
    prey = paths.towards[cell, nearest_prey(rules, paths, game, CHASE)]
    last = game[FOOD] == rules.pellets - 1
    saved = _races_won(rules, paths, game, np.uint64(pellet)) if last else 0
    for item in range(rules.pellets, len(paths.items)):
        if has_item(rules, game, item):
            saved |= _races_won(rules, paths, game, np.uint64(paths.items[item]))
    assess(rules, paths, risks, game)
    for move in range(ACTIONS):
        risks.of_moves[move] = risks.of_moves[move] * (~saved >> move & 1) << 3 | move
    elsewhere = legal_actions(rules, game) & ~(food | prey)
    key, columns, order = int(last) << 16, 0, 0
    for aim in range(len(AIMS) if prey else 2):
        moves = (elsewhere, food & ~prey, prey & ~food, food & prey)[aim]
        safest = _NO_MOVE << 3
        for move in range(ACTIONS):
            safest = min(safest, risks.of_moves[move] | (~moves >> move & 1) << 16)
        key |= _LEVELS[np.uint64(safest >> 3)] << 4 * aim
        columns, order = columns | (moves != 0) << aim, order | (safest & 7) << 3 * aim
    return key, columns, order


@inlined
def _races_won(rules: Rules, paths: Paths, game: np.ndarray, goal: np.uint64) -> int:
    """A bit for each move after which Pacman is sure to reach a near goal before any ghost."""
    here, lead = np.uint64(game[PACMAN]), REFUGE + 2
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        lead = min(lead, max(paths.distances[goal, np.uint64(game[at + CELL])], game[at + TIMER]))
    left = paths.distances[goal, here]
    onwards = paths.towards[here, goal] * ((left == 1) | (left < lead))
    return onwards | (left + 1 < lead) << STOP | -int(left + 2 < lead)


@inlined
def _safe_steps(
    threats: Threats, rules: Rules, paths: Paths, game: np.ndarray
) -> tuple[int, int, int]:
    """For each exit, its SAFETY and whether it leads to food or prey, sorted by that."""
    cell = game[PACMAN]
    food = paths.towards[cell, nearest_food(rules, paths, game)]
    prey = paths.towards[cell, nearest_prey(rules, paths, game, FAR)]
    doubtful = doubtful_exits(rules, paths, threats, game)
    exits = rules.cells[cell, EXITS]
    ways = 0  # 16 bits a move: safety, prey, food, safe steps (for ties) and move; 0 for a wall
    for move in range(STOP):
        steps = safe_steps(rules, threats, cell, move) if doubtful >> move & 1 else SIGHT
        safety = 1 + (steps > 0) + (steps > 2) + (steps == SIGHT)
        way = safety << 8 | (prey >> move & 1) << 7 | (food >> move & 1) << 6 | steps << 2
        ways |= (way | move) * (exits >> move & 1) << 16 * move
    a, b, c, d = ways & 0xFFFF, ways >> 16 & 0xFFFF, ways >> 32 & 0xFFFF, ways >> 48
    a, b, c, d = max(a, b), min(a, b), max(c, d), min(c, d)  # a sorting network
    a, b, c, d = max(a, c), max(b, d), min(a, c), min(b, d)
    b, c = max(b, c), min(b, c)
    key, order = int(game[FOOD] == rules.pellets - 1), STOP
    for way in (d, c, b, a):
        key, order = key << 5 | way >> 6, order << 3 | way & 3
    return key, (1 << count(exits)) - 1, order


@inlined
def _observed(view: View, rules: Rules, paths: Paths, game: np.ndarray) -> tuple[int, int, int]:
    """A hash of what an observation mode shows."""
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


encode = by_type({Risks: _compact, Threats: _safe_steps, View: _observed})


def in_words(encoding: str, key: int) -> dict[int, str]:
    """What a compact or a safe_steps key says of each open column."""
    words = {}
    if encoding == "compact":
        names = ["safe", *(f"risk to {100 * end:g}%" for end in RISKS[1:]), "deadly"]
        for column, aim in enumerate(AIMS):
            if level := key >> 4 * column & 15:
                leads = aim.replace("food", "last pellet") if key >> 16 else aim
                words[column] = f"{names[level - 1]}, {leads}"
        return words
    for column in range(STOP):
        safety, lures = divmod(key >> 5 * column & 31, 4)
        if safety:
            food = "last pellet" if key >> 5 * STOP else "food"
            parts = [SAFETY[safety - 1]] + [food] * (lures & 1) + ["prey"] * (lures >> 1)
            words[column] = ", ".join(parts)
    return words
