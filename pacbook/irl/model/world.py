"""An MDP whose reward is unknown, but linear in features that are known."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacbook.checks import whole
from pacbook.irl.inference.lanes import LANES
from pacbook.irl.inference.planner import Planner, build_planner, fill_q_values, new_workspace
from pacbook.mdp import MDP, Solution, evaluate_policy, greedy, policy_iteration
from pacbook.progress import progress

MAX_DISCOUNT = 0.99999
MAX_FEATURES = 100
MAX_Q_VALUES = 250_000_000

Weights = ArrayLike | Mapping[str, float]


class World:
    """Any finite MDP, with the reward R(s, a) = w . phi(s, a) for some weights w.

    Args:
        mdp: the dynamics. Its rewards are ignored, and its discount must be below 1, since some
            weights make a loop pay for ever.
        features: phi, dense or sparse: `[state, feature]`, `[state, action, feature]`, or one
            row for each pair at `state * actions + action`.
        feature_names: one for each feature.
        action_names: one for each action; demonstrations may use them in place of numbers.
        start: the state in which a tutor starts unless told otherwise.
    """

    def __init__(
        self,
        mdp: MDP,
        features: Any,
        feature_names: Sequence[str] | None = None,
        *,
        action_names: Sequence[str] | None = None,
        start: Any = None,
    ) -> None:
        if mdp.discount > MAX_DISCOUNT:
            raise ValueError(
                f"inverse RL needs a discount of at most {MAX_DISCOUNT}, not {mdp.discount:g}: "
                "under some weights a loop would pay for ever"
            )
        self.mdp = mdp
        self.features = _pair_features(features, mdp)
        count = self.features.shape[2]
        self.feature_names = _names("feature", feature_names, [f"w{i}" for i in range(count)])
        self.action_names = _names("action", action_names, [str(a) for a in range(mdp.actions)])
        self.start = None if start is None else self.state_index(start)

    def __repr__(self) -> str:
        return f"World({self.mdp!r}, features {', '.join(self.feature_names)})"

    def state_index(self, state: Any) -> int:
        """The number of a state, checked."""
        index = _as_index(state)
        if index is None or not 0 <= index < self.mdp.states:
            raise ValueError(f"unknown state {state!r}: states are 0 to {self.mdp.states - 1}")
        return index

    def state_label(self, index: int) -> Any:
        """A state as people write it."""
        return int(index)

    def action_index(self, action: Any) -> int:
        """The number of an action that is given by number or by name, in any letter case."""
        names = [name.casefold() for name in self.action_names]
        name = action.strip().casefold() if isinstance(action, str) else None
        index = names.index(name) if name in names else _as_index(action)
        if index is None or not 0 <= index < len(names):
            raise ValueError(f"unknown action {action!r}: use {', '.join(self.action_names)}")
        return index

    def weight_array(self, weights: Weights) -> np.ndarray:
        """Checked weights `[..., feature]`, from numbers in order or a dict by feature name."""
        names = self.feature_names
        if isinstance(weights, Mapping) or hasattr(weights, "to_dict"):
            named = dict(weights)  # type: ignore[arg-type]
            if set(named) != set(names):
                raise ValueError(f"weights are for {list(named)}, but the features are {names}")
            weights = np.transpose([named[name] for name in names])
        if hasattr(weights, "map") and hasattr(weights, "mean"):
            raise TypeError("give a posterior's .mean or .map as the weights, not the posterior")
        array = np.asarray(weights, dtype=float)
        if array.shape[-1:] != (len(names),):
            raise ValueError(f"weights have shape {array.shape}; give one for each of {names}")
        if not (np.abs(array) < 1e100).all():
            raise ValueError("weights must be finite numbers, below 1e100")
        return array

    def rewards(self, weights: Weights) -> np.ndarray:
        """R as `[state, action]`, for one weight vector."""
        array = self.weight_array(weights)
        if array.ndim != 1:
            raise ValueError(f"give one weight vector, not an array of shape {array.shape}")
        return self.features @ array

    def solve(self, weights: Weights) -> Solution:
        """Policy iteration's values, Q and policy, for one weight vector."""
        return policy_iteration(self.mdp.with_rewards(self.rewards(weights)))

    def q_values(self, weights: Weights) -> np.ndarray:
        """Optimal Q as `[..., state, action]`, for one weight vector or many at once.

        Illegal actions have minus infinity. Tied actions have exactly equal values.
        """
        array = self.weight_array(weights)
        rows = array.reshape(-1, array.shape[-1])
        if len(rows) * self.mdp.legal.size > MAX_Q_VALUES:
            raise ValueError(
                f"{len(rows):,} weight vectors are past the limit of {MAX_Q_VALUES:,} Q values; "
                "pass them in parts"
            )
        q = np.empty((len(rows), *self.mdp.legal.shape))
        work, chunk = new_workspace(self.planner), LANES * self.planner.batches_per_chunk
        for first in progress(range(0, len(rows), chunk), description="solving"):
            part = slice(first, first + chunk)
            fill_q_values(self.planner, work, rows[part].copy(), q[part])
        q[:, ~self.mdp.legal] = -np.inf
        return q.reshape(array.shape[:-1] + self.mdp.legal.shape)

    def policy(self, weights: Weights) -> np.ndarray:
        """The optimal action as `[..., state]`, ties to the lowest, for one vector or many."""
        return greedy(self.q_values(weights))

    def successor_features(self, policy: ArrayLike) -> np.ndarray:
        """Discounted feature totals `[state, action, feature]` of acting, then following `policy`.

        Their product with any weights is that policy's Q. The policy is an action for each state,
        or `[state, action]` probabilities.
        """
        mdps = [self.mdp.with_rewards(feature) for feature in np.moveaxis(self.features, 2, 0)]
        totals = np.stack([mdp.q_values(evaluate_policy(mdp, policy)) for mdp in mdps], axis=2)
        return np.where(self.mdp.legal[..., None], totals, 0.0)

    def same_as(self, other: "World") -> bool:
        """Whether two worlds have the same dynamics and features."""
        return self is other or (
            self.mdp.discount == other.mdp.discount
            and np.array_equal(self.features, other.features)
            and np.array_equal(self.mdp.legal, other.mdp.legal)
            and (self.mdp.transitions != other.mdp.transitions).nnz == 0
        )

    @cached_property
    def planner(self) -> Planner:
        """The form of this world that the compiled solver reads."""
        return joint_planner([self])


def joint_planner(worlds: Sequence[World]) -> Planner:
    """One planner for several worlds side by side, their states numbered on from each other."""
    blocks, states, actions, features, first = [], [], [], [], 0
    for world in worlds:
        mdp, used = world.mdp, world.mdp.legal.copy()
        used[~used.any(axis=1), 0] = True  # an end without actions gets one that pays nothing
        state, action = np.nonzero(used)
        blocks.append(mdp.discount * mdp.transitions[np.flatnonzero(used)])
        states.append(first + state)
        actions.append(action)
        features.append(world.features[used])
        first += mdp.states
    discounted = sparse.csr_array(sparse.block_diag(blocks))
    return build_planner(discounted, *map(np.concatenate, (states, actions, features)))


def _as_index(value: Any) -> int | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() else None


def _pair_features(features: Any, mdp: MDP) -> np.ndarray:
    shape, pairs = np.shape(features), mdp.legal.shape
    if shape[:-1] not in ((mdp.states,), pairs, (mdp.legal.size,)):
        raise ValueError(
            f"features have shape {shape}, not ({mdp.states}, features) or "
            f"({mdp.states}, {mdp.actions}, features)"
        )
    whole("the number of features", shape[-1], 1, MAX_FEATURES)
    table = np.asarray(features.toarray() if sparse.issparse(features) else features, dtype=float)
    table = np.where(mdp.legal[..., None], table.reshape(mdp.states, -1, shape[-1]), 0.0)
    for state, _, feature in np.argwhere(~(np.abs(table) < 1e100))[:1]:
        raise ValueError(f"feature {feature} of state {state} is missing or not finite")
    table.flags.writeable = False  # the planner is built from it once
    return table


def _names(what: str, given: Sequence[str] | None, default: list[str]) -> tuple[str, ...]:
    names = tuple(default if given is None else map(str, given))
    if len(names) != len(default) or len(set(names)) != len(names):
        raise ValueError(f"give {len(default)} different {what} names, not {list(names)}")
    return names
