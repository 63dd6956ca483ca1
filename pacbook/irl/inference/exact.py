"""The exact posterior, by solving every point of the lattice."""

from typing import Any

import numpy as np

from pacbook.irl.inference.evidence import Evidence, gather
from pacbook.irl.inference.lanes import LANES
from pacbook.irl.inference.posteriors import ExactPosterior, describe_problem
from pacbook.irl.model.demonstrations import Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import DEFAULT_LIKELIHOOD, Likelihood
from pacbook.irl.model.priors import LatticePrior, Prior, Uniform, lattice_prior
from pacbook.parallel import run_jobs

MAX_LATTICE_POINTS = 20_000_000
MAX_POINTS_TIMES_STATES = 2_000_000_000


def exact_posterior(
    world: Worlds,
    demonstrations: Any,
    *,
    likelihood: Likelihood = DEFAULT_LIKELIHOOD,
    prior: Prior = Uniform(),  # noqa: B008
    step: float = 0.1,
) -> ExactPosterior:
    """The posterior that `policy_walk` samples, given the same arguments, with no sampling."""
    found = as_demonstrations(world, demonstrations)
    on_lattice = lattice_prior(prior, len(found[0].world.feature_names), step)
    features, levels = on_lattice.log_masses.shape
    states = sum(world.mdp.states for world in {item.world for item in found})
    size, limit = levels**features, min(MAX_LATTICE_POINTS, MAX_POINTS_TIMES_STATES // states)
    if size > limit:
        raise ValueError(
            f"a lattice of {levels}^{features} points is past the limit of {limit:,} for "
            f"{states:,} states; use a larger step, or policy_walk"
        )
    evidence = gather(found, likelihood)
    chunk = LANES * evidence.planner.batches_per_chunk
    jobs = [(evidence, on_lattice, i, min(i + chunk, size)) for i in range(0, size, chunk)]
    log_posterior = np.empty(size)
    for places, values in run_jobs(_solve_part, jobs, description="lattice", prefer="threads"):
        log_posterior[places] = values
    problem = describe_problem(found, likelihood, prior, on_lattice)
    return ExactPosterior(problem, log_posterior.reshape((levels,) * features))


def _solve_part(
    evidence: Evidence, prior: LatticePrior, first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places and log posteriors of a stretch of the path that snakes through the lattice."""
    features, levels = prior.log_masses.shape
    points = np.empty((last - first, features), dtype=np.int64)
    rest = np.arange(first, last, dtype=np.int32)
    # The rarest feature's weight changes fastest, since it disturbs the policy least.
    planner = evidence.planner
    presence = np.bincount(planner.kinds) @ (planner.kind_features != 0)
    for feature in np.argsort(presence, kind="stable"):
        rest, digit = np.divmod(rest, levels)
        points[:, feature] = np.where(rest & 1, levels - 1 - digit, digit)
    values = prior.log_mass(points)
    allowed = np.isfinite(values)
    values[allowed] += evidence.log_likelihoods(prior.values[points[allowed]])
    return points @ levels ** np.arange(features)[::-1], values
