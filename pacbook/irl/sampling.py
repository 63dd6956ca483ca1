"""PolicyWalk (Ramachandran and Amir, 2007): Metropolis sampling of the reward."""

import warnings
from typing import Any, Literal

import numpy as np

from pacbook.irl.checks import whole
from pacbook.irl.demonstrations import Worlds, as_demonstrations
from pacbook.irl.likelihoods import DEFAULT_LIKELIHOOD, Likelihood
from pacbook.irl.posteriors import SampledPosterior, describe_problem
from pacbook.irl.priors import Prior, Uniform
from pacbook.irl.walkers import MAX_STORED_WEIGHTS, Walkers, check_storage, neighbour_moves
from pacbook.irl.world import Weights
from pacbook.progress import progress

MAX_CHAINS = 256
MAX_AUTOMATIC_ITERATIONS = 128_000

_WARMUP_PER_FEATURE = 200
_FIRST_ITERATIONS = 2000
_TARGET_RHAT, _TARGET_ESS = 1.02, 400
_STAGES = 8  # of the warm-up; the moves are learnt afresh after each
_COOLING_SHARE = 0.6
_PRIOR_POINTS = 32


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
    moves: Literal["mixed", "plain"] = "mixed",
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
            It is 200 for each feature unless given.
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
    warmup = _WARMUP_PER_FEATURE * features if warmup is None else whole("warmup", warmup, 0)
    check_storage(chains, warmup + length, features)
    if moves not in ("mixed", "plain"):
        raise ValueError(f"moves is 'mixed' or 'plain', not {moves!r}")
    rng, walkers = np.random.default_rng(seed), Walkers(found, likelihood, prior, step)
    problem = describe_problem(found, likelihood, prior, walkers.prior)
    history = walkers.prior.scatter(chains * _PRIOR_POINTS, rng).astype(np.int16)
    history = history.reshape(chains, _PRIOR_POINTS, features)
    walkers.place(history[:, 0] if start is None else walkers.nearest_points(start, chains))

    def propose(history: np.ndarray, count: int) -> np.ndarray:
        if moves == "plain":
            return neighbour_moves((chains, count, features), rng)
        return _mixed_moves(history, count, len(walkers.prior.values), rng)

    with progress(description="PolicyWalk", total=chains * (warmup + length)) as bar:
        stages = np.array_split(_cooling(warmup, problem.observations), _STAGES)
        for temperatures in filter(len, stages):
            stretch = walkers.walk(propose(history, len(temperatures)), temperatures, rng, bar)
            history = np.concatenate([history[:, history.shape[1] // 2 :], stretch.points], axis=1)
        while True:
            stretch = walkers.walk(propose(history, length), 1.0, rng, bar)
            samples = walkers.prior.values[stretch.points]
            rate = float(stretch.accepted.mean())
            posterior = SampledPosterior(problem, samples, stretch.log_posterior, rate)
            if iterations is not None or posterior.meets(_TARGET_RHAT, _TARGET_ESS):
                break
            if length >= MAX_AUTOMATIC_ITERATIONS or 2 * samples.size > MAX_STORED_WEIGHTS:
                break
            # That stretch was warm-up too. The next is twice as long, and learns from all chains.
            history, length = _regroup(walkers, stretch.points, stretch.log_posterior), 2 * length
            bar.total += chains * length
    if warn and not posterior.converged:
        warnings.warn(posterior.verdict(), RuntimeWarning, stacklevel=2)
    return posterior


def _cooling(warmup: int, observations: int) -> np.ndarray:
    """From where all the evidence weighs as much as two observations, down to 1, and then level."""
    cooling = int(warmup * _COOLING_SHARE)
    return np.append(np.geomspace(max(observations / 2, 1), 1, cooling), np.ones(warmup - cooling))


def _mixed_moves(
    history: np.ndarray, count: int, levels: int, rng: np.random.Generator
) -> np.ndarray:
    """Each kind of move is as likely as its reverse, so the Metropolis ratio needs no change."""
    chains, known, features = history.shape
    kind, size = rng.random((2, chains, count, 1), dtype=np.float32)
    leaps = np.where(kind < 0.1, 1, 1 + size * (levels // 2)).astype(np.int16)
    ends = rng.integers(known, size=(2, chains, count)) + known * np.arange(chains)[:, None]
    first, second = history.reshape(-1, features).take(ends, axis=0)
    scale = np.where(kind < 0.9, (0.5 + size) * 1.2 / features**0.5, 1)
    differences = np.rint(scale * (first - second)).astype(np.int16)
    along_one = (kind < 0.4) | ~differences.any(axis=-1, keepdims=True)
    return np.where(along_one, leaps * neighbour_moves((chains, count, features), rng), differences)


def _regroup(walkers: Walkers, points: np.ndarray, log_posterior: np.ndarray) -> np.ndarray:
    """Move stranded chains to the best one, and return the others' points for all to learn from.

    A chain is stranded if its points are so improbable that the whole lattice at that level would
    not outweigh the best chain's one.
    """
    chains, length, features = points.shape
    levels = log_posterior[:, length // 2 :].mean(axis=1)
    stranded = levels < levels.max() - features * np.log(len(walkers.prior.values))
    walkers.place(np.where(stranded[:, None], points[levels.argmax(), -1], points[:, -1]))
    pool = points[~stranded, :: max(length // 1000, 1)].reshape(-1, features)
    return np.tile(pool, (chains, 1, 1))
