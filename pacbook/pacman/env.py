"""Pacman as a Gymnasium env."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numba
import numpy as np

from pacbook.io.files import PathLike
from pacbook.pacman.engine import (
    ACTIONS,
    PACMAN,
    SEED,
    STOP,
    TIME,
    WIN,
    Rules,
    ended,
    kernel,
    score,
    step,
)
from pacbook.pacman.game import ACTION_NAMES, Game, Rewards, Scene, next_seed
from pacbook.pacman.maze import Cell, Maze
from pacbook.pacman.observations import Observer, View, observe
from pacbook.trajectories.players import Located

Observation = dict[str, np.ndarray]
LOOK = -1  # in place of an action: observe without moving
_ACTIONS = range(ACTIONS)
_PLAIN = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker, gym.wrappers.TimeLimit)
_ONLOOKERS = (
    gym.ObservationWrapper,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
)


class PacmanEnv(gym.Env, Located):
    """Eat all the food in a maze while random ghosts roam it, by the Berkeley rules.

    **Action Space.** 0 North, 1 South, 2 East, 3 West, 4 Stop. A move into a wall is a Stop that
    costs extra.

    **Observation Space.** A dict of arrays, always with `pacman`, his (x, y). docs/pacman.md
    lists each mode's fields.

    **Rewards.** See `Rewards`. Each event is paid in the step in which it happens.

    **Episode End.** The last pellet or an unscared ghost terminates the episode, and `max_steps`
    truncates it.

    **Information.** `action_mask` (int8, 1 for a legal action), `score` and `is_success`.

    Args:
        layout: "tiny", "small", "medium", the path of a .lay file, or a `Maze`.
        ghosts: how many of the maze's ghosts to keep; all by default.
        observation: "raw", "chunked_food", "food_bitmask" or "bitmask_distance_buckets".
        rewards: the entries of `Rewards` to change, such as `{"time": -2}`.
        max_steps: the time limit. `gym.make`'s `max_episode_steps` can shorten it.
        scared_steps: how long a capsule lasts.
        render_mode: "rgb_array" or "ansi".

    Example:
        >>> env = gym.make("pacbook/Pacman-v0", layout="tiny")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(3)
        >>> observation["pacman"].tolist(), reward
        ([3, 3], 9.0)
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        layout: PathLike | Maze = "small",
        ghosts: int | None = None,
        observation: str = "raw",
        rewards: Rewards | Mapping[str, float] | None = None,
        max_steps: int = 500,
        scared_steps: int = 40,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose rgb_array or ansi")
        self.render_mode = render_mode
        self.game = Game(layout, ghosts, rewards, max_steps, scared_steps)
        self.maze, self.walls = self.game.maze, self.game.maze.walls
        self.observer = Observer(self.game, observation)
        self.observation_space = self.observer.space
        self.action_space = gym.spaces.Discrete(ACTIONS)
        self.state = self.game.rules.start.copy()
        self.masks = masks_by_cell(self.game)
        self.facing = STOP
        self._playing = False

    @property
    def position(self) -> Cell:
        """Pacman's cell."""
        x, y = self.game.places[self.state[PACMAN]].tolist()
        return x, y

    @property
    def scene(self) -> Scene:
        """The whole game as it stands, whatever the observation mode."""
        return self.game.scene(self.state)

    @property
    def np_random(self) -> np.random.Generator:
        """What each reset draws the ghosts' dice from. A new one redraws them at once."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        if self._playing:
            self.state[SEED] = next_seed(generator)

    def action_masks(self) -> np.ndarray:
        """Which of the five actions are legal, as bools. MaskablePPO asks for this."""
        return self.masks[self.state[PACMAN]].astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.game.rules.start.copy()
        self.state[SEED] = next_seed(self.np_random)
        self.facing = STOP
        observation, _, _, _, info = self._advance(LOOK)
        return observation, info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gym.error.ResetNeeded("no game is in play; call env.reset() first")
        if type(action) is not int or action not in _ACTIONS:
            action = checked_action(action)
        if action != STOP:
            self.facing = action
        return self._advance(action)

    def render(self) -> Any:
        return None if self.render_mode is None else self.draw(self.state, self.facing)

    def draw(self, state: np.ndarray, facing: int) -> str | np.ndarray:
        """Any of the engine's states, in the render mode."""
        from pacbook.pacman import drawing

        if self.render_mode == "ansi":
            return drawing.text(self.maze, self.game.scene(state))
        return np.array(drawing.picture(self.maze, self.game.scene(state), facing))

    @cached_property
    def _kernel(self) -> Callable[[np.ndarray, int], tuple[float, bool, bool, bool, int, int]]:
        """`advance` with its types settled once; checking them would cost a third of each step."""
        fixed = self.game.rules, self.observer.view
        types = tuple(map(numba.typeof, (*fixed, self.state, LOOK)))
        return partial(advance.compile(types), *fixed)  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernel"}

    def _advance(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, won, points, cell = self._kernel(self.state, action)
        self._playing = not (terminated or truncated)
        info = {"action_mask": self.masks[cell].copy(), "score": points, "is_success": won}
        return self.observer.read(), reward, terminated, truncated, info


def pacman_in(env: gym.Env) -> PacmanEnv:
    """The Pacman env inside any wrappers."""
    inner = getattr(env, "unwrapped", env)
    if not isinstance(inner, PacmanEnv):
        raise TypeError(
            f'this needs one Pacman env, from gym.make("pacbook/Pacman-v0"), not {inner!r}'
        )
    return inner


def game_of(env: gym.Env) -> Game:
    """The env's game, cut short by any time limit that is wrapped around it."""
    game = pacman_in(env).game
    limits = [w._max_episode_steps for w in _wrappers(env) if type(w) is gym.wrappers.TimeLimit]
    steps = min(limits, default=game.max_steps)
    if steps > game.max_steps:
        warnings.warn(
            f"max_episode_steps={steps} cannot lengthen a game of max_steps={game.max_steps}; "
            f"give gym.make max_steps={steps}",
            stacklevel=2,
        )
    return game.cut_off(steps)


def fresh(env: gym.Env) -> PacmanEnv:
    """Another env of the same game, without wrappers, which plays without disturbing this one."""
    game, mode = game_of(env), pacman_in(env).observer.mode
    return PacmanEnv(
        game.maze, len(game.homes), mode, game.rewards, game.max_steps, game.scared_steps
    )


def is_plain(env: gym.Env) -> bool:
    """Whether the env has only the wrappers of `gym.make`."""
    return all(type(wrapper) in _PLAIN for wrapper in _wrappers(env))


def plain_game(env: gym.Env) -> Game:
    """The game for compiled code to play, unless a wrapper may have changed its rules."""
    game = game_of(env)
    for wrapper in _wrappers(env):
        if type(wrapper) not in _PLAIN and not isinstance(wrapper, _ONLOOKERS):
            raise ValueError(
                f"compiled play would bypass the {type(wrapper).__name__} wrapper. Change the game "
                "with gym.make's rewards= and max_steps=, or pass env.unwrapped to ignore it"
            )
    return game


def _wrappers(env: gym.Env) -> Iterator[gym.Wrapper]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def masks_by_cell(game: Game) -> np.ndarray:
    """For each cell, 1 for each legal action."""
    moves = game.rules.cells[:, :ACTIONS]
    return ((moves != moves[:, [STOP]]) | (np.arange(ACTIONS) == STOP)).astype(np.int8)


def checked_action(action: Any) -> int:
    """An action as a plain int, from any kind of whole number."""
    number = action.item() if getattr(action, "size", None) == 1 else action
    if not isinstance(number, int | float) or number not in _ACTIONS:
        choices = ", ".join(f"{code} {name}" for code, name in enumerate(ACTION_NAMES))
        raise ValueError(f"unknown action {action!r}; the actions are {choices}")
    return int(number)


@kernel
def advance(
    rules: Rules, view: View, game: np.ndarray, action: int
) -> tuple[float, bool, bool, bool, int, int]:
    """Step and observe. Returns reward, terminated, truncated, won, score and Pacman's cell."""
    reward = 0.0 if action == LOOK else step(rules, game, action)
    observe(rules, game, view)
    truncated = game[TIME] >= rules.max_steps and not ended(game)
    return reward, ended(game), truncated, game[WIN] > 0, score(game), game[PACMAN]
