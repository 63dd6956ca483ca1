"""Searches for the most probable reward. They find a mode, and are not posterior samples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import exp

import numpy as np
from tqdm import tqdm

from pacbook.checks import whole
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.inference.lattice import LatticeChains, is_textbook
from pacbook.irl.inference.population import free_directions, random_steps
from pacbook.irl.inference.posteriors import SAME_PROBABILITY, check_possible
from pacbook.irl.inference.sampling import Moves, check_storage, is_plain
from pacbook.irl.inference.target import Target
from pacbook.irl.model.demonstrations import Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import Prior
from pacbook.irl.model.world import Weights
from pacbook.progress import progress
from pacbook.seeds import Seed, generator

Schedule = Callable[[int], float]

_PRIOR_POINTS = 64  # long moves on a lattice are differences of these
_LOOKAHEAD = 4  # proposals solved at once, in case all but the last are rejected


def exponential_schedule(iteration: int, start: float = 5.0, rate: float = 0.001) -> float:
    """T = start x exp(-rate x i).

    Args:
        iteration: i.
        start: the first temperature.
        rate: how quickly it falls.

    Returns:
        The temperature.

    Example:
        >>> round(pb.irl.exponential_schedule(1000), 2)
        1.84
    """
    return start * exp(-rate * iteration)


def michini_how_schedule(iteration: int) -> float:
    """1 / T = 25 + i / 50, from Michini and How (2012).

    Args:
        iteration: i.

    Returns:
        The temperature.

    Example:
        >>> pb.irl.michini_how_schedule(0)
        0.04
    """
    return 1 / (25 + iteration / 50)


@dataclass(frozen=True, eq=False)
class Mode:
    """The most probable weights that a search visited, and how it got there.

    Attributes:
        weights, log_posterior: the best point, and its height.
        path: the weights as `[walk, iteration, feature]`.
        trace: the log posterior along the path.

    Example:
        >>> pb.irl.anneal(pb.irl.GridWorld.load(), [("A2", "LEFT")], iterations=50).path.shape
        (1, 50, 5)
    """

    weights: np.ndarray
    log_posterior: float
    path: np.ndarray = field(repr=False)
    trace: np.ndarray = field(repr=False)


def anneal(
    world: Worlds,
    demonstrations: Demonstrations,
    *,
    schedule: Schedule = exponential_schedule,
    iterations: int = 4000,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    step: float | None = None,
    moves: Moves = "mixed",
    start: Weights | None = None,
    seed: Seed = 0,
) -> Mode:
    """Search for the most probable weights by one walk that cools as it goes.

    Args:
        world, demonstrations, likelihood, prior, step, moves, start, seed: as for `policy_walk`.
        schedule: the temperature T at each iteration. The acceptance ratio is raised to 1 / T.
        iterations: the length of the walk.

    Returns:
        The best weights that it visited, and its path.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> tea, rain = pb.irl.anneal(world, [("A3", "RIGHT")] * 5, iterations=500).weights
        >>> bool(tea > rain)
        True
    """
    target = Target(Evidence(as_demonstrations(world, demonstrations)), likelihood, prior, step)
    return _search(target, 1, iterations, schedule, is_plain(moves), start, generator(seed))


def restart_walks(
    world: Worlds,
    demonstrations: Demonstrations,
    *,
    walks: int = 5,
    iterations: int = 4000,
    schedule: Schedule | None = None,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    step: float | None = None,
    moves: Moves = "mixed",
    start: Weights | None = None,
    seed: Seed = 0,
) -> Mode:
    """Search by several walks, each from the most probable point so far.

    Args:
        world, demonstrations, likelihood, prior, step, moves, start, seed: as for `policy_walk`.
        walks, iterations: how many walks, and the length of each.
        schedule: if given, each walk is annealed afresh.

    Returns:
        The best weights of all, and the paths.

    Example:
        >>> world = pb.irl.GridWorld.load()
        >>> pb.irl.restart_walks(world, [("A2", "LEFT")], walks=2, iterations=50).trace.shape
        (2, 50)
    """
    target = Target(Evidence(as_demonstrations(world, demonstrations)), likelihood, prior, step)
    return _search(target, walks, iterations, schedule, is_plain(moves), start, generator(seed))


def _search(
    target: Target,
    walks: int,
    iterations: int,
    schedule: Schedule | None,
    plain: bool,
    start: Weights | None,
    rng: np.random.Generator,
) -> Mode:
    check_storage(whole("walks", walks, 1), whole("iterations", iterations, 1), target.features)
    temperatures = np.ones(iterations) if schedule is None else _temperatures(schedule, iterations)
    paths, traces = [], []
    with progress(description="searching", total=walks * iterations) as bar:
        if is_textbook(target):
            chain = LatticeChains(target, 1, plain, rng, bar)
            chain.scatter(1, start, _PRIOR_POINTS)
            best, height = chain.prior.values[chain.points], chain.log_posterior[0]
        else:
            best = target.draw(1, rng) if start is None else target.start(start, 1, 1, rng)
            height = target.height(best, target.log_likelihood(best))[0]
        for _ in range(walks):
            if is_textbook(target):
                chain.place(chain.prior.nearest(best))
                stretch = chain.walk(iterations, temperatures)
                path, trace = chain.prior.values[stretch.points[0]], stretch.log_posterior[0]
            else:
                path, trace = _walk(target, best, temperatures, plain, rng, bar)
            paths.append(target.report(path)[0])
            traces.append(trace)
            if trace.max() >= height - SAME_PROBABILITY:
                latest = np.flatnonzero(trace >= trace.max() - SAME_PROBABILITY)[-1]
                best, height = path[latest][None], trace[latest]
    check_possible(height)
    return Mode(target.report(best)[0][0], float(height), np.array(paths), np.array(traces))


def _walk(
    target: Target,
    start: np.ndarray,
    temperatures: np.ndarray,
    plain: bool,
    rng: np.random.Generator,
    bar: tqdm,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and heights of one walk over continuous weights."""
    count, work, done = len(temperatures), target.evidence.workspace(1), 0
    moves = random_steps(target, free_directions(target), count, plain, rng)
    allowances = temperatures * np.log1p(-rng.random(count))
    path, trace = np.empty(moves.shape), np.empty(count)
    position, height = start[0], target.height(start, target.log_likelihood(start, work))[0]
    length = np.linalg.norm(position[: target.features])
    while done < count:
        ahead = slice(done, done + _LOOKAHEAD)
        proposals = position + moves[ahead]
        if target.prior is None:  # nothing else would keep a direction's length from drifting
            weights = proposals[:, : target.features]
            weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
        heights = target.height(proposals, target.log_likelihood(proposals, work))
        accepted = (heights >= height + allowances[ahead]) & (target.log_prior(proposals) > -np.inf)
        last = int(accepted.argmax()) if accepted.any() else len(proposals) - 1
        path[ahead], trace[ahead] = position, height
        if accepted[last]:
            position, height = proposals[last], heights[last]
        path[done + last], trace[done + last] = position, height
        done += last + 1
        bar.update(last + 1)
    return path, trace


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
