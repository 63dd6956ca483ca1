"""The chance that a step onto a cell gets Pacman caught, however well he flees afterwards.

Against one ghost it is exact, by dynamic programming: that sees a dead end being sealed, and a
corner in which only waiting helps. Several ghosts can also close a pincer. Each cell has some
escape walks, and the risk rises where the ghosts between them spoil every one.

All of this is tabled for each state of a ghost (its cell x ACTIONS + its heading) and each cell.
"""

from functools import lru_cache

import numpy as np
from scipy import sparse

from pacbook.agents.features import Paths, paths_of
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    EXITS,
    HEADING,
    STOP,
    TIMER,
    Rules,
    ghost_slot,
    inlined,
)
from pacbook.pacman.game import Game
from pacbook.pacman.maze import Maze
from pacbook.progress import progress

CERTAIN = 1000  # risks are in thousandths
HORIZON = 16  # steps of flight from one ghost
WALKS, WALK_STEPS = 16, 12
FADING = 0.9  # a late meeting on a walk counts less, since he could turn off before it
SPOILT = (0.012, 0.085, 0.32)  # how much worse a walk is than the best one against that ghost
PINCER = (15, 100, 300)  # the risk that is added where all walks are spoilt by that much
_ALL = (1 << WALKS) - 1
_ALONE = WALKS * len(SPOILT)  # an entry has a bit for each walk and degree, and above them the risk
_AT_HOME = 2


@lru_cache(maxsize=2)
def risk_table(maze: Maze) -> np.ndarray:
    """What `risk` reads, by [state of a ghost, cell]."""
    rules, distances = Game(maze).rules, paths_of(maze).distances
    beside, ways = rules.cells[:, :ACTIONS], _ways_on(rules)
    state, move = ways.nonzero()
    after = beside[state // ACTIONS, move] * ACTIONS + move
    chain = sparse.csr_array((1 / ways.sum(axis=1)[state], (state, after)), (len(ways),) * 2)

    table = np.zeros((len(ways), len(beside)), dtype=np.int64)
    alone = _caught_by_one(chain, beside).tocoo()
    table[alone.coords] = np.rint(CERTAIN * alone.data).astype(np.int64) << _ALONE
    walks = _escape_walks(beside, ways)
    for cell in progress(range(len(beside)), description="risks"):
        near = np.flatnonzero(np.repeat(distances[cell] <= 2 * WALK_STEPS + 1, ACTIONS))
        local, caught = chain[near][:, near], np.zeros((len(near), WALKS))
        for places in walks[::-1, cell]:  # a ghost may be there before its move, or after it
            met = near[:, None] // ACTIONS == places
            caught = np.maximum(met, local @ np.maximum(met, FADING * caught))
        worse = caught - caught.min(axis=1, keepdims=True)
        table[near, cell] |= np.hstack([worse > by for by in SPOILT]) @ (1 << np.arange(_ALONE))
    return table


def _ways_on(rules: Rules) -> np.ndarray:
    """The engine's `onward`, as bools by [cell x ACTIONS + heading, move]."""
    moves = np.arange(ACTIONS)
    exits = (rules.cells[:, EXITS, None, None] >> moves & 1).astype(bool)
    ways = exits & (moves != moves[:, None] ^ 1)
    ways = np.where(ways.any(axis=2, keepdims=True), ways, exits).reshape(-1, ACTIONS)
    ways[:, STOP] = ~ways.any(axis=1)
    return ways


def _caught_by_one(chain: sparse.csr_array, beside: np.ndarray) -> sparse.csr_array:
    """The chance of being caught within HORIZON steps of best flight, with the ghost to move."""
    met = sparse.csr_array(sparse.kron(sparse.eye_array(len(beside)), np.ones((ACTIONS, 1))))
    caught = met
    for _ in range(HORIZON):
        fled = caught
        for move in range(STOP):
            fled = fled.minimum(caught[:, beside[:, move]])
        caught = met.maximum(chain @ met.maximum(fled))
    return caught


def _escape_walks(beside: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """Cells by [step, start, walk]. The digits of a walk's number pick its way at each fork."""
    cells, digits = np.indices((len(beside), WALKS))
    walks, headings = [cells], np.full_like(cells, STOP)
    for step in range(WALK_STEPS):
        open_ways = ways[walks[-1] * ACTIONS + headings].cumsum(axis=2)
        digits, choice = np.divmod(digits, open_ways[..., -1])
        headings = (open_ways > (choice[..., None] + step) % open_ways[..., -1:]).argmax(axis=2)
        walks.append(beside[walks[-1], headings])
    return np.array(walks)


@inlined
def risk(rules: Rules, paths: Paths, table: np.ndarray, game: np.ndarray, cell: int) -> int:
    """In thousandths, of Pacman's next step being onto this cell."""
    total, spoilt = 0, 0
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        state = game[at + CELL] * ACTIONS + game[at + HEADING]
        if game[at + TIMER] > 1:
            distance, home = paths.distances[cell, game[at + CELL]], rules.start[at + CELL]
            if distance <= 1 and paths.distances[cell, home] <= _AT_HOME:
                state = home * ACTIONS + STOP  # eaten here, it is back at once and unscared
            elif distance < game[at + TIMER]:
                continue
        entry = table[np.uint64(state), np.uint64(cell)]
        total, spoilt = total + (entry >> _ALONE), spoilt | entry
    for degree in range(len(PINCER)):
        total += PINCER[degree] * (spoilt >> WALKS * degree & _ALL == _ALL)
    return total
