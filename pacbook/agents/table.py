"""A table of action values, with a row for each key that has been met."""

from typing import NamedTuple

import numpy as np

from pacbook.pacman.engine import ACTIONS, first, inlined, kernel, mix

MAX_TABLE_STATES = 4_000_000
MISSING = -1


class Table(NamedTuple):
    """A hash table on plain arrays, which compiled code can fill and a file can hold."""

    slots: np.ndarray  # rows, by hash
    keys: np.ndarray
    q: np.ndarray
    visits: np.ndarray  # how often each action was tried
    used: np.ndarray  # one number: the rows in use


def build_table(keys: np.ndarray, q: np.ndarray, visits: np.ndarray, spare: int = 0) -> Table:
    """A table of these rows, with room for `spare` more."""
    if len(keys) > MAX_TABLE_STATES:
        raise ValueError(
            f"the table has passed the limit of {MAX_TABLE_STATES:,} states; "
            'train for fewer episodes, or with encoding="compact"'
        )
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


def empty_table() -> Table:
    return build_table(np.zeros(0), np.zeros((0, ACTIONS)), np.zeros((0, ACTIONS)))


def rows_of(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys, values and visits in use."""
    used = table.used[0]
    return table.keys[:used], table.q[:used], table.visits[:used]


def with_room(table: Table, spare: int) -> Table:
    """The same table, or a larger copy, in which `spare` more rows fit."""
    fits = table.used[0] + spare <= len(table.keys)
    return table if fits else build_table(*rows_of(table), spare)


@inlined
def _slot(table: Table, key: int) -> int:
    mask = len(table.slots) - 1
    slot = mix(key, 0) & mask
    while table.slots[slot] != MISSING and table.keys[table.slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@inlined
def find(table: Table, key: int) -> int:
    """A key's row, or MISSING."""
    return np.int64(table.slots[_slot(table, key)])  # type: ignore[return-value]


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
