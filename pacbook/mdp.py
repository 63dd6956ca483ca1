"""One sparse Markov decision process type, with value iteration and policy iteration."""

import copy
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from pacbook.jit import compiled
from pacbook.progress import progress

TIE = 1e-9  # actions this close, as a share of the largest value, are equally good
_SETTLED = 1e-13  # a sweep that changes values by less than this share has evaluated a policy
_SWEEPS_BEFORE_FACTORISING = 1000
_STATES_PER_CALL = 1_000_000  # backups between chances to interrupt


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
    """

    def __init__(
        self,
        transitions: Any,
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


@dataclass(frozen=True, eq=False)
class Solution:
    """Optimal values, and how the solver reached them.

    `policy` breaks ties to the lowest action, except that at discount 1 it prefers a tied action
    that leads to an end. `residual` is the most that one more Bellman backup changes a value.
    """

    values: np.ndarray = field(repr=False)
    q: np.ndarray = field(repr=False)
    policy: np.ndarray = field(repr=False)
    iterations: int
    residual: float
    converged: bool


def value_iteration(mdp: MDP, tolerance: float = 1e-11, max_iterations: int = 100_000) -> Solution:
    """Sweep Bellman backups in place until no value moves by `tolerance` of the largest."""
    values = np.zeros(mdp.states)
    matrix = mdp.transitions
    rewards = np.where(mdp.legal, mdp.rewards, -np.inf)
    for sweep in progress(range(max_iterations), description="value iteration"):
        change = _optimal_sweep(
            matrix.indptr, matrix.indices, matrix.data, mdp.discount, rewards, values, sweep % 2
        )
        if change <= tolerance:
            return _solution(mdp, values, sweep + 1, converged=True)
    return _solution(mdp, values, max_iterations, converged=False)


def policy_iteration(mdp: MDP, max_iterations: int = 10_000) -> Solution:
    """Evaluate a policy, switch to any better action, and repeat until there is none.

    Early policies are evaluated only as finely as the last gain calls for, and the last exactly.
    """
    values, states = np.zeros(mdp.states), np.arange(mdp.states)
    policy = mdp.q_values(values).argmax(axis=1)
    if mdp.discount == 1:
        policy = _ending_policy(mdp, mdp.legal, policy)
    gain = 1.0
    for iteration in progress(range(max_iterations), description="policy iteration"):
        precision = max(0.1 * (1 - mdp.discount) * gain, _SETTLED)
        values = _evaluate(mdp, policy, values, precision)
        q, scale = mdp.q_values(values), np.abs(values).max()
        best = q.argmax(axis=1)
        better = np.flatnonzero(q[states, best] > q[states, policy] + TIE * scale)
        if not len(better) and precision == _SETTLED:
            return _solution(mdp, values, iteration + 1, converged=True)
        gains = q[better, best[better]] - q[better, policy[better]]
        gain = min(gain / 2, gains.max(initial=0) / (scale or 1))
        policy[better] = best[better]
    return _solution(mdp, values, max_iterations, converged=False)


def evaluate_policy(mdp: MDP, policy: ArrayLike) -> np.ndarray:
    """Each state's value under an action for each state, or `[state, action]` probabilities."""
    choice = np.asarray(policy)
    if choice.shape == (mdp.states,) and choice.dtype.kind in "iu":
        actions = np.clip(choice, 0, mdp.actions - 1).astype(np.int64)
        allowed = (actions == choice) & mdp.legal[np.arange(mdp.states), actions]
        _require_legal(mdp, allowed)
        return _evaluate(mdp, actions, np.zeros(mdp.states))
    if choice.shape != mdp.legal.shape:
        raise ValueError(f"a policy is {mdp.states} whole actions or {mdp.legal.shape} shares")
    shares = np.where(mdp.legal, choice, 0.0)
    _require_legal(mdp, np.isclose(shares.sum(axis=1), 1) & (shares >= 0).all(axis=1))
    chain = MDP(
        _mix(mdp, shares),
        (shares * mdp.rewards).sum(axis=1),
        discount=mdp.discount,
        terminal=mdp.terminal,
    )
    return _evaluate(chain, np.zeros(mdp.states, dtype=np.int64), np.zeros(mdp.states))


def optimal_actions(q: np.ndarray) -> np.ndarray:
    """Which actions of `q[..., state, action]` are best, counting ties."""
    best = q.max(axis=-1, keepdims=True)
    scale = np.abs(np.where(np.isfinite(best), best, 0)).max(axis=-2, keepdims=True)
    return (q >= best - TIE * scale) & np.isfinite(q)


def greedy(q: np.ndarray) -> np.ndarray:
    """The best action in each state of `q[..., state, action]`, ties to the lowest."""
    return optimal_actions(q).argmax(axis=-1)


def _require_legal(mdp: MDP, good: np.ndarray) -> None:
    for state in np.flatnonzero(~good & mdp.legal.any(axis=1))[:1]:
        raise ValueError(f"the policy does not choose among the legal actions in state {state}")


def _solution(mdp: MDP, values: np.ndarray, iterations: int, converged: bool) -> Solution:
    q = mdp.q_values(values)
    residual = float(np.abs(q.max(axis=1) - values)[mdp.legal.any(axis=1)].max(initial=0))
    if not converged:
        message = f"not converged after {iterations:,} iterations: the residual is {residual:.3g}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    policy = greedy(q)
    if mdp.discount == 1:
        policy = _ending_policy(mdp, optimal_actions(q), policy)
    return Solution(values, q, policy, iterations, residual, converged)


def _evaluate(
    mdp: MDP, policy: np.ndarray, guess: np.ndarray, precision: float = _SETTLED
) -> np.ndarray:
    pairs = np.arange(mdp.states) * mdp.actions + policy
    matrix, rewards = mdp.transitions, mdp.rewards.ravel()[pairs]
    if mdp.discount == 1:
        for state in np.flatnonzero(np.isinf(_steps_to_end(matrix[pairs], mdp.terminal)))[:1]:
            raise ValueError(
                f"at discount 1 the episode must end, but from state {state} the policy goes on "
                "for ever; use a discount below 1"
            )
    rows = matrix.indptr[pairs], matrix.indptr[pairs + 1], matrix.indices, matrix.data
    values, sweeps = guess.copy(), 2 + 2 * min(_STATES_PER_CALL // mdp.states, 100)
    for _ in range(0, _SWEEPS_BEFORE_FACTORISING, sweeps):
        if _policy_sweeps(*rows, mdp.discount, rewards, values, precision, sweeps):
            return values
    identity = sparse.eye_array(mdp.states, format="csr")
    return spsolve(identity - mdp.discount * matrix[pairs], rewards)


def _mix(mdp: MDP, shares: np.ndarray) -> sparse.csr_array:
    """State-to-state weights, when each pair's row counts for its share."""
    starts = np.arange(mdp.states + 1) * mdp.actions
    return sparse.csr_array((shares.ravel(), np.arange(shares.size), starts)) @ mdp.transitions


def _steps_to_end(links: sparse.csr_array, terminal: np.ndarray) -> np.ndarray:
    backwards = sparse.csr_array(links.T > 0)
    backwards.indices, backwards.indptr = sparse.safely_cast_index_arrays(backwards)
    ends = np.flatnonzero(terminal)
    return csgraph.dijkstra(backwards, indices=ends, unweighted=True, min_only=True)


def _ending_policy(mdp: MDP, allowed: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """In each state, the allowed action that is likeliest to come a step nearer an end."""
    steps = _steps_to_end(_mix(mdp, allowed.astype(float)), mdp.terminal)
    moves = mdp.transitions.tocoo()
    nearer = steps[moves.col] < steps[moves.row // mdp.actions]
    chance = np.bincount(moves.row, moves.data * nearer, allowed.size).reshape(allowed.shape)
    chance = chance * allowed
    return np.where(chance.any(axis=1), chance.argmax(axis=1), otherwise)


@compiled(error_model="numpy")
def _policy_sweeps(
    starts: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    chances: np.ndarray,
    discount: float,
    rewards: np.ndarray,
    values: np.ndarray,
    precision: float,
    sweeps: int,
) -> bool:
    """Gauss-Seidel sweeps of a Markov chain's values, to and fro. Returns whether they settled."""
    for sweep in range(sweeps):
        change, scale = 0.0, 0.0
        for turn in range(len(values)):
            state = np.uint64(len(values) - 1 - turn if sweep % 2 else turn)
            ahead, stay = 0.0, 0.0
            for entry in range(np.uint64(starts[state]), np.uint64(ends[state])):
                target = np.uint64(targets[entry])
                if target == state:
                    stay += chances[entry]
                else:
                    ahead += chances[entry] * values[target]
            value = (rewards[state] + discount * ahead) * (1 / (1 - discount * stay))
            change, scale = max(change, abs(value - values[state])), max(scale, abs(value))
            values[state] = value
        if change <= precision * scale:
            return True
    return False


@compiled()
def _optimal_sweep(
    starts: np.ndarray,
    targets: np.ndarray,
    chances: np.ndarray,
    discount: float,
    rewards: np.ndarray,
    values: np.ndarray,
    backwards: int,
) -> float:
    states, actions = rewards.shape
    change, scale = 0.0, 1e-300
    for turn in range(states):
        state = states - 1 - turn if backwards else turn
        best = -np.inf
        for action in range(actions):
            pair, ahead = state * actions + action, 0.0
            for entry in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
                ahead += chances[entry] * values[np.uint64(targets[entry])]
            best = max(best, rewards[state, action] + discount * ahead)
        if best > -np.inf:
            change, scale = max(change, abs(best - values[state])), max(scale, abs(best))
            values[state] = best
    return change / scale


def _pair_rows(transitions: Any) -> sparse.csr_array:
    table = transitions if sparse.issparse(transitions) else np.asarray(transitions, dtype=float)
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
