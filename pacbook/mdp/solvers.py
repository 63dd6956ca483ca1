"""Value iteration, policy iteration and the value of a policy."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from pacbook.mdp.backups import optimal_sweep, policy_sweeps
from pacbook.mdp.model import MDP
from pacbook.progress import progress

TIE = 1e-9  # actions this close, as a share of the largest value, are equally good
_SETTLED = 1e-13  # a sweep that changes values by less than this share has evaluated a policy
_SWEEPS_BEFORE_FACTORISING = 1000
_STATES_PER_CALL = 1_000_000  # backups between chances to interrupt


@dataclass(frozen=True, eq=False)
class Solution:
    """Optimal values, and how the solver reached them.

    Attributes:
        values, q: by `[state]` and by `[state, action]`.
        policy: ties go to the lowest action, but at discount 1 to one that leads to an end.
        iterations, converged: how long the solver ran, and whether that was enough.
        residual: the most that one more Bellman backup changes a value.

    Example:
        >>> swap = pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [0, 1], discount=0.5)
        >>> pb.mdp.policy_iteration(swap).converged
        True
    """

    values: np.ndarray = field(repr=False)
    q: np.ndarray = field(repr=False)
    policy: np.ndarray = field(repr=False)
    iterations: int
    residual: float
    converged: bool


def value_iteration(mdp: MDP, tolerance: float = 1e-11, max_iterations: int = 100_000) -> Solution:
    """Sweep Bellman backups in place until no value moves by `tolerance` of the largest.

    Args:
        mdp: the problem.
        tolerance: a share of the largest value.
        max_iterations: the sweeps after which it gives up, with a warning.

    Returns:
        The solution.

    Example:
        >>> swap = pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [0, 1], discount=0.5)
        >>> pb.mdp.value_iteration(swap).values.round(6)
        array([1., 2.])
    """
    values = np.zeros(mdp.states)
    matrix = mdp.transitions
    rewards = np.where(mdp.legal, mdp.rewards, -np.inf)
    for sweep in progress(range(max_iterations), description="value iteration"):
        change = optimal_sweep(
            matrix.indptr, matrix.indices, matrix.data, mdp.discount, rewards, values, sweep % 2
        )
        if change <= tolerance:
            return _solution(mdp, values, sweep + 1, converged=True)
    return _solution(mdp, values, max_iterations, converged=False)


def policy_iteration(mdp: MDP, max_iterations: int = 10_000) -> Solution:
    """Evaluate a policy, switch to any better action, and repeat until there is none.

    Early policies are evaluated only as finely as the last gain calls for, and the last exactly.

    Args:
        mdp: the problem.
        max_iterations: the policies after which it gives up, with a warning.

    Returns:
        The solution.

    Example:
        >>> swap = pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [0, 1], discount=0.5)
        >>> pb.mdp.policy_iteration(swap).policy
        array([1, 0])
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
    """The expected discounted return of following a policy.

    Args:
        mdp: the problem.
        policy: an action for each state, or `[state, action]` probabilities.

    Returns:
        The value of each state.

    Example:
        >>> swap = pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [0, 1], discount=0.5)
        >>> pb.mdp.evaluate_policy(swap, [0, 0])
        array([0., 2.])
    """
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
    """Which actions are best, counting ties.

    Args:
        q: values as `[..., state, action]`, with minus infinity for illegal actions.

    Returns:
        Booleans of the same shape.

    Example:
        >>> pb.mdp.optimal_actions(np.array([[0.0, 1.0, 1.0]]))
        array([[False,  True,  True]])
    """
    best = q.max(axis=-1, keepdims=True)
    scale = np.abs(np.where(np.isfinite(best), best, 0)).max(axis=-2, keepdims=True)
    return (q >= best - TIE * scale) & np.isfinite(q)


def greedy(q: np.ndarray) -> np.ndarray:
    """The best action in each state, ties to the lowest.

    Args:
        q: values as `[..., state, action]`.

    Returns:
        Actions as `[..., state]`.

    Example:
        >>> pb.mdp.greedy(np.array([[0.0, 1.0, 1.0]]))
        array([1])
    """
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
        if policy_sweeps(*rows, mdp.discount, rewards, values, precision, sweeps):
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
