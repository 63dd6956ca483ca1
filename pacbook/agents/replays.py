"""One game in full, for watching."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from pacbook.agents.agent import Agent
from pacbook.pacman import drawing
from pacbook.pacman.engine import ACTIONS, STOP
from pacbook.pacman.env import pacman_in
from pacbook.pacman.game import Scene
from pacbook.pacman.maze import Maze
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.rollouts import rollout


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """T + 1 scenes, with the T actions between them and what the player thought of each.

    `values[step, action]` is NaN where the player has no value for it.
    """

    maze: Maze
    label: str
    scenes: list[Scene]
    actions: np.ndarray
    values: np.ndarray
    fell_back: np.ndarray

    def __repr__(self) -> str:
        last = self.scenes[-1]
        return f"Replay({self.label}: {last.outcome} after {last.steps} steps, score {last.score})"

    def frame(self, step: int) -> Image.Image:
        """The picture after this many steps."""
        moves = self.actions[:step][self.actions[:step] != STOP]
        facing = int(moves[-1]) if len(moves) else STOP
        return drawing.picture(self.maze, self.scenes[step], facing, self.label)

    def gif(self, fps: float = 8) -> bytes:
        """The game as an animation."""
        return drawing.animation([self.frame(step) for step in range(len(self.scenes))], fps)


def replay(env: gym.Env, player: Any, seed: int = 0) -> Replay:
    """The first game of `pb.rollout(env, player, seed=seed)`, with every scene."""
    game, run = pacman_in(env).game, engine_states(env, player, 1, seed)
    (states,), (actions,) = run.states, run.actions or ()
    scenes = [game.scene(state) for state in states]
    if not isinstance(player, Agent):
        blank = np.full((len(actions), ACTIONS), np.nan)
        return Replay(game.maze, "", scenes, actions, blank, np.zeros(len(actions), dtype=bool))
    decisions = player.decide(game, states[:-1], seed)
    return Replay(game.maze, player.label, scenes, actions, decisions.values, decisions.fell_back)


def engine_states(env: gym.Env, player: Any, episodes: int, seed: int) -> Trajectories:
    """A rollout that records the engine's whole state in place of Pacman's cell."""
    pacman = pacman_in(env)
    return rollout(env, player, episodes, seed, state=lambda _: pacman.state)
