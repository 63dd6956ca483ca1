"""A demonstration from every cell, the policy by majority vote, and the reward nearest to it."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import OptimizeResult, differential_evolution

from pacbook.checks import whole
from pacbook.irl.asking.interviews import Interview, Person
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.model.demonstrations import (
    UNSEEN,
    Demonstration,
    Demonstrations,
    Worlds,
    as_demonstrations,
)
from pacbook.irl.model.losses import policy_loss
from pacbook.irl.model.priors import lattice
from pacbook.irl.model.tutor import MAX_STEPS, Tutor
from pacbook.irl.model.world import World
from pacbook.progress import progress
from pacbook.seeds import Seed, generator

_POPULATION_PER_FEATURE = 24
_PATIENCE = 15  # generations without progress


def ask_every_cell(
    tutor: Tutor | Person, world: World, repeats: int = 5, seed: Seed = 0
) -> Demonstration:
    """Ask for one action in every state that is not terminal, and go round again.

    Args:
        tutor: who is asked.
        world: the map.
        repeats: how many times to go round.
        seed: the seed of a `Tutor`'s choices, and of where the moves lead.

    Returns:
        The answers, round by round.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> len(pb.irl.asking.ask_every_cell(tutor, tutor.world, repeats=2))
    126
    """
    states = np.flatnonzero(~world.mdp.terminal)
    whole("states x repeats", len(states) * whole("repeats", repeats, 1), 1, MAX_STEPS)
    return Interview(tutor, seed).ask(world, np.tile(states, repeats))


def count_actions(demonstrations: Iterable[Demonstration]) -> dict[World, np.ndarray]:
    """How often each `[state, action]` was seen, in each world."""
    counts: dict[World, np.ndarray] = {}
    for item in demonstrations:
        if (item.actions == UNSEEN).any():
            raise ValueError("this needs the tutor's actions; `infer` takes states alone")
        if item.world not in counts:
            counts[item.world] = np.zeros(item.world.mdp.legal.shape, dtype=np.int64)
        np.add.at(counts[item.world], (item.states, item.actions), 1)
    return counts


def majority_policy(world: World, demonstrations: Demonstrations) -> Demonstration:
    """The commonest action in each state that was seen, ties to the lowest.

    Args:
        world: the one map on which the demonstrations were given.
        demonstrations: one or several, such as the answers to `ask_every_cell`.

    Returns:
        The policy, as a demonstration with one step for each state.

    >>> votes = [("D7", "UP"), ("D7", "LEFT"), ("D7", "LEFT")]
    >>> pb.irl.asking.majority_policy(pb.irl.GridWorld.load("default"), votes)
    Demonstration(1 steps: D7 LEFT)
    """
    counts = count_actions(as_demonstrations(world, demonstrations))
    if not all(map(world.same_as, counts)):
        raise ValueError("a policy belongs to one map, but a demonstration was given on another")
    votes = np.sum(list(counts.values()), axis=0)
    states = np.flatnonzero(votes.any(axis=1))
    return Demonstration(world, states, votes[states].argmax(axis=1))


def nearest_reward(
    world: Worlds, policy: Demonstrations, *, step: float | None = None, seed: Seed = 0
) -> np.ndarray:
    """The weights whose optimal policy differs least from `policy`.

    The count of differences, `policy_loss`, is flat almost everywhere, so the search is by
    differential evolution (Storn and Price). Only a loss of zero is surely the least.

    Args:
        world: the world of a policy that is a list of pairs, or None.
        policy: the actions to match, such as those of `majority_policy`.
        step: the spacing of a lattice in [-1, 1] to search. Unless given, the weights are
            continuous, and scaled so that the largest, times its feature's range, is 1 or -1.
        seed: the seed of the search.

    Returns:
        One of the many rewards that are nearest.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> world.policy(pb.irl.asking.nearest_reward(world, [("A2", "LEFT")]))[world.start].item()
    1
    """
    found = as_demonstrations(world, policy)
    ranges = Evidence(found).ranges
    reach = 1 if step is None else len(lattice(step)) // 2
    losses: list[float] = []

    def weights(points: np.ndarray) -> np.ndarray:
        if step is not None:
            return (points * step).round(12)
        return points / np.abs(points).max(axis=-1, keepdims=True) / ranges

    def stalled(intermediate_result: OptimizeResult) -> bool:
        losses.append(intermediate_result.fun)
        bar.update()
        return losses[-1] == 0 or losses.count(losses[-1]) > _PATIENCE

    rng, population = generator(seed), "latinhypercube"
    with progress(description="nearest reward") as bar:
        for strategy in ("rand1bin", "best1bin"):  # roam, and then close in on the best point
            losses.clear()
            result = differential_evolution(
                lambda points: policy_loss(None, weights(points.T), found),
                [(-reach, reach)] * len(ranges),
                strategy=strategy,
                popsize=_POPULATION_PER_FEATURE,
                tol=0,
                recombination=0.9,
                rng=rng,
                callback=stalled,
                polish=False,
                init=population,
                updating="deferred",
                integrality=step is not None,
                vectorized=True,
            )
            population = result.population
    return weights(result.x)
