"""The textbook PolicyWalk: Metropolis chains on a lattice, for a tutor that compiled code knows."""

from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pacbook.irl.inference.evidence import (
    Counts,
    lane_log_likelihood,
    solver_settings,
    tutor_numbers,
)
from pacbook.irl.inference.target import Target
from pacbook.irl.model.priors import SLACK, LatticePrior
from pacbook.irl.model.world import Weights
from pacbook.jit import compiled
from pacbook.mdp.planning import Planner, Workspace, solve, tie_width

# The share of mixed moves up to each kind: single steps, leaps, and shortened differences.
_STEPS, _LEAPS, _SHORTENED = 0.05, 0.25, 0.8
_STAGES, _COOLING_SHARE = 8, 0.6  # of the warm-up; the moves are learnt afresh after each stage
_PRIOR_POINTS, _POOLED_POINTS = 32, 4000
_LANES = 16  # with more, most would solve proposals that their chain never makes
_MEMO_BITS = 18
_HASH = 0x1E3779B97F4A7C15


class Stretch(NamedTuple):
    """Part of a walk, as arrays `[chain, iteration]`. A point indexes the lattice's values."""

    points: np.ndarray
    log_posterior: np.ndarray
    accepted: np.ndarray


class _Walk(NamedTuple):
    points: np.ndarray  # [chain, feature]
    log_posterior: np.ndarray
    done: np.ndarray  # each chain's iterations in this stretch
    moves: np.ndarray
    allowances: np.ndarray  # how far the log posterior may fall in each
    memo_keys: np.ndarray  # visited points, each slot keeping the latest that hashed to it
    memo_values: np.ndarray


def is_textbook(target: Target) -> bool:
    """Whether these chains can explore a target."""
    given = target.lattice is not None and target.likelihood is not None
    return given and tutor_numbers(target.likelihood) is not None  # type: ignore[arg-type]


class LatticeChains:
    """Chains that share the points that they have solved. More may scout in the warm-up."""

    def __init__(
        self, target: Target, chains: int, plain: bool, rng: np.random.Generator, bar: tqdm
    ) -> None:
        assert target.lattice is not None and target.likelihood is not None
        self.target, self.prior, self.tutor = (
            target,
            target.lattice,
            np.array(tutor_numbers(target.likelihood)),
        )
        self.chains, self.plain, self.rng, self.bar = chains, plain, rng, bar
        self.work = target.evidence.workspace(1 if plain or chains == 1 else _LANES)
        self.work.temperature[:], self.work.tolerance[:] = solver_settings(*self.tutor[:2])
        self.memo = np.zeros(2**_MEMO_BITS, np.uint64), np.zeros(2**_MEMO_BITS)
        self.last: Stretch | None = None

    def scatter(self, scouts: int, start: Weights | None, known: int = _PRIOR_POINTS) -> None:
        """Start so many chains from the prior, or at `start`, with points to take moves from."""
        self.history = (
            self.prior.scatter(scouts * known, self.rng).astype(np.int16).reshape(scouts, known, -1)
        )
        points = self.history[:, 0]
        if start is not None:
            points = self.prior.nearest(self.target.starting_weights(start, self.chains))
            if np.isinf(self.prior.log_mass(points)).any():
                raise ValueError("start breaks the prior's constraints")
        self.place(np.resize(points, (scouts, self.target.features)))

    def place(self, points: np.ndarray) -> None:
        """Put a chain on each point."""
        self.points = np.array(points, dtype=np.int64, order="C")
        levels = self.target.evidence.log_likelihoods(
            self.prior.values[points], self.tutor, self.work
        )
        self.log_posterior = self.prior.log_mass(points) + levels

    def warm_up(self, iterations: int) -> None:
        """Cool from where all the evidence weighs as much as two observations, then hold."""
        hottest, cooling = (
            max(self.target.evidence.observations / 2, 1),
            int(iterations * _COOLING_SHARE),
        )
        schedule = np.append(np.geomspace(hottest, 1, cooling), np.ones(iterations - cooling))
        for temperatures in filter(
            len, np.array_split(schedule, np.clip(iterations // 40, 1, _STAGES))
        ):
            stretch = self.walk(len(temperatures), temperatures)
            recent = self.history[:, self.history.shape[1] // 2 :]
            self.history = np.concatenate([recent, stretch.points], axis=1)
        if iterations and not self.plain:
            self._regroup(self.history, stretch.log_posterior)

    def sample(self, iterations: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights `[chain, draw, feature]`, their log posteriors, and each chain's acceptance."""
        if self.last is not None:
            self._regroup(self.last.points, self.last.log_posterior)
        self.last = self.walk(iterations, 1.0)
        return (
            self.prior.values[self.last.points],
            self.last.log_posterior,
            self.last.accepted.mean(axis=1),
        )

    def walk(self, iterations: int, temperatures: float | np.ndarray) -> Stretch:
        """Move every chain on, with the Metropolis ratio raised to 1 / T."""
        moves = self._neighbours(iterations) if self.plain else self._mixed(iterations)
        shape, evidence = moves.shape[:2], self.target.evidence
        allowances = temperatures * np.log1p(-self.rng.random(shape))
        stretch = Stretch(np.empty(moves.shape, np.int16), np.empty(shape), np.empty(shape, bool))
        done, reported = np.zeros(len(moves), np.int64), 0
        walk = _Walk(self.points, self.log_posterior, done, moves, allowances, *self.memo)
        while reported < allowances.size:
            _run(
                evidence.planner, self.work, evidence.counts, self.tutor, self.prior, walk, stretch
            )
            self.bar.update(int(done.sum()) - reported)
            reported = int(done.sum())
        return stretch

    def _regroup(self, points: np.ndarray, log_posterior: np.ndarray) -> None:
        """Carry on with chains that are not stranded, and pool their points for all to learn from.

        A chain is stranded if the whole lattice, at its level, would not outweigh one point of the
        best. Of the others, the worst is kept with the best, so that R-hat sees any disagreement.
        """
        _, length, features = points.shape
        levels = log_posterior[:, log_posterior.shape[1] // 2 :].mean(axis=1).round(4)
        afloat = np.flatnonzero(levels >= levels.max() - features * np.log(len(self.prior.values)))
        ranked = afloat[np.argsort(-levels[afloat], kind="stable")]
        self.place(
            points[ranked[np.linspace(0, len(ranked) - 1, self.chains).round().astype(int)], -1]
        )
        pool = points[afloat, :: max(length * len(afloat) // _POOLED_POINTS, 1)]
        self.history = np.tile(pool.reshape(-1, features), (self.chains, 1, 1))

    def _neighbours(self, count: int) -> np.ndarray:
        chains, _, features = self.history.shape
        steps = np.eye(features, dtype=np.int16)
        return np.vstack([steps, -steps]).take(
            self.rng.integers(2 * features, size=(chains, count)), axis=0
        )

    def _mixed(self, count: int) -> np.ndarray:
        rng, (chains, known, features) = self.rng, self.history.shape
        kind, size = rng.random((2, chains, count, 1), dtype=np.float32)
        leaps = np.where(kind < _STEPS, 1, 1 + size * (len(self.prior.values) // 2)).astype(
            np.int16
        )
        ends = rng.integers(known, size=(2, chains, count)) + known * np.arange(chains)[:, None]
        first, second = self.history.reshape(-1, features).take(ends, axis=0)
        # Whole differences hop between modes. Shortened ones, in some weights, move within one.
        some = rng.random(first.shape, dtype=np.float32) < 0.6
        scale = np.where(kind < _SHORTENED, some * (1 + 2 * size) / features**0.5, 1)
        differences = np.rint(scale * (first - second)).astype(np.int16)
        along_one = (kind < _LEAPS) | ~differences.any(axis=-1, keepdims=True)
        return np.where(along_one, leaps * self._neighbours(count), differences)


@compiled()
def _run(
    planner: Planner,
    work: Workspace,
    counts: Counts,
    tutor: np.ndarray,
    prior: LatticePrior,
    walk: _Walk,
    record: Stretch,
) -> None:
    """Advance each chain until it needs a point that is not yet solved, solve those, and repeat.

    Spare lanes solve what the chains will propose next if they stay where they are. That changes
    only what the memo holds, and so never a chain's path.
    """
    points, levels, done, moves, allowances, memo_keys, memo_values = walk
    (chains, length, features), lanes = moves.shape, len(work.temperature)
    keys, scratch = np.empty(lanes, np.uint64), np.empty((2, planner.actions))
    for _ in range(planner.chunk // lanes + 1):
        used, waiting = 0, 0
        for chain in range(chains):
            waiting += done[chain] < length
        for chain in range(chains):
            if done[chain] == length or used == lanes:
                continue
            share, waiting = used + max((lanes - used) // waiting, 1), waiting - 1
            for turn in range(done[chain], length):
                log_prior, key = _propose(prior, points, moves, chain, turn, work.weights, used)
                slot = key >> np.uint64(64 - _MEMO_BITS)
                if log_prior > -np.inf and memo_keys[slot] != key:
                    keys[used], used = key, used + 1
                elif turn == done[chain]:
                    level = log_prior + memo_values[slot]
                    accepted = (
                        level >= levels[chain] + allowances[chain, turn] and log_prior > -np.inf
                    )
                    levels[chain], done[chain] = level if accepted else levels[chain], turn + 1
                    for feature in range(features):
                        points[chain, feature] += moves[chain, turn, feature] * accepted
                        record.points[chain, turn, feature] = points[chain, feature]
                    record.log_posterior[chain, turn] = levels[chain]
                    record.accepted[chain, turn] = accepted
                if used == share or turn > done[chain] + lanes:
                    break
        if used == 0:
            return
        solve(planner, work)
        for lane in range(used - 1, -1, -1):  # the first lane is never overwritten: a chain moves
            slot, tie = keys[lane] >> np.uint64(64 - _MEMO_BITS), tie_width(work, lane)
            memo_keys[slot] = keys[lane]
            memo_values[slot] = lane_log_likelihood(
                counts, work.q, lane, tie, tutor[0], tutor[2], scratch
            )


@compiled(inline="always")
def _propose(
    prior: LatticePrior,
    points: np.ndarray,
    moves: np.ndarray,
    chain: int,
    turn: int,
    weights: np.ndarray,
    lane: int,
) -> tuple[float, np.uint64]:
    """Put a chain's proposal in a lane, and return its log prior and a 64-bit hash of it."""
    log_prior, key = 0.0, np.uint64(_HASH)
    for feature in range(points.shape[1]):
        index = points[chain, feature] + moves[chain, turn, feature]
        if 0 <= index < len(prior.values):
            weights[feature, lane] = prior.values[index]
            log_prior += prior.log_masses[feature, index]
            key = np.multiply(key ^ (key >> np.uint64(29)) ^ np.uint64(index), np.uint64(_HASH))
        else:
            log_prior = -np.inf
    for row in range(len(prior.bounds)):
        total = 0.0
        for feature in range(points.shape[1]):
            total += prior.matrix[row, feature] * weights[feature, lane]
        if total < prior.bounds[row] - SLACK:
            log_prior = -np.inf
    return log_prior, key
