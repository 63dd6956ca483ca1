"""The calls that sample a posterior, and when they stop."""

import warnings
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from tqdm import tqdm

from pacbook.checks import limit, whole
from pacbook.irl.inference import nuts
from pacbook.irl.inference.cropping import LARGE
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.inference.lattice import LatticeChains, is_textbook
from pacbook.irl.inference.population import Population
from pacbook.irl.inference.posteriors import SampledPosterior, describe_problem
from pacbook.irl.inference.target import Target
from pacbook.irl.model.demonstrations import Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import Prior
from pacbook.irl.model.world import Weights
from pacbook.progress import progress
from pacbook.seeds import Seed, generator, seed_number

MAX_CHAINS = 256
MAX_AUTOMATIC_ITERATIONS = 128_000
MAX_STORED_WEIGHTS = 100_000_000  # chains x iterations x features

Moves: TypeAlias = Literal["mixed", "plain"]

_FEW_FEATURES, _MOST_FEATURES_TO_WALK = 15, 60
_WARMUP_PER_FEATURE = 200
_FIRST_ITERATIONS, _FIRST_NUTS_ITERATIONS = 2000, 400
_TARGET_RHAT, _TARGET_ESS = 1.02, 400
_PROMISING_ESS = 20  # from which a run four times as long should converge
_TRIAL_DRAWS = 128
_SCOUTS = 16  # on a lattice, four chains alone can all miss a narrow mode, and then agree


def infer(
    world: Worlds,
    demonstrations: Demonstrations,
    *,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    sampler: Literal["auto", "walk", "nuts"] = "auto",
    iterations: int | None = None,
    chains: int = 4,
    seed: Seed = 0,
    warn: bool = True,
) -> SampledPosterior:
    """What reward explains these demonstrations, and what kind of tutor gave them?

    The tutor's confidence, softness and lapse rate (see `Boltzmann`) are learned with the weights.
    Only the weights' ratios can then be known, so in each draw the largest of weight x the
    feature's range is 1 or -1, unless the prior gives the scale a meaning.

    Args:
        world: the world of demonstrations that are lists of pairs; or a list with one for each.
            A `Demonstration` carries its own, so with None they may come from different maps.
        demonstrations: one demonstration, a list of them, or `Trajectories`.
        likelihood: the model of the tutor, if it is known.
        prior: the belief before any demonstration. Unless given, every direction of the weights is
            equally likely; or with a `likelihood`, every point of [-1, 1].
        sampler: "walk" is `policy_walk`, and "nuts" follows the gradient. "auto" takes "nuts" for
            more than 15 features, if the prior has no constraints and the tutor is a `Boltzmann`;
            but it walks up to 60 features for a tutor that is all but exact.
        iterations: the draws to keep from each chain; unless given, enough to converge.
        chains: the number of chains, which start far apart.
        seed: the seed of all random choices.
        warn: whether to check convergence now, and warn if it fails.

    Returns:
        The posterior. Look at its `converged` and its `fits` before its weights.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> demo = pb.irl.Tutor(world, {"tea": 1, "rain": -1}).demonstrate(steps=30)
        >>> posterior = pb.irl.infer(world, demo)
        >>> posterior.converged, posterior.fits, bool(posterior.mean[0] > posterior.mean[1])
        (True, True, True)
    """
    if sampler not in ("auto", "walk", "nuts"):
        raise ValueError(f"sampler is 'auto', 'walk' or 'nuts', not {sampler!r}")
    target = Target(Evidence(as_demonstrations(world, demonstrations)), likelihood, prior, None)
    if sampler == "nuts" and not nuts.has_gradient(target):
        raise ValueError("NUTS needs a learned or Boltzmann tutor, and a prior with no constraints")
    rng = generator(seed)
    if sampler == "auto" and target.features > _FEW_FEATURES and nuts.has_gradient(target):
        walks = target.features <= _MOST_FEATURES_TO_WALK and nuts.is_sharp(target, rng)
        sampler = "walk" if walks else "nuts"
    run = _run_nuts if sampler == "nuts" else _run_walk
    return _checked(run(target, whole("chains", chains, 1, MAX_CHAINS), iterations, rng), warn)


def policy_walk(
    world: Worlds,
    demonstrations: Demonstrations,
    *,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    step: float | None = None,
    iterations: int | None = None,
    chains: int = 4,
    warmup: int | None = None,
    moves: Moves = "mixed",
    start: Weights | None = None,
    seed: Seed = 0,
    warn: bool = True,
) -> SampledPosterior:
    """Sample the posterior by Metropolis steps, with more of the sampler's settings than `infer`.

    With a `step` and a `likelihood` it is the PolicyWalk of Ramachandran and Amir (2007).

    Args:
        world, demonstrations, likelihood, prior, chains, seed: as for `infer`.
        step: keep the weights to its multiples in [-1, 1]. They are continuous unless it is given.
        iterations: the draws to keep from each chain. Unless given, the chains go on until R-hat
            is under 1.02 and every weight has 400 effective samples.
        warmup: iterations that come first, cooling from a flattened posterior, and are not kept.
            Unless given it is 200 for each feature.
        moves: "plain" takes a short step along one weight. "mixed" also makes long moves, learnt
            from where the chains have been, which follow ridges and cross between modes.
        start: one weight vector, or one for each chain; draws of the prior unless given.
        warn: whether to check convergence now and warn if it fails. The check takes longer than
            a short run, so sweeps may leave it to `.converged`.

    Returns:
        The posterior.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> tutor = pb.irl.EpsilonGreedy(0.1)
        >>> posterior = pb.irl.policy_walk(world, [("A3", "RIGHT")], likelihood=tutor, step=0.5)
        >>> np.unique(posterior.samples)
        array([-1. , -0.5,  0. ,  0.5,  1. ])
    """
    target = Target(Evidence(as_demonstrations(world, demonstrations)), likelihood, prior, step)
    chains = whole("chains", chains, 1, MAX_CHAINS)
    return _checked(
        _run_walk(target, chains, iterations, seed, warmup, is_plain(moves), start), warn
    )


def is_plain(moves: Moves) -> bool:
    if moves not in ("mixed", "plain"):
        raise ValueError(f"moves is 'mixed' or 'plain', not {moves!r}")
    return moves == "plain"


def check_storage(chains: int, iterations: int, features: int) -> None:
    """Refuse a walk whose record would not fit in memory."""
    limit("chains x iterations x features", chains * iterations * features, MAX_STORED_WEIGHTS)


def _run_walk(
    target: Target,
    chains: int,
    iterations: int | None,
    seed: Seed,
    warmup: int | None = None,
    plain: bool = False,
    start: Weights | None = None,
) -> SampledPosterior:
    length = _FIRST_ITERATIONS if iterations is None else whole("iterations", iterations, 1)
    scouts = max(chains, _SCOUTS) if warmup is None and not plain else chains
    heat = _WARMUP_PER_FEATURE * target.features if warmup is None else whole("warmup", warmup, 0)
    if not is_textbook(target) and target.evidence.firsts[-1] >= LARGE:  # where draws are dear
        length, heat = length // (1 if iterations else 3), heat // (1 if warmup else 2)
    check_storage(scouts, heat, target.features)
    check_storage(chains, length, target.features)
    longest = min(MAX_AUTOMATIC_ITERATIONS, MAX_STORED_WEIGHTS // (chains * target.features))
    rng = generator(seed)
    with progress(description="PolicyWalk") as bar:
        sampler: LatticeChains | Population
        if is_textbook(target):
            sampler = LatticeChains(target, chains, plain, rng, bar)
            sampler.scatter(scouts, start)
            sampler.warm_up(heat)
        else:
            sampler = _warm_population(target, chains, plain, start, heat, rng, bar)
        particles = sampler.each if isinstance(sampler, Population) else 1
        while True:
            posterior = _posterior(target, *sampler.sample(length), particles)
            if (
                iterations is not None
                or length >= longest
                or posterior.meets(_TARGET_RHAT, _TARGET_ESS)
            ):
                break
            # That stretch was warm-up too. The next is as long as its effective size calls for.
            length = min(_growth(posterior) * length, longest)
    longer = 4 * length if iterations is None or length >= _FIRST_ITERATIONS else None
    next_seed = seed_number(rng.spawn(1)[0])
    posterior.rerun = partial(_run_walk, target, chains, longer, next_seed, None, plain, start)
    return posterior


def _warm_population(
    target: Target,
    chains: int,
    plain: bool,
    start: Weights | None,
    warmup: int,
    rng: np.random.Generator,
    bar: tqdm,
) -> Population:
    """A crop must serve the prior, which may favour what is far off, and then the posterior."""
    target.crop(target.draw(_TRIAL_DRAWS, rng))
    while True:
        population = Population(target, chains, plain, start, rng, bar)
        population.warm_up(warmup)
        if target.nearby is target.evidence or not target.crop(population.positions):
            return population


def _run_nuts(target: Target, chains: int, iterations: int | None, seed: Seed) -> SampledPosterior:
    length = _FIRST_NUTS_ITERATIONS if iterations is None else whole("iterations", iterations, 1)
    check_storage(chains, length, target.features)
    rng = generator(seed)
    posterior = _posterior(target, *nuts.sample(target, chains, length, rng))
    if iterations is None and not posterior.converged and posterior.least_ess >= _PROMISING_ESS:
        return _run_nuts(target, chains, 4 * length, rng)
    posterior.rerun = partial(
        _run_nuts, target, chains, max(4 * length, _FIRST_NUTS_ITERATIONS), seed_number(rng)
    )
    return posterior


def _growth(posterior: SampledPosterior) -> int:
    return int(np.clip(np.ceil(1.3 * _TARGET_ESS / np.fmax(posterior.least_ess, 1)), 2, 8))


def _posterior(
    target: Target,
    positions: np.ndarray,
    heights: np.ndarray,
    accepted: np.ndarray,
    particles: int = 1,
) -> SampledPosterior:
    tutors, shape = None, (*heights.shape, -1)
    if not is_textbook(target):
        positions, tutors = target.report(positions.reshape(heights.size, -1))
    return SampledPosterior(
        describe_problem(target, particles=particles),
        positions.reshape(shape),
        heights,
        float(accepted.mean()),
        None if tutors is None else tutors.reshape(shape),
        target,
    )


def _checked(posterior: SampledPosterior, warn: bool) -> SampledPosterior:
    if warn and not posterior.converged:
        warnings.warn(posterior.verdict(), RuntimeWarning, stacklevel=3)
    return posterior
