"""Gymnasium's toy-text envs as worlds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacbook.irl.model.world import Table, World
from pacbook.mdp import MDP
from pacbook.mdp.toytext import Model, read_model

if TYPE_CHECKING:
    import gymnasium


def toy_text_world(
    env: "gymnasium.Env",
    features: Table | Mapping[str, ArrayLike],
    feature_names: Sequence[str] | None = None,
    *,
    discount: float = 0.95,
    action_names: Sequence[str] | None = None,
) -> World:
    """The dynamics of an env with a `P` table, such as FrozenLake or Taxi, without its rewards.

    A final state pays features by state once, and those by action never, since none is taken
    there. States keep their numbers. If an episode can end in a state from which others go on, one
    more state is added to stand for that end.

    Args:
        env: the env.
        features: an array as in `World`, or a dict from each name to an array by `[state]` or
            `[state, action]`. A grid such as FrozenLake's `desc == b"H"` counts as one by state.
        feature_names, action_names: as in `World`.
        discount: gamma.

    Returns:
        The world, which starts where the env does if that is always the same state.

    Example:
        >>> env = gym.make("FrozenLake-v1")
        >>> pb.irl.toy_text_world(env, {"goal": env.unwrapped.desc == b"G"})
        World(MDP(16 states, 4 actions, discount 0.95), features goal)
    """
    model = read_model(env)
    states, actions = model.rewards.shape
    moves = model.transitions
    arriving = moves.multiply(model.terminal) + model.continuing.multiply(~model.terminal)
    lost = (1 - arriving.sum(axis=1)) * ~np.repeat(model.terminal, actions)
    if isinstance(features, Mapping):
        feature_names = list(features)
        features = np.stack([_by_pair(name, features[name], model) for name in features], axis=2)
    else:
        by_action = np.shape(features)[:-1] != (states,)
        features = World(MDP(moves, discount=discount), features).features
        features = np.where(model.terminal[:, None, None] & by_action, 0, features)
    if lost.max() <= 1e-9:
        mdp = MDP(arriving, discount=discount, terminal=model.terminal)
    else:
        features = np.pad(features, [(0, 1), (0, 0), (0, 0)])
        extended = sparse.hstack([arriving, (lost * (lost > 1e-9))[:, None]], format="coo")
        extended.resize((states + 1) * actions, states + 1)
        mdp = MDP(extended, discount=discount, terminal=np.append(model.terminal, True))
    start = None if model.start is None or model.start.max() < 1 else model.start.argmax()
    return World(mdp, features, feature_names, action_names=action_names, start=start)


def _by_pair(name: str, feature: Any, model: Model) -> np.ndarray:
    states, actions = model.rewards.shape
    amounts = np.asarray(feature, dtype=float)
    if amounts.size != states and amounts.shape != (states, actions):
        raise ValueError(
            f"feature {name!r} has shape {amounts.shape}: give one amount for each of the "
            f"{states} states, or shape ({states}, {actions})"
        )
    if amounts.size != states:
        return np.where(model.terminal[:, None], 0, amounts)
    return np.broadcast_to(amounts.reshape(states, -1), (states, actions))
