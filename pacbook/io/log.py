"""A table's rows in episodes, in order and checked: for trajectories and demonstrations alike."""

import json
import re
from functools import cached_property

import numpy as np
import pyarrow as pa

from pacbook.io import vocabulary
from pacbook.io.formats import Source, read_table
from pacbook.io.vocabulary import FILE, RUNS, SEPARATORS, TIMES, Columns

_NUMBERED = "episode number"  # the column that is added to a table without episodes


class Log:
    """A table whose rows are sorted by agent, episode and step, whatever order they came in.

    Attributes:
        roles: The columns of each part.
        has_episodes: Whether the table says where episodes end. If not, its rows are taken as one.
        keys: The columns that together tell its episodes apart.
        order: The rows, sorted. `starts` and `counts` cut it into episodes.
        first: Each episode's first row, as `last` has its last.
    """

    def __init__(self, source: Source, columns: Columns | None) -> None:
        self.chosen = chosen = vocabulary.chosen_names(columns)
        self._given = {role: n[0] if len(n) == 1 else n or None for role, n in chosen.items()}
        self.table = table = read_table(source, chosen)
        if not len(table):
            raise ValueError(
                f"{table.source}: no trajectories and no demonstrations: it has no rows"
            )
        self.header = [
            name for name, cells in table.columns.items() if cells.null_count < len(table)
        ]
        self.roles = roles = vocabulary.find_roles(table.source, list(table.columns), chosen)
        for role in roles.keys() - {*chosen, "state", "return", "score"}:
            roles[role] = [name for name in roles[role] if name in self.header]
        for name in roles["agent"]:
            if "agent" not in chosen and "agent" not in name and table.is_numeric(name):
                roles["agent"] = []  # a numeric "policy" is more likely a probability than a name
        for name in roles["agent"] + roles["episode"] + roles["map"] + roles["saved_order"]:
            table.require(table.present(name), name, "is missing")

        certain = self._read_steps()
        self._ranks: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        free = vocabulary.unclaimed(self.header, roles)
        separators = roles["training_run"] + roles["map"] + [n for n in SEPARATORS if n in free]
        self.has_episodes, self.cut_by_flags = bool(roles["episode"]), False
        if "episode" not in chosen and not self.has_episodes:
            self._number_episodes(separators)
        self.keys = self._keys(separators)

        group = self._groups(self.keys)
        self.order = np.lexsort((self.steps, group))
        self.starts = np.flatnonzero(np.diff(group[self.order], prepend=-1))
        self.counts = np.diff(self.starts, append=len(table))
        self.first, self.last = self.order[self.starts], self.order[self.starts + self.counts - 1]
        later = np.delete(np.arange(len(table)), self.starts)
        self.before, self.after = self.order[later - 1], self.order[later]
        if roles["step"]:
            self._check_steps(certain)
        if self.has_episodes and not self._counted and chosen.get("step") != []:
            self._check_unrepeated()

    def labels(self, names: list[str]) -> np.ndarray:
        """For each episode, its values in these columns."""
        parts = [labels[ranks[self.first]] for labels, ranks in map(self._ranked, names)]
        if len(parts) > 1:
            return np.array(["/".join(words) for words in zip(*parts, strict=True)])
        return parts[0] if parts else np.full(len(self.first), "0")

    @cached_property
    def names(self) -> np.ndarray:
        """Each episode's name: what tells it from the others of its agent and its training run."""
        labelled = ("saved_order", "agent", "training_run")
        keys = vocabulary.unclaimed(self.keys, {role: self.roles[role] for role in labelled})
        if _NUMBERED in keys and len(keys) > 1 and len(self._ranked(_NUMBERED)[0]) == 1:
            keys.remove(_NUMBERED)
        return self.labels(keys)

    def training_run(self) -> list[str]:
        """A seed or a run is a training run if each counts its own episodes, and has several."""
        if self.roles["training_run"] or "training_run" in self.chosen:
            return self.roles["training_run"]
        runs = [name for name in self.keys if name in RUNS and name not in self.roles["episode"]]
        sizes = np.unique(self._groups(self.roles["agent"] + runs)[self.first], return_counts=True)[
            1
        ]
        return runs if sizes.min() > 1 else []

    def used(self) -> dict[str, list[str]]:
        """The columns that were read, by part."""
        labels = self.roles["agent"] + self.roles["saved_order"]
        cuts = self.roles["start"] + self.roles["end"] if self.cut_by_flags else []
        episode = [name for name in self.keys + cuts if name in self.header and name not in labels]
        parts = self.roles | {"episode": episode, "start": [], "end": [], "saved_order": []}
        return {role: names for role, names in parts.items() if names}

    def mask(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self.table)) > 0

    def arriving(self, name: str) -> bool:
        """Whether a column's values belong to the step that led to their row, not out of it."""
        present, moved = self.table.present(name), self.counts > 1
        return bool(
            moved.any() and not present[self.first[moved]].any() and present[self.last[moved]].all()
        )

    def acting(self, name: str) -> np.ndarray:
        """Rows with an action between two states: all but the last, or all but the first."""
        return ~self.mask(self.first if self.arriving(name) else self.last)

    def total(self, name: str) -> np.ndarray:
        """Each episode's sum. There is a step fewer than rows, so one end may be empty."""
        values = self.table.numbers(name, gaps=True)
        self.table.require(~np.isnan(values) | ~self.acting(name), name, "is missing")
        return np.add.reduceat(np.nan_to_num(values[self.order]), self.starts)

    def final(self, values: np.ndarray) -> np.ndarray:
        """Each episode's last value that is not NaN, if it has one."""
        ordered = values[self.order]
        given = np.where(np.isnan(ordered), -1, np.arange(len(ordered)))
        latest = np.maximum.reduceat(given, self.starts)
        return np.where(latest < 0, np.nan, ordered[latest])

    def refuse(self, cause: str, *options: Columns, row: int | None = None) -> ValueError:
        """An error that shows the `columns` that would settle a doubt."""
        place = self.table.source if row is None else self.table.place(row)
        written = (json.dumps(self._given | dict(option), ensure_ascii=False) for option in options)
        advice = " or ".join(f"columns={option}" for option in written)
        return ValueError(f"{place}: {cause}. Pass " + re.sub(r": null\b", ": None", advice))

    def _read_steps(self) -> bool:
        """Set each row's step, and say whether it could be read in only one way."""
        table, certain = self.table, True
        self.steps, self.timed, self.clock = np.arange(len(table), dtype=float), False, False
        for name in self.roles["step"]:
            self.clock = not table.is_numeric(name) and not table.holds_vectors(name)
            self.timed = self.clock or name in TIMES or name.removesuffix("s") in TIMES
            self.steps, certain = table.seconds(name) if self.clock else (table.numbers(name), True)
        return certain

    def _number_episodes(self, separators: list[str]) -> None:
        """With no episode column, cut the rows where the steps start again, or else at flags."""
        table, roles = self.table, self.roles
        group = self._groups(roles["agent"] + separators)
        order = np.argsort(group, kind="stable")
        opens = np.diff(group[order], prepend=-1) > 0
        steps = self.steps[order]
        cuts = ~opens & (np.diff(steps, prepend=0) <= 0)
        if self.timed:
            cuts &= np.diff(steps, prepend=0) < 0
        if not cuts.any() or (steps[cuts] != steps[0]).any():
            cuts[:] = False
            for name in roles["end"]:
                raised = table.flags(name)[order] == 1
                cuts[1:] |= raised[:-1]
                again = raised[1:] & raised[:-1]
                if 2 * again.sum() > raised.sum() and "end" not in self.chosen:
                    cause = f"{name} stays raised, which would make each such row an episode"
                    others = [other for other in roles["end"] if other != name] or None
                    row = order[again.argmax() + 1]
                    raise self.refuse(cause, {"end": others}, {"end": roles["end"]}, row=row)
            for name in roles["start"]:
                cuts |= table.flags(name)[order] == 1
            self.cut_by_flags = bool(roles["end"] or roles["start"])
        single = [n for n in separators if n in (*RUNS, "trial") and len(self._ranked(n)[0]) > 1]
        self.has_episodes = bool(cuts.any() or self.cut_by_flags or single or FILE in separators)
        numbers, passed = np.empty(len(table), dtype=np.int64), np.cumsum(cuts)
        numbers[order] = passed - np.maximum.accumulate(np.where(opens, passed, 0))
        table.columns[_NUMBERED] = pa.array(numbers)

    def _keys(self, separators: list[str]) -> list[str]:
        """The episode's own columns, after those that differ between rows that share them."""
        roles = self.roles
        own = [_NUMBERED] if _NUMBERED in self.table.columns else roles["episode"]
        keys = roles["saved_order"] + roles["agent"]
        for name in (separators + roles["condition"]) if self.has_episodes else roles["map"]:
            group = self._groups(keys + own)
            order = np.lexsort((self.steps, group))
            within = np.diff(group[order]) == 0
            changes = within & (np.diff(self._ranked(name)[1][order]) != 0)
            if not changes.any():
                continue
            strides = np.diff(self.steps[order])[within]
            runs_on = bool(roles["step"]) and not self.timed and (strides == 1).all()
            if name == FILE and runs_on and roles["episode"]:
                continue  # one episode in two files
            if name in roles["condition"] and "condition" not in self.chosen:
                if runs_on:  # a task that changes in the course of an episode is no condition
                    roles["condition"].remove(name)
                    continue
                if (np.diff(order)[within] == 1).all() and (strides > 0).all():
                    raise self.refuse(
                        f"{name} changes within an episode, or starts a new one",
                        {"condition": None},
                        {"condition": name},
                        row=order[changes.argmax() + 1],
                    )
            keys.append(name)
        return keys + own

    def _groups(self, names: list[str]) -> np.ndarray:
        """A number for each row, which sorts as its labels in these columns do."""
        group = np.zeros(len(self.table), dtype=np.int64)
        for labels, ranks in map(self._ranked, names):
            if group.max() > len(self.table):  # renumber, so that the product cannot overflow
                group = np.unique(group, return_inverse=True)[1]
            group = group * len(labels) + ranks
        return group

    def _ranked(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Labels with 2 before 10 and ep2 before ep10, and each row's index among them."""
        if name not in self._ranks:
            labels, codes = self.table.labels(name)
            if name not in self.table.texts:
                labels = _plain(labels)
            if name in self.roles["map"]:
                order = np.arange(len(labels))
            elif np.strings.isdecimal(labels).all():
                order = np.lexsort((labels, np.strings.str_len(labels)))
            else:
                keys = [_natural(label) for label in labels.tolist()]
                order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
            self._ranks[name] = labels[order], np.argsort(order)[codes]
        return self._ranks[name]

    @cached_property
    def _counted(self) -> bool:
        """Whether the steps count by one. Other strides are a log of every nth step, or times."""
        strides = self.steps[self.after] - self.steps[self.before]
        whole = (
            strides.size and strides[strides > 0].min(initial=2) == 1 and not (strides % 1).any()
        )
        return bool(self.roles["step"] and not self.timed and whole)

    def _episode(self, row: int) -> str:
        place = np.flatnonzero(self.order == row)[0]
        return f"episode {self.names[self.starts.searchsorted(place, side='right') - 1]}"

    def _apart(self, one: int, other: int) -> Columns:
        """The episode's columns with one more, which may tell these two rows' episodes apart."""
        spare = [
            (len(cells.unique()), name)
            for name in vocabulary.unclaimed(self.header, self.roles)
            if not pa.types.is_nested((cells := self.table.columns[name]).type)
            if cells[one] != cells[other] and name not in ("x", "y")
        ]
        return self._with(min(spare)[1] if spare else "...")

    def _with(self, column: str) -> Columns:
        keys = [name for name in self.keys if name not in self.roles["agent"]]
        return {"episode": [column, *(name for name in keys if name in self.header)]}

    def _check_steps(self, certain: bool) -> None:
        steps, table, name = self.steps, self.table, self.roles["step"][0]
        strides, backward = steps[self.after] - steps[self.before], self.after < self.before
        in_order: Columns = {"step": None}
        if not certain and backward.any():
            cause = f"{name} runs backward, or is not written year first"
            raise self.refuse(cause, in_order, row=self.before[backward.argmax()])
        # A clock may be too coarse to tell rows apart, and then their order does.
        ties = (strides == 0) & (not self.clock or backward.any())
        walks = self.has_episodes or "episode" in self.chosen
        for wrong in np.flatnonzero(ties | ((walks and self._counted) & (strides > 1)))[:1]:
            above, row = self.before[wrong], self.after[wrong]
            step = table.columns[name][row] if self.clock else f"{steps[row]:.15g}"
            if ties[wrong]:
                cause = f"{self._episode(row)} repeats step {step} of {table.position(above)}"
                raise self.refuse(cause, self._apart(above, row), in_order, row=row)
            cause = f"{self._episode(row)} jumps from step {steps[above]:.15g} to {step}"
            raise self.refuse(f"{cause}, unless no row is missing", in_order, row=row)
        if self.timed:
            return
        # A slip in one row's agent or episode would cut an episode in two.
        ending = np.full(len(steps) + 1, -1)  # by row: the episode that ends just above it
        ending[self.last + 1] = np.arange(len(self.last))
        above, openings = ending[self.first], steps[self.first]
        continues = (above >= 0) & (openings == steps[self.first - 1] + 1)
        restarting = np.mean(openings == openings.min()) > 0.5  # or one counter runs through all
        lone = self.counts[self.last.argmax()] == 1 and steps[-1] > openings.min() + 1
        if restarting and lone and not continues.any():
            raise ValueError(
                f"{table.place(-1)}: a lone step {steps[-1]:.15g}; is it a row of totals?"
            )
        for row in self.first[continues & (restarting | (self.names == self.names[above]))][:1]:
            raise ValueError(
                f"{table.place(row)}: step {steps[row]:.15g} carries on from the row above, "
                "but its agent or episode is written differently"
            )

    def _check_unrepeated(self) -> None:
        """With no steps to count, runs that were written one after another would be merged."""
        owner = self._groups(self.keys)
        above = np.flatnonzero(np.diff(owner) == 0)
        back = above[np.diff(self.steps)[above] < 0]
        for name in (
            vocabulary.unclaimed(self.header, self.roles) if 0 < 2 * len(back) < len(above) else ()
        ):
            codes = self.table.labels(name)[1]
            if np.array_equal(above[codes[above] != codes[above + 1]], back):
                cause = f"{self._episode(back[0])} goes back in time just where {name} changes"
                raise self.refuse(cause, self._with(name), row=back[0] + 1)
        blocks = len(owner) - len(above)
        in_blocks = 2 * blocks <= len(owner) and not len(back)
        if in_blocks and blocks > len(self.first):
            wrong = (self.after != self.before + 1).argmax()
            one, other = sorted((self.before[wrong], self.after[wrong]))
            cause = f"{self._episode(other)} is here again after other episodes, and may be another"
            raise self.refuse(cause, self._apart(one, other), {"step": None}, row=other)


def _plain(labels: np.ndarray) -> np.ndarray:
    """Whole numbers that were written as floats, such as 1.2e+01, as 12."""
    try:
        numbers = labels.astype(float)
    except ValueError:
        return labels
    whole = (abs(numbers) < 2**53).all() and not (numbers % 1).any()
    if whole and len(np.unique(numbers)) == len(labels) and not np.strings.isdecimal(labels).any():
        return numbers.astype(np.int64).astype(str)
    return labels


def _natural(label: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), label), label
