"""One game in full, for watching."""

from collections.abc import Callable
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from PIL import Image

from pacbook.agents.agent import Agent
from pacbook.pacman import drawing
from pacbook.pacman.engine import ACTIONS, STOP
from pacbook.pacman.env import game_of, pacman_in
from pacbook.pacman.game import Scene
from pacbook.pacman.maze import Maze
from pacbook.seeds import Seed, seed_number
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.policies import Predictor
from pacbook.trajectories.rollouts import rollout

AnyAgent = Agent | Predictor | Callable[..., object]


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """One game in full, with what the player thought of each move; from `replay`.

    Attributes:
        maze: Where it was played.
        label: The agent's name, or "".
        scenes: The T + 1 moments of the game.
        actions: The T moves between them.
        values: By [step, action]; NaN where the player has no value for it.
        fell_back: For each step, whether a table's fallback chose the move.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0", layout="tiny")
        >>> game = pb.agents.replay(env, pb.train("expectimax", env))
        >>> game.scenes[-1].outcome, game.gif()[:3]
        ('won', b'GIF')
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


def replay(env: gym.Env, player: AnyAgent, seed: Seed = 0) -> Replay:
    """Play one game and keep every scene, for an animation or a closer look.

    Args:
        env: A Pacman env.
        player: Anything that `pb.rollout` takes.
        seed: The game is the first of `pb.rollout(env, player, seed=seed)`.

    Returns:
        The game.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0", layout="tiny")
        >>> pb.agents.replay(env, lambda observation: 3).scenes[1].pacman
        (3, 3)
    """
    seed = seed_number(seed)
    game, run = game_of(env), engine_states(env, player, 1, seed)
    (states,), (actions,) = run.states, run.actions or ()
    scenes = [game.scene(state) for state in states]
    if not isinstance(player, Agent):
        blank = np.full((len(actions), ACTIONS), np.nan)
        return Replay(game.maze, "", scenes, actions, blank, np.zeros(len(actions), dtype=bool))
    decisions = player.decide(game, states[:-1], seed)
    return Replay(game.maze, player.label, scenes, actions, decisions.values, decisions.fell_back)


def engine_states(env: gym.Env, player: AnyAgent, episodes: int, seed: int) -> Trajectories:
    """A rollout that records the engine's whole state in place of Pacman's cell."""
    pacman = pacman_in(env)
    return rollout(env, player, episodes, seed, state=lambda _: pacman.state)
