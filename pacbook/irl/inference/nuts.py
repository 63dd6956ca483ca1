"""The No-U-Turn Sampler, from nutpie, for rewards with many features."""

import math
from collections.abc import Callable

import joblib
import numpy as np
from scipy.special import ndtr

from pacbook.irl.inference.evidence import log_likelihood_and_gradient, tutor_numbers
from pacbook.irl.inference.target import TUTOR_MEANS, TUTOR_SPREADS, Target
from pacbook.irl.model.densities import Box, Sphere
from pacbook.irl.model.likelihoods import Boltzmann
from pacbook.jit import compiled
from pacbook.progress import watched_stream
from pacbook.seeds import seed_number

_TUNING = 400


def has_gradient(target: Target) -> bool:
    """Whether the posterior is smooth: a tutor of the Boltzmann family, and no constraints."""
    smooth = target.learned or type(target.likelihood) is Boltzmann
    return smooth and (target.prior is None or target.prior.constraints is None)


def sample(
    target: Target, chains: int, iterations: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions `[chain, draw, coordinate]`, their log posteriors, and each chain's acceptance."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size = target.features + 3 * target.learned
    model = from_pyfunc(
        size,
        lambda: log_density(target),
        lambda *_: lambda scores: {"scores": scores},
        [np.dtype(float)],
        [(size,)],
        ["scores"],
        make_initial_point_fn=lambda seed: (
            np.random.default_rng(seed).normal(size=size)
            * np.where(np.arange(size) < target.features, 1, 0.3)
            - (np.arange(size) == target.features)
        ),
    )
    trace = nutpie.sample(
        model,
        draws=iterations,
        tune=max(_TUNING, iterations // 2),
        chains=chains,
        cores=min(chains, joblib.cpu_count()),
        seed=seed_number(rng),
        save_warmup=False,
        progress_bar=watched_stream() is not None,
        low_rank_modified_mass_matrix=True,
        maxdepth=8,
    )
    positions = np.array(trace.posterior["scores"])
    moved = np.diff(positions, axis=1).any(axis=2).sum(axis=1) / max(iterations - 1, 1)
    if isinstance(target.density, Box):
        positions[..., : target.features] = _quantiles(target.density)(
            positions[..., : target.features]
        )[0]
    log_likelihood = target.log_likelihood(positions.reshape(-1, size))
    return positions, target.height(positions, log_likelihood.reshape(chains, -1)), moved


def log_density(target: Target) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """One chain's log posterior and its gradient, in coordinates whose prior is standard normal."""
    evidence, features, density = target.evidence, target.features, target.density
    work, spans = evidence.workspace(1), evidence.ranges / target.units
    fixed = None if target.likelihood is None else tutor_numbers(target.likelihood)
    to_weights = _quantiles(density) if isinstance(density, Box) else lambda scores: (scores, 1.0)
    power = density.power if isinstance(density, Sphere) else 0
    by = np.empty(features + 2)

    def evaluate(scores: np.ndarray) -> tuple[float, np.ndarray]:
        weights, slopes = to_weights(scores[:features])
        tutor = _tutor(scores[features:], weights * spans) if fixed is None else fixed
        logits = tutor[0] * weights / target.units
        total = log_likelihood_and_gradient(
            evidence.planner, work, evidence.counts, logits, tutor[1], tutor[2], by
        )
        return _chain_rule(
            total, by, scores, weights, slopes, logits, tutor, spans, target.units, power
        )

    return evaluate


@compiled()
def _tutor(scores: np.ndarray, spans: np.ndarray) -> np.ndarray:
    tutor = np.exp(TUTOR_MEANS + TUTOR_SPREADS * np.minimum(scores, 8.0))
    tutor[0] /= math.sqrt((spans * spans).sum())
    for part in (1, 2):
        tutor[part] /= 1 + tutor[part]
    return tutor


@compiled()
def _chain_rule(
    total: float,
    by: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray | float,
    logits: np.ndarray,
    tutor: np.ndarray,
    spans: np.ndarray,
    units: np.ndarray,
    power: int,
) -> tuple[float, np.ndarray]:
    features, gradient = len(weights), -scores
    by_weight = by[:features] * tutor[0] / units
    if len(scores) > features:
        stretch = (by[:features] * logits).sum()
        by_weight -= stretch * weights * spans**2 / ((weights * spans) ** 2).sum()
        gradient[features] += TUTOR_SPREADS[0] * stretch
        for part in (1, 2):
            gradient[features + part] += (
                TUTOR_SPREADS[part] * by[features + part - 1] * tutor[part] * (1 - tutor[part])
            )
    squares = (weights * weights).sum()
    by_weight = by_weight * slopes + power * weights / squares
    for feature in range(features):
        gradient[feature] += by_weight[feature]
    return total + (power * math.log(squares) - (scores * scores).sum()) / 2, gradient


def _quantiles(box: Box) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """From standard scores to the weights at the same quantiles of the prior, and their slopes."""
    masses, step = np.exp(box.table.log_masses), box.table.step
    rows = np.arange(len(masses))
    totals = (masses.cumsum(axis=1) + rows[:, None]).ravel()

    def convert(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = ndtr(scores.clip(-6, 6)) + rows
        cells = totals.searchsorted(levels)
        slopes = step / masses.ravel()[cells]
        weights = (
            box.table.values[cells % masses.shape[1]] + step / 2 - slopes * (totals[cells] - levels)
        )
        return weights.clip(-1, 1), slopes * np.exp(-np.square(scores) / 2) / math.sqrt(2 * math.pi)

    return convert
