"""Episodes from a long table: a row for each state."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from pacbook.io.formats import read_table
from pacbook.io.roles import USUAL_NAMES, chosen_names, find_roles
from pacbook.io.storage import OUTCOME_COLUMNS
from pacbook.io.table import Table
from pacbook.trajectories.collection import Trajectories, split
from pacbook.trajectories.limits import check_size


def read_long(source: Any, columns: Mapping[str, Any]) -> Trajectories:
    chosen = chosen_names(columns)
    table = read_table(source, [*chain(*USUAL_NAMES.values(), *chosen.values()), "x", "y"])
    if not len(table):
        raise ValueError(f"{table.source}: there are no trajectories, only a header")
    roles = find_roles(table, chosen)
    episodes = _Episodes(table, roles)

    states = _values(table, roles["state"])[episodes.order]
    counts = episodes.counts
    closed = bool(following := roles["next_state"])
    if closed:  # a log of transitions, which holds each episode's final state only there
        final = _values(table, following, episodes.mask(episodes.last))[episodes.last]
        if states.dtype.kind == "U":
            final = table.text(following[0])[episodes.last]
        states = np.insert(
            states.astype(np.result_type(states, final)), np.cumsum(counts), final, 0
        )
        counts = counts + 1

    fields: dict[str, Any] = {"names": episodes.names, "agents": episodes.agents}
    for role in ("condition", "training_run"):
        for name in roles[role]:
            fields[f"{role}s"] = table.text(name)[episodes.first]
    if roles["action"] and (counts > 1).any():
        acting = np.ones(len(table), bool) if closed else episodes.acting(roles["action"][0])
        actions = _values(table, roles["action"], acting)[episodes.order[acting[episodes.order]]]
        fields["actions"] = split(actions, counts - 1)
    if roles["reward"] and not chosen.get("return"):
        fields["returns"] = episodes.total(roles["reward"][0])
    for field, role in OUTCOME_COLUMNS.items():
        if roles[role] and field not in fields:
            name = roles[role][0]
            values = table.flags(name) if role == "success" else table.numbers(name, gaps=True)
            fields[field] = episodes.final(name, values)
    coordinates = tuple(roles["state"]) if len(roles["state"]) > 1 else ()
    return Trajectories(split(states, counts), **fields, coordinates=coordinates)


class _Episodes:
    """A table's rows, sorted by agent, episode and step, so that their order does not matter."""

    def __init__(self, table: Table, roles: dict[str, list[str]]) -> None:
        self.table = table
        labelled = [
            _ranked(table, name)
            for name in roles["agent"] + roles["training_run"] + roles["episode"]
        ]
        group = np.zeros(len(table), dtype=np.int64)
        for labels, ranks in labelled:
            if group.max() > len(table):  # renumber, so that the product cannot overflow
                group = np.unique(group, return_inverse=True)[1]
            group = group * len(labels) + ranks
        steps = table.numbers(roles["step"][0]) if roles["step"] else np.arange(len(table))
        self.order = np.lexsort((steps, group))
        self.starts = np.flatnonzero(np.diff(group[self.order], prepend=-1))
        self.counts = np.diff(self.starts, append=len(table))
        check_size(len(self.counts), self.counts.max() - 1)
        self.first, self.last = self.order[self.starts], self.order[self.starts + self.counts - 1]

        keys = [labels[ranks[self.first]] for labels, ranks in labelled]
        self.agents = keys.pop(0) if roles["agent"] else None
        keys = keys[len(roles["training_run"]) :]
        if len(keys) > 1:
            keys = [np.array(["/".join(parts) for parts in zip(*keys, strict=True)])]
        self.names = keys[0] if keys else np.full(len(self.counts), "0")
        if roles["step"]:
            self._check_steps(steps[self.order])
            self._check_unbroken(steps)

    def _check_steps(self, steps: np.ndarray) -> None:
        later = np.delete(np.arange(len(steps)), self.starts)
        strides = steps[later] - steps[later - 1]
        # Other strides are a log of every nth step, or times.
        counted = strides.size and strides.min() == 1 and not (strides % 1).any()
        for wrong in later[(strides == 0) | (counted & (strides > 1))][:1]:
            name = self.names[np.searchsorted(self.starts, wrong, side="right") - 1]
            before, step = steps[wrong - 1], steps[wrong]
            cause = (
                f"repeats step {step:.15g} of {self.table.position(self.order[wrong - 1])}. If "
                'a column tells episodes apart, add it: columns={"episode": ["seed", "episode"]}'
                if step == before
                else f"jumps from step {before:.15g} to {step:.15g}. If no row is missing, "
                'columns={"step": None} takes the rows in their order'
            )
            raise ValueError(f"{self.table.place(self.order[wrong])}: episode {name} {cause}")

    def _check_unbroken(self, steps: np.ndarray) -> None:
        """A slip in one row's agent or episode would cut an episode in two."""
        ending = np.full(len(steps) + 1, -1)  # by row: the episode that ends just above it
        ending[self.last + 1] = np.arange(len(self.last))
        above, openings = ending[self.first], steps[self.first]
        continues = (above >= 0) & (openings == steps[self.first - 1] + 1)
        restarting = np.mean(openings == openings.min()) > 0.5  # or one counter runs through all
        for row in self.first[continues & (restarting | (self.names == self.names[above]))][:1]:
            raise ValueError(
                f"{self.table.place(row)}: step {steps[row]:.15g} carries on from the row above, "
                "but its agent or episode is written differently"
            )

    def mask(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self.table)) > 0

    def acting(self, name: str) -> np.ndarray:
        """Rows with an action between two states: all but the last, or all but the first."""
        present, moved = self.table.present(name), self.counts > 1
        arriving = not present[self.first[moved]].any() and present[self.last[moved]].all()
        return ~self.mask(self.first if arriving else self.last)

    def total(self, name: str) -> np.ndarray:
        """Each episode's sum. There is a step fewer than rows, so one end may be empty."""
        values = self.table.numbers(name, gaps=True)
        self.table.require(~np.isnan(values) | ~self.acting(name), name, "is missing")
        return np.add.reduceat(np.nan_to_num(values[self.order]), self.starts)

    def final(self, name: str, values: np.ndarray) -> np.ndarray:
        """Each episode's last value that is not missing."""
        ordered = values[self.order]
        given = np.where(np.isnan(ordered), -1, np.arange(len(ordered)))
        latest = np.maximum.reduceat(given, self.starts)
        self.table.require(~self.mask(self.last[latest < 0]), name, "is missing")
        return ordered[latest]


def _ranked(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Labels with 2 before 10 and ep2 before ep10, and each row's index among them."""
    labels, codes = table.labels(name)
    stems = np.strings.rstrip(labels, "0123456789.")
    order = np.lexsort((labels, np.strings.str_len(labels), stems))
    return labels[order], np.argsort(order)[codes]


def _values(table: Table, names: list[str], needed: np.ndarray | None = None) -> np.ndarray:
    """States or actions, for every row. Whole numbers come as integers."""
    for name in names:
        present = table.present(name)
        table.require(present if needed is None else present | ~needed, name, "is missing")
    if len(names) > 1:
        values = np.column_stack([table.numbers(name, gaps=True) for name in names])
        if (abs(values) > 2**53).any():  # floats would merge hashes and bitmasks
            columns = [table.identifiers(name) for name in names]
            exact = [ids for ids in columns if ids is not None and ids.dtype.kind == "i"]
            if len(exact) == len(names):
                return np.column_stack(exact)
    elif table.holds_vectors(names[0]):
        values = table.vectors(names[0])
    elif (ids := table.identifiers(names[0])) is not None:
        return ids
    elif table.is_numeric(names[0]):
        values = table.numbers(names[0], gaps=True)
    else:
        return table.text(names[0])
    values = values if needed is None else np.nan_to_num(values)
    whole = (values == np.rint(values)).all() and abs(values).max() <= 2**53
    return values.astype(np.int64) if whole else values
