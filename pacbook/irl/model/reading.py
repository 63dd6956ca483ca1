"""Demonstrations from a table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pacbook.io.formats import read_table
from pacbook.io.table import Table
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import GridWorld
from pacbook.irl.model.world import World

_STATE = ("cell", "state", "observation")
_ACTION = ("action", "move")
_GROUP = ("demonstration", "demo", "episode", "trajectory", "demonstration_id", "episode_id")
_STEP = ("step", "t", "timestep")


def read_demonstrations(source: Any, world: World | Mapping[str, World]) -> list[Demonstration]:
    """Read a CSV file, a Parquet file or a DataFrame with one observed choice in each row.

    The columns are `action` (a name or a number) and `cell` or `state`, or on a grid `x` and `y`
    from 0. Optionally, `demonstration` or `episode` groups the rows and `step` orders them. If
    every demonstration's last row lacks an action, those rows are final states. With a dict of
    worlds, a `map` column names each row's.
    """
    table = read_table(source, [*_STATE, *_ACTION, *_GROUP, *_STEP, "x", "y", "map"])
    if not len(table):
        raise ValueError(f"{table.source}: no demonstrations below the header")
    action = table.find(*_ACTION)
    if action is None:
        raise ValueError(f"{table.source}: no action column among {list(table.columns)}")
    worlds, homes = _worlds(table, world)
    groups = _groups(table, homes)
    acted, finals = table.present(action), [rows[-1] for rows in groups]
    excused = np.isin(np.arange(len(table)), finals) & ~acted[finals].any()
    table.require(acted | excused, action, "is missing")

    states, actions = np.zeros((2, len(table)), dtype=np.int64)
    for number, home in enumerate(worlds):
        here = homes == number
        if here.any():
            states[here] = _indices(table, here, _places(table, home), home.state_index)
            here &= acted
            actions[here] = _indices(table, here, table.text(action), home.action_index)
            table.require(
                ~here | home.mdp.legal[states * here, actions * here], action, "is illegal"
            )
    groups = [rows[acted[rows]] for rows in groups if acted[rows[0]]]
    if not groups:
        raise ValueError(f"{table.source}: no row has an action")
    return [Demonstration(worlds[homes[rows[0]]], states[rows], actions[rows]) for rows in groups]


def _worlds(table: Table, world: World | Mapping[str, World]) -> tuple[list[World], np.ndarray]:
    """The worlds, and the number of each row's."""
    names, homes = np.array([]), np.zeros(len(table), dtype=int)
    if "map" in table.columns:
        names, homes = table.labels("map")
    if isinstance(world, World):
        if len(names) > 1:
            raise ValueError(f"{table.source}: has maps {', '.join(names)}; pass a dict of worlds")
        return [world], homes
    if not len(names):
        raise ValueError(f"{table.source}: no map column says which world a row is from")
    table.require(np.isin(names, list(world))[homes], "map", f"is not one of {list(world)}")
    return [world[name] for name in names], homes


def _groups(table: Table, homes: np.ndarray) -> list[np.ndarray]:
    """Each demonstration's rows, in order."""
    group, step = table.find(*_GROUP), table.find(*_STEP)
    names = np.zeros(len(table))
    if group is not None:
        labels, codes = table.labels(group)
        names = table.numbers(group) if all(map(str.isdecimal, labels)) else codes
    steps = np.arange(len(table)) if step is None else table.numbers(step)
    order = np.lexsort((steps, names, homes))
    same = (np.diff(names[order]) == 0) & (np.diff(homes[order]) == 0)
    for index in np.flatnonzero(same & (np.diff(steps[order]) == 0))[:1]:
        first, second = order[index : index + 2]
        raise ValueError(
            f"{table.place(second)}: step {steps[second]:g} repeats {table.position(first)}"
        )
    return np.split(order, np.flatnonzero(~same) + 1)


def _places(table: Table, world: World) -> np.ndarray:
    """Each row's state, as text or as (x, y)."""
    column, on_grid = table.find(*_STATE), isinstance(world, GridWorld)
    if column is not None:
        table.require(table.present(column), column, "is missing")
        if on_grid and table.holds_vectors(column):
            return table.vectors(column)
        if column != "cell" and table.is_numeric(column):
            numbers = table.numbers(column)
            table.require((numbers % 1 == 0) & (np.abs(numbers) < 2**53), column, "is not a state")
            return numbers.astype(np.int64)
        return table.text(column)
    if on_grid and {"x", "y"} <= table.columns.keys():
        return np.column_stack([table.numbers("x"), table.numbers("y")])
    wanted = "cell column, nor x and y," if on_grid else "state column"
    raise ValueError(f"{table.source}: no {wanted} among {list(table.columns)}")


def _indices(
    table: Table, chosen: np.ndarray, values: np.ndarray, index: Callable[[Any], int]
) -> np.ndarray:
    """`index` of the chosen rows' values, called once for each distinct one."""
    known: dict[Any, int] = {}
    keys = (
        values[chosen].tolist()
        if values.ndim == 1
        else list(zip(*values[chosen].T.tolist(), strict=True))
    )
    for key in dict.fromkeys(keys):
        try:
            known[key] = index(key)
        except ValueError as error:
            row = np.flatnonzero(chosen)[keys.index(key)]
            raise ValueError(f"{table.place(row)}: {error}") from None
    return np.array([known[key] for key in keys])
