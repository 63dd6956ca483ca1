"""Metropolis chains on the lattice of weights: the part that PolicyWalk and annealing share."""

from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from pacbook.irl.inference.evidence import Evidence, gather, lane_log_likelihood
from pacbook.irl.inference.lanes import LANES
from pacbook.irl.inference.planner import Workspace, solve
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import SLACK, LatticePrior, Prior, lattice_prior
from pacbook.jit import compiled

MAX_STORED_WEIGHTS = 100_000_000  # chains x iterations x features
_MEMO_BITS = 18
_HASH = np.uint64(0x9E3779B97F4A7C15)


class Stretch(NamedTuple):
    """Part of a walk, as arrays indexed [chain, iteration]."""

    points: np.ndarray
    log_posterior: np.ndarray
    accepted: np.ndarray


class _State(NamedTuple):
    points: np.ndarray  # [chain, feature]
    log_posterior: np.ndarray
    done: np.ndarray  # each chain's iterations in this stretch
    proposal: np.ndarray
    lane_keys: np.ndarray
    memo_keys: np.ndarray  # visited points, each slot keeping the latest that hashed to it
    memo_values: np.ndarray


class Walkers:
    """Chains that move together, share the points that they have solved, and can be resumed."""

    def __init__(
        self, demonstrations: list[Demonstration], likelihood: Likelihood, prior: Prior, step: float
    ) -> None:
        self.world = demonstrations[0].world
        self.evidence = gather(demonstrations, likelihood)
        self.prior = lattice_prior(prior, len(self.world.feature_names), step)
        self._work = self.evidence.workspace()
        self._memo = np.zeros(2**_MEMO_BITS, np.uint64), np.zeros(2**_MEMO_BITS)

    def nearest_points(self, weights: Any, chains: int) -> np.ndarray:
        """The lattice point of each chain that is nearest to the given weights."""
        array = self.world.weight_array(weights)
        if array.shape[:-1] not in ((), (chains,)) or np.abs(array).max() > 1 + SLACK:
            raise ValueError("start is a vector of weights from -1 to 1, or one for each chain")
        points = np.abs(array[..., None] - self.prior.values).argmin(axis=-1)
        if np.isinf(self.prior.log_mass(points)).any():
            raise ValueError("start breaks the prior's constraints")
        return points + np.zeros((chains, 1), dtype=np.int64)

    def place(self, points: np.ndarray) -> None:
        """Put a chain on each point."""
        log_likelihoods = self.evidence.log_likelihoods(self.prior.values[points])
        self.state = _State(
            np.array(points, dtype=np.int64, order="C"),
            self.prior.log_mass(points) + log_likelihoods,
            np.zeros(len(points), np.int64),
            np.zeros(points.shape[1], np.int64),
            np.zeros(LANES, np.uint64),
            *self._memo,
        )

    def walk(
        self, moves: np.ndarray, temperatures: Any, rng: np.random.Generator, bar: tqdm
    ) -> Stretch:
        """Propose each of the symmetric `moves[chain, iteration]`, with the ratio raised to 1/T."""
        shape = moves.shape[:2]
        allowances = temperatures * np.log1p(-rng.random(shape))
        stretch = Stretch(np.empty(moves.shape, np.int16), np.empty(shape), np.empty(shape, bool))
        self.state.done[:], reported = 0, 0
        while reported < allowances.size:
            _walk(self.evidence, self._work, self.prior, self.state, moves, allowances, stretch)
            bar.update(int(self.state.done.sum()) - reported)
            reported = int(self.state.done.sum())
        return stretch


def check_storage(chains: int, iterations: int, features: int) -> None:
    """Refuse a walk whose record would not fit in memory."""
    if chains * iterations * features > MAX_STORED_WEIGHTS:
        raise ValueError(
            f"{chains:,} chains x {iterations:,} iterations x {features} features is past the "
            f"limit of {MAX_STORED_WEIGHTS:,} stored weights"
        )


@compiled(_nrt=False)
def _walk(
    evidence: Evidence,
    work: Workspace,
    prior: LatticePrior,
    state: _State,
    moves: np.ndarray,
    allowances: np.ndarray,
    stretch: Stretch,
) -> None:
    """Advance each chain until it needs a point that is not yet solved, solve those, and repeat.

    Spare lanes solve what the chains will propose next if they stay where they are. That changes
    only what the memo holds, and so never a chain's path.
    """
    chains, length = allowances.shape
    for _ in range(evidence.planner.batches_per_chunk):
        waiting = 0
        for chain in range(chains):
            _advance(prior, state, chain, moves, allowances, stretch)
            waiting += state.done[chain] < length
        if waiting == 0:
            return
        lanes, served = 0, 0
        for chain in range(chains):
            if state.done[chain] == length:
                continue
            served += 1
            share = min(max(LANES * served // waiting, lanes + 1), LANES)
            for turn in range(state.done[chain], min(state.done[chain] + 4 * LANES, length)):
                if lanes == share:
                    break
                log_prior, key = _propose(prior, state, chain, moves, turn)
                if log_prior > -np.inf and state.memo_keys[_slot(key)] != key:
                    for feature in range(len(state.proposal)):
                        work.weights[feature, lanes] = prior.values[state.proposal[feature]]
                    state.lane_keys[lanes] = key
                    lanes += 1
        solve(evidence.planner, work)
        for lane in range(lanes - 1, -1, -1):  # the first lane is never overwritten: a chain moves
            key = state.lane_keys[lane]
            state.memo_keys[_slot(key)] = key
            state.memo_values[_slot(key)] = lane_log_likelihood(evidence, work, lane)


@compiled(_nrt=False)
def _advance(
    prior: LatticePrior,
    state: _State,
    chain: int,
    moves: np.ndarray,
    allowances: np.ndarray,
    stretch: Stretch,
) -> None:
    for turn in range(state.done[chain], allowances.shape[1]):
        log_posterior, key = _propose(prior, state, chain, moves, turn)
        accept = False
        if log_posterior > -np.inf:
            if state.memo_keys[_slot(key)] != key:
                return
            log_posterior += state.memo_values[_slot(key)]
            accept = log_posterior >= state.log_posterior[chain] + allowances[chain, turn]
        if accept:
            state.log_posterior[chain] = log_posterior
        for feature in range(len(state.proposal)):
            if accept:
                state.points[chain, feature] = state.proposal[feature]
            stretch.points[chain, turn, feature] = state.points[chain, feature]
        stretch.log_posterior[chain, turn] = state.log_posterior[chain]
        stretch.accepted[chain, turn] = accept
        state.done[chain] = turn + 1


@compiled(_nrt=False)
def _propose(
    prior: LatticePrior, state: _State, chain: int, moves: np.ndarray, turn: int
) -> tuple[float, np.uint64]:
    """Fill `state.proposal`, and return its log prior and a 64-bit hash of it."""
    log_prior, key = 0.0, _HASH
    for feature in range(len(state.proposal)):
        index = state.points[chain, feature] + moves[chain, turn, feature]
        if not 0 <= index < len(prior.values):
            return -np.inf, key
        state.proposal[feature] = index
        log_prior += prior.log_masses[feature, index]
        key = (key ^ (key >> np.uint64(29)) ^ np.uint64(index)) * _HASH
    for row in range(len(prior.bounds)):
        total = 0.0
        for feature in range(len(state.proposal)):
            total += prior.matrix[row, feature] * prior.values[state.proposal[feature]]
        if total < prior.bounds[row] - SLACK:
            return -np.inf, key
    return log_prior, key


@compiled(inline="always")
def _slot(key: np.uint64) -> np.uint64:
    return key >> np.uint64(64 - _MEMO_BITS)
