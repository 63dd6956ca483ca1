"""The No-U-Turn Sampler, from nutpie, for rewards with many features."""

import math
from collections.abc import Callable

import joblib
import numpy as np
from scipy.special import ndtr

from pacbook.irl.inference.evidence import log_likelihood_and_gradient, tutor_numbers
from pacbook.irl.inference.target import TUTOR, TUTOR_MEANS, TUTOR_SPREADS, Target
from pacbook.irl.model.densities import Box, Sphere
from pacbook.irl.model.likelihoods import Boltzmann
from pacbook.jit import compiled
from pacbook.progress import watched_stream
from pacbook.seeds import seed_number

_TUNING, _DEPTH = 400, 8
_SHARP = 120.0  # a confidence at which the likelihood is a staircase, whose gradient says little


def has_gradient(target: Target) -> bool:
    """Whether the posterior is smooth: a tutor of the Boltzmann family, and no constraints."""
    smooth = target.learned or type(target.likelihood) is Boltzmann
    return smooth and (target.prior is None or target.prior.constraints is None)


def is_sharp(target: Target, rng: np.random.Generator) -> bool:
    """Whether the tutor is all but exact, by a short pilot run."""
    weights, tutors = target.report(_draw(target, 1, 30, 150, 6, rng)[0])
    confidence = target.likelihood.confidence if tutors is None else tutors[:, 0]  # type: ignore[union-attr]
    lengths = np.linalg.norm(weights * target.evidence.ranges, axis=1)
    return bool(np.median(confidence * lengths) > _SHARP)


def sample(
    target: Target, chains: int, iterations: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions `[chain, draw, coordinate]`, their log posteriors, and each chain's acceptance."""
    positions = _draw(target, chains, iterations, max(_TUNING, iterations // 2), _DEPTH, rng)
    moved = np.diff(positions, axis=1).any(axis=2).sum(axis=1) / max(iterations - 1, 1)
    levels = target.log_likelihood(np.concatenate(positions)).reshape(chains, -1)
    return positions, target.height(positions, levels), moved


def _draw(
    target: Target, chains: int, iterations: int, tuning: int, depth: int, rng: np.random.Generator
) -> np.ndarray:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    features, size = target.features, target.features + len(TUTOR) * target.learned

    def start(seed: int) -> np.ndarray:
        """Any weights, and a vague tutor, under which the slope can be followed."""
        scores = np.random.default_rng(seed).normal(size=size)
        scores[features:] = 0.3 * scores[features:] - np.eye(1, size - features)[0]
        return scores

    model = from_pyfunc(
        size,
        lambda: log_density(target),
        lambda *_: lambda scores: {"scores": scores},
        [np.dtype(float)],
        [(size,)],
        ["scores"],
        make_initial_point_fn=start,
    )
    trace = nutpie.sample(
        model,
        draws=iterations,
        tune=tuning,
        chains=chains,
        cores=min(chains, joblib.cpu_count()),
        seed=seed_number(rng),
        save_warmup=False,
        progress_bar=watched_stream() is not None,
        low_rank_modified_mass_matrix=True,
        maxdepth=depth,
    )
    positions = np.array(trace.posterior["scores"])
    if positions.shape[:2] != (chains, iterations) or np.isnan(positions).any():
        raise KeyboardInterrupt  # nutpie swallows it, and returns what it has
    positions[..., :features] = _to_weights(target)(positions[..., :features])[0]
    return positions


def log_density(target: Target) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """One chain's log posterior and its gradient, in scores whose prior is standard normal."""
    evidence, features, to_weights = target.evidence, target.features, _to_weights(target)
    problem = evidence.planner, evidence.workspace(1), evidence.counts
    given = None if target.likelihood is None else tutor_numbers(target.likelihood)
    power = target.density.power if isinstance(target.density, Sphere) else 0
    by_logit, ranges = np.empty(features + 2), evidence.ranges

    def evaluate(scores: np.ndarray) -> tuple[float, np.ndarray]:
        weights, slopes = to_weights(scores[:features])
        weights, slopes = weights / target.units, slopes / target.units
        tutor = _tutor(scores[features:], weights * ranges) if given is None else given
        total = log_likelihood_and_gradient(
            *problem, tutor[0] * weights, tutor[1], tutor[2], by_logit
        )
        log_prior, gradient = _chain_rule(by_logit, scores, weights, slopes, tutor, ranges, power)
        return total + log_prior, gradient

    return evaluate


@compiled()
def _tutor(scores: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """As `tutors_at`, for one position."""
    tutor = np.empty(len(scores))
    for part in range(len(scores)):
        odds = math.exp(TUTOR_MEANS[part] + TUTOR_SPREADS[part] * min(scores[part], 8.0))
        tutor[part] = odds / (1 + odds if part else math.sqrt((spans * spans).sum()))
    return tutor


@compiled()
def _chain_rule(
    by_logit: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    tutor: np.ndarray,
    ranges: np.ndarray,
    power: int,
) -> tuple[float, np.ndarray]:
    """The log prior, and the log posterior's gradient in the scores."""
    features, gradient, by_confidence, length, radius = len(weights), -scores, 0.0, 0.0, 0.0
    for feature in range(features):
        by_confidence += by_logit[feature] * tutor[0] * weights[feature]  # in its log
        length += (weights[feature] * ranges[feature]) ** 2
        radius += scores[feature] ** 2
    learned = len(scores) > features
    for feature in range(features):
        stretch = learned * by_confidence * weights[feature] * ranges[feature] ** 2 / length
        gradient[feature] += (by_logit[feature] * tutor[0] - stretch) * slopes[feature]
        gradient[feature] += power * scores[feature] / radius
    for part in range(len(scores) - features):
        by_odds = by_logit[features + part - 1] * tutor[part] * (1 - tutor[part])
        gradient[features + part] += TUTOR_SPREADS[part] * (by_odds if part else by_confidence)
    return (power * math.log(radius) - (scores * scores).sum()) / 2, gradient


def _to_weights(target: Target) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]:
    """From standard scores to the weights at the same quantiles of the prior, and their slopes."""
    if not isinstance(target.density, Box):
        return lambda scores: (scores, 1.0)
    table, rows = target.density.table, np.arange(target.features)
    masses = np.exp(table.log_masses)
    totals = (masses.cumsum(axis=1) + rows[:, None]).ravel()

    def convert(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = ndtr(scores.clip(-6, 6)) + rows
        cells = totals.searchsorted(levels)
        slopes = table.step / masses.ravel()[cells]
        ends = table.values[cells % masses.shape[1]] + table.step / 2
        density = np.exp(-np.square(scores) / 2) / math.sqrt(2 * math.pi)
        return (ends - slopes * (totals[cells] - levels)).clip(-1, 1), slopes * density

    return convert
