"""The MDP type, and the checks on its tables."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


class MDP:
    """A finite MDP, with Q(s, a) = R(s, a) + discount x sum over s' of T(s, a, s') V(s').

    Args:
        transitions: dense `[state, action, next state]`, or sparse with one row for each pair,
            at `state * actions + action`. Each legal pair's row sums to one.
        rewards: by `[state]` or by `[state, action]`; zero if left out.
        discount: from 0 to 1. At 1, every state must be able to reach an end.
        legal: which `[state, action]` pairs exist; all if left out. A state with no legal action
            is an end, and is worth 0.
        terminal: the states that pay their reward and then end the episode.

    The rows of illegal pairs and of terminal states are ignored, and stored empty.

    Example:
        >>> pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [0, 1], discount=0.5)
        MDP(2 states, 2 actions, discount 0.5)
    """

    def __init__(
        self,
        transitions: ArrayLike | sparse.sparray | sparse.spmatrix,
        rewards: ArrayLike | None = None,
        *,
        discount: float,
        legal: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
    ) -> None:
        if not 0 <= discount <= 1:
            raise ValueError(f"discount must be from 0 to 1, not {discount}")
        matrix = _pair_rows(transitions)
        self.discount = float(discount)
        self.states: int = matrix.shape[1]
        self.actions: int = matrix.shape[0] // self.states
        self.legal = _mask("legal", legal, (self.states, self.actions), default=True)
        self.terminal = _mask("terminal", terminal, (self.states,), default=False)
        self.terminal |= ~self.legal.any(axis=1)
        self.transitions = _checked_rows(matrix, self.legal & ~self.terminal[:, None])
        self.rewards = self._checked_rewards(np.zeros(self.states) if rewards is None else rewards)

    def __repr__(self) -> str:
        return f"MDP({self.states:,} states, {self.actions} actions, discount {self.discount:g})"

    def with_rewards(self, rewards: ArrayLike) -> "MDP":
        """The same dynamics, shared rather than copied, under other rewards."""
        other = copy.copy(self)
        other.rewards = self._checked_rewards(rewards)
        return other

    def q_values(self, values: np.ndarray) -> np.ndarray:
        """One step of look-ahead from `values`; minus infinity for illegal actions."""
        ahead = (self.transitions @ values).reshape(self.rewards.shape)
        return np.where(self.legal, self.rewards + self.discount * ahead, -np.inf)

    def _checked_rewards(self, rewards: ArrayLike) -> np.ndarray:
        table = np.asarray(rewards, dtype=float)
        if table.shape not in ((self.states,), self.legal.shape):
            raise ValueError(
                f"rewards have shape {table.shape}, not ({self.states},) or {self.legal.shape}"
            )
        table = np.where(self.legal, table.reshape(self.states, -1), 0.0)
        for state, action in np.argwhere(~np.isfinite(table))[:1]:
            raise ValueError(f"the reward of state {state}, action {action} is not finite")
        return np.ascontiguousarray(table)


def _pair_rows(transitions: ArrayLike | sparse.sparray | sparse.spmatrix) -> sparse.csr_array:
    table: Any = (
        transitions if sparse.issparse(transitions) else np.asarray(transitions, dtype=float)
    )
    shape = table.shape
    if len(shape) == 3 and shape[0] == shape[2] and all(shape):
        table = table.reshape(-1, shape[0])
    elif len(shape) != 2 or not all(shape) or shape[0] % shape[1]:
        raise ValueError(
            f"transitions have shape {shape}, not (states, actions, states) or "
            "(states x actions, states)"
        )
    matrix = sparse.csr_array(table, dtype=float, copy=True)
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    return matrix


def _mask(name: str, given: ArrayLike | None, shape: tuple[int, ...], default: bool) -> np.ndarray:
    mask = np.full(shape, default) if given is None else np.asarray(given)
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise ValueError(f"{name} must be an array of booleans with shape {shape}")
    return mask.astype(bool, order="C")


def _checked_rows(matrix: sparse.csr_array, used: np.ndarray) -> sparse.csr_array:
    pairs = np.repeat(np.arange(used.size), np.diff(matrix.indptr))
    matrix.data[~used.ravel()[pairs]] = 0
    for pair in pairs[~(matrix.data >= 0)][:1]:
        state, action = divmod(pair, used.shape[1])
        raise ValueError(f"state {state}, action {action} has a negative or missing probability")
    sums = np.bincount(pairs, matrix.data, used.size)
    for state, action in np.argwhere(used & (np.abs(sums.reshape(used.shape) - 1) > 1e-6))[:1]:
        total = sums[state * used.shape[1] + action]
        raise ValueError(
            f"the transitions of state {state}, action {action} sum to {total:.7g}, not 1"
        )
    matrix.data /= np.where(sums > 0, sums, 1)[pairs]
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix
