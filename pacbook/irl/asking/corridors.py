"""One demonstration on a map built so that every choice is between two features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from pacbook.checks import whole, within
from pacbook.irl.asking.interviews import Interview, Person, joined
from pacbook.irl.asking.lotteries import MAX_CONFIDENCE, MAX_ERROR
from pacbook.irl.asking.preferences import Comparison, Preferences, from_comparisons
from pacbook.irl.model.demonstrations import Demonstration, as_demonstrations
from pacbook.irl.model.gridworld import ACTIONS, FEATURES, GridWorld
from pacbook.irl.model.tutor import Tutor
from pacbook.irl.model.world import World
from pacbook.mdp import MDP
from pacbook.progress import progress

MAX_FORKS = 2000

_UP, _LEFT, _DOWN, _RIGHT = range(len(ACTIONS))
_PITCH = 4  # a fork is three cells wide and high, with a wall between it and the next


class CorridorMap(GridWorld):
    """A winding road of forks, each between two corridors of three cells, without any slip.

    Every two features meet at `rounds` forks. So does a block of each feature with a bare way
    round it. The road is one-way, or the tutor would stop for ever on the best cell that it found.
    `forks` maps each fork's state to the features above and below it, by number or None.
    """

    def __init__(self, feature_names: Sequence[str] = FEATURES, rounds: int = 2) -> None:
        count, rounds = len(feature_names), whole("rounds", rounds, 1)
        forks = whole("the number of forks", rounds * math.comb(count + 1, 2), 1, MAX_FORKS)
        pairs = list(combinations([*range(count), None], 2))
        # The sides swap each round, so that a habit of turning one way states no preference.
        layout = [pair[:: (-1) ** turn] for turn in range(rounds) for pair in pairs]
        across = math.ceil(forks**0.5)
        shape = _PITCH * across + 1, _PITCH * math.ceil(forks / across) - 1
        features, legal = np.zeros((*shape, count)), np.zeros((*shape, len(ACTIONS)), dtype=bool)
        self.forks: dict[int, tuple[int | None, ...]] = {}
        x, y, step = 0, 1, 1
        for number, sides in enumerate(layout):
            if number and number % across == 0:
                legal[x, y : y + _PITCH, _UP] = True
                y, step = y + _PITCH, -step
            onward, columns = _RIGHT if step > 0 else _LEFT, x + step * np.arange(1, _PITCH)
            legal[[x, columns[-1]], y, onward] = legal[columns[0], y, [_UP, _DOWN]] = True
            for feature, row, back in zip(sides, (y + 1, y - 1), (_DOWN, _UP), strict=True):
                legal[columns, row, [onward, onward, back]] = True
                features[columns, row] = np.arange(count) == feature
            self.forks[int(columns[0]) * shape[1] + y] = sides
            x += step * _PITCH
        legal[x, y, _UP] = True
        super().__init__(
            features, feature_names, walls=~legal.any(axis=2), terminal=[(x, y)], slip=0.0
        )
        one_way = MDP(
            self.mdp.transitions,
            discount=self.mdp.discount,
            legal=legal.reshape(-1, len(ACTIONS)),
            terminal=self.mdp.terminal,
        )
        table = features.reshape(-1, count)
        World.__init__(self, one_way, table, feature_names, action_names=ACTIONS, start=(0, 1))

    @property
    def cell_features(self) -> np.ndarray:
        """The features as `[x, y, feature]`."""
        return self.features.max(axis=1).reshape(*self.shape, -1)

    def preferences(self, demonstration: Any) -> Preferences:
        """One feature is at least as good as another if the tutor took it at all their forks.

        A pair with a fork that the demonstration did not reach states nothing.
        """
        taken: dict[int, set[int]] = {state: set() for state in self.forks}
        for item in as_demonstrations(self, demonstration):
            if not self.same_as(item.world):
                raise ValueError("a demonstration was given on another map")
            for state, action in zip(item.states.tolist(), item.actions.tolist(), strict=True):
                taken.get(state, set()).add(action)
        choices: dict[frozenset[int | None], set[Comparison | None]] = {}
        for state, (above, below) in self.forks.items():
            said: dict[int, Comparison] = {_UP: (above, ">=", below), _DOWN: (below, ">=", above)}
            votes = choices.setdefault(frozenset((above, below)), set())
            votes.update([said[action] for action in taken[state]] or [None])
        unanimous = [votes.pop() for votes in choices.values() if len(votes) == 1]
        return from_comparisons(self.feature_names, filter(None, unanimous))


@dataclass(frozen=True, eq=False)
class CorridorWalk:
    """The tutor's one walk along a `CorridorMap`, and the preferences that follow."""

    demonstration: Demonstration
    preferences: Preferences

    def __repr__(self) -> str:
        return f"{len(self.demonstration):,} actions show:\n{self.preferences}"


def ask_corridors(
    tutor: Tutor | Person, *, confidence: float = 0.95, error: float = 0.05, seed: Any = 0
) -> CorridorWalk:
    """Watch the tutor walk a `CorridorMap` once.

    A false preference needs a mistake in every round. The map has enough rounds for all the
    preferences to hold with probability `confidence`, if the tutor errs at most at rate `error`.
    """
    within("confidence", confidence, 0.5, MAX_CONFIDENCE)
    within("error", error, 0, MAX_ERROR)
    interview = Interview(tutor, seed)
    pairs = math.comb(len(interview.feature_names) + 1, 2)
    rounds = math.ceil(math.log((1 - confidence) / pairs, error)) if error else 1
    world = CorridorMap(interview.feature_names, rounds)
    steps, place = [], np.array([world.start])
    with progress(description="corridors") as bar:
        while not world.mdp.terminal[place].all():
            steps.append(interview.ask(world, place))
            place = np.asarray(steps[-1].next_states)
            bar.update()
    demonstration = joined(steps)
    return CorridorWalk(demonstration, world.preferences(demonstration))
