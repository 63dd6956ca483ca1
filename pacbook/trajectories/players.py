"""What `rollout` knows of pacbook's own agents and envs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import gymnasium as gym

from pacbook.trajectories.collection import Trajectories


class Player(ABC):
    """An agent that reads the game itself, and can play it in compiled code."""

    @abstractmethod
    def play(
        self,
        env: gym.Env,
        resets: Sequence[int | None],
        seeds: Sequence[int],
        max_steps: int | None,
    ) -> Trajectories | None:
        """Episode i as `env.reset(seed=resets[i])` and `player(env, seeds[i])` would play it.

        None where wrappers need the env stepped in Python.
        """

    @abstractmethod
    def player(self, env: gym.Env, seed: int) -> Callable[[], int]:
        """A function that gives the next move in this env."""


class Located(ABC):
    """An env whose state to compare is a cell, whatever it lets the agent observe."""

    @property
    @abstractmethod
    def position(self) -> tuple[int, int]:
        """The agent's cell."""
