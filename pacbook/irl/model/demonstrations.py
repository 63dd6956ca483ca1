"""Observed choices: what the tutor did, and where."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from pacbook.irl.model.walks import check_walk, direct_chances
from pacbook.irl.model.world import State, World
from pacbook.trajectories import Trajectories

UNSEEN = -1  # the action of a step of which only the states are known

Pair: TypeAlias = tuple[State, int | str]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Demonstration:
    """A tutor's steps in one world. It iterates as (state, action) labels, and slices like a list.

    Args:
        world: where they were taken.
        states: the number of each step's state.
        actions: the number of each action: -1 where it was not seen, or None if none was.
        next_states: where each step led. Inference needs it only for actions that were not seen,
            and sums over those that could have led there.

    Example:
        >>> world = pb.irl.GridWorld.load()
        >>> pb.irl.Demonstration.from_pairs(world, [("D7", "UP"), ("E7", "LEFT")])
        Demonstration(2 steps: D7 UP, E7 LEFT)
        >>> pb.irl.Demonstration.from_states(world, ["D7", "E7", "E6"])
        Demonstration(2 steps: D7 ?, E7 ?)
    """

    world: World
    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray | None

    def __init__(
        self,
        world: World,
        states: ArrayLike,
        actions: ArrayLike | None,
        next_states: ArrayLike | None = None,
    ) -> None:
        mdp, shape = world.mdp, np.shape(states)
        actions = np.full(shape, UNSEEN) if actions is None else actions
        if len(shape) != 1 or any(
            np.shape(x) != shape for x in (actions, next_states) if x is not None
        ):
            raise ValueError("states and actions are two sequences of numbers, of one length")
        tracked = next_states is not None
        vars(self).update(
            world=world,
            states=_numbers("state", states, 0, mdp.states),
            actions=_numbers("action", actions, UNSEEN if tracked else 0, mdp.actions),
            next_states=_numbers("next state", next_states, 0, mdp.states) if tracked else None,
        )
        for step in np.flatnonzero(~self.explanations().any(axis=1))[:1]:
            state, action = self[int(step)]
            if self.next_states is None or self.actions[step] != UNSEEN:
                raise ValueError(f"step {step}: action {action} is not legal in state {state}")
            landing = world.state_label(self.next_states[step])
            raise ValueError(f"step {step}: no action leads from {state} to {landing}")

    @classmethod
    def from_states(cls, world: World, states: Iterable[State]) -> "Demonstration":
        """From a walk of states alone, as tracking gives.

        It may restart after a terminal state, whether or not that state was logged.
        """
        walk = np.array([world.state_index(state) for state in states], dtype=np.int64)
        check_walk(world, walk[:-1], None, walk[1:], "step {}".format)
        moved = len(walk) > 1 and direct_chances(world, walk[:-1], walk[1:]).any(axis=1)
        steps = np.flatnonzero(moved)
        return cls(world, walk[steps], None, walk[steps + 1])

    @classmethod
    def from_pairs(cls, world: World, pairs: Iterable[Pair]) -> "Demonstration":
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

    def explanations(self) -> np.ndarray:
        """For each `[step, action]`, the chance of what was observed, had it been taken."""
        mdp, choices = self.world.mdp, np.arange(self.world.mdp.actions)
        chances = (mdp.legal[self.states] & (self.actions[:, None] == choices)).astype(float)
        unseen = self.actions == UNSEEN
        if self.next_states is not None and unseen.any():
            pairs = (self.states[unseen, None] * mdp.actions + choices).ravel()
            landings = self.next_states[unseen].repeat(mdp.actions)
            chances[unseen] = mdp.transitions[pairs, landings].reshape(-1, mdp.actions)
        return chances

    def features_met(self) -> np.ndarray:
        """How often each feature was present, counting the terminal states that were reached."""
        pairs = self.states * self.world.mdp.actions + self.explanations().argmax(axis=1)
        pairs, visits = np.unique(pairs, return_counts=True)
        present = self.world.features[np.divmod(pairs, self.world.mdp.actions)] != 0
        landings = self.states[:0] if self.next_states is None else self.next_states
        ends = self.world.features[landings[self.world.mdp.terminal[landings]]]
        return visits @ present + ends.any(axis=1).sum(axis=0)

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, index: int) -> tuple[int | str, str]: ...
    @overload
    def __getitem__(self, index: slice) -> "Demonstration": ...
    def __getitem__(self, index: int | slice) -> "tuple[int | str, str] | Demonstration":
        states, actions = self.states[index], self.actions[index]
        if not isinstance(index, slice):
            return self.world.state_label(int(states)), (*self.world.action_names, "?")[actions]
        next_states = None if self.next_states is None else self.next_states[index]
        return Demonstration(self.world, states, actions, next_states)

    def __iter__(self) -> Iterator[tuple[int | str, str]]:
        return (self[step] for step in range(len(self)))

    def __repr__(self) -> str:
        shown = [f"{state} {action}" for state, action in self[:24]] + ["..."] * (len(self) > 24)
        return f"Demonstration({len(self):,} steps: {', '.join(shown)})"


def _numbers(name: str, sequence: ArrayLike | None, least: int, count: int) -> np.ndarray:
    given = np.asarray(sequence)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"each {name} is a number here; Demonstration.from_pairs reads labels")
    for step in np.flatnonzero(~((given >= least) & (given < count) & (given == np.floor(given))))[
        :1
    ]:
        raise ValueError(f"step {step}: {name} {given[step]} is not from 0 to {count - 1}")
    numbers = given.astype(np.int64)
    numbers.flags.writeable = False  # checked once, and then read by compiled code
    return numbers


Worlds: TypeAlias = World | Sequence[World] | None
Demonstrations: TypeAlias = (
    Demonstration | Trajectories | Iterable[Pair] | Iterable[Demonstration | Iterable[Pair]]
)


def as_demonstrations(world: Worlds, given: Any, anywhere: bool = False) -> list[Demonstration]:
    """One demonstration or several, each a `Demonstration` or a list of pairs; or `Trajectories`.

    A `Demonstration` belongs to its own world. Lists of pairs are read in `world`, which may be
    a list with one world for each. A `world` that moves as theirs, but names other features, is
    another way to describe the same place, and so replaces theirs.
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
    if anywhere:
        return found
    if isinstance(world, World) and all(
        _described_anew(world, own) for own in {d.world for d in found}
    ):
        found = [replace(item, world=world) for item in found]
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


def _described_anew(world: World, own: World) -> bool:
    return world.feature_names != own.feature_names and world.moves_as(own)


def _episodes(world: Worlds, runs: Trajectories) -> list[Demonstration]:
    if not isinstance(world, World):
        raise ValueError("trajectories need one World to be read in")
    if not len(runs):
        raise ValueError("there are no trajectories")
    found = []
    for row, states in enumerate(runs.states):
        try:
            if runs.actions is None:
                found.append(Demonstration.from_states(world, states.tolist()))
                continue
            actions = runs.actions[row]
            if states.ndim > 1 or not {states.dtype.kind, actions.dtype.kind} <= set("iu"):
                pairs = zip(states.tolist(), actions.tolist(), strict=False)
                steps = Demonstration.from_pairs(world, pairs)
                states = np.append(steps.states, world.state_index(states.tolist()[-1]))
                actions = steps.actions
            found.append(Demonstration(world, states[:-1], actions, states[1:]))
        except ValueError as error:
            raise ValueError(f"{runs.place(row)}, {error}") from None
    if runs.actions is not None:
        firsts = np.cumsum([0, *map(len, found)])

        def place(move: int) -> str:
            row = int(firsts.searchsorted(move, side="right")) - 1
            return f"{runs.place(row)}, step {move - firsts[row]}"

        moves = np.hstack([np.array([d.states, d.actions, d.next_states]) for d in found])
        check_walk(world, moves[0], moves[1], moves[2], place)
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
