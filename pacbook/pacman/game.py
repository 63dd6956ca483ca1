"""A game's settings, checked and turned into the engine's tables."""

import copy
import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pacbook.checks import whole
from pacbook.io.files import PathLike
from pacbook.pacman import engine
from pacbook.pacman.engine import ACTIONS, EXITS, ITEM, STOP, Rules, X, Y
from pacbook.pacman.maze import Cell, Maze
from pacbook.trajectories.limits import MAX_STEPS

ACTION_NAMES = ("North", "South", "East", "West", "Stop")
MOVES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (0, 0)])


@dataclass(frozen=True)
class Rewards:
    """What each event pays. With these defaults and legal moves, return equals score.

    Args:
        time: Every step.
        food, capsule, ghost_eaten: Eating a pellet, a capsule or a scared ghost.
        win, loss: Eating the last pellet, and being caught.
        invalid_action: A move into a wall.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0", rewards=pb.pacman.Rewards(time=-2))
        >>> _ = env.reset(seed=0)
        >>> env.step(4)[1]
        -2.0
    """

    time: float = -1.0
    food: float = 10.0
    capsule: float = 0.0
    ghost_eaten: float = 200.0
    win: float = 500.0
    loss: float = -500.0
    invalid_action: float = -5.0

    def __post_init__(self) -> None:
        for event, reward in vars(self).items():
            if not isinstance(reward, numbers.Real) or not math.isfinite(reward):
                raise ValueError(f"the reward for {event} must be a finite number, not {reward!r}")


EVENTS = tuple(field.name for field in fields(Rewards))


class Scene(NamedTuple):
    """One moment of a game, in plain terms.

    Attributes:
        pacman: His (x, y).
        ghosts: Each ghost's (x, y), in halves while it is scared.
        headings: Each ghost's last move.
        scared: Each ghost's scared steps left.
        food, capsules: Maps of what is left, by [x, y].
        score, steps: So far.
        outcome: "won", "lost", "out of time", or "" while the game goes on.

    Example:
        >>> pb.pacman.PacmanEnv("tiny").scene.pacman
        (4, 3)
    """

    pacman: Cell
    ghosts: np.ndarray
    headings: np.ndarray
    scared: np.ndarray
    food: np.ndarray
    capsules: np.ndarray
    score: int
    steps: int
    outcome: str


def game_seeds(generator: np.random.Generator, games: int, training: bool = False) -> np.ndarray:
    """Training games have odd seeds and all others even ones, so that they never share one."""
    return ((generator.bit_generator.random_raw(games) >> 2 << 1) + training).astype(np.int64)


def next_seed(generator: np.random.Generator) -> int:
    """The first of `game_seeds`, without the cost of an array."""
    return generator.bit_generator.random_raw() >> 2 << 1


def seeds_of_resets(resets: Sequence[int | None]) -> np.ndarray:
    """The games that `env.reset(seed=...)` starts with each in turn. The first is a number."""
    starts = [row for row, seed in enumerate(resets) if seed is not None]
    draw = lru_cache(1)(lambda seed, games: game_seeds(np.random.default_rng(seed), games))
    spans = pairwise([*starts, len(resets)])
    return np.concatenate([draw(resets[start], end - start) for start, end in spans])


class Game:
    """A maze with its ghosts, rewards and time limit. See `PacmanEnv` for the arguments."""

    def __init__(
        self,
        layout: PathLike | Maze = "small",
        ghosts: int | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
        max_steps: int = 500,
        scared_steps: int = 40,
    ) -> None:
        self.maze = Maze.load(layout)
        self.homes = self.maze.ghosts[: None if ghosts is None else whole("ghosts", ghosts, 0)]
        if ghosts is not None and ghosts > len(self.homes):
            message = f"ghosts={ghosts}, but {self.maze.name} has only {len(self.homes)}"
            warnings.warn(message, stacklevel=2)
        self.rewards = _reward_table(rewards)
        self.max_steps = whole("max_steps", max_steps, 1, MAX_STEPS)
        self.scared_steps = whole("scared_steps", scared_steps, 1, MAX_STEPS)
        self.places = np.argwhere(~self.maze.walls)  # (x, y) by cell number
        self.numbers = np.full(self.maze.walls.shape, -1, dtype=np.int32)  # and back again
        self.numbers[~self.maze.walls] = np.arange(len(self.places))
        self.items = np.concatenate(
            [self.numbers[self.maze.food], self.numbers[self.maze.capsules]]
        )

    @cached_property
    def rules(self) -> Rules:
        return Rules(
            self._cell_table(),
            self._start(),
            np.array(astuple(self.rewards), dtype=float),
            len(self.homes),
            int(self.maze.food.sum()),
            self.scared_steps,
            self.max_steps,
        )

    def cut_off(self, steps: int | None) -> "Game":
        """The same game, but ending after at most so many steps."""
        if steps is None or steps >= self.max_steps:
            return self
        shorter = copy.copy(self)
        shorter.max_steps = int(steps)
        return shorter

    def scene(self, state: np.ndarray) -> Scene:
        """Decode one of the engine's arrays."""
        first_item = engine.GHOSTS + engine.GHOST_FIELDS * len(self.homes)
        cell, heading, halfway, timer = (
            state[engine.GHOSTS : first_item].reshape(-1, engine.GHOST_FIELDS).T.copy()
        )
        bits = np.unpackbits(state[first_item:].astype("<i8").view(np.uint8), bitorder="little")
        left = np.zeros(self.numbers.shape, dtype=bool)
        left[tuple(self.places[self.items].T)] = bits[: len(self.items)]
        x, y = self.places[state[engine.PACMAN]].tolist()
        steps = int(state[engine.TIME])
        late = "out of time" if steps >= self.max_steps else ""
        return Scene(
            (x, y),
            self.places[cell] + halfway[:, None] * MOVES[heading] / 2,
            heading,
            timer,
            left & self.maze.food,
            left & self.maze.capsules,
            int(state[: len(engine.POINTS)] @ engine.POINTS),
            steps,
            "won" if state[engine.WIN] else "lost" if state[engine.LOSS] else late,
        )

    def __getstate__(self) -> dict[str, Any]:
        # Worker processes get large arrays read-only, which would compile every kernel again.
        return {name: value for name, value in vars(self).items() if name != "rules"}

    def _cell_table(self) -> np.ndarray:
        own = np.arange(len(self.places))[:, None]
        beside = self.numbers[tuple((self.places[:, None] + MOVES).transpose(2, 0, 1))]
        cells = np.full((len(own), EXITS + 1), -1, dtype=np.int32)
        cells[:, :ACTIONS] = np.where(beside < 0, own, beside)
        cells[:, [X, Y]] = self.places
        cells[self.items, ITEM] = np.arange(len(self.items))
        cells[:, EXITS] = (beside[:, :STOP] >= 0) @ (1 << np.arange(STOP))
        return cells

    def _start(self) -> np.ndarray:
        ghosts = [value for home in self.homes for value in (self.numbers[home], STOP, 0, 0)]
        bits = np.arange(-(-len(self.items) // 64) * 64) < len(self.items)
        items = np.packbits(bits, bitorder="little").view("<i8")
        head = [0] * engine.PACMAN + [self.numbers[self.maze.pacman], *ghosts]
        return np.concatenate([head, items], dtype=np.int64)


def _reward_table(rewards: Rewards | Mapping[str, float] | None) -> Rewards:
    if isinstance(rewards, Rewards):
        return rewards
    if rewards is not None and not isinstance(rewards, Mapping):
        raise TypeError(f'rewards is a dict such as {{"food": 5}}, not {rewards!r}')
    for event in set(rewards or ()) - set(EVENTS):
        raise ValueError(f"unknown reward {event!r}; the events are {', '.join(EVENTS)}")
    return Rewards(**(rewards or {}))
