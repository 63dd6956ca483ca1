"""Observed choices: what the tutor did, and where."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbook.irl.model.world import World
from pacbook.trajectories import Trajectories


@dataclass(frozen=True, eq=False, repr=False)
class Demonstration:
    """State-action pairs in one world. It iterates as labels, and slices like a list.

    `next_states` holds where each action led, if that is known. Inference does not use it.
    """

    world: World
    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray | None = None

    def __post_init__(self) -> None:
        states, actions, mdp = np.asarray(self.states), np.asarray(self.actions), self.world.mdp
        if states.ndim != 1 or states.shape != actions.shape:
            raise ValueError("states and actions are two sequences of numbers, of one length")
        object.__setattr__(self, "states", _numbers("state", states, mdp.states))
        object.__setattr__(self, "actions", _numbers("action", actions, mdp.actions))
        if self.next_states is not None:
            landings = _numbers("next state", np.asarray(self.next_states), mdp.states)
            object.__setattr__(self, "next_states", landings)
        for step in np.flatnonzero(~mdp.legal[self.states, self.actions])[:1]:
            state, action = self[int(step)]
            raise ValueError(f"step {step}: action {action} is not legal in state {state}")

    @classmethod
    def from_pairs(cls, world: World, pairs: Iterable[Any]) -> "Demonstration":
        """From pairs such as `("D7", "LEFT")`, `((6, 3), 1)` or `(51, 1)`."""
        states, actions = [], []
        for step, pair in enumerate(pairs):
            try:
                if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                    raise ValueError(f"{pair!r} is not a (state, action) pair")
                states.append(world.state_index(pair[0]))
                actions.append(world.action_index(pair[1]))
            except ValueError as error:
                raise ValueError(f"step {step}: {error}") from None
        return cls(world, np.array(states), np.array(actions))

    def features_met(self) -> np.ndarray:
        """How often each feature was present, counting the terminal states that were reached."""
        present = self.world.features[self.states, self.actions] != 0
        landings = self.states[:0] if self.next_states is None else self.next_states
        ends = self.world.features[landings[self.world.mdp.terminal[landings]]]
        return present.sum(axis=0) + ends.any(axis=1).sum(axis=0)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: int | slice) -> Any:
        states, actions = self.states[index], self.actions[index]
        if not isinstance(index, slice):
            return self.world.state_label(int(states)), self.world.action_names[actions]
        next_states = None if self.next_states is None else self.next_states[index]
        return Demonstration(self.world, states, actions, next_states)

    def __iter__(self) -> Iterator[tuple[Any, str]]:
        return (self[step] for step in range(len(self)))

    def __repr__(self) -> str:
        shown = [f"{state} {action}" for state, action in self[:24]] + ["..."] * (len(self) > 24)
        return f"Demonstration({len(self):,} steps: {', '.join(shown)})"


def _numbers(name: str, given: np.ndarray, count: int) -> np.ndarray:
    if given.dtype.kind not in "iuf":
        raise ValueError(f"each {name} is a number here; Demonstration.from_pairs reads labels")
    for step in np.flatnonzero(~((given >= 0) & (given < count) & (given == np.floor(given))))[:1]:
        raise ValueError(f"step {step}: {name} {given[step]} is not from 0 to {count - 1}")
    numbers = given.astype(np.int64)
    numbers.flags.writeable = False  # checked once, and then read by compiled code
    return numbers


Worlds = World | Sequence[World] | None


def as_demonstrations(world: Worlds, given: Any) -> list[Demonstration]:
    """One demonstration or several, each a `Demonstration` or a list of pairs; or `Trajectories`.

    A `Demonstration` belongs to its own world. Lists of pairs are read in `world`, which may be
    a list with one world for each.
    """
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        raise TypeError("a file or a table goes through pb.irl.read_demonstrations first")
    if isinstance(given, Trajectories):
        given = _episodes(world, given)
    items = [given] if isinstance(given, Demonstration) else list(given)
    if not items or _is_pair(items[0]):
        items = [items]
    worlds = list(world) if isinstance(world, Sequence) else [world] * len(items)
    if len(worlds) != len(items):
        raise ValueError(f"there are {len(worlds)} worlds for {len(items)} demonstrations")
    found = [_read(*pair, number) for number, pair in enumerate(zip(worlds, items, strict=True))]
    if isinstance(world, World) and not any(world.same_as(item.world) for item in found):
        raise ValueError(
            "no demonstration was given in this world: pass None to use their own worlds, or "
            "list(demonstration) to read the same pairs in this one"
        )
    for item in found:
        if item.world.feature_names != found[0].world.feature_names:
            raise ValueError(
                f"the worlds must have the same features in the same order, but one has "
                f"{found[0].world.feature_names} and another {item.world.feature_names}"
            )
    return found


def _episodes(world: Worlds, runs: Trajectories) -> list[Demonstration]:
    if runs.actions is None or not isinstance(world, World):
        raise ValueError("trajectories need recorded actions, and one World to be read in")
    if not len(runs):
        raise ValueError("there are no trajectories")
    found = []
    for row, (states, actions) in enumerate(zip(runs.states, runs.actions, strict=True)):
        try:
            if states.ndim == 1 and {states.dtype.kind, actions.dtype.kind} <= set("iu"):
                found.append(Demonstration(world, states[:-1], actions, states[1:]))
            else:
                pairs = zip(states.tolist(), actions.tolist(), strict=False)
                found.append(Demonstration.from_pairs(world, pairs))
        except ValueError as error:
            raise ValueError(f"{runs.place(row)}, {error}") from None
    return found


def _is_pair(item: Any) -> bool:
    """A pair ends in an action, where a demonstration ends in a pair."""
    if isinstance(item, Demonstration):
        return False
    return not hasattr(item, "__len__") or (len(item) > 0 and np.isscalar(item[-1]))


def _read(world: World | None, item: Any, number: int) -> Demonstration:
    if isinstance(item, Demonstration):
        return item
    if not isinstance(world, World):
        raise TypeError(
            f"pairs need a World to be read in, such as World(mdp, features): {world!r}"
        )
    try:
        return Demonstration.from_pairs(world, item)
    except ValueError as error:
        raise ValueError(f"demonstration {number}, {error}") from None
