"""Demonstrations from a log."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pacbook.io.formats import Source
from pacbook.io.log import Log
from pacbook.io.minari import MinariDataset
from pacbook.io.reading import as_episodes_or_log
from pacbook.io.states import find_states
from pacbook.io.table import Table
from pacbook.io.vocabulary import Columns
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.walks import check_walk, direct_chances
from pacbook.irl.model.world import World

_UNKNOWN = -1
_NO_ACTION = {"-1", "-1.0", "-", "none"}  # what logs write beside a final state


def read_demonstrations(
    source: Source | MinariDataset,
    world: World | Mapping[str, World],
    columns: Columns | None = None,
) -> list[Demonstration]:
    """Read observed choices from any log that `pb.read_trajectories` reads, by the same names.

    A row has a state (`cell`, `state`, or on a grid `x` and `y` from 0) and an `action`, by name
    or number. A log with episodes is a set of walks, whose moves must be possible in the world,
    and may hold states alone. The rows of a log without episodes are independent choices.

    Args:
        source: A file, a folder, a DataFrame, a dict of arrays or a Minari dataset.
        world: The world, or a dict of worlds by the names in a `map` column.
        columns: Your own names or positions, as in `{"state": "room", "action": "door"}`.
            `{"episode": None}` takes the rows as independent choices.

    Returns:
        A demonstration for each episode.

    Example:
        >>> world = pb.irl.GridWorld.load()
        >>> log = pd.DataFrame({"episode": 0, "cell": ["D7", "C7"], "action": ["DOWN", "LEFT"]})
        >>> pb.irl.read_demonstrations(log, world)
        [Demonstration(2 steps: D7 DOWN, C7 LEFT)]
    """
    read = as_episodes_or_log(source, columns)
    log = read if isinstance(read, Log) else Log(read.to_frame(), None)
    table, action = log.table, log.roles["action"]
    state, following = find_states(log, labels_first=True)
    ordered = log.has_episodes or log.roles["step"] or "episode" in log.chosen
    if not (action or following or ordered):
        cause = "no action column, nor episodes or steps to make a walk of the states"
        raise log.refuse(cause, {"action": "..."}, {"episode": "..."})
    worlds, homes = _worlds(log, world)
    number_states = partial(_numbered, table, [home.state_index for home in worlds], homes)
    states = number_states(state, np.ones(len(table), dtype=bool))
    landings, actions = np.full((2, len(table)), _UNKNOWN)
    if following:
        landings = number_states(following, table.present(following[0]))
    elif log.has_episodes or not action:
        landings[log.before] = states[log.after]
    if action:
        actions = _actions(log, worlds, homes)
    choosing = (actions if action else landings) != _UNKNOWN
    for number, home in enumerate(worlds):
        rows = log.order[(choosing & (homes == number))[log.order]]
        _check(log, home, rows, states[rows], actions[rows] if action else None, landings[rows])
        if not action and len(rows):  # no choice is seen where a walk restarts
            choosing[rows] = direct_chances(home, states[rows], landings[rows]).any(axis=1)

    found = []
    for episode in np.split(log.order, log.starts[1:]):
        home, rows = worlds[homes[episode[0]]], episode[choosing[episode]]
        if len(rows):
            led = landings[rows] if (landings[rows] != _UNKNOWN).all() else None
            found.append(Demonstration(home, states[rows], actions[rows] if action else None, led))
    if not found:
        raise ValueError(f"{table.source}: no row has an action, or a state after it")
    return found


def _actions(log: Log, worlds: list[World], homes: np.ndarray) -> np.ndarray:
    """The action taken in each row's state. Final states have none, if all agree."""
    table, names = log.table, log.roles["action"]
    given, arriving = table.present(names[0]), log.arriving(names[0])
    ends = log.first if arriving else log.last
    blanks = _NO_ACTION - {name.lower() for home in worlds for name in home.action_names}
    if log.has_episodes and set(np.strings.lower(table.text(names[0])[ends])) <= blanks:
        given[ends] = False
    table.require(given | (log.mask(ends) & ~given[ends].any()), names[0], "is missing")
    actions = _numbered(table, [home.action_index for home in worlds], homes, names, given)
    if arriving:
        actions[log.before], actions[log.last] = actions[log.after], _UNKNOWN
    return actions


def _check(
    log: Log,
    world: World,
    rows: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray | None,
    landings: np.ndarray,
) -> None:
    table, moved = log.table, landings != _UNKNOWN
    if actions is not None:
        for step in np.flatnonzero(~world.mdp.legal[states, actions])[:1]:
            name, state = world.action_names[actions[step]], world.state_label(states[step])
            raise ValueError(f"{table.place(rows[step])}: action {name} is illegal in {state}")
        actions = actions[moved]
    try:
        check_walk(
            world,
            states[moved],
            actions,
            landings[moved],
            lambda step: table.place(rows[moved][step]),
        )
    except ValueError as error:
        advice = ' Choices that are no walk need columns={"episode": None, "step": None}'
        raise ValueError(f"{error}{advice * (actions is not None)}") from None


def _worlds(log: Log, world: World | Mapping[str, World]) -> tuple[list[World], np.ndarray]:
    """The worlds, and the number of each row's."""
    table, column = log.table, log.roles["map"]
    names, homes = np.array([]), np.zeros(len(table), dtype=int)
    if column:
        names, homes = table.labels(column[0])
    if isinstance(world, World):
        if len(names) > 1:
            raise ValueError(f"{table.source}: has maps {', '.join(names)}; pass a dict of worlds")
        return [world], homes
    if not column:
        raise log.refuse("no map column says which world a row is from", {"map": "..."})
    worlds = {str(name): home for name, home in world.items()}
    table.require(np.isin(names, list(worlds))[homes], column[0], f"is not one of {list(worlds)}")
    return [worlds[name] for name in names], homes


def _numbered(
    table: Table,
    indexers: list[Callable[[Any], int]],
    homes: np.ndarray,
    names: list[str],
    chosen: np.ndarray,
) -> np.ndarray:
    """The chosen rows' values as numbers of their own worlds, each distinct one looked up once."""
    # Labels and names may stand among numbers, and a cell is never the number of a state.
    single = len(names) == 1 and not table.holds_vectors(names[0])
    if single and (names == ["cell"] or table.has_words(names[0])):
        table.require(table.present(names[0]) | ~chosen, names[0], "is missing")
        values = table.text(names[0])[:, None]
    else:
        values = table.values(names, chosen).reshape(len(table), -1)
    numbers = np.full(len(table), _UNKNOWN)
    for home, index in enumerate(indexers):
        rows = np.flatnonzero(chosen & (homes == home))
        _, firsts, codes = np.unique(values[rows], axis=0, return_index=True, return_inverse=True)
        for row in np.sort(rows[firsts]):
            value = values[row].tolist()
            try:
                numbers[row] = index(tuple(value) if len(value) > 1 else value[0])
            except ValueError as error:
                raise ValueError(f"{table.place(row)}: {error}") from None
        numbers[rows] = numbers[rows[firsts]][codes.ravel()]
    return numbers
