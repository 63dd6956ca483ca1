"""Q-learning and SARSA: epsilon-greedy games, with a temporal-difference update at each step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacbook.agents.encodings import Encoding, action_of, encode, encoding_of
from pacbook.agents.features import Paths, paths_of
from pacbook.agents.table import (
    NO_KNOWLEDGE,
    Knowledge,
    Table,
    best_column,
    build_table,
    find_or_add,
    rows_of,
    with_room,
)
from pacbook.checks import whole, within
from pacbook.pacman.engine import (
    LOSS,
    SEED,
    TIME,
    Rules,
    copy_into,
    ended,
    happens,
    kernel,
    mix,
    over,
    pick,
    step,
)
from pacbook.pacman.game import Game, game_seeds
from pacbook.progress import progress

MAX_TRAINING_EPISODES = 10_000_000
CAUTION = 3.0  # with the compact key
Q_LEARNING, SARSA, NO_UPDATE = range(3)
END = -1  # in place of a row, once the game is won or lost
_CHUNK = 1 << 15  # steps between chances to interrupt


@dataclass(frozen=True)
class Learning:
    """Settings of the four methods that fill a table. `pb.train` takes each by name.

    Args:
        episodes: Training games.
        encoding: The table's key: "compact", "safe_steps" or an observation mode.
        discount: Gamma.
        epsilon_start, epsilon_end: The share of random moves, which decays geometrically.
        step_size: On its nth visit, Q-learning and SARSA move a value by n ** -0.75 of its error,
            or by this if it is more.
        caution: How many times over a loss counts in training, which puts winning before points.
            None is 3 with the compact key, and 1 with the others.

    Example:
        >>> pb.agents.Learning().episodes
        30000
    """

    episodes: int = 30_000
    encoding: str = "compact"
    discount: float = 0.93
    epsilon_start: float = 0.1
    epsilon_end: float = 0.01
    step_size: float = 0.0
    caution: float | None = None

    def __post_init__(self) -> None:
        whole("episodes", self.episodes, 1, MAX_TRAINING_EPISODES)
        within("discount", self.discount, 0, 0.9999)
        within("caution", self.caution or 0, 0, 1000)
        for name in ("epsilon_start", "epsilon_end", "step_size"):
            within(name, getattr(self, name), 0, 1)


class Transitions(NamedTuple):
    """Steps of training games, one a row."""

    links: np.ndarray  # the table's row and column, and the next row
    rewards: np.ndarray


def td_learning(
    game: Game, learning: Learning, update: int, generator: np.random.Generator
) -> Knowledge:
    """The table that Q_LEARNING or SARSA learns."""
    training = TrainingGames(game, learning, update, generator)
    with progress(description="training", total=learning.episodes) as bar:
        for _ in training.play_until(learning.episodes):
            bar.update(training.played - bar.n)
    return rows_of(training.table)


class TrainingGames:
    """A table, and the games that are played by it and fill it."""

    def __init__(
        self, game: Game, learning: Learning, update: int, generator: np.random.Generator
    ) -> None:
        self.table, self.played = build_table(NO_KNOWLEDGE), 0
        rewards, usual = game.rules.rewards.copy(), CAUTION if learning.encoding == "compact" else 1
        rewards[LOSS] *= usual if learning.caution is None else learning.caution
        self._rules = game.rules._replace(rewards=rewards)
        self._paths, self._encoding = paths_of(game.maze), encoding_of(game, learning.encoding)
        self._update = update, float(learning.discount), float(learning.step_size)
        self._seeds = game_seeds(generator, learning.episodes, training=True)
        elapsed = np.linspace(0, 1, learning.episodes)
        self._epsilons = learning.epsilon_start ** (1 - elapsed) * learning.epsilon_end**elapsed

    def play_until(self, games: int) -> Iterator[Transitions]:
        """Play until this many games are done, yielding the steps in chunks that are reused."""
        game = self._rules.start.copy()
        log = Transitions(np.empty((_CHUNK + 1, 3), dtype=np.int64), np.empty(_CHUNK + 1))
        while self.played < games:
            self.table = with_room(self.table, 2 * _CHUNK + 1)
            schedule = self._seeds[self.played : games], self._epsilons[self.played : games]
            fixed = self._rules, self._paths, self._encoding, self.table, *self._update
            steps, finished = _learn(*fixed, *schedule, game, log)
            self.played += finished
            yield Transitions(log.links[:steps], log.rewards[:steps])
            log.links[0], log.rewards[0] = log.links[steps], log.rewards[steps]


@kernel
def _learn(
    rules: Rules,
    paths: Paths,
    encoding: Encoding,
    table: Table,
    update: int,
    discount: float,
    step_size: float,
    seeds: np.ndarray,
    epsilons: np.ndarray,
    game: np.ndarray,
    log: Transitions,
) -> tuple[int, int]:
    """Play until the log is full or the games are over. Returns the steps and games done.

    The log's row after those steps holds the step that still waits for its update.
    """
    steps, finished = 0, 0
    while finished < len(seeds) and steps < len(log.rewards) - 1:
        game[SEED] = seeds[finished]
        row, column, order, ahead = END, 0, 0, 0.0
        if not ended(game):  # a game that ran out of time still had a future
            key, columns, order = encode(encoding, rules, paths, game)
            row = find_or_add(table, key)
            column = best = best_column(table, row, columns)
            noise = mix(game[SEED], -2 - game[TIME])
            if table.visits[row, best] == 0 or happens(epsilons[finished], noise):
                column = pick(columns, noise)
            ahead = table.q[row, column if update == SARSA else best]

        if game[TIME]:  # learn from the step that led here
            last = log.links[steps, 0], log.links[steps, 1]
            visits = table.visits[last] = table.visits[last] + 1
            if update != NO_UPDATE:
                # Square roots round alike on every processor, which powers do not.
                size = max(step_size, 1 / np.sqrt(visits * np.sqrt(visits)))
                table.q[last] += size * (log.rewards[steps] + discount * ahead - table.q[last])
            log.links[steps, 2] = row
            steps += 1

        if over(rules, game):
            copy_into(rules.start, game)
            finished += 1
        else:
            log.links[steps, 0], log.links[steps, 1] = row, column
            log.rewards[steps] = step(rules, game, action_of(order, column))
    return steps, finished
