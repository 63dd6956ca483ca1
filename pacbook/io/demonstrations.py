"""Demonstrations from a log."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pacbook.io.formats import Source
from pacbook.io.log import Log
from pacbook.io.states import find_states
from pacbook.io.table import Table
from pacbook.io.vocabulary import Columns
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.walks import check_walk, direct_chances
from pacbook.irl.model.world import World

_UNKNOWN = -1


def read_demonstrations(
    source: Source, world: World | Mapping[str, World], columns: Columns | None = None
) -> list[Demonstration]:
    """Read observed choices from any log that `pb.read_trajectories` reads, by the same names.

    A row has a state (`cell`, `state`, or on a grid `x` and `y` from 0) and an `action`, by name
    or number. A log with episodes is a set of walks, whose moves must be possible in the world,
    and may hold states alone. The rows of a log without episodes are independent choices.

    Args:
        source: A file, a folder, a DataFrame or a dict of arrays.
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
    log = Log(source, columns)
    table, action = log.table, log.roles["action"]
    state, following = find_states(log, labels_first=True)
    if not (
        action or following or log.has_episodes or log.roles["step"] or "episode" in log.chosen
    ):
        cause = "no action column, nor episodes or steps to make a walk of the states"
        raise log.refuse(cause, {"action": "..."}, {"episode": "..."})
    worlds, homes = _worlds(log, world)

    def numbered(
        names: list[str], rows: np.ndarray, index: Callable[[World, Any], int]
    ) -> np.ndarray:
        numbers = np.full(len(table), _UNKNOWN)
        for number, home in enumerate(worlds):
            here = rows & (homes == number)
            numbers[here] = _indices(table, here, names, partial(index, home))
        return numbers

    def state_index(home: World, label: Any) -> int:
        return home.state_index(label)

    states = numbered(state, np.ones(len(table), dtype=bool), state_index)
    landings, actions = np.full((2, len(table)), _UNKNOWN)
    if following:
        landings = numbered(following, table.present(following[0]), state_index)
    elif log.has_episodes or not action:
        landings[log.before] = states[log.after]
    choosing = landings != _UNKNOWN
    if action:
        given = table.present(action[0])
        actions = numbered(action, given, lambda home, label: home.action_index(label))
        if not given.all():  # final states have no action: every episode's, or none
            whole = (
                log.acting(action[0])
                | given[log.first if log.arriving(action[0]) else log.last].any()
            )
            table.require(given | ~whole, action[0], "is missing")
        if log.arriving(action[0]):
            actions[log.before], actions[log.last] = actions[log.after], _UNKNOWN
        choosing = actions != _UNKNOWN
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


def _indices(
    table: Table, chosen: np.ndarray, names: list[str], index: Callable[[Any], int]
) -> np.ndarray:
    """`index` of the chosen rows' values, called once for each distinct one."""
    # Labels and names may stand among numbers, and a cell is never the number of a state.
    mixed = len(names) == 1 and not table.holds_vectors(names[0])
    if mixed and (names == ["cell"] or table.has_words(names[0])):
        table.require(table.present(names[0]) | ~chosen, names[0], "is missing")
        labels = table.text(names[0])[chosen]
    else:
        labels = table.values(names, chosen)[chosen]
    values = labels[:, 0] if labels.shape[1:] == (1,) else labels
    distinct, firsts, codes = np.unique(values, axis=0, return_index=True, return_inverse=True)
    found = np.zeros(len(distinct), dtype=np.int64)
    for place in np.argsort(firsts):
        value = distinct[place].tolist()
        try:
            found[place] = index(tuple(value) if isinstance(value, list) else value)
        except ValueError as error:
            row = np.flatnonzero(chosen)[firsts[place]]
            raise ValueError(f"{table.place(row)}: {error}") from None
    return found[codes.ravel()]
