"""Hard and soft policy iteration for reward after reward on one MDP, each from a warm start.

The rewards are linear in features. At temperature t, V(s) = t x log sum of exp(Q(s, a) / t), which
at 0 is the maximum. Policy iteration is Newton's method on that equation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pacbook.checks import limit
from pacbook.jit import compiled
from pacbook.mdp.elimination import (
    ONE,
    Pattern,
    cells_at,
    factorise,
    lane_count,
    plan_elimination,
    relax,
    substitute,
    substitute_transposed,
)
from pacbook.mdp.model import MDP
from pacbook.mdp.solvers import TIE

MAX_TRANSITIONS_TIMES_HORIZON = 200_000_000  # where sweeps have to do the work
LANES = 32  # numba vectorises only loops of about this length
_EXACT = 1e-12  # a Bellman residual, as a share of the largest value, that resolves every tie
_LOOKS = 2  # hard backups are cheap beside an evaluation, so more of them come before each
_MOST_OPERATIONS = 8e6  # of an elimination
_OPERATIONS_PER_CHUNK = 1e9  # about a fifth of a second between chances to interrupt
_NUMBERS_IN_LANES = 4e7


class Planner(NamedTuple):
    """MDPs side by side, their states numbered on. A pair is `state * actions + action`."""

    actions: int
    horizon: float
    entry_starts: np.ndarray  # each pair's first transition
    targets: np.ndarray
    chances: np.ndarray  # discounted
    entry_cells: np.ndarray
    kinds: np.ndarray  # pairs with the same features are of one kind; illegal pairs of the last
    feature_starts: np.ndarray  # each kind's first feature that is not zero
    features: np.ndarray
    amounts: np.ndarray
    pattern: Pattern
    chunk: int  # how many rewards to solve between chances to interrupt


class Workspace(NamedTuple):
    """The problems in hand, one in each lane, and what is known of them: arrays `[..., lane]`."""

    weights: np.ndarray
    temperature: np.ndarray
    tolerance: np.ndarray  # the error that values may have; at 0 they resolve every tie
    values: np.ndarray
    q: np.ndarray  # by pair
    odds: np.ndarray  # by pair: of the last soft backup
    policy: np.ndarray  # by pair: the one that `cells` holds the factors of
    income: np.ndarray  # by state: that policy's reward, with its bonus for entropy
    rewards: np.ndarray  # by kind
    changes: np.ndarray  # of the rewards, since the last solve
    scratch: np.ndarray
    cells: np.ndarray
    alone: bool | None


def build_planner(mdps: Sequence[MDP], features: Sequence[np.ndarray]) -> Planner:
    """A planner for MDPs with discounts below 1, and their `[state, action, feature]` tables."""
    actions, blocks, tables, usable = max(mdp.actions for mdp in mdps), [], [], []
    for mdp, table in zip(mdps, features, strict=True):
        moves, missing = mdp.transitions.tocoo(), (0, actions - mdp.actions)
        pairs = moves.row // mdp.actions * actions + moves.row % mdp.actions
        shape = mdp.states * actions, mdp.states
        blocks.append(sparse.coo_array((mdp.discount * moves.data, (pairs, moves.col)), shape))
        tables.append(np.pad(table, [(0, 0), missing, (0, 0)]).reshape(shape[0], -1))
        usable.append(np.pad(mdp.legal, [(0, 0), missing]))
    legal, discounted = np.concatenate(usable), sparse.csr_array(sparse.block_diag(blocks))
    legal[~legal.any(axis=1), 0] = True  # an end without actions gets one that pays nothing
    distinct, kinds = _distinct_rows(np.concatenate(tables))
    states, horizon = len(legal), 1 / (1 - max(mdp.discount for mdp in mdps))
    origins = np.repeat(np.arange(legal.size) // actions, np.diff(discounted.indptr))
    targets, sweep = discounted.indices, discounted.nnz + legal.size
    links = sparse.csr_array((np.ones(len(targets)), (origins, targets)), (states, states))
    pattern = plan_elimination(links, min(sweep * max(horizon, 10), _MOST_OPERATIONS))
    if not pattern.eliminates:
        what, advice = "transitions x steps of the horizon", "use a smaller world or discount"
        limit(what, len(targets) * horizon, MAX_TRANSITIONS_TIMES_HORIZON, advice)
    cost = 5 * (len(pattern.updates) + 3 * sweep) + distinct.nnz
    return Planner(
        actions,
        horizon,
        discounted.indptr.astype(np.uint32),
        targets.astype(np.uint32),
        discounted.data.astype(float),
        cells_at(pattern.starts, pattern.columns, origins, targets).astype(np.uint32),
        np.where(legal.ravel(), kinds, distinct.shape[0]).astype(np.uint32),
        distinct.indptr.astype(np.uint32),
        distinct.indices.astype(np.uint32),
        distinct.data,
        pattern,
        max(int(_OPERATIONS_PER_CHUNK / cost / (1 if pattern.eliminates else horizon / 4)), 1),
    )


def _distinct_rows(table: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    # Sorting rows as bytes is many times quicker than np.unique(axis=0).
    rows = np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
    _, firsts, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return sparse.csr_array(table[firsts]), inverse


def new_workspace(planner: Planner, features: int, rewards: int = LANES) -> Workspace:
    """A cold start, for solving about so many rewards at a time."""
    states, pairs, kinds = (
        len(planner.pattern.order),
        len(planner.kinds),
        len(planner.feature_starts),
    )
    cells = len(planner.pattern.columns)
    wide = rewards >= LANES // 4 and LANES * (cells + 3 * pairs) <= _NUMBERS_IN_LANES
    lanes = 1 if not wide else LANES if rewards > LANES // 2 else LANES // 2

    def zeros(rows: int) -> np.ndarray:
        raw = np.zeros(rows * lanes + 8)
        skip = -raw.ctypes.data % 64 // 8  # so that no vector straddles two cache lines
        return raw[skip : skip + rows * lanes].reshape(rows, lanes)

    work = Workspace(
        weights=zeros(features),
        temperature=np.zeros(lanes),
        tolerance=np.zeros(lanes),
        values=zeros(states),
        q=zeros(pairs),
        policy=zeros(pairs),
        odds=zeros(pairs),
        income=zeros(states),
        rewards=zeros(kinds),
        changes=zeros(kinds),
        scratch=zeros(4),
        cells=zeros(cells),
        alone=None if wide else True,
    )
    work.rewards[-1] = -np.inf
    return work


@compiled(error_model="numpy")
def solve(planner: Planner, work: Workspace) -> None:
    """Find the values and Q for `work.weights` at `work.temperature`."""
    pattern, values, income, alone = planner.pattern, work.values, work.income, work.alone
    soft, backwards = False, False
    for temperature in work.temperature:
        soft = soft or temperature > 0
    _follow_rewards(planner, work)
    while True:
        for _ in range(1 if soft else 1 + _LOOKS):
            backwards = not backwards
            _back_up(planner, work, soft, backwards, alone)
            if _settled(work, planner.horizon):
                return
        _load_policy(planner, work, soft)
        factorise(pattern, work.cells, alone)
        if pattern.eliminates:
            substitute(pattern, work.cells, income, alone)
            for state in range(len(values)):
                for lane in range(lane_count(values, alone)):
                    values[state, lane] = income[state, lane]
        else:
            relax(pattern, work.cells, income, values, alone)


@compiled(inline="always")
def _settled(work: Workspace, horizon: float) -> bool:
    unsettled = 0
    for lane in range(len(work.tolerance)):
        change, scale = work.scratch[2, lane], work.scratch[3, lane]
        unsettled += change > max(work.tolerance[lane] / horizon, _EXACT * scale)
    return unsettled == 0


@compiled(error_model="numpy")
def _follow_rewards(planner: Planner, work: Workspace) -> None:
    """Move to the last policy's values under the new weights: while it holds, they are optimal."""
    rewards, changes, policy, income = work.rewards, work.changes, work.policy, work.income
    lanes, largest, values = lane_count(rewards, work.alone), work.scratch[0], work.values
    for lane in range(lanes):
        largest[lane] = 0
    for kind in range(len(rewards) - 1):
        for lane in range(lanes):
            changes[kind, lane], rewards[kind, lane] = -rewards[kind, lane], 0
        for entry in range(planner.feature_starts[kind], planner.feature_starts[kind + 1]):
            amount, feature = planner.amounts[entry], planner.features[entry]
            for lane in range(lanes):
                rewards[kind, lane] += amount * work.weights[feature, lane]
        for lane in range(lanes):
            changes[kind, lane] += rewards[kind, lane]
            largest[lane] = max(largest[lane], abs(rewards[kind, lane]))
    for state in range(len(values)):
        for lane in range(lanes):
            income[state, lane] = 0
        for action in range(planner.actions):
            pair = np.uint32(state * planner.actions + action)
            kind = planner.kinds[pair]
            for lane in range(lanes):
                income[state, lane] += policy[pair, lane] * changes[kind, lane]
    substitute(planner.pattern, work.cells, income, work.alone)
    # What is left of far larger rewards would be rounding noise, and slow to fade.
    for lane in range(lanes):
        largest[lane] = planner.horizon * (largest[lane] + work.temperature[lane] * planner.actions)
    for state in range(len(values)):
        for lane in range(lanes):
            value = values[state, lane] + income[state, lane]
            values[state, lane] = min(max(value, -largest[lane]), largest[lane])


@compiled(error_model="numpy")
def _back_up(
    planner: Planner, work: Workspace, soft: bool, backwards: bool, alone: bool | None
) -> None:
    """Back up each state in place. The scratch ends with the largest change and value."""
    q, odds, values, rewards = work.q, work.odds, work.values, work.rewards
    starts, targets, chances = planner.entry_starts, planner.targets, planner.chances
    scratch, lanes, temperature = work.scratch, lane_count(q, alone), work.temperature
    for lane in range(lanes):
        scratch[2, lane], scratch[3, lane] = 0, 0
    for turn in range(len(values)):
        state = np.uint32(len(values) - 1 - turn if backwards else turn)
        first, last = np.uint32(state * planner.actions), np.uint32((state + 1) * planner.actions)
        if alone is None:
            for lane in range(lanes):
                scratch[0, lane] = -np.inf
            for pair in range(first, last):
                kind = planner.kinds[pair]
                for lane in range(lanes):
                    q[pair, lane] = rewards[kind, lane]
                for entry in range(starts[pair], starts[pair + ONE]):
                    chance, target = chances[entry], targets[entry]
                    for lane in range(lanes):
                        q[pair, lane] += chance * values[target, lane]
                for lane in range(lanes):
                    scratch[0, lane] = max(scratch[0, lane], q[pair, lane])
        else:  # the same, with the sums in registers
            best = -np.inf
            for pair in range(first, last):
                total = rewards[planner.kinds[pair], 0]
                for entry in range(starts[pair], starts[pair + ONE]):
                    total += chances[entry] * values[targets[entry], 0]
                q[pair, 0], best = total, max(best, total)
            scratch[0, 0] = best
        if soft:
            for lane in range(lanes):
                scratch[1, lane] = 0
            for pair in range(first, last):
                for lane in range(lanes):
                    gap = q[pair, lane] - scratch[0, lane]
                    gap /= temperature[lane] + 1e-300
                    odds[pair, lane] = _exp(gap) if alone is None else math.exp(max(gap, -40))
                for lane in range(lanes):
                    scratch[1, lane] += odds[pair, lane]
            for lane in range(lanes):
                bonus = _log(scratch[1, lane]) if alone is None else math.log(scratch[1, lane])
                scratch[0, lane] += temperature[lane] * bonus
        for lane in range(lanes):
            scratch[2, lane] = max(scratch[2, lane], abs(scratch[0, lane] - values[state, lane]))
        for lane in range(lanes):
            values[state, lane] = scratch[0, lane]
        for lane in range(lanes):
            scratch[3, lane] = max(scratch[3, lane], abs(values[state, lane]))


@compiled(inline="always")
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 1e-13, in arithmetic that vectorises: a series, squared 8 times."""
    y = max(x, -40.0) * (1 / 256)
    tail = 1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040)))
    power = (1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * tail)))) ** 256
    return power if x > -40 else 0.0


@compiled(inline="always")
def _log(x: float) -> float:
    """log(x) for x from 1 to thousands, likewise: a series for its 16th root."""
    root = math.sqrt(math.sqrt(math.sqrt(math.sqrt(x))))
    u = (root - 1) / (root + 1)
    y = u * u
    return (
        32 * u * (1 + y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9 + y * (1 / 11 + y / 13))))))
    )


@compiled(error_model="numpy")
def _load_policy(planner: Planner, work: Workspace, soft: bool) -> None:
    """Put the last backup's policy in the cells, and its rewards in `income`."""
    cells, policy, odds, q, income = work.cells, work.policy, work.odds, work.q, work.income
    lanes, total, starts = lane_count(cells, work.alone), work.scratch[1], planner.entry_starts
    cells.fill(0)
    for state in range(len(income)):
        first, last = np.uint32(state * planner.actions), np.uint32((state + 1) * planner.actions)
        for lane in range(lanes):
            total[lane], income[state, lane] = 0, work.values[state, lane]
        for pair in range(first, last):
            if not soft:
                for lane in range(lanes):
                    odds[pair, lane] = q[pair, lane] == income[state, lane]
            for lane in range(lanes):
                total[lane] += odds[pair, lane]
        for pair in range(first, last):
            kind = planner.kinds[pair]
            if kind == len(work.rewards) - 1 or (lanes == 1 and odds[pair, 0] == 0):
                policy[pair, 0] = 0
                continue
            for lane in range(lanes):
                policy[pair, lane] = odds[pair, lane] / total[lane]
            for lane in range(lanes):
                income[state, lane] -= policy[pair, lane] * (
                    q[pair, lane] - work.rewards[kind, lane]
                )
            for entry in range(starts[pair], starts[pair + ONE]):
                cell, chance = planner.entry_cells[entry], planner.chances[entry]
                for lane in range(lanes):
                    cells[cell, lane] += chance * policy[pair, lane]


@compiled(inline="always")
def tie_width(work: Workspace, lane: int) -> float:
    """How close two of a lane's Q values must be, after `solve`, to count as equal."""
    return TIE * work.scratch[3, lane]


@compiled()
def load_batch(work: Workspace, problems: np.ndarray, batch: int, batches: int) -> None:
    """Give each lane its own run of rows, so that neighbours warm each other.

    A row of `problems` is weights, then a temperature and a tolerance.
    """
    for lane in range(len(work.temperature)):
        row = min(lane * batches + batch, len(problems) - 1)
        for feature in range(len(work.weights)):
            work.weights[feature, lane] = problems[row, feature]
        work.temperature[lane], work.tolerance[lane] = problems[row, -2], problems[row, -1]


@compiled()
def fill_q_values(planner: Planner, work: Workspace, problems: np.ndarray, out: np.ndarray) -> None:
    """Write `out[row, state, action]` for each row of problems. Ties come out exactly equal."""
    batches = -(-len(problems) // len(work.temperature))
    for batch in range(batches):
        load_batch(work, problems, batch, batches)
        solve(planner, work)
        for row in range(batch, len(problems), batches):
            lane = row // batches
            for state in range(out.shape[1]):
                best = -np.inf
                for action in range(planner.actions):
                    out[row, state, action] = work.q[state * planner.actions + action, lane]
                    best = max(best, out[row, state, action])
                for action in range(planner.actions):
                    if out[row, state, action] >= best - tie_width(work, lane):
                        out[row, state, action] = best


@compiled()
def pull_back(planner: Planner, work: Workspace, by_q: np.ndarray, out: np.ndarray) -> None:
    """From a function's gradient in Q, its gradient in the weights and then the temperature.

    It takes one adjoint solve, for the single lane that `solve` has just finished.
    """
    _load_policy(planner, work, work.temperature[0] > 0)
    factorise(planner.pattern, work.cells, work.alone)
    states, actions, policy = len(work.values), planner.actions, work.policy
    by_reward, by_value, left = by_q.copy(), np.zeros(states), np.zeros(states)
    while True:
        for state in range(states):
            left[state] = -by_value[state]
        for pair in range(len(by_q)):
            for entry in range(planner.entry_starts[pair], planner.entry_starts[pair + 1]):
                left[planner.targets[entry]] += planner.chances[entry] * by_reward[pair]
        substitute_transposed(planner.pattern, work.cells, left)
        change, scale = 0.0, 0.0
        for state in range(states):
            by_value[state] += left[state]
            change, scale = max(change, abs(left[state])), max(scale, abs(by_value[state]))
            for pair in range(state * actions, (state + 1) * actions):
                by_reward[pair] += policy[pair, 0] * left[state]
        if planner.pattern.eliminates or not change > 1e-8 * scale:
            break
    out.fill(0)
    by_kind = np.zeros(len(work.rewards))
    for state in range(states):
        for pair in range(state * actions, (state + 1) * actions):
            by_kind[planner.kinds[pair]] += by_reward[pair]
            if policy[pair, 0] > 0:
                out[-1] -= by_value[state] * policy[pair, 0] * math.log(policy[pair, 0])
    for kind in range(len(by_kind) - 1):
        for entry in range(planner.feature_starts[kind], planner.feature_starts[kind + 1]):
            out[planner.features[entry]] += planner.amounts[entry] * by_kind[kind]
