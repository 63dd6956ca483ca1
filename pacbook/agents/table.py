"""A table of action values, with a row for each key that has been met, and play by it."""

from typing import NamedTuple

import numpy as np

from pacbook.agents.encodings import Encoding, action_of, encode
from pacbook.agents.features import Paths
from pacbook.agents.heuristic import heuristic
from pacbook.checks import limit
from pacbook.pacman.engine import ACTIONS, Rules, first, inlined, kernel

MAX_TABLE_STATES = 4_000_000
MISSING, UNREAD = -1, -2


class Table(NamedTuple):
    """A hash table on plain arrays, which compiled code can fill and a file can hold."""

    slots: np.ndarray  # rows, by hash
    keys: np.ndarray
    q: np.ndarray
    visits: np.ndarray  # how often each action was tried
    used: np.ndarray  # one number: the rows in use


class Knowledge(NamedTuple):
    """The rows of a table: each key, with each action's value and how often it was tried."""

    keys: np.ndarray
    q: np.ndarray
    visits: np.ndarray


NO_KNOWLEDGE = Knowledge(np.zeros(0), np.zeros((0, ACTIONS)), np.zeros((0, ACTIONS)))


class Greedy(NamedTuple):
    """Play by a table."""

    table: Table
    encoding: Encoding
    paths: Paths
    advice: np.ndarray  # each row's column to take, MISSING, or UNREAD until it is first met
    enough_tries: int  # of the best action, for its value to be trusted
    heuristic_fallback: bool  # or else a random move


def build_table(knowledge: Knowledge, spare: int = 0) -> Table:
    """A table of these rows, with room for `spare` more."""
    keys, q, visits = knowledge
    advice = 'train for fewer episodes, or with encoding="compact"'
    limit("states in the table", len(keys), MAX_TABLE_STATES, advice)
    rows = 1 << (len(keys) + spare).bit_length()
    table = Table(
        np.full(2 * rows, MISSING, dtype=np.int32),
        np.zeros(rows, dtype=np.int64),
        np.zeros((rows, ACTIONS)),
        np.zeros((rows, ACTIONS), dtype=np.int64),
        np.zeros(1, dtype=np.int64),
    )
    _insert_all(table, keys.astype(np.int64))
    table.q[: len(keys)], table.visits[: len(keys)] = q, visits
    return table


def rows_of(table: Table) -> Knowledge:
    """A view of the rows in use."""
    used = table.used[0]
    return Knowledge(table.keys[:used], table.q[:used], table.visits[:used])


def with_room(table: Table, spare: int) -> Table:
    """The same table, or a larger copy, in which `spare` more rows fit."""
    fits = table.used[0] + spare <= len(table.keys)
    return table if fits else build_table(rows_of(table), spare)


@inlined
def _slot(table: Table, key: int) -> np.uint64:
    mask = np.uint64(len(table.slots) - 1)
    slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
    while table.slots[slot] != MISSING and table.keys[np.uint64(table.slots[slot])] != key:
        slot = slot + np.uint64(1) & mask
    return slot


@inlined
def find_or_add(table: Table, key: int) -> int:
    slot = _slot(table, key)
    if table.slots[slot] == MISSING:
        table.slots[slot], table.keys[table.used[0]] = table.used[0], key
        table.used[0] += 1
    return np.int64(table.slots[slot])  # type: ignore[return-value]


@inlined
def best_column(table: Table, row: int, columns: int) -> int:
    """The first of the given columns with the highest value."""
    best, highest = first(columns), -np.inf
    for column in range(ACTIONS):
        value = table.q[row, column]
        better = (columns >> column & 1 == 1) & (value > highest)
        best, highest = (column, value) if better else (best, highest)
    return best


@kernel
def _insert_all(table: Table, keys: np.ndarray) -> None:
    for key in keys:
        find_or_add(table, key)


@inlined
def look_up(
    greedy: Greedy, rules: Rules, game: np.ndarray, taste: int, values: np.ndarray
) -> tuple[int, bool]:
    """A policy, as `playing.choose` calls it: the best action in the table, or the fallback's."""
    table = greedy.table
    key, columns, order = encode(greedy.encoding, rules, greedy.paths, game)
    found = table.slots[_slot(table, key)]
    if found != MISSING:
        row = np.uint64(found)
        if greedy.advice[row] == UNREAD:
            # An untried action is worth 0, as in training. If it is best, there is no advice.
            best = best_column(table, np.int64(row), columns)  # type: ignore[arg-type]
            greedy.advice[row] = best if table.visits[row, best] >= greedy.enough_tries else MISSING
        for column in range(len(values)):
            if table.visits[row, column]:
                values[action_of(order, column)] = table.q[row, column]
        if greedy.advice[row] != MISSING:
            return action_of(order, np.int64(greedy.advice[row])), False  # type: ignore[arg-type]
    if greedy.heuristic_fallback:
        return heuristic(greedy.paths, rules, game, taste, values)[0], True
    return MISSING, True
