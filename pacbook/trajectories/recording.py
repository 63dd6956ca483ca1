"""The episodes of a rollout, as they are written down."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.dice import Plan
from pacbook.trajectories.limits import MAX_STEPS, check_size


class Ending(NamedTuple):
    """How an episode ended: what `rollout` passes to `success`.

    Attributes:
        observation: The last observation, before any normalisation.
        reward: The last reward, likewise.
        terminated: True if the task ended, and False if time ran out.
        info: The last step's info.
        total_reward: The return.
        steps: How many actions were taken.

    Example:
        >>> lake = gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
        >>> pb.rollout(lake, lambda _: 2, 1, success=lambda end: end.reward > 0).wins
        array([ True])
    """

    observation: object
    reward: float
    terminated: bool
    info: Mapping[str, object]
    total_reward: float
    steps: int


@dataclass(slots=True)
class Tape:
    """An episode in play."""

    episode: int
    states: list[Any]
    actions: list[Any] = field(default_factory=list)
    total_reward: float = 0.0
    layout: str | None = None


class Log:
    """Keeps a plan's episodes as they end."""

    def __init__(
        self,
        plan: Plan,
        success: Callable[[Ending], bool] | None,
        max_steps: int | None,
        tick: Callable[[], object],
    ) -> None:
        self.plan, self.max_steps, self.cut_off = plan, max_steps, max_steps or MAX_STEPS
        self.remaining = plan.episodes
        self._success, self._tick = success, tick
        self._rows: list[Any] = [None] * plan.episodes
        self._starts: dict[int, np.ndarray] = {}
        self._values = 0

    def finish(self, tape: Tape, end: Ending, cut: bool, won: object = None) -> None:
        """Keep an episode. `won` is the verdict where neither the user nor the info gives one."""
        if cut and self.max_steps is None:
            raise ValueError(f"an episode ran past {MAX_STEPS:,} steps; cut it off with max_steps")
        states, actions = _rows(tape.states), _rows(tape.actions)
        self._values += states.size
        check_size(self.plan.episodes, values=self._values)
        if self.plan.controlled:
            self._check_start(tape.episode, states[0])
        won = end.info.get("is_success", won) if self._success is None else bool(self._success(end))
        row = states, actions, end.total_reward, end.info.get("score"), won, tape.layout
        self._rows[tape.episode] = row
        self.remaining -= 1
        self._tick()

    def _check_start(self, episode: int, start: np.ndarray) -> None:
        group = 0 if self.plan.same_start else episode // self.plan.repeats
        first = self._starts.setdefault(group, start)
        alike = np.allclose if start.dtype.kind == "f" else np.array_equal
        if not alike(first, start):
            option = "same_start" if self.plan.same_start else "repeats"
            raise ValueError(
                f"{option} needs episodes that begin alike, but one began at {first} and another "
                f"at {start}. The env must draw its start from the seed that reset() is given"
                + ", and a vector env must be made of single envs"
                * self.plan.same_start
            )

    def trajectories(self) -> Trajectories:
        states, actions, returns, scores, wins, layouts = zip(*self._rows, strict=True)
        return Trajectories(
            states,
            actions,
            returns=np.array(returns),
            scores=np.array(scores) if all(map(np.isscalar, scores)) else None,
            wins=None if all(won is None for won in wins) else np.array(list(map(bool, wins))),
            layouts=None if None in layouts else np.array(layouts),
        )


def keeper(state: Any) -> Callable[[Any], Any] | None:
    """What copies states like this one, or None if the env cannot change them afterwards."""
    if isinstance(state, np.ndarray):
        return np.array
    if isinstance(state, Mapping):
        raise TypeError(
            f"the state is a dict with keys {list(state)}; choose what to compare, "
            "as in state=lambda observation: observation[key]"
        )
    if isinstance(state, tuple):
        return None if all(map(np.isscalar, state)) else flat_copy
    return None if np.isscalar(state) else np.array


def flat_copy(value: Any) -> np.ndarray:
    """A new array with all the numbers of a value from any space."""
    if isinstance(value, dict):
        value = tuple(value[key] for key in sorted(value))
    if isinstance(value, tuple):
        return np.hstack([flat_copy(part).ravel() for part in value])
    return np.array(value)


def _rows(values: list[Any]) -> np.ndarray:
    array = np.array(values)
    return array.reshape(len(array), -1) if array.ndim > 2 else array
