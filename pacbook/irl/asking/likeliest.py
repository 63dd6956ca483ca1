"""From rewards to routes: where each reward's optimal policy would go."""

import numpy as np

from pacbook.checks import whole
from pacbook.irl.model.tutor import MAX_STEPS
from pacbook.irl.model.world import State, Weights, World


def likeliest_routes(
    world: World, weights: Weights, start: State | None = None, steps: int = 20
) -> list[np.ndarray]:
    """The states that each reward's optimal policy visits, if every move has its likeliest result.

    Leaving out the slips gives one route for each reward, so routes differ only where the rewards
    disagree.

    Args:
        world: where to walk.
        weights: one reward, or many, such as `posterior.draw(64)`.
        start: where every route begins; the world's own start unless given.
        steps: the most moves in a route. It also ends in a terminal state.

    Returns:
        An array of states for each reward.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> pb.irl.asking.likeliest_routes(world, [[1, 0], [0, 1]])
    [array([1, 0]), array([1, 2])]
    """
    first = world.start if start is None else world.state_index(start)
    if first is None:
        raise ValueError("this world has no start of its own, so give one")
    rows, mdp = world.weight_array(weights).reshape(-1, len(world.feature_names)), world.mdp
    whole("rewards x steps", len(rows) * whole("steps", steps, 0), 0, MAX_STEPS)
    policies, each = world.policy(rows), np.arange(len(rows))
    landings = mdp.transitions.argmax(axis=1).reshape(mdp.legal.shape)
    landings[mdp.terminal] = np.flatnonzero(mdp.terminal)[:, None]
    routes = np.full((steps + 1, len(rows)), first)
    for step in range(steps):
        routes[step + 1] = landings[routes[step], policies[each, routes[step]]]
    lengths = 1 + (~mdp.terminal[routes[:-1]]).sum(axis=0)
    return [route[:length] for route, length in zip(routes.T, lengths, strict=True)]
