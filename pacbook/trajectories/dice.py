"""Which random numbers the world gets in each episode, and which the agent gets."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from pacbook.trajectories.limits import MAX_EPISODES

_LATER = 2**32  # sets the dice that follow a fixed start apart from those that drew it


@dataclass(frozen=True)
class Plan:
    """The episodes to play. A condition's repeats are consecutive."""

    episodes: int
    seed: int
    repeats: int = 1
    same_start: bool = False

    @property
    def controlled(self) -> bool:
        """Whether some episodes must begin alike, so that every reset needs a seed."""
        return self.repeats > 1 or self.same_start

    def condition(self, episode: int) -> int:
        """The seed of an episode's world.

        Those of two rollouts lie far apart, and below the 2**32 that some envs need.
        """
        return self.seed * MAX_EPISODES % (2**31 - 1) + episode // self.repeats

    def conditions(self) -> np.ndarray | None:
        return (
            self.condition(0) + np.arange(self.episodes) // self.repeats
            if self.repeats > 1
            else None
        )

    def share(self, env: int, envs: int) -> Iterator[int]:
        """The episodes that one of several envs plays: whole conditions, dealt out in turn.

        Taking the next whenever it was free would favour an env whose episodes are short.
        """
        for first in range(env * self.repeats, self.episodes, envs * self.repeats):
            yield from range(first, first + self.repeats)

    def resets(self, envs: int = 1) -> list[int | None]:
        """The seed of each episode's reset, when so many envs share the work."""
        if self.same_start:
            return [self.seed] * self.episodes
        if self.repeats > 1:
            return [self.condition(episode) for episode in range(self.episodes)]
        firsts = [self.seed] if envs == 1 else [self.condition(env) for env in range(envs)]
        return [*firsts, *[None] * self.episodes][: self.episodes]

    def resets_with_one_start(self) -> Sequence[int | None]:
        """Seeds that give the same episodes in a game whose start never varies."""
        if not self.same_start:
            return self.resets()
        return [self.condition(episode) + _LATER for episode in range(self.episodes)]

    def player_seeds(self) -> list[int]:
        """A pacbook agent's seed in each episode. It mixes in the game's own dice."""
        return list(range(self.seed, self.seed + self.repeats)) * (self.episodes // self.repeats)


class GlobalDice:
    """A stream that stands in for `np.random` and `random` inside each `with` block."""

    def __init__(self, seed: int | np.random.SeedSequence) -> None:
        self._numpy: np.random.BitGenerator = np.random.MT19937(seed)
        self._python = random.Random(int(self._numpy.random_raw())).getstate()

    def __enter__(self) -> None:
        outside = np.random.get_bit_generator(), random.getstate()  # type: ignore[attr-defined]
        np.random.set_bit_generator(self._numpy)  # type: ignore[attr-defined]
        random.setstate(self._python)
        self._numpy, self._python = outside

    def __exit__(self, *_: object) -> None:
        self.__enter__()


def later_dice(condition: int) -> np.random.Generator:
    """What the world draws from once `same_start` has fixed its start."""
    return np.random.default_rng(condition + _LATER)


def reroll(layers: Iterable[gym.Env], condition: int) -> None:
    """Reseed every generator that an env and its wrappers hold. The env itself comes last."""
    dice = np.random.default_rng([condition, 4])
    for layer in layers:
        for held in vars(layer).values():
            if isinstance(held, np.random.Generator):
                held.bit_generator.state = type(held.bit_generator)(dice.integers(2**63)).state
            elif isinstance(held, np.random.RandomState | random.Random):
                held.seed(int(dice.integers(2**32)))
    layer.np_random = later_dice(condition)


@contextmanager
def agent_dice(seed: int, spaces: Iterable[gym.Space]) -> Iterator[None]:
    """Seed all that a policy may draw from, and afterwards put it back as it was."""
    for_spaces, for_torch = np.random.SeedSequence([seed, 1]).generate_state(2).tolist()
    with ExitStack() as stack:
        for space in spaces:
            stack.callback(vars(space).update, dict(vars(space)))
            space.seed(for_spaces)
        # Swapping streams drops the normal deviate that NumPy holds back.
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        stack.enter_context(GlobalDice(np.random.SeedSequence([seed, 3])))
        if torch := sys.modules.get("torch"):
            for generator in (torch.default_generator, *torch.cuda.default_generators):
                stack.callback(generator.set_state, generator.get_state())
                generator.manual_seed(for_torch)
        yield
