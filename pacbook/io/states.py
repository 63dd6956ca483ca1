"""Which columns of a log hold the state, going by their names and by how they behave."""

import re
from itertools import product

import numpy as np

from pacbook.io import vocabulary
from pacbook.io.log import Log

_BOOKKEEPING = re.compile(
    r"(.+_)?(id|index|seed|time)|index_level_\d+|level_\d+|unnamed_\d+|(next|new|actions?)_.+|.+_next"
    r"|(.+_)?(rewards?|return|epsilon|loss|value|prob|lr|steps?)(_.+)?"
)
_AXES = (
    ("x", "y", "z"),
    ("row", "col"),
    ("row", "column"),
    ("lat", "lon"),
    ("latitude", "longitude"),
)
_ENOUGH_STEPS = 3  # to judge a column by
_NO_COORDINATE, _COUNTS_STEPS = "counts the rows, or is a flag", "counts the steps"


def find_states(log: Log, *, labels_first: bool = False) -> tuple[list[str], list[str]]:
    """The columns of the state, and those of the next state in a log of transitions."""
    roles = log.roles
    state = roles["state"] if "state" in log.chosen else _state(log, labels_first)
    if not state:
        cause = f"has no state column; {vocabulary.listing(log.header)}"
        raise log.refuse(cause, {"state": ["...", "..."]})
    following = roles["next_state"]
    if "next_state" not in log.chosen:
        options = (
            [form.format(n.replace(".", "_")) for n in state]
            for form in ("next_{}", "{}_next", "new_{}")
        )
        following = next((names for names in options if set(names) <= set(log.header)), following)
    if len(following) not in (0, len(state)):
        cause = f"the next state {following} does not match the state {state}"
        raise log.refuse(cause, {"next_state": ["...", "..."]}, {"next_state": None})
    roles |= {"state": state, "next_state": following}
    return state, following


def _state(log: Log, labels_first: bool) -> list[str]:
    table, named = log.table, log.roles["state"]
    spare = vocabulary.unclaimed(log.header, log.roles)
    if named == ["cell"]:  # a label such as D7, unless it is a number, or the state is also there
        other = vocabulary.usual("state", spare)
        if table.is_numeric("cell") or (not labels_first and (other or {"x", "y"} <= {*spare})):
            named, spare = other, vocabulary.unclaimed(log.header, log.roles | {"state": other})
    if not named:
        return _coordinates(log, spare)
    if named != ["state"] or table.holds_vectors("state"):
        return named
    # One value called "state" may be a status, such as "running", beside the true state.
    numeric = _numeric(log, spare)
    sure = vocabulary.usual("state", spare) or _axes(log, numeric)
    codes = table.labels("state")[1]
    status = _is_flag(log, codes)
    if not sure and not status and (table.is_numeric("state") or len(numeric) < 2):
        return named
    rival = vocabulary.usual("state", spare) or _coordinates(log, spare)
    if not rival:
        return named
    example = np.zeros(codes.max() + 1, dtype=int)
    example[codes] = np.arange(len(codes))
    values = table.values(rival)
    telling = (values == values[example[codes]]).all()  # the state tells all that its rival does
    if status or (sure and not (telling and table.is_numeric("state"))):
        return rival
    if telling:
        return named
    raise log.refuse("state may be a status", {"state": "state"}, {"state": rival})


def _numeric(log: Log, spare: list[str]) -> list[str]:
    return [
        name
        for name in spare
        if name in ("x", "y", "cell") or not vocabulary.is_known(name, {})
        if name not in vocabulary.SEPARATORS and not _BOOKKEEPING.fullmatch(name)
        if not any(vocabulary.usual(role, [name]) for role in ("action", "next_state"))
        if log.table.is_numeric(name) or log.table.holds_vectors(name)
    ]


def _axes(log: Log, names: list[str]) -> list[str]:
    """Columns that are named as axes, such as px and py or row and col, and of which one moves."""
    known = {name for name in names if not log.table.holds_vectors(name)}
    paired = set()
    for name, (one, *others), form in product(known, _AXES, ("{}$", "^{}")):
        axes = {name, *(re.sub(form.format(one), other, name) for other in others)} & known
        if len(axes) > 1 and any(_strides(log, axis).any() for axis in axes):
            paired |= axes
    return [name for name in names if name in paired]


def _coordinates(log: Log, spare: list[str]) -> list[str]:
    """x, y and z; or else every spare column of numbers that is no counter and no flag."""
    if {"x", "y"} <= set(vocabulary.unclaimed(log.table.columns, log.roles)):
        return ["x", "y", *["z"] * ("z" in spare)]
    numeric = _numeric(log, spare)
    axes, vectors = _axes(log, numeric), list(filter(log.table.holds_vectors, numeric))
    verdicts = {
        name: _verdict(log, name) if name not in axes and len(log.after) >= _ENOUGH_STEPS else ""
        for name in numeric
        if name not in vectors
    }
    if not axes:
        verdicts |= dict.fromkeys(vectors, "is a vector beside other numbers")
        if "value" in spare and log.table.is_numeric("value") and verdicts:
            verdicts["value"] = "may be an agent's estimate"
    sure = [name for name, verdict in verdicts.items() if not verdict]
    dropped = (_NO_COORDINATE, _COUNTS_STEPS) if len(sure) > 1 else (_NO_COORDINATE,)
    kept = [name for name in spare if verdicts.get(name, _NO_COORDINATE) not in dropped]
    if len(kept) > max(len(sure), 1):
        name = next(name for name in kept if verdicts[name])
        options = [{"state": names} for names in (sure, vectors[:1], kept) if names]
        raise log.refuse(f"{name} {verdicts[name]}, so it may be no coordinate", *options)
    return kept


def _verdict(log: Log, name: str) -> str:
    """What speaks against a column as a coordinate, if anything does."""
    values, strides = log.table.numbers(name, gaps=True), _strides(log, name)
    if _is_flag(log, values) and np.isin(np.nan_to_num(values), (0, 1)).all():
        return _NO_COORDINATE
    if not strides.any():
        return "changes only between episodes" if np.ptp(values) else ""
    if _is_flag(log, values):
        return "changes only at the ends of episodes"
    by_one = (strides == 1).all()
    if len(log.first) > 1:
        distinct = not (values % 1).any() and len(np.unique(values)) == len(values)
        runs_on = np.mean(values[log.first[1:]] == values[log.last[:-1]] + 1) >= 0.5
        # Row numbers: as they were written, shuffled, with some left out, or of joined files.
        if distinct and (by_one or np.ptp(values) < len(values) or (np.diff(values) > 0).all()):
            return _NO_COORDINATE
        if by_one and runs_on:
            return _NO_COORDINATE
        if (distinct and (strides > 0).all()) or (np.diff(values[log.order]) > 0).all():
            return "rises through all the episodes, as a clock does"
    if by_one or (strides == -1).all():
        return _COUNTS_STEPS
    steady = strides[0] > 0 and np.allclose(strides, strides[0]) and not log.roles["step"]
    return "rises steadily from 0, as a time does" if steady and not values[log.first].any() else ""


def _strides(log: Log, name: str) -> np.ndarray:
    values = log.table.numbers(name, gaps=True)
    return values[log.after] - values[log.before]


def _is_flag(log: Log, values: np.ndarray) -> bool:
    """Whether a column has one value everywhere but in the episodes' last rows, or their first."""
    inner = (values[log.before], values[log.after])
    return len(log.after) >= _ENOUGH_STEPS and any(
        np.isnan(part).all() or not np.ptp(part) for part in inner
    )
