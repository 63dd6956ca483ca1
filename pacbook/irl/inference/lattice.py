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
_MEMO_BITS = 18
_HASH = 0x1E3779B97F4A7C15


class Stretch(NamedTuple):
    """Part of a walk, as arrays `[chain, iteration]`. A point indexes the lattice's values."""

    points: np.ndarray
    log_posterior: np.ndarray
    accepted: np.ndarray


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
        self.work = target.evidence.workspace(1)
        self.work.temperature[0], self.work.tolerance[0] = solver_settings(*self.tutor[:2])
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
        problem = evidence.planner, self.work, evidence.counts, self.tutor, self.prior, *self.memo
        for first in range(0, iterations, evidence.planner.chunk):
            part = slice(first, first + evidence.planner.chunk)
            for chain, point in enumerate(self.points):
                record = Stretch(*(each[chain, part] for each in stretch))
                level = self.log_posterior[chain]
                self.log_posterior[chain] = _walk(
                    *problem, point, level, moves[chain, part], allowances[chain, part], record
                )
                self.bar.update(len(record.accepted))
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
def _walk(
    planner: Planner,
    work: Workspace,
    counts: Counts,
    tutor: np.ndarray,
    prior: LatticePrior,
    memo_keys: np.ndarray,  # visited points, each slot keeping the latest that hashed to it
    memo_values: np.ndarray,
    point: np.ndarray,
    level: float,
    moves: np.ndarray,
    allowances: np.ndarray,
    record: Stretch,
) -> float:
    features, scratch, weights = len(point), np.empty((2, planner.actions)), work.weights
    for turn in range(len(moves)):
        proposed, key = 0.0, np.uint64(_HASH)
        for feature in range(features):
            index = point[feature] + moves[turn, feature]
            if not 0 <= index < len(prior.values):
                proposed = -np.inf
                break
            weights[feature, 0] = prior.values[index]
            proposed += prior.log_masses[feature, index]
            key = np.multiply(key ^ (key >> np.uint64(29)) ^ np.uint64(index), np.uint64(_HASH))
        for row in range(len(prior.bounds)):
            total = 0.0
            for feature in range(features):
                total += prior.matrix[row, feature] * weights[feature, 0]
            if total < prior.bounds[row] - SLACK:
                proposed = -np.inf
        record.accepted[turn] = False
        if proposed > -np.inf:
            slot = key >> np.uint64(64 - _MEMO_BITS)
            if memo_keys[slot] != key:
                solve(planner, work)
                memo_keys[slot], tie = key, tie_width(work, 0)
                memo_values[slot] = lane_log_likelihood(
                    counts, work.q, 0, tie, tutor[0], tutor[2], scratch
                )
            if proposed + memo_values[slot] >= level + allowances[turn]:
                level, record.accepted[turn] = proposed + memo_values[slot], True
        for feature in range(features):
            point[feature] += moves[turn, feature] * record.accepted[turn]
            record.points[turn, feature] = point[feature]
        record.log_posterior[turn] = level
    return level
