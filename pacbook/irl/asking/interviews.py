"""Putting one tutor in any state of any map, and recording what it does."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import FEATURES
from pacbook.irl.model.tutor import Tutor
from pacbook.irl.model.world import State, World
from pacbook.progress import progress
from pacbook.seeds import Seed, generator


@dataclass(frozen=True)
class Person:
    """A tutor whose reward is unknown, such as a person at a keyboard or an agent of yours.

    Args:
        choose: gets a world and a state's label, such as "D7", and returns an action by name or
            by number.
        feature_names: the features of the maps that this tutor can be shown.

    >>> me = pb.irl.asking.Person(lambda world, cell: "LEFT")
    >>> pb.irl.asking.Interview(me).ask(pb.irl.GridWorld.load("default"), ["D7"])
    Demonstration(1 steps: D7 LEFT)
    """

    choose: Callable[[World, str | int], str | int]
    feature_names: Sequence[str] = FEATURES


class Interview:
    """One-step questions of your own, on any maps that have the tutor's features.

    Args:
        tutor: who is asked. A `Tutor` brings its weights and its habits to each map.
        seed: the seed of a `Tutor`'s choices, and of where the moves lead.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> pb.irl.asking.Interview(tutor).ask(tutor.world, ["D7", "A2"])
    Demonstration(2 steps: D7 DOWN, A2 LEFT)
    """

    def __init__(self, tutor: Tutor | Person, seed: Seed = 0) -> None:
        if not isinstance(tutor, Tutor | Person):
            raise TypeError(f"ask a Tutor(world, weights) or a Person(choose), not {tutor!r}")
        names = tutor.world.feature_names if isinstance(tutor, Tutor) else tutor.feature_names
        self.feature_names = tuple(names)
        self._tutor, self._rng = tutor, generator(seed)
        self._habits: dict[World, sparse.csr_array] = {}

    def check(self, world: World) -> None:
        """Refuse a world whose features are not the tutor's."""
        if world.feature_names != self.feature_names:
            raise ValueError(
                f"the tutor's features are {self.feature_names}, but the map's are "
                f"{world.feature_names}"
            )

    def ask(self, world: World, states: Iterable[State]) -> Demonstration:
        """One action from each of a list of states, such as `["D7", "A2"]`, and where it led."""
        self.check(world)
        if isinstance(states, str) or not np.iterable(states):
            raise TypeError(f"ask takes a list of states, such as [{states!r}]")
        asked = np.array([world.state_index(state) for state in states], dtype=np.int64)
        for state in asked[world.mdp.terminal[asked]][:1]:
            raise ValueError(f"{world.state_label(state)} is terminal: there is nothing to choose")
        actions = self._actions(world, asked)
        landings = self._draw(world.mdp.transitions, asked * world.mdp.actions + actions)
        return Demonstration(world, asked, actions, landings)

    def _actions(self, world: World, states: np.ndarray) -> np.ndarray:
        tutor = self._tutor
        if isinstance(tutor, Person):
            labels = map(world.state_label, progress(states, description="asking"))
            chosen = [world.action_index(tutor.choose(world, label)) for label in labels]
            return Demonstration(world, states, np.array(chosen)).actions  # checked to be legal
        if world not in self._habits:
            chances = world.action_probabilities(tutor.weights, tutor.likelihood)
            self._habits[world] = sparse.csr_array(chances)
        return self._draw(self._habits[world], states)

    def _draw(self, chances: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
        """A column from each row, in time that does not grow with the rows left out."""
        entries, last = chances.indptr[rows], chances.indptr[rows + 1] - 1
        left = self._rng.random(len(rows)) - chances.data[entries]
        while (onward := (left >= 0) & (entries < last)).any():
            entries = entries + onward
            left -= onward * chances.data[entries]
        return chances.indices[entries]


def joined(answers: Sequence[Demonstration]) -> Demonstration:
    """An interview's answers on one map, as one demonstration."""
    steps = np.hstack([np.array([one.states, one.actions, one.next_states]) for one in answers])
    return Demonstration(answers[0].world, *steps)
