"""How well a reward explains a tutor."""

from typing import Any

import numpy as np

from pacbook.irl.model.demonstrations import Worlds, as_demonstrations
from pacbook.irl.model.world import Weights, World
from pacbook.mdp import evaluate_policy


def policy_loss(world: Worlds, weights: Weights, demonstrations: Any) -> Any:
    """How many demonstrated actions differ from the optimal policy of `weights`.

    The policy breaks ties to the lowest action; counting ties as matches would give the zero
    reward a perfect score. Many weight vectors give an array of losses.
    """
    policies: dict[World, np.ndarray] = {}
    loss = np.zeros((), dtype=np.int64)
    for item in as_demonstrations(world, demonstrations):
        if item.world not in policies:
            policies[item.world] = item.world.policy(weights)
        loss = loss + (policies[item.world][..., item.states] != item.actions).sum(axis=-1)
    return loss if loss.ndim else int(loss)


def value_loss(world: World, weights: Weights, true_weights: Weights, start: Any = None) -> Any:
    """The true value that is lost by following the optimal policy of `weights`.

    It is the loss from `start`, or else the mean over all states that are not terminal. Many
    weight vectors give an array of losses.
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
