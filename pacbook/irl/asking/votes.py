"""A demonstration from every cell, the policy by majority vote, and the reward nearest to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from pacbook.checks import whole
from pacbook.irl.asking.interviews import Interview, Person
from pacbook.irl.model.demonstrations import Demonstration, Worlds, as_demonstrations
from pacbook.irl.model.losses import policy_loss
from pacbook.irl.model.priors import lattice
from pacbook.irl.model.tutor import MAX_STEPS, Tutor
from pacbook.irl.model.world import World
from pacbook.progress import progress

_POPULATION_PER_FEATURE = 24
_PATIENCE = 15  # generations without progress


def ask_every_cell(
    tutor: Tutor | Person, world: World, repeats: int = 5, seed: Any = 0
) -> Demonstration:
    """Ask for one action in every state that is not terminal, and go round `repeats` times."""
    states = np.flatnonzero(~world.mdp.terminal)
    whole("states x repeats", len(states) * whole("repeats", repeats, 1), 1, MAX_STEPS)
    return Interview(tutor, seed).ask(world, np.tile(states, repeats))


def count_actions(demonstrations: Iterable[Demonstration]) -> dict[World, np.ndarray]:
    """How often each `[state, action]` was seen, in each world."""
    counts: dict[World, np.ndarray] = {}
    for item in demonstrations:
        if item.world not in counts:
            counts[item.world] = np.zeros(item.world.mdp.legal.shape, dtype=np.int64)
        np.add.at(counts[item.world], (item.states, item.actions), 1)
    return counts


def majority_policy(world: World, demonstrations: Any) -> Demonstration:
    """The commonest action in each state that was seen, ties to the lowest, as a demonstration."""
    counts = count_actions(as_demonstrations(world, demonstrations))
    if not all(map(world.same_as, counts)):
        raise ValueError("a policy belongs to one map, but a demonstration was given on another")
    votes = np.sum(list(counts.values()), axis=0)
    states = np.flatnonzero(votes.any(axis=1))
    return Demonstration(world, states, votes[states].argmax(axis=1))


def nearest_reward(world: Worlds, policy: Any, *, step: float = 0.1, seed: Any = 0) -> np.ndarray:
    """The weights on the lattice whose optimal policy differs least from `policy`.

    The count of differences, `policy_loss`, is flat almost everywhere, so the search is by
    differential evolution (Storn and Price). Only a loss of zero is surely the least.
    """
    found, values = as_demonstrations(world, policy), lattice(step)
    features = len(found[0].world.feature_names)
    losses: list[float] = []

    def loss(points: np.ndarray) -> np.ndarray:
        return policy_loss(None, values[points.T.astype(int)], found)

    def stalled(intermediate_result: Any) -> bool:
        losses.append(intermediate_result.fun)
        bar.update()
        return losses[-1] == 0 or losses.count(losses[-1]) > _PATIENCE

    rng, population = np.random.default_rng(seed), "latinhypercube"
    with progress(description="nearest reward") as bar:
        for strategy in ("rand1bin", "best1bin"):  # roam, and then close in on the best point
            losses.clear()
            result = differential_evolution(
                loss,
                [(0, len(values) - 1)] * features,
                strategy=strategy,
                popsize=_POPULATION_PER_FEATURE,
                tol=0,
                recombination=0.9,
                rng=rng,
                callback=stalled,
                polish=False,
                init=population,
                updating="deferred",
                integrality=[True] * features,
                vectorized=True,
            )
            population = result.population
    return values[result.x.astype(int)]
