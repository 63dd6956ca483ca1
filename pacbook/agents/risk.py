"""The chance that a step onto a cell gets Pacman caught, however well he flees afterwards.

It is solved by dynamic programming for every pair of ghosts near the cell. So it sees a dead end
being sealed, a pincer closing, and a corner in which only waiting helps. It knows nothing of food.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.agents.features import Paths
from pacbook.pacman.engine import (
    ACTIONS,
    CELL,
    EXITS,
    HEADING,
    PACMAN,
    STOP,
    TIMER,
    Rules,
    ghost_slot,
    inlined,
)
from pacbook.pacman.game import Game
from pacbook.pacman.maze import Maze
from pacbook.progress import progress

HORIZON = 16  # steps of flight
NEAR = 192  # a cell heeds this many states of a ghost: those that can reach it soonest
CERTAIN = 255  # a risk is CERTAIN x the square root of the chance, which keeps small ones apart
_UNIT = 0xFFFF  # a chance of 1, while solving
_AT_HOME = 3


class Risks(NamedTuple):
    """A maze's risks. Each cell ranks the ghosts' states; the last rank is for all far ones."""

    ranks: np.ndarray  # [a ghost's cell x ACTIONS + its heading, or last a far ghost; a cell]
    of_pairs: np.ndarray  # [a cell, one ghost's rank, another's]
    any_risk: np.ndarray  # [a cell, one ghost's rank]: a bit for each four ranks of the other
    ghosts: np.ndarray  # room for each ghost's row of `ranks`; there are at least two
    of_moves: np.ndarray  # room for the answer


def risks_of(game: Game) -> Risks:
    ranks, of_pairs, any_risk = _solve(game.maze)
    ghosts = np.full(max(len(game.homes), 2), len(ranks) - 1, dtype=np.uint64)
    return Risks(ranks, of_pairs, any_risk, ghosts, np.zeros(ACTIONS, dtype=np.int64))


@lru_cache(maxsize=4)
def _solve(maze: Maze) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rules = Game(maze).rules
    chain, places, state_of = _ghost_chain(rules)
    cells, far = len(rules.cells), min(NEAR, len(places) - 1)
    near = _soonest(chain, places, far)
    ranks = np.full((cells, len(places)), far, dtype=np.uint8)
    np.put_along_axis(ranks, near, np.arange(far + 1, dtype=np.uint8), axis=1)
    chains = [_renumbered(chain[near[cell]], ranks[cell]) for cell in range(cells)]

    caught = np.zeros((cells, far + 1, far + 1), dtype=np.uint16)  # with the ghosts to move
    for _ in progress(range(HORIZON), description="risks"):
        later, caught = caught, np.empty_like(caught)
        for cell, moves in enumerate(chains):
            best, met = later[cell].copy(), places[near[cell]] == cell
            for beside in set(rules.cells[cell, :STOP]) - {cell}:
                there = ranks[beside, near[cell]]
                np.minimum(best, later[beside].take(there, 0).take(there, 1), out=best)
            best[met] = best[:, met] = _UNIT
            caught[cell] = moves @ (moves @ best).T
            caught[cell, met] = caught[cell, :, met] = _UNIT
    roots = np.rint(CERTAIN * np.sqrt(np.arange(_UNIT + 1) / _UNIT)).astype(np.uint8)
    of_pairs = np.array([roots[table] for table in caught])
    bits = 1 << np.arange(far + 1) // 4
    any_risk = np.array([np.bitwise_or.reduce((table > 0) * bits, axis=1) for table in of_pairs])
    return ranks.T[state_of].copy(), of_pairs, any_risk


def _ghost_chain(rules: Rules) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """A ghost's Markov chain, each state's cell, and the state of each cell and heading.

    A state is a cell with the engine's `onward` ways from it. The last is a ghost far away.
    """
    moves = np.arange(ACTIONS)
    exits = rules.cells[:, [EXITS]]
    ahead = exits & ~(1 << (moves ^ 1))
    ways = np.where(ahead, ahead, np.where(exits, exits, 1 << STOP))
    codes, state_of = np.unique(rules.cells[:, [STOP]] << ACTIONS | ways, return_inverse=True)
    places, open_ways = codes >> ACTIONS, codes[:, None] >> moves & 1
    state, move = open_ways.nonzero()
    after = state_of[rules.cells[places[state], move], move]
    chain = sparse.coo_array((1 / open_ways.sum(axis=1)[state], (state, after)), (len(codes),) * 2)
    chain = sparse.csr_array(sparse.block_diag([chain, np.ones((1, 1))]), dtype=np.float32)
    return chain, np.append(places, -1), np.append(state_of, len(codes))


def _soonest(chain: sparse.csr_array, places: np.ndarray, count: int) -> np.ndarray:
    """For each cell, the states from which a ghost can reach it soonest, and then the far one."""
    backwards, rows = chain.T.tocsr().astype(float), []
    rarity = np.where(chain.sum(axis=0) > 0, 1, 3)  # ghosts are seldom without a heading
    for cell in range(places.max() + 1):
        here = np.flatnonzero(places == cell)
        steps = csgraph.dijkstra(backwards, indices=here, unweighted=True, min_only=True)
        rows.append(np.append((steps * rarity).argsort(kind="stable")[:count], len(places) - 1))
    return np.array(rows)


def _renumbered(moves: sparse.csr_array, ranks: np.ndarray) -> sparse.csr_array:
    size = moves.shape[0]
    return sparse.csr_array((moves.data, ranks[moves.indices], moves.indptr), (size, size))


@inlined
def assess(rules: Rules, paths: Paths, risks: Risks, game: np.ndarray) -> None:
    """Fill `risks.of_moves`, each with the most that any two ghosts pose."""
    here = np.uint64(game[PACMAN])
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        state = game[at + CELL] * ACTIONS + game[at + HEADING]
        if game[at + TIMER] > 1:
            distance, home = paths.distances[here, game[at + CELL]], rules.start[at + CELL]
            if distance <= 2 and paths.distances[here, home] <= _AT_HOME:
                state = home * ACTIONS + STOP  # eaten here, it is back at once and unscared
            elif distance < game[at + TIMER]:
                state = len(risks.ranks) - 1
        risks.ghosts[ghost] = state
    for move in range(ACTIONS):
        risks.of_moves[move] = 0
    for ghost in range(1, len(risks.ghosts)):
        for other in range(ghost):
            one, two = risks.ghosts[ghost], risks.ghosts[other]
            for move in range(ACTIONS):
                cell = np.uint64(rules.cells[here, move])
                a, b = risks.ranks[one, cell], risks.ranks[two, cell]
                # Most pairs pose no risk. Not reading theirs keeps the rest in the CPU's cache.
                read = risks.any_risk[cell, a] >> (b >> 2) & 1
                risk = (
                    read
                    * risks.of_pairs[cell, np.uint64(read * min(a, b)), np.uint64(read * max(a, b))]
                )
                risks.of_moves[move] = max(risks.of_moves[move], risk)
