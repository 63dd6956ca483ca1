"""`pb.train`: every method by name."""

import dataclasses
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from pacbook.agents.agent import LABELS, LEARNERS, Agent, describe
from pacbook.agents.features import paths_of
from pacbook.agents.model_based import model_based
from pacbook.agents.table import Knowledge
from pacbook.agents.td_learning import Q_LEARNING, SARSA, Learning, td_learning
from pacbook.mdp import MDP, Solution, policy_iteration, value_iteration
from pacbook.pacman.env import plain_game
from pacbook.pacman.game import Game
from pacbook.seeds import Seed, generator, seed_number

_UPDATES = {"q_learning": Q_LEARNING, "sarsa": SARSA}
_SOLVERS: dict[str, Callable[[MDP], Solution]] = {
    "value_iteration": value_iteration,
    "policy_iteration": policy_iteration,
}
_PLANNING: dict[str, dict[str, Any]] = {
    "expectimax": {"depth": 3},
    "wanderer": {"depth": 3, "wander": 100.0},
}


def train(
    method: str,
    env: gym.Env,
    seed: Seed = 0,
    *,
    episodes: int | None = None,
    encoding: str | None = None,
    discount: float | None = None,
    epsilon_start: float | None = None,
    epsilon_end: float | None = None,
    step_size: float | None = None,
    caution: float | None = None,
    depth: int | None = None,
    wander: float | None = None,
) -> Agent:
    """Make an agent for a Pacman env. A setting that the method does not have is an error.

    Args:
        method: One of these, or its label, such as "Q-learning".

            - "random" makes any legal move.
            - "heuristic" flees a near ghost, and otherwise walks to the nearest pellet.
            - "q_learning" and "sarsa" learn a table by temporal differences.
            - "value_iteration" and "policy_iteration" solve the MDP counted from their games.
            - "expectimax" looks ahead on the true rules.
            - "wanderer" is expectimax with new tastes in each game.
        env: From `gym.make("pacbook/Pacman-v0")`, without wrappers that change the game.
        seed: Decides a learner's training games.
        episodes: A learner's training games; 30,000 by default.
        encoding: Its table's key: "compact" (the default), "safe_steps" or an observation mode.
        discount: Its gamma; 0.93.
        epsilon_start, epsilon_end: Its share of random moves, which decays from 0.1 to 0.01.
        step_size: A floor under the steps of Q-learning and SARSA, n ** -0.75 on the nth visit.
        caution: How many times over a learner counts a loss; 3 with the compact key, else 1.
        depth: How many steps a planner looks ahead; 3.
        wander: Up to how many steps further off a part of the maze seems to the wanderer; 100.

    Returns:
        The agent, for `pb.rollout`.

    Example:
        >>> env = gym.make("pacbook/Pacman-v0", layout="tiny")
        >>> agent = pb.train("q_learning", env, seed=0, episodes=1000)
        >>> bool(pb.rollout(env, agent, episodes=100).wins.mean() > 0.9)
        True
    """
    given = {
        "episodes": episodes,
        "encoding": encoding,
        "discount": discount,
        "epsilon_start": epsilon_start,
        "epsilon_end": epsilon_end,
        "step_size": step_size,
        "caution": caution,
        "depth": depth,
        "wander": wander,
    }
    method = _method(method)
    game, seed = plain_game(env), seed_number(seed)
    paths_of(game.maze)  # refuses too large a maze now, rather than at the first move
    settings = _settings(method, given)
    if method not in LEARNERS:
        return Agent(method, **settings)
    return _learner(method, game, Learning(**settings), seed)


def _method(name: str) -> str:
    method = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if method not in LABELS:
        raise ValueError(f"unknown method {name!r}; choose from {', '.join(LABELS)}")
    return method


def _settings(method: str, given: dict[str, Any]) -> dict[str, Any]:
    defaults = dataclasses.asdict(Learning()) if method in LEARNERS else _PLANNING.get(method, {})
    if method in _SOLVERS:
        del defaults["step_size"]
    changed = {name: value for name, value in given.items() if value is not None}
    for name in changed.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise TypeError(f"{method} has no setting {name!r}; its settings are: {known}")
    return defaults | changed


def _learner(method: str, game: Game, learning: Learning, seed: int) -> Agent:
    agent = Agent(method, encoding=learning.encoding, trained_on=describe(game))
    dice = generator([seed, LEARNERS.index(method)])
    if method in _SOLVERS:
        rows, model = model_based(game, learning, _SOLVERS[method], dice)
    else:
        rows, model = td_learning(game, learning, _UPDATES[method], dice), None
    knowledge = Knowledge(*(array.copy() for array in rows))  # without the table's spare room
    return dataclasses.replace(agent, knowledge=knowledge, model=model)
