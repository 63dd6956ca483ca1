"""Value and policy iteration as learners: count an MDP from games, solve it, and play on."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pacbook.agents.table import Knowledge, rows_of
from pacbook.agents.td_learning import NO_UPDATE, Learning, TrainingGames, Transitions
from pacbook.mdp import MDP, Solution
from pacbook.pacman.engine import ACTIONS
from pacbook.pacman.game import Game
from pacbook.progress import progress

_REPLANS = (1 / 64, 1 / 16, 1 / 4, 1 / 2, 1)  # shares of the games after which the MDP is solved
_WIDTH = 1 << 31  # room for any row number

_Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # links, their counts and their total rewards


def model_based(
    game: Game, learning: Learning, solve: Callable[[MDP], Solution], generator: np.random.Generator
) -> tuple[Knowledge, MDP]:
    """The table, and the MDP whose solution it is."""
    training, counted = TrainingGames(game, learning, NO_UPDATE, generator), []
    with progress(description="training", total=learning.episodes) as bar:
        for share in _REPLANS:
            for steps in training.play_until(int(np.ceil(share * learning.episodes))):
                counted.append(_count(steps))
                bar.update(training.played - bar.n)
            q = rows_of(training.table).q
            model = _empirical_mdp(counted, len(q) + 1, learning.discount)
            q[:] = np.where(model.legal, solve(model).q, 0)[1:]
    return rows_of(training.table), model


def _count(steps: Transitions) -> _Counts:
    """State 0 is the end of the game, and the table's row r is state r + 1."""
    row, column, after = steps.links.T
    links = ((row + 1) * ACTIONS + column) * _WIDTH + after + 1
    distinct, index, counts = np.unique(links, return_inverse=True, return_counts=True)
    return distinct, counts, np.bincount(index, steps.rewards)


def _empirical_mdp(counted: list[_Counts], states: int, discount: float) -> MDP:
    """T(s, a, s') = N(s, a, s') / N(s, a). Only actions that were tried exist."""
    links, counts, rewards = map(np.concatenate, zip(*counted, strict=True))
    pairs, after = np.divmod(links, _WIDTH)
    tries = np.bincount(pairs, counts, states * ACTIONS)
    totals = np.bincount(pairs, rewards, states * ACTIONS)
    return MDP(
        sparse.coo_array((counts / tries[pairs], (pairs, after)), (states * ACTIONS, states)),
        (totals / tries.clip(min=1)).reshape(states, ACTIONS),
        discount=discount,
        legal=(tries > 0).reshape(states, ACTIONS),
    )
