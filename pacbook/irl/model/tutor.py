"""A demonstrator with a known reward."""

from typing import Any

import numpy as np

from pacbook.checks import whole
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.likelihoods import EpsilonGreedy, Likelihood
from pacbook.irl.model.world import Weights, World
from pacbook.mdp import greedy
from pacbook.progress import progress

MAX_STEPS = 10_000_000


class Tutor:
    """Acts optimally for `weights`, but takes a worse action with probability `error`.

    It picks among tied actions at random. Given a `likelihood`, it follows that model instead.
    `q`, `policy` and `probabilities` hold its values, best actions and chances of each action.
    """

    def __init__(
        self,
        world: World,
        weights: Weights,
        error: float = 0.05,
        *,
        likelihood: Likelihood | None = None,
    ) -> None:
        self.world = world
        self.weights = world.weight_array(weights)
        if self.weights.ndim != 1:
            raise ValueError(f"a tutor has one weight vector, not an array of {self.weights.shape}")
        self.likelihood = likelihood or EpsilonGreedy(error)
        self.q = world.q_values(self.weights)
        self.policy = greedy(self.q)
        self.probabilities = self.likelihood.probabilities(self.q)

    def __repr__(self) -> str:
        return f"Tutor({self.world!r}, weights {self.weights.tolist()}, {self.likelihood})"

    def demonstrate(self, start: Any = None, steps: int = 20, seed: Any = 0) -> Demonstration:
        """Make `steps` choices from `start`, going back there whenever the episode ends.

        The start is the world's own unless given.
        """
        mdp = self.world.mdp
        first = self.world.start if start is None else self.world.state_index(start)
        if first is None:
            raise ValueError("this world has no start of its own, so give one")
        if mdp.terminal[first]:
            raise ValueError(f"the start, {self.world.state_label(first)}, is terminal")
        draws = np.random.default_rng(seed).random((whole("steps", steps, 0, MAX_STEPS), 2))
        record, state, moves = np.zeros((3, steps), dtype=np.int64), first, mdp.transitions
        for step in progress(range(steps), description="demonstrating"):
            action = _pick(self.probabilities[state], draws[step, 0])
            pair = state * mdp.actions + action
            row = slice(moves.indptr[pair], moves.indptr[pair + 1])
            landing = int(moves.indices[row][_pick(moves.data[row], draws[step, 1])])
            record[:, step] = state, action, landing
            state = first if mdp.terminal[landing] else landing
        return Demonstration(self.world, *record)


def _pick(chances: np.ndarray, draw: float) -> int:
    totals = chances.cumsum()
    return int(totals.searchsorted(draw * totals[-1], side="right"))
