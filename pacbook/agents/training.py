"""`pb.train`: every method by name."""

import dataclasses
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from pacbook.agents.agent import LABELS, LEARNERS, Agent, Knowledge, describe
from pacbook.agents.empirical import Tally
from pacbook.agents.experience import Q_LEARNING, SARSA, WATCH, Learning, Practice
from pacbook.agents.senses import atlas_of
from pacbook.agents.table import rows_of
from pacbook.mdp import MDP, Solution, policy_iteration, value_iteration
from pacbook.pacman.env import plain_game
from pacbook.pacman.game import Game, whole
from pacbook.progress import progress

_UPDATES = {"q_learning": Q_LEARNING, "sarsa": SARSA}
_SOLVERS: dict[str, Callable[[MDP], Solution]] = {
    "value_iteration": value_iteration,
    "policy_iteration": policy_iteration,
}
_REPLANS = (1 / 64, 1 / 16, 1 / 4, 1 / 2, 1)  # shares of the games after which the MDP is solved
_PLANNING: dict[str, dict[str, Any]] = {
    "expectimax": {"depth": 3},
    "wanderer": {"depth": 3, "wander": 100.0},
}


def train(method: str, env: gym.Env, seed: int = 0, **settings: Any) -> Agent:
    """Make an agent for a Pacman env.

    - "random" makes any legal move.
    - "heuristic" flees a near ghost, and otherwise walks to the nearest pellet.
    - "q_learning" and "sarsa" learn a table by temporal differences; see `Learning` for settings.
    - "value_iteration" and "policy_iteration" solve the MDP counted from their games; likewise.
    - "expectimax" looks `depth` steps ahead on the true rules.
    - "wanderer" is expectimax with new tastes in each game, as strong as `wander`.

    A method's label, such as "Q-learning", works as its name too.
    """
    method = _method(method)
    game, seed = plain_game(env), whole("seed", seed, 0)
    atlas_of(game.maze)  # refuses too large a maze now, rather than at the first move
    defaults = dataclasses.asdict(Learning()) if method in LEARNERS else _PLANNING.get(method, {})
    if method in _SOLVERS:
        del defaults["step_size"]
    for name in settings.keys() - defaults.keys():
        known = ", ".join(defaults) or "none"
        raise TypeError(f"{method} has no setting {name!r}; its settings are: {known}")
    if method not in LEARNERS:
        return Agent(method, **defaults | settings)
    return _learn(method, game, Learning(**settings), seed)


def _method(name: str) -> str:
    method = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if method not in LABELS:
        raise ValueError(f"unknown method {name!r}; choose from {', '.join(LABELS)}")
    return method


def _learn(method: str, game: Game, learning: Learning, seed: int) -> Agent:
    agent = Agent(method, encoding=learning.encoding, trained_on=describe(game))
    generator = np.random.default_rng([seed, LEARNERS.index(method)])
    practice = Practice(game, learning, _UPDATES.get(method, WATCH), generator)
    tally, model = Tally(), None
    with progress(description=agent.label, total=learning.episodes) as bar:
        for share in _REPLANS if method in _SOLVERS else (1,):
            for log in practice.play_until(int(np.ceil(share * learning.episodes))):
                if method in _SOLVERS:
                    tally.add(log)
                bar.update(practice.played - bar.n)
            if method in _SOLVERS:
                _, q, _ = rows_of(practice.table)
                model = tally.mdp(len(q), learning.discount)
                q[:] = np.where(model.legal, _SOLVERS[method](model).q, 0)[1:]
    knowledge = Knowledge(*(array.copy() for array in rows_of(practice.table)))
    return dataclasses.replace(agent, knowledge=knowledge, model=model)
