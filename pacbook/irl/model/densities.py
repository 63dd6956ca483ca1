"""Priors over continuous weights, in the form that the samplers use."""

from typing import Protocol

import numpy as np
from scipy import linalg
from scipy.optimize import linprog

from pacbook.irl.model.priors import MIN_STEP, SLACK, LatticePrior, Prior, lattice_prior

_SHELL = 16  # the degrees of freedom of a direction's length, which then varies by a fifth
_TRIES = 20_000


class Density(Protocol):
    """A prior over rows of weights. `basis` has a row for each direction in which they can vary."""

    basis: np.ndarray

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray: ...

    def log_density(self, weights: np.ndarray) -> np.ndarray: ...


class Sphere:
    """Every direction is equally likely. The length means nothing, and is kept away from zero."""

    def __init__(self, features: int) -> None:
        self.basis, self.power = np.eye(features), max(_SHELL - features, 0)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        directions = rng.normal(size=(count, len(self.basis)))
        squares = rng.chisquare(len(self.basis) + self.power, (count, 1))
        return directions * np.sqrt(squares / np.square(directions).sum(axis=1, keepdims=True))

    def log_density(self, weights: np.ndarray) -> np.ndarray:
        squares = np.square(weights).sum(axis=1)
        return (self.power * np.log(squares) - squares) / 2


class Cells:
    """A lattice's prior, with each point's mass spread over its cell."""

    def __init__(self, lattice: LatticePrior) -> None:
        self.lattice, self.basis = lattice, np.eye(len(lattice.log_masses))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        centres = self.lattice.values[self.lattice.scatter(count, rng)]
        return centres + self.lattice.step * rng.uniform(-0.5, 0.5, centres.shape)

    def log_density(self, weights: np.ndarray) -> np.ndarray:
        inside = np.abs(weights).max(axis=1) < self.lattice.values[-1] + self.lattice.step / 2
        return np.where(inside, self.lattice.log_mass(self.lattice.nearest(weights)), -np.inf)


class Box:
    """A `Prior` on [-1, 1], whose constraints are on the weights divided by `units`."""

    def __init__(self, prior: Prior, units: np.ndarray) -> None:
        fine = lattice_prior(prior, len(units), MIN_STEP)
        self.matrix, self.bounds = fine.matrix / units, fine.bounds
        self.table = fine._replace(bounds=np.zeros(0))
        self.basis: np.ndarray
        self._corners: np.ndarray | None
        self.basis, self._corners = self._span() if len(self.bounds) else (np.eye(len(units)), None)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws; or well-spread points, if the constraints reject nearly all."""
        draws = Cells(self.table).draw(count if self._corners is None else _TRIES, rng).clip(-1, 1)
        kept = draws[np.isfinite(self.log_density(draws))]
        if self._corners is None or len(kept) >= count:
            return kept[:count]
        mixtures = rng.dirichlet(np.full(len(self._corners), 0.5), count - len(kept))
        return np.vstack([kept, mixtures @ self._corners])

    def log_density(self, weights: np.ndarray) -> np.ndarray:
        inside = np.abs(weights).max(axis=1) <= 1 + SLACK
        inside &= (weights @ self.matrix.T >= self.bounds - SLACK).all(axis=1)
        return np.where(inside, self.table.log_mass(self.table.nearest(weights)), -np.inf)

    def _span(self) -> tuple[np.ndarray, np.ndarray]:
        """The directions that the constraints leave (ties close some), and corners along them."""
        features = self.matrix.shape[1]
        known, free, corners = np.zeros((0, features)), [], []
        for _ in range(features):
            aim = np.eye(features) - np.linalg.pinv(known) @ known
            aim = aim[np.diag(aim).round(6).argmax()]
            ends = [linprog(s * aim, -self.matrix, -self.bounds, bounds=(-1, 1)).x for s in (1, -1)]
            if ends[0] is None:
                raise ValueError("no weights in [-1, 1] meet the prior's constraints")
            flat = aim @ (ends[1] - ends[0]) < 10 * SLACK
            known = np.vstack([known, aim if flat else ends[1] - ends[0]])
            free += [] if flat else [known[-1]]
            corners += ends
        spanning = np.reshape(free, (-1, features)).T
        return linalg.qr(spanning, mode="economic")[0].T, np.array(corners)
