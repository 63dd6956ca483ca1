"""Metropolis chains over continuous weights, each made of a population of particles.

Each chain starts from its own draws of the prior, and lets in the evidence by degrees (sequential
Monte Carlo), so that narrow modes are found. Proposals come from a mixture of normals that is
fitted to where the particles have been, and is fixed while draws are kept.
"""

import numpy as np
from scipy import linalg, optimize
from tqdm import tqdm

from pacbook.irl.inference.target import TUTOR, Target
from pacbook.irl.model.world import Weights
from pacbook.mdp.planning import LANES

THINNING = 4  # steps of a particle for each draw that is kept
_FEWEST_STEPS = 6  # in a stage; with fewer, every chain can lose the same mode
_STAGE_SHARE = 0.5  # of the particles, still effective after a stage's step in temperature
_FITTED_POINTS, _MOST_COMPONENTS, _FITTING_ROUNDS = 2000, 8, 5
_WIDE_SHARE, _WIDE_SCALE = 0.05, 2.0  # a component that covers the tails


class NormalMixture:
    """A mixture of normal distributions, fitted to points by expectation maximisation."""

    def __init__(self, points: np.ndarray, rng: np.random.Generator) -> None:
        count, size = points.shape
        overall = np.atleast_2d(np.cov(points.T)) + 1e-14 * np.eye(size)
        components = int(np.clip(count // (25 * size), 1, _MOST_COMPONENTS))
        seeds = points[rng.choice(count, components)]
        self._set(np.ones(components), seeds, np.tile(overall, (components, 1, 1)))
        for _ in range(_FITTING_ROUNDS if components > 1 else 1):
            shares = self.read(points)[2] + 1e-12
            sizes = shares.sum(axis=1)
            means = shares @ points / sizes[:, None]
            gaps = (points.T - mean[:, None] for mean in means)
            scatter = np.array([(gap * row) @ gap.T for gap, row in zip(gaps, shares, strict=True)])
            covariances = (scatter + 0.1 * size * overall) / (sizes + 0.1 * size)[:, None, None]
            self._set(sizes, means, covariances)
        self._set(
            np.append(sizes, _WIDE_SHARE * count),
            np.vstack([means, points.mean(axis=0)]),
            np.vstack([covariances, [(1 + (_WIDE_SCALE**2 - 1) * min(8 / size, 1)) * overall]]),
        )

    def _set(self, sizes: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
        self.shares, self.means = sizes / sizes.sum(), means
        self.roots = np.linalg.cholesky(covariances)
        self._whiten = np.linalg.inv(self.roots)
        self._heights = np.log(self.shares) - np.log(np.einsum("kii->ki", self.roots)).sum(axis=1)

    def read(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Standard scores by component, log densities, and each component's part in those.

        The points are the last axis of each, which is where NumPy is quick.
        """
        scores = self._whiten @ points.T
        scores -= self._whiten @ self.means[..., None]  # a second array would treble the time
        logs = self._heights[:, None] - np.einsum("kin,kin->kn", scores, scores) / 2
        top = logs.max(axis=0)
        odds = np.exp(logs - top)
        total = odds.sum(axis=0)
        return scores, top + np.log(total), odds / total

    def propose(
        self, points: np.ndarray, angles: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn each point's scores by its angle towards fresh noise, which keeps the mixture.

        A small angle is a random walk, and a right angle is an independent draw, from any
        component. Returns the proposals, and the log of the Hastings ratio.
        """
        scores, before, parts = self.read(points)
        parts[:, angles >= np.pi / 2] = self.shares[:, None]
        picks = (parts.cumsum(axis=0)[:-1] < rng.random(len(points))).sum(axis=0)
        turned = np.cos(angles)[:, None] * scores[picks, :, np.arange(len(points))]
        turned += np.sin(angles)[:, None] * rng.normal(size=points.shape)
        proposals = self.means[picks] + (self.roots[picks] @ turned[..., None])[..., 0]
        return proposals, before - self.read(proposals)[1]


class Population:
    """The particles of all the chains, in order of chain. With `plain`, a chain is one particle."""

    def __init__(
        self,
        target: Target,
        chains: int,
        plain: bool,
        start: Weights | None,
        rng: np.random.Generator,
        bar: tqdm,
    ) -> None:
        self.target, self.chains, self.plain, self.rng, self.bar = target, chains, plain, rng, bar
        self.each = 1 if plain else LANES
        self.basis = free_directions(target)
        self.history = target.draw(max(_FITTED_POINTS, chains * self.each), rng)
        count = chains * self.each
        self.positions = (
            self.history[:count].copy()
            if start is None
            else target.start(start, chains, self.each, rng)
        )
        self.work = target.nearby.workspace(count)
        self.log_prior = target.log_prior(self.positions)
        self.log_likelihood = target.log_likelihood(self.positions, self.work)
        self.angle, self.independent = 0.5, 0.5

    def warm_up(self, iterations: int) -> None:
        """Raise the likelihood's power from 0 to 1, in stages that each lose half the particles."""
        power, steps = 0.0, max(iterations // 80, _FEWEST_STEPS)
        if self.plain and iterations:
            self.walk(iterations)
        if self.plain or not iterations:
            return
        while power < 1:
            positions, log_likelihood, _ = self.walk(steps, power)
            levels = np.nan_to_num(log_likelihood, neginf=-1e200)
            rise = _next_rise(levels.ravel(), 1 - power)
            power = 1.0 if rise == 1 - power else power + rise
            levels, positions = (
                rise * levels.reshape(self.chains, -1),
                positions.reshape(levels.size, -1),
            )
            picks = [c * len(row) + self._resample(row, self.each) for c, row in enumerate(levels)]
            self._place(
                positions[np.concatenate(picks)], log_likelihood.ravel()[np.concatenate(picks)]
            )
            self.history = positions[self._resample(levels.ravel(), _FITTED_POINTS)]
        for _ in range(3):
            self.walk(2 * steps)

    def sample(self, iterations: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions `[chain, draw, coordinate]`, their log posteriors, and each chain's acceptance.

        A chain's draws are those of its first particle, then those of its second, and so on.
        """
        every = 1 if self.plain else THINNING
        positions, log_likelihood, moved = self.walk(
            -(-iterations // self.each) * every, every=every
        )
        kept = np.linspace(0, self.each * positions.shape[1] - 1, iterations).round().astype(int)
        positions = positions.reshape(self.chains, -1, positions.shape[2])[:, kept]
        heights = self.target.height(positions, log_likelihood.reshape(self.chains, -1)[:, kept])
        return positions, heights, moved.reshape(self.chains, -1).mean(axis=1)

    def walk(
        self, steps: int, power: float = 1.0, every: int = 1
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions `[particle, draw, coordinate]`, log likelihoods, and acceptance rates."""
        rng, (count, size) = self.rng, self.positions.shape
        mixture = (
            None
            if self.plain or not len(self.basis)
            else NormalMixture(self.history @ self.basis.T, rng)
        )
        positions, levels = (
            np.empty((count, steps // every, size)),
            np.empty((count, steps // every)),
        )
        moved, afresh = (
            np.empty((steps, count), bool),
            rng.random((steps, count)) < self.independent,
        )
        for step in range(steps):
            if mixture is None:
                shifts, ratio = (
                    random_steps(self.target, self.basis, count, True, rng),
                    np.zeros(count),
                )
            else:
                angles = np.minimum(self.angle * np.exp(rng.uniform(-1, 1, count)), 1.5)
                points = self.positions @ self.basis.T
                proposals, ratio = mixture.propose(
                    points, np.where(afresh[step], np.pi / 2, angles), rng
                )
                shifts = (proposals - points) @ self.basis
            moved[step] = self._try(self.positions + shifts, ratio, power)
            if step % every == every - 1:
                positions[:, step // every], levels[:, step // every] = (
                    self.positions,
                    self.log_likelihood,
                )
            self.bar.update()
        self.history = positions.reshape(-1, size)[
            rng.permutation(levels.size)[: _FITTED_POINTS * size // 4]
        ]
        near, far = (moved[kind].sum() / max(kind.sum(), 1) for kind in (~afresh, afresh))
        self.angle = float(np.clip(self.angle * np.exp(2 * (near - 0.3)), 1e-3, 1.2))
        self.independent = float(np.clip(far / (far + near * self.angle**2 + 1e-9), 0.1, 0.7))
        return positions, levels, moved.mean(axis=0)

    def _try(self, proposals: np.ndarray, ratio: np.ndarray, power: float) -> np.ndarray:
        log_prior, log_likelihood = self.target.log_prior(proposals), np.full(len(ratio), -np.inf)
        possible = np.isfinite(log_prior)
        log_likelihood[possible] = self.target.log_likelihood(proposals[possible], self.work)
        with np.errstate(invalid="ignore"):  # between two impossible points, the prior decides
            gain = np.nan_to_num(power * (log_likelihood - self.log_likelihood))
        moved = gain + log_prior - self.log_prior + ratio > np.log1p(-self.rng.random(len(ratio)))
        self.positions[moved], self.log_prior[moved] = proposals[moved], log_prior[moved]
        self.log_likelihood[moved] = log_likelihood[moved]
        return moved

    def _place(self, positions: np.ndarray, log_likelihood: np.ndarray) -> None:
        self.positions, self.log_likelihood = positions, log_likelihood
        self.log_prior = self.target.log_prior(positions)

    def _resample(self, levels: np.ndarray, count: int) -> np.ndarray:
        totals = np.exp(levels - levels.max()).cumsum()
        return totals.searchsorted((np.arange(count) + self.rng.random()) / count * totals[-1])


def free_directions(target: Target) -> np.ndarray:
    """A row for each direction in which a position can move."""
    return linalg.block_diag(target.density.basis, np.eye(len(TUTOR) * target.learned))


def random_steps(
    target: Target, basis: np.ndarray, count: int, plain: bool, rng: np.random.Generator
) -> np.ndarray:
    """Symmetric moves: short and along one direction if `plain`, or else of any size."""
    noise, order = rng.normal(size=(count, len(basis))), rng.random((count, len(basis)))
    along = order == order.max(axis=1, keepdims=True, initial=0)
    if plain:
        sizes = np.full((count, 1), 0.1 if target.lattice is None else target.lattice.step)
    else:
        along |= order > 2 * rng.random((count, 1))
        sizes = np.exp(rng.uniform(np.log(0.01), 0, (count, 1)))
    shifts = (noise * along * sizes) @ basis
    shifts[:, : target.features] *= 3 if target.prior is None else 1  # directions are that long
    shifts[:, target.features :] *= 3
    return shifts


def _next_rise(levels: np.ndarray, most: float) -> float:
    levels = levels[levels >= min(levels.max(), -1e199)] - levels.max()

    def surplus(log_rise: float) -> float:
        odds = np.exp(np.exp(log_rise) * levels)
        return odds.sum() ** 2 / np.square(odds).sum() - _STAGE_SHARE * len(levels)

    if surplus(np.log(most)) >= 0:
        return most
    return float(np.exp(round(optimize.brentq(surplus, -500, np.log(most), xtol=1e-4) - 0.005, 2)))
