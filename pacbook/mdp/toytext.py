"""A toy-text env's `P` table (FrozenLake, Taxi, CliffWalking) as checked sparse arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import TaxiEnv
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.checks import limit

MAX_STATE_ACTIONS = 5_000_000


@dataclass(frozen=True, eq=False)
class Model:
    """A finite model. Row `s * actions + a` of both matrices is the pair (s, a).

    Attributes:
        transitions: (states x actions, states) probabilities, as the table gives them: each row
            sums to one, with repeats merged and zeros dropped.
        continuing: `transitions` without the outcomes that end the episode, and with empty rows
            for terminal states. Q = rewards + gamma * continuing @ V.
        rewards: (states, actions) expected rewards, zero in terminal states.
        terminal: (states,) true where an episode can end but never go on.
        start: (states,) the distribution of first states, or None if the env does not give it.
    """

    transitions: sparse.csr_array
    continuing: sparse.csr_array
    rewards: np.ndarray
    terminal: np.ndarray
    start: np.ndarray | None


def read_model(source: Any) -> Model:
    """The model of an env, through any wrappers, or of a bare table.

    `P[s][a]` lists outcomes as (probability, next state, reward, terminated).
    """
    game = getattr(source, "unwrapped", source)
    table = getattr(game, "P", game)
    if not isinstance(table, Mapping | list) or not table:
        raise TypeError(f"{type(game).__name__} has no P table of transitions")
    if isinstance(game, TaxiEnv) and game.fickle_passenger:
        raise ValueError(
            "this Taxi's P table is not its dynamics: a fickle passenger changes destination "
            "outside it, by a memory that no state shows. Make it with fickle_passenger=False, "
            "or estimate distances from its episodes"
        )
    states, actions = len(table), len(_entry(table, 0, "state 0"))
    limit("state-action pairs", states * actions, MAX_STATE_ACTIONS)
    pair, chance, target, reward, ends = _outcomes(table, states, actions)
    start = getattr(game, "initial_state_distrib", None)
    start = None if start is None else np.asarray(start, dtype=float)

    terminal = np.bincount(target[ends], minlength=states) > 0
    if start is not None:
        # Tables also list moves out of their final states, so follow only what episodes can do.
        moves = (np.ones((~ends).sum()), (pair[~ends] // actions, target[~ends]))
        graph = sparse.csr_matrix(moves, shape=(states, states))
        terminal &= np.isinf(csgraph.dijkstra(graph, indices=np.flatnonzero(start), min_only=True))
    live = ~terminal[pair // actions]

    def matrix(kept: np.ndarray | slice) -> sparse.csr_array:
        entries = (chance[kept], (pair[kept], target[kept]))
        return sparse.csr_array(entries, shape=(states * actions, states))

    rewards = np.bincount(pair, chance * reward * live, states * actions).reshape(states, actions)
    return Model(matrix(slice(None)), matrix(live & ~ends), rewards, terminal, start)


def _entry(table: Any, key: int, place: str) -> Any:
    try:
        return table[key]
    except (KeyError, IndexError, TypeError):
        raise ValueError(f"P has no entry for {place}; both count from 0") from None


def _outcomes(table: Any, states: int, actions: int) -> tuple[np.ndarray, ...]:
    """Columns of the outcomes that can happen: pair, probability, next state, reward, ends."""
    rows = []
    for state in range(states):
        choices = _entry(table, state, f"state {state}")
        if len(choices) != actions:
            raise ValueError(f"P[{state}] has {len(choices)} actions, where P[0] has {actions}")
        for action in range(actions):
            outcomes = _entry(choices, action, f"state {state}, action {action}")
            try:
                rows += [
                    (state * actions + action, float(p), float(s), float(r), bool(ends))
                    for p, s, r, ends in outcomes
                ]
            except (TypeError, ValueError):
                raise ValueError(
                    f"P[{state}][{action}] must list (probability, next state, reward, terminated)"
                ) from None
    numbers, chance, target, reward, ends = np.array(rows).reshape(-1, 5).T
    pair = numbers.astype(np.int64)
    totals = np.bincount(pair, chance, states * actions)
    for wrong, cause in (
        (pair[~(chance >= 0)], "has a negative or missing probability"),
        (pair[~np.isin(target, np.arange(states))], f"leads outside states 0 to {states - 1}"),
        (pair[~np.isfinite(reward)], "has a reward that is not finite"),
        (np.flatnonzero(abs(totals - 1) > 1e-6), "has probabilities that sum to {total:g}, not 1"),
    ):
        if wrong.size:
            state, action = divmod(wrong[0], actions)
            raise ValueError(f"P[{state}][{action}] " + cause.format(total=totals[wrong[0]]))
    kept = chance > 0
    chance = chance / totals[pair]
    return pair[kept], chance[kept], target[kept].astype(np.int64), reward[kept], ends[kept] > 0
