"""Playing by any policy: an agent's own dice, its choices in given states, and whole games."""

import time
from typing import NamedTuple

import numpy as np

from pacbook.agents.dispatch import by_type
from pacbook.agents.expectimax import Search, expectimax
from pacbook.agents.features import Paths
from pacbook.agents.heuristic import heuristic
from pacbook.agents.table import MISSING, Greedy, look_up
from pacbook.pacman.engine import (
    ACTIONS,
    PACMAN,
    POINTS,
    SEED,
    TIME,
    WIN,
    Rules,
    copy_into,
    happens,
    inlined,
    kernel,
    legal_actions,
    mix,
    over,
    pick,
    step,
)
from pacbook.pacman.game import Game
from pacbook.progress import progress
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.limits import check_size

_SLICE_SECONDS = 0.05  # slices of compiled work grow to this, between chances to interrupt

# A policy takes the rules, the game, a random number that lasts the whole game, and room for the
# actions' values, which may be empty. It gives an action, or MISSING for a random one, and whether
# a fallback chose it.
Policy = Paths | Greedy | Search
choose = by_type({Paths: heuristic, Greedy: look_up, Search: expectimax})


class Decisions(NamedTuple):
    """What an agent does in each of several states."""

    actions: np.ndarray
    at_random: np.ndarray
    fell_back: np.ndarray
    values: np.ndarray  # [state, action]; NaN where the agent has none


def decide(game: Game, policy: Policy, epsilon: float, seed: int, states: np.ndarray) -> Decisions:
    """The choice in each of the engine's states."""
    made = np.empty((len(states), 3), dtype=np.int64)
    values = np.full((len(states), ACTIONS), np.nan)
    for start in range(0, len(states), 256):  # in slices, so that an interrupt is heard
        rows = slice(start, start + 256)
        _decide_each(game.rules, policy, epsilon, seed, states[rows], made[rows], values[rows])
    return Decisions(made[:, 0], made[:, 1] > 0, made[:, 2] > 0, values)


def play(game: Game, policy: Policy, epsilon: float, seeds: np.ndarray, label: str) -> Trajectories:
    """A game for each row of `seeds`: the ghosts' seed, and the agent's."""
    state, endings = game.rules.start.copy(), np.zeros((len(seeds), SEED), dtype=np.int64)
    chunks, done, steps, budget = [], 0, 0, 64
    with progress(description=label, total=len(seeds)) as bar:
        while done < len(seeds):
            moves, began = np.empty((budget, 3), dtype=np.int16), time.perf_counter()
            made, finished = _play_steps(
                game.rules, policy, epsilon, seeds[done:], state, np.empty(0), moves, endings[done:]
            )
            budget *= 4 if time.perf_counter() - began < _SLICE_SECONDS else 1
            chunks.append(moves[:made])
            done, steps = done + finished, steps + made
            check_size(len(seeds), values=2 * steps)
            bar.update(finished)
    return _trajectories(game, np.concatenate(chunks), endings)


def _trajectories(game: Game, moves: np.ndarray, endings: np.ndarray) -> Trajectories:
    ends = (endings[:, TIME] + 1).cumsum()
    starts = ends - endings[:, TIME] - 1
    cells, actions = game.places.take(moves[:, 2], axis=0), moves[:, 0].astype(np.int64)
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    return Trajectories(
        [cells[start:end] for start, end in spans],
        [actions[start + 1 : end] for start, end in spans],
        returns=(endings * game.rules.rewards).sum(axis=1),
        scores=endings[:, : len(POINTS)] @ POINTS,
        wins=endings[:, WIN] > 0,
        fallback_moves=np.add.reduceat(moves[:, 1], starts, dtype=np.int64),
    )


@inlined
def _dice(game: np.ndarray, seed: int) -> tuple[int, int]:
    """The agent's random numbers for this game and for this step.

    They are hashes of the seeds and the clock, so they depend on no earlier call, and take nothing
    from the ghosts' dice.
    """
    taste = mix(mix(game[SEED], -2), seed)
    return taste, mix(taste, -2 - game[TIME])


@kernel
def _decide_each(
    rules: Rules,
    policy: Policy,
    epsilon: float,
    seed: int,
    games: np.ndarray,
    made: np.ndarray,
    values: np.ndarray,
) -> None:
    for row in range(len(games)):
        taste, noise = _dice(games[row], seed)
        action, fell_back = MISSING, False
        if not happens(epsilon, noise):
            action, fell_back = choose(policy, rules, games[row], taste, values[row])
        made[row, 1], made[row, 2] = action == MISSING, fell_back
        made[row, 0] = pick(legal_actions(rules, games[row]), noise) if made[row, 1] else action


@kernel
def _play_steps(
    rules: Rules,
    policy: Policy,
    epsilon: float,
    seeds: np.ndarray,
    game: np.ndarray,
    no_values: np.ndarray,
    moves: np.ndarray,
    endings: np.ndarray,
) -> tuple[int, int]:
    """Play on until `moves` is full or every game is over. Returns the rows and games done.

    A row of `moves` is an action, whether the fallback chose it, and the cell that it led to; each
    game opens with a row for its first cell. A row of `endings` is a finished game's event counts.
    """
    row, finished = 0, 0
    while row + 1 < len(moves) and finished < len(seeds):
        if game[TIME] == 0:
            game[SEED] = seeds[finished, 0]
            moves[row, 0], moves[row, 1], moves[row, 2] = 0, False, game[PACMAN]
            row += 1
        taste, noise = _dice(game, seeds[finished, 1])
        action, fell_back = MISSING, False
        if epsilon == 0 or not happens(epsilon, noise):
            action, fell_back = choose(policy, rules, game, taste, no_values)
        if action == MISSING:
            action = pick(legal_actions(rules, game), noise)
        step(rules, game, action)
        moves[row, 0], moves[row, 1], moves[row, 2] = action, fell_back, game[PACMAN]
        row += 1
        if over(rules, game):
            for event in range(SEED):
                endings[finished, event] = game[event]
            copy_into(rules.start, game)
            finished += 1
    return row, finished
