"""A small game's exact MDP: every state that can be reached, and every way on from it."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacbook.agents.agent import Agent
from pacbook.agents.replays import AnyAgent, engine_states
from pacbook.checks import limit
from pacbook.mdp import MDP, Solution, value_iteration
from pacbook.pacman.engine import (
    ACTIONS,
    FOOD,
    INVALID,
    LOSS,
    PACMAN,
    STOP,
    WIN,
    Rules,
    ended,
    ghost_options,
    kernel,
    legal_actions,
    move_ghost,
    move_pacman,
)
from pacbook.pacman.env import fresh, masks_by_cell, pacman_in, plain_game
from pacbook.pacman.game import EVENTS
from pacbook.progress import progress
from pacbook.seeds import Seed, generator, seed_number

MAX_EXACT_STATES = 500_000
MAX_EXACT_TRANSITIONS = 5_000_000
_BATCH = 4096  # states expanded between checks of the limits


class ExactGame:
    """The whole of a small Pacman game, without its clock, as an MDP.

    State 0 is the start, and the last state stands for every finished game. Moves into walls are
    left out as illegal.

    Args:
        env: A Pacman env of at most 500,000 states, such as the "tiny" layout.
        discount: The MDP's gamma.

    Attributes:
        mdp: The `pacbook.mdp.MDP`, under the env's rewards.
        features: The expected count of each event, by `[state, action, event]`.
        feature_names: Time, food, capsule, ghost eaten, win and loss.
        weights: The env's reward for each event, so that `features @ weights` is `mdp.rewards`.

    Example:
        >>> exact = pb.agents.ExactGame(gym.make("pacbook/Pacman-v0", layout="tiny"))
        >>> round(exact.win_probability(exact.optimum.policy), 3)
        1.0
    """

    feature_names = tuple(event.replace("_", " ") for event in EVENTS[:INVALID])

    def __init__(self, env: gym.Env, discount: float = 1.0) -> None:
        self.game, self._env = plain_game(env), fresh(env)
        self.weights = self.game.rules.rewards[:INVALID].copy()
        self._states, self._index, (pairs, after, chances, events) = _explore(self.game.rules)
        count = len(self._states) + 1
        shape = (count * ACTIONS, count)
        totals = [np.bincount(pairs, chances * event, shape[0]) for event in events.T]
        self.features = np.stack(totals, axis=-1).reshape(count, ACTIONS, INVALID)
        legal = np.pad(masks_by_cell(self.game)[self._states[:, PACMAN]], ((0, 1), (0, 0)))
        transitions = sparse.coo_array((chances, (pairs, after % count)), shape)
        self.mdp = MDP(transitions, self.features @ self.weights, discount=discount, legal=legal)

    def __repr__(self) -> str:
        return f"ExactGame({self.game.maze.name}, {self.mdp.states:,} states)"

    @cached_property
    def optimum(self) -> Solution:
        """The optimal values and policy."""
        return value_iteration(self.mdp)

    def state_of(self, env: gym.Env) -> int:
        """The index of the state that an env of this game is in."""
        return int(self._indices(pacman_in(env).state[None])[0])

    def shares(self, player: Agent | ArrayLike) -> np.ndarray:
        """Action probabilities `[state, action]` of an agent, of an action a state, or as given."""
        legal = self.mdp.legal
        if isinstance(player, Agent):
            return self._agent_shares(player)
        table = np.asarray(player)
        if table.shape == legal.shape[:1]:
            table = table[:, None] == np.arange(ACTIONS)
        if table.shape != legal.shape:
            raise ValueError(f"a policy is {len(legal):,} actions, or {legal.shape} probabilities")
        table = table * legal.astype(float)
        wrong = ~np.isclose(table.sum(axis=1), 1) | (table < 0).any(axis=1)
        for state in np.flatnonzero(wrong[:-1])[:1]:
            raise ValueError(f"the policy does not choose among the legal actions in state {state}")
        return table

    def expected_events(self, player: Agent | ArrayLike) -> np.ndarray:
        """The mean count of each event in a game, exactly, within the env's time limit."""
        shares = self.shares(player)
        rows = np.arange(len(shares) + 1) * ACTIONS
        choice = sparse.csr_array((shares.ravel(), np.arange(shares.size), rows))
        flow = (choice @ self.mdp.transitions).T.tocsr()
        here, visits = np.eye(1, len(shares))[0], np.zeros(len(shares))
        for _ in range(self.game.max_steps):
            visits += here
            here = flow @ here
            if here[:-1].sum() < 1e-15:
                break
        return np.einsum("s,sa,sae->e", visits, shares, self.features)

    def win_probability(self, player: Agent | ArrayLike) -> float:
        """The chance of winning a game, exactly."""
        return float(self.expected_events(player)[WIN])

    def expected_return(self, player: Agent | ArrayLike) -> float:
        """The mean return of a game, undiscounted, exactly."""
        return float(self.expected_events(player) @ self.weights)

    def demonstrations(
        self, player: AnyAgent | np.ndarray | list, episodes: int, seed: Seed = 0
    ) -> list[np.ndarray]:
        """Each game's (state, action) pairs, played by anything that `pb.rollout` takes, or by
        a policy as `shares` takes it. A move into a wall is recorded as the Stop that it is.
        """
        env, seed = self._env, seed_number(seed)
        if isinstance(player, np.ndarray | list):
            shares, dice = self.shares(player), generator([seed, 1])

            def player(_: Any) -> int:
                return int(dice.choice(ACTIONS, p=shares[self.state_of(env)]))

        runs = engine_states(env, player, episodes, seed)
        games = []
        for states, actions in zip(runs.states, runs.actions or (), strict=True):
            visited = self._indices(states[:-1])
            games.append(
                np.stack([visited, np.where(self.mdp.legal[visited, actions], actions, STOP)], 1)
            )
        return games

    def _indices(self, games: np.ndarray) -> np.ndarray:
        end = self.mdp.states - 1
        finished = games[:, WIN] + games[:, LOSS] > 0
        return np.array(
            [
                end if done else self._index[key]
                for done, key in zip(finished, _keys(games), strict=True)
            ]
        )

    def _agent_shares(self, agent: Agent) -> np.ndarray:
        if agent.wander:
            raise ValueError(
                "a wanderer draws new tastes in each game, so its move is no function of the "
                "state; measure it with pb.rollout"
            )
        choices = agent.with_epsilon(0).decide(self.game, self._states)
        uniform = self.mdp.legal[:-1] / self.mdp.legal[:-1].sum(axis=1, keepdims=True)
        chance = np.where(choices.at_random, 1, agent.epsilon)[:, None]
        shares = chance * uniform + (1 - chance) * np.eye(ACTIONS)[choices.actions]
        return np.pad(shares, ((0, 1), (0, 0)))


def _keys(games: np.ndarray) -> list[bytes]:
    markov = np.ascontiguousarray(games[:, PACMAN:])
    return markov.view(f"V{markov.itemsize * markov.shape[1]}").ravel().tolist()


def _explore(rules: Rules) -> tuple[np.ndarray, dict[bytes, int], list[np.ndarray]]:
    """The states, their indices, and each outcome's pair, next state, chance and events."""
    states = [rules.start]
    index = {_keys(rules.start[None])[0]: 0}
    found, done, total = [], 0, 0
    with progress(description="states") as bar:
        while done < len(states):
            batch = np.array(states[done : done + _BATCH])
            origins, actions, chances, games = outcomes(rules, batch)
            events = games[:, :INVALID] - batch[origins, :INVALID]
            going = np.flatnonzero(games[:, WIN] + games[:, LOSS] == 0)
            games[:, :FOOD] = games[:, FOOD + 1 : PACMAN] = 0  # the engine reads only FOOD back
            after = np.full(len(games), -1)
            for row, key in zip(going.tolist(), _keys(games[going]), strict=True):
                after[row] = number = index.setdefault(key, len(states))
                if number == len(states):
                    states.append(games[row].copy())
            found.append(((done + origins) * ACTIONS + actions, after, chances, events))
            done, total = done + len(batch), total + len(games)
            _check_size(len(states), total)
            bar.update(len(batch))
    return np.array(states), index, [np.concatenate(part) for part in zip(*found, strict=True)]


def _check_size(states: int, transitions: int) -> None:
    advice = 'it is too large to solve exactly. Try layout="tiny"'
    limit("states of the game", states, MAX_EXACT_STATES, advice)
    limit("transitions of the game", transitions, MAX_EXACT_TRANSITIONS, advice)


def outcomes(rules: Rules, games: np.ndarray) -> tuple[np.ndarray, ...]:
    """Every way on from these games: the game's row, the action, the chance and the result."""
    origins, chances = np.arange(len(games)), np.ones(len(games))
    for ghost in range(-1, rules.ghosts):
        options = np.zeros(len(games), dtype=np.int64)
        _options(rules, games, ghost, options)
        allowed = options[:, None] >> np.arange(ACTIONS) & 1
        _check_size(0, allowed.sum())
        rows, moves = (part.copy() for part in allowed.nonzero())
        games, origins, chances = games[rows], origins[rows], chances[rows]
        if ghost < 0:
            actions = moves
        else:
            actions, chances = actions[rows], chances / allowed.sum(axis=1)[rows]
        _move(rules, games, ghost, moves)
    return origins, actions, chances, games


@kernel
def _options(rules: Rules, games: np.ndarray, ghost: int, options: np.ndarray) -> None:
    for row in range(len(games)):
        if ghost < 0:
            options[row] = legal_actions(rules, games[row])
        else:
            options[row] = 1 if ended(games[row]) else ghost_options(rules, games[row], ghost)


@kernel
def _move(rules: Rules, games: np.ndarray, ghost: int, moves: np.ndarray) -> None:
    for row in range(len(games)):
        if ghost < 0:
            move_pacman(rules, games[row], moves[row])
        elif not ended(games[row]):
            move_ghost(rules, games[row], ghost, moves[row])
