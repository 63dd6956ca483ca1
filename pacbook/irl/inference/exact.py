"""Likelihoods of given weights, and the posterior that comes from solving a whole lattice."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import logsumexp, ndtri
from scipy.stats import qmc

from pacbook.checks import limit
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.inference.population import Population
from pacbook.irl.inference.posteriors import ExactPosterior, describe_problem
from pacbook.irl.inference.target import TUTOR, Target, tutors_at
from pacbook.irl.model.demonstrations import Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import LatticePrior, Prior
from pacbook.irl.model.world import Weights
from pacbook.parallel import run_jobs
from pacbook.progress import progress
from pacbook.seeds import generator

MAX_LATTICE_POINTS = 20_000_000
MAX_SOLVES_TIMES_STATES = 2_000_000_000

_STEPS = (0.1, 0.2, 0.25, 0.5, 1.0)
_USUAL_SOLVES_TIMES_STATES = 100_000_000
_FEWEST_TUTORS, _MOST_TUTORS = 32, 1024
_OVERLAP = 0.25  # of neighbouring points, when the standard deviation is under half a step
_TUTOR_DRAWS = 1000


def log_likelihood(
    world: Worlds,
    weights: Weights,
    demonstrations: Demonstrations,
    likelihood: Likelihood | None = None,
) -> float | np.ndarray:
    """The log probability of the demonstrated choices.

    Args:
        world, demonstrations: as for `infer`.
        weights: one vector, or many.
        likelihood: the model of the tutor. Unless given, the probability is the mean over 1,024
            tutors spread through the prior, and the scale of the weights plays no part.

    Returns:
        A number, or an array with one for each vector.

    Example:
        >>> world, model = pb.irl.GridWorld.load(), pb.irl.EpsilonGreedy(0.1)
        >>> round(pb.irl.log_likelihood(world, [1, 0, 0, 0, 0], [("A2", "LEFT")], model), 3)
        -0.105
    """
    evidence = Evidence(as_demonstrations(world, demonstrations))
    array = evidence.worlds[0].weight_array(weights)
    rows = array.reshape(-1, array.shape[-1])
    if likelihood is None:
        scores = _spread_scores(_MOST_TUTORS)
        shares = np.full(len(scores), -np.log(len(scores)))
        each = progress(rows, description="likelihood")
        out = np.array([_averaged(evidence, scores, shares, row[None])[0] for row in each])
    else:
        out = evidence.log_likelihoods(rows, likelihood)
    return out.reshape(array.shape[:-1]) if array.ndim > 1 else float(out[0])


def exact_posterior(
    world: Worlds,
    demonstrations: Demonstrations,
    *,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    step: float | None = None,
) -> ExactPosterior:
    """The posterior on a lattice of weights, by solving every point: no mode can be missed.

    With a `likelihood` and a `step`, it is just what `policy_walk` samples. Otherwise the lattice
    stands in for continuous weights, and a posterior that is too sharp for it is flattened.

    Args:
        world, demonstrations, prior: as for `infer`.
        likelihood: the model of the tutor. Unless given, each point is averaged over tutors.
        step: the lattice's spacing. Unless given it is 0.1; or, for a learned tutor, the finest of
            0.1, 0.2, 0.25, 0.5 and 1 that takes seconds.

    Returns:
        The posterior.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> pb.irl.exact_posterior(world, [("A3", "RIGHT")], step=0.5).probabilities.shape
        (5, 5)
    """
    evidence = Evidence(as_demonstrations(world, demonstrations))
    states, least = int(evidence.firsts[-1]), _FEWEST_TUTORS if likelihood is None else 1
    for spacing in [step] if step is not None else _STEPS[: 1 if likelihood else None]:
        target = Target(evidence, likelihood, prior, spacing)
        assert target.lattice is not None
        features, levels = target.lattice.log_masses.shape
        size = levels**features
        work = (size - target.normalised * (levels - 2) ** features) * states
        if work * least <= _USUAL_SOLVES_TIMES_STATES:
            break
    advice = "use a larger step, or infer"
    limit(
        f"the {levels}^{features} points of the lattice",
        min(size, 10**99),
        MAX_LATTICE_POINTS,
        advice,
    )
    limit("points x tutors x states", work * least, MAX_SOLVES_TIMES_STATES, advice)
    rng = generator(0)
    if likelihood is not None:
        evaluate = partial(evidence.log_likelihoods, tutors=likelihood)
    else:
        count = int(np.clip(_USUAL_SOLVES_TIMES_STATES // (16 * work), least, _MOST_TUTORS))
        scores, shares = _likely_tutors(Target(evidence, None, prior, None), count, rng)
        evaluate, least = partial(_averaged, evidence, scores, shares), len(scores)
    chunk = max(evidence.planner.chunk // least, 32)
    jobs = [(target, evaluate, first, min(first + chunk, size)) for first in range(0, size, chunk)]
    log_posterior = np.empty((levels,) * features)
    for places, values in run_jobs(_solve_part, jobs, description="lattice", prefer="threads"):
        log_posterior.flat[places] = values
    power = _power_that_fits(log_posterior)
    textbook = likelihood is not None and step is not None
    problem = describe_problem(target, power)
    posterior = ExactPosterior(problem, log_posterior * (1 if textbook else power), target=target)
    if likelihood is None:
        weights = posterior.draw(_TUTOR_DRAWS, rng)
        distinct, rows = np.unique(weights, axis=0, return_inverse=True)
        odds = (_by_tutor(evidence, scores, distinct) + shares)[rows]
        picks = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
        posterior.paired = np.hstack([weights, tutors_at(scores[picks], weights * evidence.ranges)])
    return posterior


def _spread_scores(count: int) -> np.ndarray:
    """Evenly spread draws of the standard normal, for the tutor's three numbers."""
    return ndtri(qmc.Halton(len(TUTOR), scramble=False).random(count + 1)[1:])


def _likely_tutors(
    target: Target, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Tutors spread around those that a short walk meets, and the log of each one's prior share."""
    with progress(description="tutors") as bar:
        population = Population(target, 4, False, None, rng, bar)
        population.warm_up(1000)
    met, noise = population.history[:, target.features :], _spread_scores(count)
    scores = met.mean(axis=0) + 1.2 * noise @ np.linalg.cholesky(np.cov(met.T)).T
    shares = (np.square(noise) - np.square(scores)).sum(axis=1) / 2
    return scores, shares - logsumexp(shares)


def _by_tutor(evidence: Evidence, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Log likelihoods as `[row of weights, tutor]`."""
    rows = np.tile(weights, (len(scores), 1))
    tutors = tutors_at(scores.repeat(len(weights), axis=0), rows * evidence.ranges)
    return evidence.log_likelihoods(rows, tutors).reshape(len(scores), len(weights)).T


def _averaged(
    evidence: Evidence, scores: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return logsumexp(_by_tutor(evidence, scores, weights) + shares, axis=1)


def _solve_part(
    target: Target, evaluate: Callable[[np.ndarray], np.ndarray], first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places and log posteriors of a stretch of the path that snakes through the lattice."""
    prior, planner = target.lattice, target.evidence.planner
    assert prior is not None
    features, levels = prior.log_masses.shape
    points = np.empty((last - first, features), dtype=np.int64)
    rest = np.arange(first, last, dtype=np.int32)
    # The rarest feature's weight changes fastest, since it disturbs the policy least.
    pairs = np.bincount(planner.kinds, minlength=len(planner.feature_starts))[:-1]
    presence = np.bincount(
        planner.features, pairs.repeat(np.diff(planner.feature_starts)), features
    )
    for feature in np.argsort(presence, kind="stable"):
        rest, digit = np.divmod(rest, levels)
        points[:, feature] = np.where(rest & 1, levels - 1 - digit, digit)
    values = prior.log_mass(points)
    if target.normalised:
        values += _log_surface_shares(prior, points, on_sphere=target.prior is None)
    allowed = np.isfinite(values)
    if allowed.any():
        values[allowed] += evaluate(prior.values[points[allowed]] / target.units)
    return points @ levels ** np.arange(features)[::-1], values


def _log_surface_shares(prior: LatticePrior, points: np.ndarray, on_sphere: bool) -> np.ndarray:
    """Directions are points on the faces of the box. One on an edge has part of a cell in each."""
    faces = ((points == 0) | (points == len(prior.values) - 1)).sum(axis=1)
    lengths = np.maximum(np.linalg.norm(prior.values[points], axis=1), prior.step)
    with np.errstate(divide="ignore"):
        return np.log(faces / 2.0**faces) - on_sphere * points.shape[1] * np.log(lengths)


def _power_that_fits(log_posterior: np.ndarray) -> float:
    """The largest power, up to 1, of the posterior at which the lattice resolves every axis."""
    power, top = 1.0, log_posterior.max()
    while np.isfinite(top) and power > 1e-15:
        odds = np.exp(power * (log_posterior - top))
        slack, overlaps = 0.05 * odds.sum(), []  # pairs of so little mass decide nothing
        for axis in range(odds.ndim):
            along, allowed = (
                np.moveaxis(odds, axis, 0),
                np.isfinite(np.moveaxis(log_posterior, axis, 0)),
            )
            both = np.sum(along[1:], where=allowed[:-1]) + np.sum(along[:-1], where=allowed[1:])
            overlaps.append((np.minimum(along[1:], along[:-1]).sum() + slack) / (both / 2 + slack))
        if min(overlaps) >= _OVERLAP:
            break
        power /= 2
    return power
