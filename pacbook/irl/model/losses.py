"""How well a reward explains a tutor."""

import numpy as np

from pacbook.irl.model.demonstrations import UNSEEN, Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.world import State, Weights, World
from pacbook.mdp import evaluate_policy


def policy_loss(
    world: Worlds, weights: Weights, demonstrations: Demonstrations
) -> int | np.ndarray:
    """How many demonstrated actions differ from the optimal policy of `weights`.

    The policy breaks ties to the lowest action; counting ties as matches would give the zero
    reward a perfect score.

    Args:
        world: as for `infer`.
        weights: one vector, or many.
        demonstrations: with their actions.

    Returns:
        The count, or an array with one for each vector.

    Example:
        >>> world = pb.irl.GridWorld.load()
        >>> pb.irl.policy_loss(world, [1, 0, 0, 0, 0], [("A2", "LEFT"), ("B1", "UP")])
        1
    """
    policies: dict[World, np.ndarray] = {}
    loss = np.zeros((), dtype=np.int64)
    for item in as_demonstrations(world, demonstrations):
        if (item.actions == UNSEEN).any():
            raise ValueError(
                "the policy loss needs every action; posterior.score takes states alone"
            )
        if item.world not in policies:
            policies[item.world] = item.world.policy(weights)
        loss = loss + (policies[item.world][..., item.states] != item.actions).sum(axis=-1)
    return loss if loss.ndim else int(loss)


def value_loss(
    world: World, weights: Weights, true_weights: Weights, start: State | None = None
) -> float | np.ndarray:
    """The true value that is lost by following the optimal policy of `weights`.

    Args:
        world: where the policy acts.
        weights: one vector, or many.
        true_weights: the reward by which the policy is judged.
        start: the state to judge from; the mean over all that are not terminal, unless given.

    Returns:
        The loss, or an array with one for each vector.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\nslip: 0\\na! . . b!")
        >>> round(pb.irl.value_loss(world, [0, 1], [1, 0], start="A2"), 2)
        0.9
    """
    true = world.mdp.with_rewards(world.rewards(true_weights))
    states = ~true.terminal if start is None else [world.state_index(start)]
    if true.terminal.all():
        raise ValueError("every state of this world is terminal, so there is no value to lose")
    best = world.q_values(true_weights).max(axis=1)[states]
    policies = world.policy(weights)
    rows = policies.reshape(-1, true.states)
    distinct = {policy.tobytes(): policy for policy in rows}
    lost = {
        key: np.maximum(best - evaluate_policy(true, policy)[states], 0).mean()
        for key, policy in distinct.items()
    }
    losses = [lost[policy.tobytes()] for policy in rows]
    return np.reshape(losses, policies.shape[:-1]) if policies.ndim > 1 else float(losses[0])
