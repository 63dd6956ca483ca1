"""In a large world, distant states seldom sway a choice, and then need not be solved."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.world import World
from pacbook.mdp import MDP

LARGE = 1000  # states
_FIRST_RADIUS, _GROWTH = 6, 1.25


def crops(evidence: Evidence) -> Iterator[Evidence]:
    """The evidence in ever wider surroundings of the demonstrated states, while that saves much."""
    steps, radius = {world: evidence.steps_away(world) for world in evidence.worlds}, _FIRST_RADIUS
    furthest = max(each[np.isfinite(each)].max(initial=0) for each in steps.values())
    while radius < _GROWTH * furthest and all(len(item) for item in evidence.demonstrations):
        kept = {world: np.flatnonzero(each <= radius) for world, each in steps.items()}
        if sum(map(len, kept.values())) > 0.6 * evidence.firsts[-1]:
            return
        worlds = {world: _part(world, states) for world, states in kept.items()}
        yield Evidence([_moved(d, worlds[d.world], kept[d.world]) for d in evidence.demonstrations])
        radius = round(radius * _GROWTH)


def _part(world: World, states: np.ndarray) -> World:
    """A world of these states, in which a move to any other stays put."""
    mdp = world.mdp
    pairs = (states[:, None] * mdp.actions + np.arange(mdp.actions)).ravel()
    moves = mdp.transitions[pairs].tocoo()
    inside = np.isin(moves.col, states)
    targets = np.where(inside, states.searchsorted(moves.col), moves.row // mdp.actions)
    table = sparse.coo_array((moves.data, (moves.row, targets)), (len(pairs), len(states)))
    part = MDP(table, discount=mdp.discount, legal=mdp.legal[states], terminal=mdp.terminal[states])
    return World(part, world.features[states], world.feature_names)


def _moved(item: Demonstration, world: World, states: np.ndarray) -> Demonstration:
    landings = item.next_states
    if landings is not None:
        landings = states.searchsorted(landings).clip(max=len(states) - 1)
    return Demonstration(world, states.searchsorted(item.states), item.actions, landings)
