"""A demonstrator with a known reward."""

import numpy as np

from pacbook.checks import whole
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.likelihoods import EpsilonGreedy, Likelihood, planning_temperature
from pacbook.irl.model.world import State, Weights, World
from pacbook.mdp import greedy
from pacbook.progress import progress
from pacbook.seeds import Seed, generator

MAX_STEPS = 10_000_000


class Tutor:
    """A simulated demonstrator, for trying inference on a reward that is known.

    Args:
        world: where it acts.
        weights: its reward.
        error: the chance that it takes a worse action. It picks among tied actions at random.
        likelihood: a model to follow instead, such as `Boltzmann(10, softness=1)`.

    Attributes:
        q, policy, probabilities: its action values, best actions and chances of each action.

    Example:
        >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load(), [1, -1, -0.2, -0.4, -0.6], error=0)
        >>> tutor.demonstrate("A2", steps=1)
        Demonstration(1 steps: A2 LEFT)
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
        self.q = world.q_values(self.weights, planning_temperature(self.likelihood))
        self.policy = greedy(self.q)
        self.probabilities = self.likelihood.probabilities(self.q)

    def __repr__(self) -> str:
        return f"Tutor({self.world!r}, weights {self.weights.tolist()}, {self.likelihood})"

    def demonstrate(
        self, start: State | None = None, steps: int = 20, seed: Seed = 0
    ) -> Demonstration:
        """Make `steps` choices from `start`, going back there whenever the episode ends.

        The start is the world's own unless given.
        """
        mdp = self.world.mdp
        first = self.world.start if start is None else self.world.state_index(start)
        if first is None:
            raise ValueError("this world has no start of its own, so give one")
        if mdp.terminal[first]:
            raise ValueError(f"the start, {self.world.state_label(first)}, is terminal")
        draws = generator(seed).random((whole("steps", steps, 0, MAX_STEPS), 2))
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
