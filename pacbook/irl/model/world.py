"""An MDP whose reward is unknown, but linear in features that are known."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacbook.checks import limit, whole, within
from pacbook.irl.model.likelihoods import Likelihood, planning_temperature
from pacbook.mdp import MDP, Solution, evaluate_policy, greedy, policy_iteration
from pacbook.mdp.planning import Planner, build_planner, fill_q_values, new_workspace
from pacbook.progress import progress

MAX_DISCOUNT = 0.99999
MAX_FEATURE_VALUES = 100_000_000  # states x actions x features
MAX_Q_VALUES = 250_000_000
_FREE_Q_VALUES = 30_000  # solving these in spare lanes costs less than compiling for a single one

Weights: TypeAlias = ArrayLike | Mapping[str, float]
State: TypeAlias = int | np.integer | str | Sequence[int] | np.ndarray
Table: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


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

    Example:
        >>> swap = pb.mdp.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], discount=0.9)
        >>> rooms = pb.irl.World(swap, np.eye(2), ["kitchen", "garden"])
        >>> rooms.policy({"kitchen": 0, "garden": 1})
        array([1, 0])
    """

    def __init__(
        self,
        mdp: MDP,
        features: Table,
        feature_names: Sequence[str] | None = None,
        *,
        action_names: Sequence[str] | None = None,
        start: State | None = None,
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

    def state_index(self, state: State) -> int:
        """The number of a state, checked."""
        index = _as_index(state)
        if index is None or not 0 <= index < self.mdp.states:
            raise ValueError(f"unknown state {state!r}: states are 0 to {self.mdp.states - 1}")
        return index

    def state_label(self, index: int) -> int | str:
        """A state as people write it."""
        return int(index)

    def action_index(self, action: int | np.integer | str) -> int:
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
        if hasattr(weights, "keys"):  # as dict() tells a mapping, which takes in pandas' too
            named: dict[str, float] = dict(cast(Mapping[str, float], weights))
            if set(named) != set(names):
                raise ValueError(f"weights are for {list(named)}, but the features are {names}")
            weights = np.transpose([named[name] for name in names])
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

    def q_values(self, weights: Weights, temperature: ArrayLike = 0.0) -> np.ndarray:
        """Optimal Q as `[..., state, action]`, for one weight vector or many at once.

        Illegal actions have minus infinity. Tied actions have exactly equal values. Above
        `temperature` 0 (one, or one for each vector) the values are soft: V is temperature x log
        sum of exp(Q / temperature).
        """
        array = self.weight_array(weights)
        rows, temperatures = array.reshape(-1, array.shape[-1]), np.asarray(temperature, float)
        limit(
            "Q values", len(rows) * self.mdp.legal.size, MAX_Q_VALUES, "pass the weights in parts"
        )
        for extreme in (temperatures.min(initial=0), temperatures.max(initial=0)):
            within("temperature", extreme, 0, 1e100)
        temperatures = np.broadcast_to(temperatures, array.shape[:-1]).ravel()
        problems = np.column_stack([rows, temperatures, np.zeros(len(rows))])
        q, planner = np.empty((len(rows), *self.mdp.legal.shape)), self.planner
        work = new_workspace(
            planner, rows.shape[1], max(len(rows), _FREE_Q_VALUES // self.mdp.legal.size)
        )
        for first in progress(range(0, len(rows), planner.chunk), description="solving"):
            part = slice(first, first + planner.chunk)
            fill_q_values(planner, work, problems[part].copy(), q[part])
        q[:, ~self.mdp.legal] = -np.inf
        return q.reshape(array.shape[:-1] + self.mdp.legal.shape)

    def action_probabilities(self, weights: Weights, likelihood: Likelihood) -> np.ndarray:
        """Such a tutor's chance of each `[..., state, action]`, for one weight vector or many."""
        return likelihood.probabilities(self.q_values(weights, planning_temperature(likelihood)))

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

    def reward_per_state(self) -> Self:
        """This world with one feature for each state that can be occupied, named after it."""
        states = np.flatnonzero(self.mdp.legal.any(axis=1))
        world = copy.copy(self)
        vars(world).pop("planner", None)
        world.features = _pair_features(
            sparse.eye_array(self.mdp.states).tocsc()[:, states], self.mdp
        )
        world.feature_names = tuple(str(self.state_label(int(state))) for state in states)
        return world

    def same_as(self, other: "World") -> bool:
        """Whether two worlds have the same dynamics and features."""
        return self is other or (
            self.mdp.discount == other.mdp.discount
            and np.array_equal(self.features, other.features)
            and self.moves_as(other)
        )

    def moves_as(self, other: "World") -> bool:
        """Whether two worlds have the same legal actions and transitions."""
        return (
            np.array_equal(self.mdp.legal, other.mdp.legal)
            and (self.mdp.transitions != other.mdp.transitions).nnz == 0
        )

    @cached_property
    def planner(self) -> Planner:
        """The form of this world that the compiled solver reads."""
        return build_planner([self.mdp], [self.features])


def check_features(pairs: int, features: int) -> None:
    """Refuse a table of features that would not fit in memory."""
    whole("the number of features", features, 1)
    limit("states x actions x features", pairs * features, MAX_FEATURE_VALUES)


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
    check_features(mdp.legal.size, shape[-1])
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
