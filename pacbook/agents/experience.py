"""The training loop: epsilon-greedy games, learned from as they go or logged for a planner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacbook.agents.choices import happens
from pacbook.agents.encodings import action_of, encode
from pacbook.agents.senses import Atlas, atlas_of
from pacbook.agents.table import Table, best_column, empty_table, find_or_add, with_room
from pacbook.pacman.engine import (
    SEED,
    TIME,
    Rules,
    ended,
    inlined,
    kernel,
    mix,
    over,
    pick,
    restart,
    step,
)
from pacbook.pacman.game import Game, game_seeds, real, whole
from pacbook.pacman.observations import Observer, View

MAX_TRAINING_EPISODES = 10_000_000
Q_LEARNING, SARSA, WATCH = range(3)
END = -1  # in place of the next row, when the game is won or lost
_CHUNK = 1 << 15  # steps between chances to interrupt


@dataclass(frozen=True)
class Learning:
    """Settings of the four methods that fill a table.

    Attributes:
        episodes: training games.
        encoding: "compact", or an observation mode, as the table's key.
        discount: gamma.
        epsilon_start, epsilon_end: the share of random moves, which decays geometrically.
        step_size: on its nth visit, Q-learning and SARSA move a value by n ** -0.75 of its error,
            or by this if it is more.
    """

    episodes: int = 30_000
    encoding: str = "compact"
    discount: float = 0.93
    epsilon_start: float = 0.1
    epsilon_end: float = 0.01
    step_size: float = 0.0

    def __post_init__(self) -> None:
        whole("episodes", self.episodes, 1, MAX_TRAINING_EPISODES)
        real("discount", self.discount, 0, 0.9999)
        for name in ("epsilon_start", "epsilon_end", "step_size"):
            real(name, getattr(self, name), 0, 1)


class Lesson(NamedTuple):
    update: int
    compact: bool
    discount: float
    step_size: float
    atlas: Atlas
    sight: View


class Log(NamedTuple):
    """A step a row."""

    links: np.ndarray  # row, column, next row
    rewards: np.ndarray


class Practice:
    """A table, and the training games that fill it."""

    def __init__(
        self, game: Game, learning: Learning, update: int, generator: np.random.Generator
    ) -> None:
        compact = learning.encoding == "compact"
        self.table = empty_table()
        self._rules = game.rules
        self._lesson = Lesson(
            update,
            compact,
            float(learning.discount),
            float(learning.step_size),
            atlas_of(game.maze),
            Observer(game, "raw" if compact else learning.encoding).view,
        )
        self._seeds = game_seeds(generator, learning.episodes, training=True)
        elapsed = np.linspace(0, 1, learning.episodes)
        self._epsilons = learning.epsilon_start ** (1 - elapsed) * learning.epsilon_end**elapsed
        self.played = 0

    def play_until(self, games: int) -> Iterator[Log]:
        """Play until this many games are done, yielding the steps in chunks that are reused."""
        game, pending = self._rules.start.copy(), np.zeros(3, dtype=np.int64)
        log = Log(np.empty((_CHUNK, 3), dtype=np.int64), np.empty(_CHUNK))
        while self.played < games:
            self.table = with_room(self.table, 2 * _CHUNK)
            rest = slice(self.played, games)
            schedule = self._seeds[rest], self._epsilons[rest]
            steps, finished = _practise(
                self._rules, game, self._lesson, self.table, *schedule, pending, log
            )
            self.played += finished
            yield Log(log.links[:steps], log.rewards[:steps])


@inlined
def _explore(
    rules: Rules, game: np.ndarray, lesson: Lesson, table: Table, epsilon: float
) -> tuple[int, int, int, float]:
    """The row, an epsilon-greedy column and its action, and the row's highest value."""
    key, columns, order = encode(rules, lesson.atlas, game, lesson.sight, lesson.compact)
    row = find_or_add(table, key)
    best = best_column(table, row, columns)
    noise = mix(game[SEED], -2 - game[TIME])
    unknown = table.visits[row, best] == 0
    column = pick(columns, noise) if unknown or happens(epsilon, noise) else best
    return row, column, action_of(order, column), table.q[row, best]


@kernel
def _practise(
    rules: Rules,
    game: np.ndarray,
    lesson: Lesson,
    table: Table,
    seeds: np.ndarray,
    epsilons: np.ndarray,
    pending: np.ndarray,
    log: Log,
) -> tuple[int, int]:
    """Play until the log is full or the games are over. Returns the steps and games done."""
    finished = 0
    row, column, action = pending[0], pending[1], pending[2]
    for index in range(len(log.rewards)):
        if game[TIME] == 0:
            game[SEED] = seeds[finished]
            row, column, action, _ = _explore(rules, game, lesson, table, epsilons[finished])
        reward = step(rules, game, action)
        next_row, next_column, ahead = END, 0, 0.0
        if not ended(game):  # a game that ran out of time still had a future
            next_row, next_column, action, ahead = _explore(
                rules, game, lesson, table, epsilons[finished]
            )
            if lesson.update == SARSA:
                ahead = table.q[next_row, next_column]
        table.visits[row, column] += 1
        if lesson.update == WATCH:
            log.links[index, 0], log.links[index, 1], log.links[index, 2] = row, column, next_row
            log.rewards[index] = reward
        else:
            error = reward + lesson.discount * ahead - table.q[row, column]
            visits = table.visits[row, column]
            # Square roots round alike on every processor, which powers do not.
            size = max(lesson.step_size, 1 / np.sqrt(visits * np.sqrt(visits)))
            table.q[row, column] += size * error
        row, column = next_row, next_column
        if over(rules, game):
            restart(rules, game, 0)
            finished += 1
            if finished == len(seeds):
                return index + 1, finished
    pending[0], pending[1], pending[2] = row, column, action
    return len(log.rewards), finished
