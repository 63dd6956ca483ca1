"""The posterior density that every sampler explores, of the weights and any unknown tutor."""

import numpy as np
from scipy.special import expit

from pacbook.irl.inference.cropping import LARGE, crops
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.model.densities import Box, Cells, Density, Sphere
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import Prior, Uniform, lattice_prior
from pacbook.irl.model.world import Weights
from pacbook.mdp.planning import Workspace

TUTOR = ("confidence", "softness", "lapse")
# The prior is normal in log confidence, logit softness and logit lapse. Softness is within 0.05 of
# 0 or of 1 more often than not. Confidence is for weights x ranges of length 1.
TUTOR_MEANS, TUTOR_SPREADS = np.array([4.0, 0.0, -3.0]), np.array([3.0, 5.0, 1.75])


def tutors_at(scores: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Tutors from their standard scores under the prior, for rows of weights x ranges."""
    logs = TUTOR_MEANS + TUTOR_SPREADS * scores.clip(-8, 8)
    length = np.sqrt(np.square(spans).sum(axis=1))
    return np.column_stack([np.exp(logs[:, 0]) / (length + (length == 0)), expit(logs[:, 1:])])


class Target:
    """A position is the weights x `units`, and then the tutor's standard scores if it is learned.

    Attributes:
        units: what the prior's weights are divided by to give the user's.
        normalised: whether only the weights' ratios mean anything, so that the largest is made 1.
        lattice: the prior's masses, if the weights are kept to multiples of a step.
        nearby: the evidence that the likelihood is computed on, which `crop` may narrow.
    """

    def __init__(
        self,
        evidence: Evidence,
        likelihood: Likelihood | None,
        prior: Prior | None,
        step: float | None,
    ) -> None:
        self.evidence, self.likelihood, self.features = (
            evidence,
            likelihood,
            len(evidence.feature_names),
        )
        self.learned = likelihood is None
        self.prior = Uniform() if prior is None and not self.learned else prior
        table = lattice_prior(self.prior or Uniform(), self.features, 0.1 if step is None else step)
        # A prior that treats all features and both signs alike cannot be about the user's units.
        neutral = (
            np.allclose(table.log_masses, table.log_masses[0, ::-1]) and not table.bounds.any()
        )
        self.units = evidence.ranges if self.learned and neutral else np.ones(self.features)
        self.normalised = self.learned and neutral and type(prior or Uniform()) is Uniform
        self.lattice = None if step is None else table._replace(matrix=table.matrix / self.units)
        self.nearby = evidence
        self.density: Density
        if self.prior is None:
            self.density = Sphere(self.features)
        elif self.lattice is None or self.normalised:
            self.density = Box(self.prior, self.units)
        else:
            self.density = Cells(self.lattice)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Positions from the prior."""
        scores = rng.normal(size=(count, len(TUTOR) * self.learned))
        return np.hstack([self.density.draw(count, rng), scores])

    def starting_weights(self, weights: Weights, chains: int) -> np.ndarray:
        """A user's `start`, checked, as a row for each chain."""
        array = self.evidence.worlds[0].weight_array(weights) * self.units
        if array.shape[:-1] not in ((), (chains,)) or np.abs(array).max() > 1 + 1e-9:
            raise ValueError("start is a vector of weights from -1 to 1, or one for each chain")
        return np.broadcast_to(array, (chains, self.features))

    def start(
        self, weights: Weights, chains: int, each: int, rng: np.random.Generator
    ) -> np.ndarray:
        """So many positions for each chain, at weights that a user chose."""
        given = self.starting_weights(weights, chains).repeat(each, axis=0)
        positions = self.draw(chains * each, rng)
        if self.prior is None:  # only the direction counts, and zero has none
            drawn, length = (
                positions[:, : self.features],
                np.linalg.norm(given, axis=1, keepdims=True),
            )
            scale = np.linalg.norm(drawn, axis=1, keepdims=True) / (length + (length == 0))
            given = np.where(length > 0, given * scale, drawn)
        positions[:, : self.features] = given
        if np.isinf(self.log_prior(positions)).any():
            raise ValueError("start breaks the prior's constraints")
        return positions

    def log_prior(self, positions: np.ndarray) -> np.ndarray:
        weights, scores = positions[:, : self.features], positions[:, self.features :]
        return self.density.log_density(weights) - np.square(scores).sum(axis=1) / 2

    def log_likelihood(self, positions: np.ndarray, work: Workspace | None = None) -> np.ndarray:
        weights, tutors = self.report(positions)
        return self.nearby.log_likelihoods(weights, self.likelihood or tutors, work)  # type: ignore[arg-type]

    def crop(self, positions: np.ndarray) -> bool:
        """Solve no more of a large world than gives these positions their true likelihood.

        Once cropped, it can only widen. Returns whether it changed.
        """
        before, whole = self.nearby, self.evidence
        if whole.firsts[-1] < LARGE or not self.learned:
            return False
        self.nearby, least = whole, 0 if before is whole else before.firsts[-1]
        true = self.log_likelihood(positions)
        for self.nearby in (crop for crop in crops(whole) if crop.firsts[-1] >= least):
            if np.allclose(self.log_likelihood(positions), true, rtol=0.002, atol=0.05):
                return self.nearby.firsts[-1] != before.firsts[-1]
        self.nearby = whole
        return before is not whole

    def height(self, positions: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
        """The log posterior that is reported, in which a direction's length plays no part."""
        if self.prior is None:
            return log_likelihood - np.square(positions[..., self.features :]).sum(axis=-1) / 2
        rows = positions.reshape(log_likelihood.size, -1)
        return log_likelihood + self.log_prior(rows).reshape(log_likelihood.shape)

    def report(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The weights in the user's units, and each row's tutor for those weights."""
        weights = positions[:, : self.features]
        if self.normalised:
            largest = np.abs(weights).max(axis=1, keepdims=True)
            weights = weights / (largest + (largest == 0))
            weights = weights if self.lattice is None else weights * self.lattice.values[-1]
        if self.lattice is not None:
            weights = self.lattice.values[self.lattice.nearest(weights)]
        weights = weights / self.units
        if not self.learned:
            return weights, None
        return weights, tutors_at(positions[:, self.features :], weights * self.evidence.ranges)
