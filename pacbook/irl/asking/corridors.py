"""One demonstration on a map built so that every choice is between two features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pacbook.checks import whole
from pacbook.irl.asking.interviews import Interview, Person, joined
from pacbook.irl.asking.lotteries import check_guarantee
from pacbook.irl.asking.preferences import Preferences, Statement, from_statements
from pacbook.irl.model.demonstrations import Demonstration, Demonstrations, as_demonstrations
from pacbook.irl.model.gridworld import ACTIONS, FEATURES, GridWorld
from pacbook.irl.model.tutor import Tutor
from pacbook.irl.model.world import World
from pacbook.mdp import MDP
from pacbook.progress import progress
from pacbook.seeds import Seed

MAX_FORKS = 2000

_UP, _LEFT, _DOWN, _RIGHT = range(len(ACTIONS))
_PITCH = 4  # a fork is three cells wide and high, with a wall between it and the next


class CorridorMap(GridWorld):
    """A winding road of forks, each between two corridors of three cells, without any slip.

    Every two features meet at `rounds` forks. So does a block of each feature with a bare way
    round it. The road is one-way, or the tutor would stop for ever on the best cell that it found.

    Args:
        feature_names: the features to compare.
        rounds: how often each pair meets.

    Attributes:
        forks: for each fork's state, the features above and below it, by number or None.

    >>> len(pb.irl.asking.CorridorMap(["mud", "water"], rounds=2).forks)
    6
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
        walls = np.asarray(~legal.any(axis=2))
        super().__init__(features, feature_names, walls=walls, terminal=[(x, y)], slip=0.0)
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

    def preferences(self, demonstration: Demonstrations) -> Preferences:
        """One feature is at least as good as another if the tutor took it at all their forks.

        A pair with a fork that the demonstration did not reach states nothing.
        """
        taken: dict[int, set[int]] = {state: set() for state in self.forks}
        for item in as_demonstrations(self, demonstration):
            if not self.same_as(item.world):
                raise ValueError("a demonstration was given on another map")
            for state, action in zip(item.states.tolist(), item.actions.tolist(), strict=True):
                taken.get(state, set()).add(action)
        choices: dict[frozenset[int | None], set[Statement | None]] = {}
        for state, (above, below) in self.forks.items():
            said: dict[int, Statement] = {_UP: (above, ">=", below), _DOWN: (below, ">=", above)}
            votes = choices.setdefault(frozenset((above, below)), set())
            votes.update([said[action] for action in taken[state]] or [None])
        unanimous = [votes.pop() for votes in choices.values() if len(votes) == 1]
        return from_statements(self.feature_names, filter(None, unanimous))


@dataclass(frozen=True, eq=False)
class CorridorWalk:
    """The tutor's one walk along a `CorridorMap`, and the preferences that follow.

    Attributes:
        demonstration: the walk. Its `.world` is the map.
        preferences: what the tutor chose alike in every round.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> len(pb.irl.asking.ask_corridors(tutor).preferences)
    15
    """

    demonstration: Demonstration
    preferences: Preferences

    def __repr__(self) -> str:
        return f"{len(self.demonstration):,} actions show:\n{self.preferences}"


def ask_corridors(
    tutor: Tutor | Person, *, confidence: float = 0.95, error: float = 0.05, seed: Seed = 0
) -> CorridorWalk:
    """Watch the tutor walk a `CorridorMap` once.

    A false preference needs a mistake in every round. The map has enough rounds for all the
    preferences to hold with probability `confidence`, if the tutor errs at most at rate `error`.

    Args:
        tutor: who is asked.
        confidence: the least chance that all the preferences hold.
        error: the largest error rate that the tutor may have.
        seed: the seed of a `Tutor`'s choices.

    Returns:
        The walk, and the preferences that it shows.

    >>> me = pb.irl.Tutor(pb.irl.GridWorld.parse("features: m mud\\n@ m"), [-1], error=0)
    >>> pb.irl.asking.ask_corridors(me).preferences
    0 ≥ mud
    """
    check_guarantee(confidence, error)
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
