"""The MDP that an agent's own experience suggests: counts and mean rewards."""

import numpy as np
from scipy import sparse

from pacbook.agents.experience import Log
from pacbook.mdp import MDP
from pacbook.pacman.engine import ACTIONS

_WIDTH = 1 << 31  # room for any row number


class Tally:
    """Transitions seen so far. State 0 is the end of the game, and row r is state r + 1."""

    def __init__(self) -> None:
        self._links: list[np.ndarray] = []
        self._counts: list[np.ndarray] = []
        self._rewards: list[np.ndarray] = []

    def add(self, log: Log) -> None:
        row, column, after = log.links.T
        links = ((row + 1) * ACTIONS + column) * _WIDTH + after + 1
        distinct, index, counts = np.unique(links, return_inverse=True, return_counts=True)
        self._links.append(distinct)
        self._counts.append(counts)
        self._rewards.append(np.bincount(index, log.rewards))

    def mdp(self, rows: int, discount: float) -> MDP:
        """T(s, a, s') = N(s, a, s') / N(s, a). Only actions that were tried exist."""
        pairs, after = np.divmod(np.concatenate(self._links), _WIDTH)
        counts, states = np.concatenate(self._counts), rows + 1
        tries = np.bincount(pairs, counts, states * ACTIONS)
        totals = np.bincount(pairs, np.concatenate(self._rewards), states * ACTIONS)
        return MDP(
            sparse.coo_array((counts / tries[pairs], (pairs, after)), (states * ACTIONS, states)),
            (totals / tries.clip(min=1)).reshape(states, ACTIONS),
            discount=discount,
            legal=(tries > 0).reshape(states, ACTIONS),
        )
