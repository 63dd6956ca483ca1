"""Optimal values for reward after reward on one MDP: several at once, each from a warm start."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pacbook.irl.inference.elimination import Elimination, eliminate, plan_elimination
from pacbook.irl.inference.lanes import (
    LANES,
    any_greater,
    if_greater,
    load,
    packs,
    spread,
    store,
    widen,
)
from pacbook.jit import compiled
from pacbook.mdp import TIE

MAX_TRANSITIONS_TIMES_HORIZON = 200_000_000  # where value iteration has to do the work
EXACT = 1e-12  # a Bellman residual, as a share of the largest value, that resolves every tie
_LOOKS = 4  # sweeps that improve the policy before each evaluation, which costs as much as four
_OPERATIONS_PER_CHUNK = 1e8  # about a fifth of a second between chances to interrupt


class Planner(NamedTuple):
    """The legal state-action pairs of an MDP, in order, with self-loops solved away.

    A pair that stays put with discounted chance p has its reward and its other transitions divided
    by 1 - p. The optimal values are the same, and they are reached sooner.
    """

    pair_starts: np.ndarray  # each state's first pair
    actions: np.ndarray
    leaving: np.ndarray  # 1 - p
    kinds: np.ndarray  # each pair's row of `kind_features`
    kind_features: np.ndarray
    entry_starts: np.ndarray  # each pair's first transition
    targets: np.ndarray
    chances: np.ndarray
    elimination: Elimination
    batches_per_chunk: int


class Workspace(NamedTuple):
    """What a planner remembers between rewards, as arrays of packs."""

    weights: np.ndarray
    solved: np.ndarray  # the weights that `values` belong to
    shift: np.ndarray  # from the last weights to these
    slopes: np.ndarray  # of each state's value in each weight, estimated
    predicted: np.ndarray
    rewards: np.ndarray  # by kind
    values: np.ndarray
    q: np.ndarray  # by pair
    scale: np.ndarray
    policy: np.ndarray  # each state's best pair
    loaded_policy: np.ndarray
    loaded_cells: np.ndarray
    cells: np.ndarray
    tolerance: float


def build_planner(
    discounted: sparse.csr_array, states: np.ndarray, actions: np.ndarray, features: np.ndarray
) -> Planner:
    """A planner from each pair's discounted transitions, state, action and features."""
    moves = discounted.tocoo()
    stays = moves.col == states[moves.row]
    leaving = 1 - np.bincount(moves.row[stays], moves.data[stays], len(states))
    pairs, targets = moves.row[~stays], moves.col[~stays]
    kind_features, kinds = _distinct_rows(features / leaving[:, None])
    horizon = 1 / (1 - discounted.sum(axis=1).max())
    elimination = plan_elimination(discounted.shape[1], states[pairs], targets, 3 * horizon)
    sweep = len(targets) + len(states)
    if not len(elimination.order) and len(targets) * horizon > MAX_TRANSITIONS_TIMES_HORIZON:
        raise ValueError(
            f"{len(targets):,} transitions times a horizon of {horizon:,.0f} steps is past the "
            f"limit of {MAX_TRANSITIONS_TIMES_HORIZON:,}; use a smaller world or discount"
        )
    cost = (
        4 * (len(elimination.updates) + sweep) if len(elimination.order) else 10 * horizon * sweep
    )
    return Planner(
        np.searchsorted(states, np.arange(discounted.shape[1] + 1)).astype(np.uint32),
        actions.astype(np.uint32),
        leaving.astype(float),
        kinds.astype(np.uint32),
        kind_features,
        np.searchsorted(pairs, np.arange(len(states) + 1)).astype(np.uint32),
        targets.astype(np.uint32),
        moves.data[~stays] / leaving[pairs],
        elimination,
        int(np.clip(_OPERATIONS_PER_CHUNK / (cost + kind_features.size), 1, 4096)),
    )


def _distinct_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Sorting rows as bytes is many times quicker than np.unique(axis=0).
    rows = np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
    _, firsts, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return table[firsts], inverse


def new_workspace(planner: Planner, tolerance: float = EXACT) -> Workspace:
    """A cold start, from zero values."""
    (kinds, features), states = planner.kind_features.shape, len(planner.pair_starts) - 1
    cells = len(planner.elimination.cell_states)
    work = Workspace(
        weights=packs(features),
        solved=packs(features),
        shift=packs(features),
        slopes=packs(states * features),
        predicted=packs(states),
        rewards=packs(kinds),
        values=packs(states),
        q=packs(len(planner.kinds)),
        scale=packs(1),
        policy=packs(states),
        loaded_policy=packs(states),
        loaded_cells=packs(cells),
        cells=packs(cells),
        tolerance=tolerance,
    )
    work.loaded_policy[:] = -1
    return work


@compiled(_nrt=False)
def solve(planner: Planner, work: Workspace) -> None:
    """Find the optimal values for `work.weights`.

    This is policy iteration from the last policy, which ends at once if that is still greedy.
    Where the MDP is too large for elimination, it is value iteration from the last values.
    """
    largest = spread(0.0)
    for kind in range(len(work.rewards)):
        reward = spread(0.0)
        for feature in range(len(work.weights)):
            amount = spread(planner.kind_features[kind, feature])
            reward = reward + amount * load(work.weights, feature)
        store(work.rewards, kind, reward)
        largest = widen(largest, reward)
    _predict(work, largest)
    exact, backwards = len(planner.elimination.order) > 0, True
    while True:
        if exact:
            for _ in range(_LOOKS):
                backwards = not backwards
                if not _sweep(planner, work, backwards, largest)[1]:
                    break
            _load_policy(planner, work)
            eliminate(planner.elimination, work.cells, work.values)
        backwards = not backwards
        if not _sweep(planner, work, backwards, largest)[0]:
            break
    _learn(work)


@compiled(_nrt=False)
def _predict(work: Workspace, largest_reward: Any) -> None:
    """Move the values along their slopes to the new weights."""
    features, zero = len(work.weights), spread(0.0)
    for feature in range(features):
        store(work.shift, feature, load(work.weights, feature) - load(work.solved, feature))
        store(work.solved, feature, load(work.weights, feature))
    for state in range(len(work.values)):
        value = load(work.values, state)
        for feature in range(features):
            value = value + load(work.slopes, state * features + feature) * load(
                work.shift, feature
            )
        # Without any reward the values are zero, and values that fade to zero would never settle.
        value = if_greater(largest_reward, zero, value, zero)
        store(work.values, state, value)
        store(work.predicted, state, value)


@compiled(_nrt=False)
def _learn(work: Workspace) -> None:
    """Broyden's update. While a policy holds, the slopes tend to its successor features."""
    features, length = len(work.weights), spread(1e-6)
    for feature in range(features):
        length = length + load(work.shift, feature) * load(work.shift, feature)
    inverse = spread(1.0) / length
    for state in range(len(work.values)):
        miss = (load(work.values, state) - load(work.predicted, state)) * inverse
        for feature in range(features):
            slope = state * features + feature
            store(work.slopes, slope, load(work.slopes, slope) + miss * load(work.shift, feature))


@compiled(_nrt=False)
def _sweep(planner: Planner, work: Workspace, backwards: bool, scale: Any) -> tuple[bool, bool]:
    """Back up every state in place, and say whether any value, and any action, changed."""
    pair_starts, entry_starts = planner.pair_starts, planner.entry_starts
    states, change, switch = len(work.values), spread(0.0), spread(0.0)
    for turn in range(states):
        state = states - 1 - turn if backwards else turn
        best, choice = spread(-np.inf), spread(0.0)
        for pair in range(pair_starts[state], pair_starts[state + 1]):
            q = load(work.rewards, planner.kinds[pair])
            for entry in range(entry_starts[pair], entry_starts[pair + np.uint32(1)]):
                q = q + spread(planner.chances[entry]) * load(work.values, planner.targets[entry])
            store(work.q, pair, q)
            choice = if_greater(q, best, spread(pair), choice)
            best = if_greater(q, best, q, best)
        change, scale = widen(change, best - load(work.values, state)), widen(scale, best)
        switch = widen(switch, choice - load(work.policy, state))
        store(work.values, state, best)
        store(work.policy, state, choice)
    store(work.scale, 0, scale)
    return any_greater(change, spread(work.tolerance) * scale), any_greater(switch, spread(0.0))


@compiled(_nrt=False)
def _load_policy(planner: Planner, work: Workspace) -> None:
    """Put the policy's linear system in the cells, rewriting only the rows that changed."""
    plan, entry_starts, zero = planner.elimination, planner.entry_starts, spread(0.0)
    for turn in range(len(plan.order)):
        state = plan.order[turn]
        policy, reward = load(work.policy, state), zero
        changed = any_greater(widen(zero, policy - load(work.loaded_policy, state)), zero)
        store(work.loaded_policy, state, policy)
        first, last = planner.pair_starts[state], planner.pair_starts[state + np.uint32(1)]
        if changed:
            for entry in range(entry_starts[first], entry_starts[last]):
                store(work.loaded_cells, plan.entry_cells[entry], zero)
        for pair in range(first, last):
            earlier = spread(pair)
            reward = if_greater(earlier, policy, reward, load(work.rewards, planner.kinds[pair]))
            if changed:
                other = widen(zero, policy - earlier)
                for entry in range(entry_starts[pair], entry_starts[pair + np.uint32(1)]):
                    cell, chance = plan.entry_cells[entry], spread(planner.chances[entry])
                    kept = load(work.loaded_cells, cell)
                    store(work.loaded_cells, cell, if_greater(other, zero, kept, chance))
        store(work.loaded_cells, plan.row_starts[turn] + 1, reward)
    for cell in range(len(work.cells)):
        store(work.cells, cell, load(work.loaded_cells, cell))


@compiled(inline="always")
def advantage(planner: Planner, work: Workspace, state: int, pair: int, lane: int) -> float:
    """Q(s, a) - V(s) after `solve`: negative, or exactly zero for every optimal action."""
    gap = planner.leaving[pair] * (work.q[pair, lane] - work.values[state, lane])
    return gap if gap < -TIE * work.scale[0, lane] else 0.0


@compiled(_nrt=False)
def load_batch(work: Workspace, weights: np.ndarray, batch: int, batches: int) -> None:
    """Give each lane its own run of consecutive rows, so that neighbours warm each other."""
    for lane in range(LANES):
        row = min(lane * batches + batch, len(weights) - 1)
        for feature in range(weights.shape[1]):
            work.weights[feature, lane] = weights[row, feature]


@compiled(_nrt=False)
def fill_q_values(planner: Planner, work: Workspace, weights: np.ndarray, out: np.ndarray) -> None:
    """Write the legal entries of `out[row, state, action]` for each row of weights."""
    batches = (len(weights) + LANES - 1) // LANES
    for batch in range(batches):
        load_batch(work, weights, batch, batches)
        solve(planner, work)
        for row in range(batch, len(weights), batches):
            lane = row // batches
            for state in range(len(work.values)):
                for pair in range(planner.pair_starts[state], planner.pair_starts[state + 1]):
                    gap = advantage(planner, work, state, pair, lane)
                    out[row, state, planner.actions[pair]] = work.values[state, lane] + gap
