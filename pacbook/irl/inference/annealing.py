"""Searches for the most probable reward. They find a mode, and are not posterior samples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import exp
from typing import Any

import numpy as np

from pacbook.checks import whole
from pacbook.irl.inference.moves import Moves, proposer
from pacbook.irl.inference.posteriors import SAME_PROBABILITY, check_possible
from pacbook.irl.inference.walkers import Walkers, check_storage
from pacbook.irl.model.demonstrations import Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import DEFAULT_LIKELIHOOD, Likelihood
from pacbook.irl.model.priors import Prior, Uniform
from pacbook.irl.model.world import Weights
from pacbook.progress import progress

Schedule = Callable[[int], float]

_PRIOR_POINTS = 64  # long moves are differences of these


def exponential_schedule(iteration: int, start: float = 5.0, rate: float = 0.001) -> float:
    """T = start x exp(-rate x i)."""
    return start * exp(-rate * iteration)


def michini_how_schedule(iteration: int) -> float:
    """1 / T = 25 + i / 50, from Michini and How (2012)."""
    return 1 / (25 + iteration / 50)


@dataclass(frozen=True, eq=False)
class Mode:
    """The most probable weights that a search visited, and how it got there.

    `path` is `[walk, iteration, feature]`, and `trace` is the log posterior along it.
    """

    weights: np.ndarray
    log_posterior: float
    path: np.ndarray = field(repr=False)
    trace: np.ndarray = field(repr=False)


def anneal(
    world: Worlds,
    demonstrations: Any,
    *,
    schedule: Schedule = exponential_schedule,
    **options: Any,
) -> Mode:
    """One walk whose acceptance ratio is raised to 1 / T, where T = schedule(iteration).

    The other options are those of `restart_walks`.
    """
    return restart_walks(world, demonstrations, walks=1, schedule=schedule, **options)


def restart_walks(
    world: Worlds,
    demonstrations: Any,
    *,
    walks: int = 5,
    iterations: int = 4000,
    schedule: Schedule | None = None,
    likelihood: Likelihood = DEFAULT_LIKELIHOOD,
    prior: Prior = Uniform(),  # noqa: B008
    step: float = 0.1,
    moves: Moves = "mixed",
    start: Weights | None = None,
    seed: Any = 0,
) -> Mode:
    """Several walks, each from the last one's most probable point; keep the best of all.

    The first starts from a draw of the prior, unless `start` is given. With a `schedule`, each
    walk is annealed afresh. The other arguments are as in `policy_walk`.
    """
    walkers = Walkers(as_demonstrations(world, demonstrations), likelihood, prior, step)
    features = len(walkers.world.feature_names)
    check_storage(whole("walks", walks, 1), whole("iterations", iterations, 1), features)
    temperatures = 1.0 if schedule is None else _temperatures(schedule, iterations)
    rng = np.random.default_rng(seed)
    propose = proposer(moves, len(walkers.prior.values), rng)
    spread = walkers.prior.scatter(_PRIOR_POINTS, rng)[None]
    best = spread[:, 0] if start is None else walkers.nearest_points(start, 1)
    stretches = []
    with progress(description="searching", total=walks * iterations) as bar:
        for _ in range(walks):
            walkers.place(best)
            height = float(walkers.state.log_posterior[0])
            stretch = walkers.walk(propose(spread, iterations), temperatures, rng, bar)
            stretches.append(stretch)
            heights = stretch.log_posterior[0]
            if heights.max() >= height - SAME_PROBABILITY:
                latest = np.flatnonzero(heights >= heights.max() - SAME_PROBABILITY)[-1]
                best, height = stretch.points[:, latest], float(heights[latest])
    check_possible(height)
    values = walkers.prior.values
    path = values[np.concatenate([stretch.points for stretch in stretches])]
    trace = np.concatenate([stretch.log_posterior for stretch in stretches])
    return Mode(values[best[0]], height, path, trace)


def _temperatures(schedule: Schedule, iterations: int) -> np.ndarray:
    if not callable(schedule):
        raise TypeError(
            "schedule is a function from the iteration to the temperature, such as "
            f"exponential_schedule or michini_how_schedule, not {schedule!r}"
        )
    temperatures = np.fromiter(map(schedule, range(iterations)), float, iterations)
    for index in np.flatnonzero(~((temperatures >= 0) & np.isfinite(temperatures)))[:1]:
        raise ValueError(f"the schedule gives temperature {temperatures[index]} at step {index}")
    return temperatures
