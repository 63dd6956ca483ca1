"""Many games of Pacman in step, for `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pacbook.checks import whole
from pacbook.pacman.engine import ACTIONS, PACMAN, SEED, STOP, Rules, copy_into, kernel
from pacbook.pacman.env import LOOK, Observation, PacmanEnv, advance, checked_action
from pacbook.pacman.game import next_seed
from pacbook.pacman.observations import View

MAX_ENVS = 100_000


class PacmanVectorEnv(VectorEnv):
    """`num_envs` games on the engine's one step function. It takes `PacmanEnv`'s arguments.

    A finished game restarts on the next step, which ignores its action and pays 0. With the same
    seed and actions, the results are those of Gymnasium's `SyncVectorEnv`.
    """

    metadata = PacmanEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, **settings: Any
    ) -> None:
        self.num_envs = whole("num_envs", num_envs, 1, MAX_ENVS)
        if max_episode_steps is not None:
            steps = whole("max_episode_steps", max_episode_steps, 1)
            settings["max_steps"] = min(steps, settings.get("max_steps", steps))
        self.single = single = PacmanEnv(**settings)
        self.render_mode, self.walls = single.render_mode, single.walls
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._states = np.tile(single.state, (num_envs, 1))
        self._facing = np.full(num_envs, STOP)
        self._generators: list[np.random.Generator] = []
        self._finished = np.zeros(num_envs, dtype=bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Restart every game, or those of `options["reset_mask"]`. Game i gets `seed + i`."""
        if seed is None:
            seed = [None] * self.num_envs
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), dtype=bool)
        if len(seeds) != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"seeds and reset_mask need one entry for each of {self.num_envs} envs"
            )
        if not self._generators:
            if not chosen.all():
                raise gym.error.ResetNeeded("the first reset must restart every game")
            self._generators = [np.random.default_rng(own) for own in seeds]
        else:
            for index in np.flatnonzero(chosen).tolist():
                if seeds[index] is not None:
                    self._generators[index] = np.random.default_rng(seeds[index])
        observations, _, _, _, info = self._advance(np.full(self.num_envs, LOOK), chosen)
        return observations, info

    def step(
        self, actions: Any
    ) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._generators:
            raise gym.error.ResetNeeded("no game is in play; call env.reset() first")
        moves = np.asarray(actions)
        if moves.shape != (self.num_envs,):
            raise ValueError(f"actions have shape {moves.shape}, not ({self.num_envs},)")
        if moves.dtype.kind not in "iu" or moves.min() < 0 or moves.max() >= ACTIONS:
            moves = np.array([checked_action(move) for move in moves.tolist()])
        return self._advance(moves.astype(np.int64), self._finished)

    @property
    def positions(self) -> np.ndarray:
        """Pacman's (x, y) in each game."""
        return self.single.game.places[self._states[:, PACMAN]]

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, as bools by [game, action]."""
        return self.single.masks[self._states[:, PACMAN]].astype(bool)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(map(self.single.draw, self._states, self._facing))

    def _advance(
        self, moves: np.ndarray, restarting: np.ndarray
    ) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        rules, observer, games = self.single.game.rules, self.single.observer, self.num_envs
        for index in np.flatnonzero(restarting).tolist():
            self._states[index] = rules.start
            self._states[index, SEED] = next_seed(self._generators[index])
            moves[index], self._facing[index] = LOOK, STOP
        np.copyto(self._facing, moves, where=(moves != LOOK) & (moves != STOP))
        buffers = [np.empty((games, len(one)), one.dtype) for one in observer.buffers]
        flags, counts, reals = buffers
        rewards, marks = np.empty(games), np.empty((3, games), dtype=bool)
        scores, cells = numbers = np.empty((2, games), dtype=np.int64)
        _advance_each(
            rules, self._states, moves, observer.view, flags, counts, reals, rewards, marks, numbers
        )
        terminated, truncated, won = marks
        self._finished = terminated | truncated
        info = {"action_mask": self.single.masks[cells], "score": scores, "is_success": won}
        info |= {f"_{name}": np.ones(games, dtype=bool) for name in info}
        return observer.split(buffers), rewards, terminated, truncated, info


@kernel
def _advance_each(
    rules: Rules,
    games: np.ndarray,
    actions: np.ndarray,
    view: View,
    flags: np.ndarray,
    counts: np.ndarray,
    reals: np.ndarray,
    rewards: np.ndarray,
    marks: np.ndarray,
    numbers: np.ndarray,
) -> None:
    for row in range(len(games)):
        rewards[row], marks[0, row], marks[1, row], marks[2, row], score, cell = advance(
            rules, view, games[row], actions[row]
        )
        numbers[0, row], numbers[1, row] = score, cell
        copy_into(view.flags, flags[row])
        copy_into(view.counts, counts[row])
        copy_into(view.reals, reals[row])
