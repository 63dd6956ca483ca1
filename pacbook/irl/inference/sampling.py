"""PolicyWalk (Ramachandran and Amir, 2007): Metropolis sampling of the reward."""

import warnings
from typing import Any

import numpy as np

from pacbook.checks import whole
from pacbook.irl.inference.moves import Moves, proposer
from pacbook.irl.inference.posteriors import Problem, SampledPosterior, describe_problem
from pacbook.irl.inference.walkers import MAX_STORED_WEIGHTS, Walkers, check_storage
from pacbook.irl.model.demonstrations import Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import DEFAULT_LIKELIHOOD, Likelihood
from pacbook.irl.model.priors import Prior, Uniform
from pacbook.irl.model.world import Weights
from pacbook.progress import progress

MAX_CHAINS = 256
MAX_AUTOMATIC_ITERATIONS = 128_000

_WARMUP_PER_FEATURE = 200
_FIRST_ITERATIONS = 2000
_TARGET_RHAT, _TARGET_ESS = 1.02, 400
_STAGES = 8  # of the warm-up; the moves are learnt afresh after each
_COOLING_SHARE = 0.6
_SCOUTS = 16  # four chains alone can all miss a narrow mode, and then agree
_PRIOR_POINTS, _POOLED_POINTS = 32, 4000


def policy_walk(
    world: Worlds,
    demonstrations: Any,
    *,
    likelihood: Likelihood = DEFAULT_LIKELIHOOD,
    prior: Prior = Uniform(),  # noqa: B008
    step: float = 0.1,
    iterations: int | None = None,
    chains: int = 4,
    warmup: int | None = None,
    moves: Moves = "mixed",
    start: Weights | None = None,
    seed: Any = 0,
    warn: bool = True,
) -> SampledPosterior:
    """Sample the posterior over reward weights, on the multiples of `step` in [-1, 1].

    Args:
        world: the world of demonstrations that are lists of pairs; or a list with one for each.
            A `Demonstration` carries its own world, so those may come from different maps.
        demonstrations: one demonstration, or a list of them.
        likelihood: the model of the tutor's choices.
        prior: the belief before any demonstration.
        step: the spacing of the lattice.
        iterations: the draws to keep from each chain. Unless given, the chains go on until R-hat
            is under 1.02 and every weight has 400 effective samples.
        chains: the number of chains. Each starts from its own draw of the prior.
        warmup: iterations that come first, cooling from a flattened posterior, and are not kept.
            Unless given it is 200 for each feature, and 16 chains share in the search.
        moves: "plain" steps to a neighbouring point. "mixed" also leaps along one weight, and by
            the difference of two earlier points (ter Braak and Vrugt), which follows ridges.
        start: where to start instead: one weight vector, or one for each chain.
        seed: the seed of all random choices.
        warn: whether to check convergence now and warn if it fails. The check takes longer than
            a short run, so sweeps may leave it to `.converged`.
    """
    found = as_demonstrations(world, demonstrations)
    features = len(found[0].world.feature_names)
    chains = whole("chains", chains, 1, MAX_CHAINS)
    length = _FIRST_ITERATIONS if iterations is None else whole("iterations", iterations, 1)
    scouts = max(chains, _SCOUTS) if warmup is None and moves == "mixed" else chains
    warmup = _WARMUP_PER_FEATURE * features if warmup is None else whole("warmup", warmup, 0)
    check_storage(scouts, warmup, features)
    check_storage(chains, length, features)
    rng, walkers = np.random.default_rng(seed), Walkers(found, likelihood, prior, step)
    propose = proposer(moves, len(walkers.prior.values), rng)
    problem = describe_problem(found, likelihood, prior, walkers.prior)
    history = walkers.prior.scatter(scouts * _PRIOR_POINTS, rng).astype(np.int16)
    history = history.reshape(scouts, _PRIOR_POINTS, features)
    starts = history[:, 0] if start is None else walkers.nearest_points(start, chains)
    walkers.place(np.resize(starts, (scouts, features)))

    with progress(description="PolicyWalk", total=scouts * warmup + chains * length) as bar:
        stages = np.array_split(_cooling(warmup, problem), np.clip(warmup // 40, 1, _STAGES))
        for temperatures in filter(len, stages):
            stretch = walkers.walk(propose(history, len(temperatures)), temperatures, rng, bar)
            history = np.concatenate([history[:, history.shape[1] // 2 :], stretch.points], axis=1)
        if warmup and moves == "mixed":
            history = _regroup(walkers, history, stretch.log_posterior, chains)
        while True:
            stretch = walkers.walk(propose(history, length), 1.0, rng, bar)
            samples = walkers.prior.values[stretch.points]
            rate = float(stretch.accepted.mean())
            posterior = SampledPosterior(problem, samples, stretch.log_posterior, rate)
            if iterations is not None or posterior.meets(_TARGET_RHAT, _TARGET_ESS):
                break
            longest = min(MAX_AUTOMATIC_ITERATIONS, MAX_STORED_WEIGHTS // (chains * features))
            if length >= longest:
                break
            # That stretch was warm-up too. The next is as long as its effective size calls for.
            history = _regroup(walkers, stretch.points, stretch.log_posterior, chains)
            growth = int(np.clip(np.ceil(1.3 * _TARGET_ESS / posterior.ess.min()), 2, 8))
            length = min(growth * length, longest)
            bar.total += chains * length
    if warn and not posterior.converged:
        warnings.warn(posterior.verdict(), RuntimeWarning, stacklevel=2)
    return posterior


def _cooling(warmup: int, problem: Problem) -> np.ndarray:
    """From where all the evidence weighs as much as two observations, down to 1, and then level."""
    cooling = int(warmup * _COOLING_SHARE)
    return np.append(
        np.geomspace(max(problem.observations / 2, 1), 1, cooling), np.ones(warmup - cooling)
    )


def _regroup(
    walkers: Walkers, points: np.ndarray, log_posterior: np.ndarray, chains: int
) -> np.ndarray:
    """Carry on with chains that are not stranded, and return their points for all to learn from.

    A chain is stranded if the whole lattice, at its level, would not outweigh one point of the
    best chain. Of the others, the worst is kept with the best, so that R-hat sees any disagreement.
    """
    _, length, features = points.shape
    levels = log_posterior[:, log_posterior.shape[1] // 2 :].mean(axis=1).round(4)
    afloat = np.flatnonzero(levels >= levels.max() - features * np.log(len(walkers.prior.values)))
    ranked = afloat[np.argsort(-levels[afloat], kind="stable")]
    walkers.place(points[ranked[np.linspace(0, len(ranked) - 1, chains).round().astype(int)], -1])
    pool = points[afloat, :: max(length * len(afloat) // _POOLED_POINTS, 1)].reshape(-1, features)
    return np.tile(pool, (chains, 1, 1))
