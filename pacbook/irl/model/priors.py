"""Priors over the weights in [-1, 1], as the masses of a lattice's cells."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import Bounds, LinearConstraint, milp

from pacbook.checks import whole, within
from pacbook.seeds import Seed, generator

MIN_STEP = 0.001
SLACK = 1e-9  # a constraint that is missed by less than this is met
_MAX_REJECTED = 2_000_000


def lattice(step: float) -> np.ndarray:
    """The multiples of `step` in [-1, 1]."""
    within("step", step, MIN_STEP, 1)
    half = int(1 / step + SLACK)
    return np.round(np.arange(-half, half + 1) * float(step), 12)


class LatticePrior(NamedTuple):
    """A prior on one lattice. A point is an index into `values` for each feature."""

    values: np.ndarray
    log_masses: np.ndarray  # [feature, value], before the constraints
    matrix: np.ndarray  # the weights must have matrix @ w >= bounds
    bounds: np.ndarray

    @property
    def step(self) -> float:
        return float(np.round(self.values[1] - self.values[0], 12))

    def nearest(self, weights: np.ndarray) -> np.ndarray:
        """The point whose cell holds each weight vector."""
        points = np.ceil((weights - self.values[0]) / self.step - 0.5)
        return points.clip(0, len(self.values) - 1).astype(np.int64)

    def log_mass(self, points: np.ndarray) -> np.ndarray:
        """Each point's log prior, up to a constant where there are constraints."""
        total = sum(masses[points[..., feature]] for feature, masses in enumerate(self.log_masses))
        return np.where(self._allowed(points), total, -np.inf)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points; fewer than `count` if the constraints reject nearly all."""
        totals = np.exp(self.log_masses).cumsum(axis=1)
        kept, batch, rejected = np.zeros((0, len(totals)), dtype=np.int64), count, 0
        while len(kept) < count and rejected < _MAX_REJECTED + 100 * len(kept):
            draws = [row.searchsorted(rng.random(batch) * row[-1], "right") for row in totals]
            points = np.column_stack(draws)
            allowed = self._allowed(points)
            kept = np.concatenate([kept, points[allowed]])
            rejected, batch = rejected + batch - int(allowed.sum()), min(4 * batch, 100_000)
        return kept[:count]

    def scatter(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Well-spread points to start from, however tight the constraints."""
        points = self.draw(count, rng)
        corners = [self._corner(rng) for _ in range(min(count, 16) - len(points))]
        return np.resize(np.vstack([points, *corners]), (count, len(self.log_masses)))

    def _allowed(self, points: np.ndarray) -> Any:
        if not len(self.bounds):
            return np.ones(points.shape[:-1], dtype=bool)
        return (self.values[points] @ self.matrix.T >= self.bounds - SLACK).all(axis=-1)

    def _corner(self, rng: np.random.Generator) -> np.ndarray:
        half, step = len(self.values) // 2, self.step
        result = milp(
            rng.normal(size=len(self.log_masses)),
            integrality=1,
            bounds=Bounds(-half, half),
            constraints=LinearConstraint(self.matrix * step, self.bounds - SLACK),
        )
        if result.x is None:
            raise ValueError(f"no multiples of {step:g} in [-1, 1] meet the prior's constraints")
        return np.rint(result.x).astype(np.int64) + half


class Prior(ABC):
    """Independent weights, unless `restricted`. A parameter is one number, or one a feature.

    Each lattice value gets the mass of its cell. The cells are equally wide, so the outer two
    reach half a step past -1 and 1. Continuous weights use cells 0.001 wide. For a prior of your
    own, write `cell_masses`.

    Example:
        >>> first_is_larger = pb.irl.Uniform().restricted([[1, -1]], at_least=1.5)
        >>> first_is_larger.sample(1, features=2, step=1)
        array([[ 1., -1.]])
    """

    constraints: tuple[np.ndarray, np.ndarray] | None = None

    @abstractmethod
    def cell_masses(self, edges: np.ndarray) -> np.ndarray:
        """The mass between neighbouring edges, as `[cell]` or `[feature, cell]`, in any scale."""

    def restricted(self, matrix: ArrayLike, at_least: ArrayLike = 0.0) -> Self:
        """This prior, kept to the weights with `matrix @ w >= at_least`."""
        rows = np.array(matrix, dtype=float, ndmin=2)
        if rows.size == 0:
            return self
        if rows.ndim != 2 or np.shape(at_least) not in ((), (len(rows),)):
            raise ValueError("give a [constraint, feature] matrix, and one bound or one a row")
        bounds = np.full(len(rows), at_least, dtype=float)
        if not (np.isfinite(rows).all() and np.isfinite(bounds).all()):
            raise ValueError("constraints must be finite numbers")
        if self.constraints is not None:
            rows = np.vstack([self.constraints[0], rows])
            bounds = np.append(self.constraints[1], bounds)
        prior = copy.copy(self)
        object.__setattr__(prior, "constraints", (rows, bounds))
        return prior

    def on_lattice(self, features: int, step: float) -> LatticePrior:
        """This prior's masses for so many features, on the multiples of `step`."""
        values = lattice(step)
        masses = _normalised(self, np.append(values - step / 2, values[-1] + step / 2))
        matrix, bounds = self.constraints or (np.zeros((0, features)), np.zeros(0))
        if masses.shape[:-1] not in ((), (1,), (features,)) or matrix.shape[1] != features:
            raise ValueError(f"{self} or its constraints are not for {features} features")
        # Far tails underflow, and are kept possible so that a walk can climb out of them.
        log_masses = np.log(np.maximum(masses, 1e-300)) + np.zeros((features, 1))
        return LatticePrior(values, log_masses, np.ascontiguousarray(matrix), bounds)

    def sample(self, count: int, features: int, step: float = 0.1, seed: Seed = 0) -> np.ndarray:
        """Independent weight vectors on the lattice, as `[draw, feature]`."""
        prior = self.on_lattice(whole("features", features, 1), step)
        points = prior.draw(whole("count", count, 0), generator(seed))
        if len(points) < count:
            raise ValueError(
                "the constraints leave too little of the prior for independent draws; "
                "policy_walk with no demonstration samples it"
            )
        return prior.values[points]


@dataclass(frozen=True)
class Uniform(Prior):
    """All weights from -1 to 1 are equally likely.

    Example:
        >>> pb.irl.Uniform().sample(3, features=5).shape
        (3, 5)
    """

    def cell_masses(self, edges: np.ndarray) -> np.ndarray:
        return np.ones(len(edges) - 1)


@dataclass(frozen=True, kw_only=True)
class Gaussian(Prior):
    """Most features matter little: a normal distribution, cut off at the box.

    Args:
        mean, std: of the distribution before it is cut off.

    Example:
        >>> pb.irl.Gaussian(mean=[1, -0.5], std=0.001).sample(1, features=2)
        array([[ 1. , -0.5]])
    """

    mean: ArrayLike = 0.0
    std: ArrayLike = 0.5

    def __post_init__(self) -> None:
        _check_positive("std", self.std)

    def cell_masses(self, edges: np.ndarray) -> np.ndarray:
        z = (edges - _column(self.mean)) / _column(self.std)
        # Each tail is taken from its own side, where the differences do not cancel.
        return np.where(z[..., 1:] < 0, np.diff(stats.norm.cdf(z)), -np.diff(stats.norm.sf(z)))


@dataclass(frozen=True)
class Beta(Prior):
    """A Beta distribution stretched over the box. The default is U-shaped: features matter much.

    Args:
        a, b: its shape. A larger `a` favours positive weights, and a larger `b` negative ones.

    Example:
        >>> bool(pb.irl.Beta(1, 5).sample(100, features=1).mean() < 0)
        True
    """

    a: ArrayLike = 0.5
    b: ArrayLike = 0.5

    def __post_init__(self) -> None:
        _check_positive("a", self.a)
        _check_positive("b", self.b)

    def cell_masses(self, edges: np.ndarray) -> np.ndarray:
        unit = np.linspace(0, 1, len(edges))
        return np.diff(stats.beta.cdf(unit, _column(self.a), _column(self.b)))


@dataclass(frozen=True)
class Mixture(Prior):
    """Each weight comes from one of `priors`.

    Args:
        priors: the parts, none of them restricted.
        shares: how often each is chosen; equally unless given.

    Example:
        >>> sparse = pb.irl.Mixture([pb.irl.Gaussian(std=0.01), pb.irl.Beta()], shares=[9, 1])
        >>> float(np.median(sparse.sample(100, features=1)))
        0.0
    """

    priors: Sequence[Prior]
    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not self.priors or not all(isinstance(prior, Prior) for prior in self.priors):
            raise ValueError("a mixture takes a list of priors, such as [Gaussian(), Beta()]")
        if any(prior.constraints is not None for prior in self.priors):
            raise ValueError("restrict the mixture as a whole, not the priors in it")
        if self.shares is not None:
            _check_positive("shares", self.shares)
            if len(self.shares) != len(self.priors):
                raise ValueError(f"{len(self.shares)} shares for {len(self.priors)} priors")

    def cell_masses(self, edges: np.ndarray) -> np.ndarray:
        parts = np.broadcast_arrays(*(_normalised(prior, edges) for prior in self.priors))
        return np.average(parts, axis=0, weights=self.shares)


def _normalised(prior: Prior, edges: np.ndarray) -> np.ndarray:
    masses = prior.cell_masses(edges)
    totals = masses.sum(axis=-1, keepdims=True)
    if masses.shape[-1] != len(edges) - 1 or not (totals > 0).all():
        raise ValueError(f"{prior} puts no mass on the weights from -1 to 1")
    return masses / totals


def _column(parameter: ArrayLike) -> np.ndarray:
    return np.asarray(parameter, dtype=float)[..., None]


def _check_positive(name: str, value: ArrayLike) -> None:
    if not ((_column(value) > 0) & np.isfinite(_column(value))).all():
        raise ValueError(f"{name} must be positive and finite, not {value!r}")


def lattice_prior(prior: Prior, features: int, step: float) -> LatticePrior:
    """`prior.on_lattice`, for whatever a user gave as the prior."""
    if not isinstance(prior, Prior):
        raise TypeError(f"prior is one such as Uniform() or Gaussian(std=0.5), not {prior!r}")
    return prior.on_lattice(features, step)
