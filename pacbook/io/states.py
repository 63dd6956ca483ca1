"""Which columns of a log hold the state, going by their names and by how they behave."""

import re

import numpy as np

from pacbook.io import vocabulary
from pacbook.io.log import Log

_BOOKKEEPING = re.compile(
    r"(.+_)?(id|index|seed|time)|index_level_\d+|level_\d+|unnamed_\d+|(next|new)_.+|.+_next"
    r"|(.+_)?(rewards?|return|epsilon|loss|value|prob|lr|steps?)(_.+)?"
)
_AXES = (("x", "y"), ("row", "col"), ("row", "column"), ("lat", "lon"), ("latitude", "longitude"))
_ENOUGH_STEPS = 3  # to judge a column by


def find_states(log: Log) -> tuple[list[str], list[str]]:
    """The columns of the state, and those of the next state in a log of transitions."""
    roles = log.roles
    state = roles["state"] if "state" in log.chosen else _state(log)
    if not state:
        cause = f"has no state column; {vocabulary.listing(log.header)}"
        raise log.refuse(cause, {"state": ["...", "..."]})
    following = roles["next_state"]
    if "next_state" not in log.chosen:
        options = ([form.format(n) for n in state] for form in ("next_{}", "{}_next", "new_{}"))
        following = next((names for names in options if set(names) <= set(log.header)), following)
    if len(following) not in (0, len(state)):
        cause = f"the next state {following} does not match the state {state}"
        raise log.refuse(cause, {"next_state": ["...", "..."]}, {"next_state": None})
    roles |= {"state": state, "next_state": following}
    return state, following


def _state(log: Log) -> list[str]:
    table, named = log.table, log.roles["state"]
    spare = vocabulary.unclaimed(log.header, log.roles)
    if named == ["cell"] and table.is_numeric("cell"):  # a label elsewhere, but here one number
        spare = vocabulary.unclaimed(log.header, log.roles | {"state": []})
        named = vocabulary.usual("state", [name for name in spare if name != "cell"])
    if not named:
        return _coordinates(log, spare)
    if named != ["state"] or table.holds_vectors("state"):
        return named
    # One value called "state" may be a status, such as "running", beside the true state.
    numeric = _numeric(log, spare)
    sure = vocabulary.usual("state", spare) or _axes(numeric)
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
    if (values == values[example[codes]]).all():  # the state tells all that its rival does
        return named
    if sure or status:
        return rival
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


def _axes(names: list[str]) -> list[str]:
    """Columns that are named as a pair of axes, such as px and py, or row and col."""
    known = set(names)
    paired = {
        member
        for name in names
        for one, other in _AXES
        for twin in (re.sub(f"{one}$", other, name), re.sub(f"^{one}", other, name))
        if twin != name and twin in known
        for member in (name, twin)
    }
    return [name for name in names if name in paired]


def _coordinates(log: Log, spare: list[str]) -> list[str]:
    """x, y and z; or else every spare column of numbers that is no counter and no flag."""
    if "x" in spare and "y" in spare:
        return [name for name in "xyz" if name in spare]
    numeric = _numeric(log, spare)
    if vectors := list(filter(log.table.holds_vectors, numeric)):
        numeric = [name for name in numeric if name not in vectors]
    axes = _axes(numeric)
    kept, doubts = [], {}
    for name in numeric:
        values = log.table.numbers(name, gaps=True)
        if name not in axes and len(log.after) >= _ENOUGH_STEPS:
            if _counts_rows(log, values) or (_is_binary(values) and _is_flag(log, values)):
                continue
            if doubt := _doubt(log, values):
                doubts[name] = doubt
        kept.append(name)
    if vectors and not kept:
        kept, doubts = vectors, dict.fromkeys(vectors[1:], "is another vector")
    elif vectors and not axes:
        kept, doubts = vectors + kept, dict.fromkeys(kept, f"stands beside {vectors[0]}")
    if "value" in spare and kept and not axes and log.table.is_numeric("value"):
        kept = [name for name in spare if name in (*kept, "value")]
        doubts["value"] = "may be an agent's estimate"
    if doubts and len(kept) > 1:
        name, doubt = next(iter(doubts.items()))
        sure = [name for name in kept if name not in doubts]
        options = [{"state": names} for names in (sure, kept) if names]
        raise log.refuse(f"{name} {doubt}, so it may be no coordinate", *options)
    return kept


def _is_binary(values: np.ndarray) -> bool:
    return len(np.unique(values)) <= 2 and bool(np.isin(np.nan_to_num(values), (0, 1)).any())


def _is_flag(log: Log, values: np.ndarray) -> bool:
    """Whether a column has one value everywhere but in the episodes' last rows, or their first."""
    inner = (values[log.before], values[log.after])
    return len(log.after) >= _ENOUGH_STEPS and any(len(np.unique(part)) == 1 for part in inner)


def _counts_rows(log: Log, values: np.ndarray) -> bool:
    """Whether a column numbers the rows of several episodes, even if some were since left out."""
    if len(log.first) < 2 or (values % 1).any():
        return False
    strides = values[log.after] - values[log.before]
    if (strides == 1).all() and np.mean(values[log.first[1:]] == values[log.last[:-1]] + 1) >= 0.5:
        return True
    rising = (strides > 0).all() or (np.diff(values) > 0).all()
    return len(np.unique(values)) == len(values) and bool(rising or np.ptp(values) < len(values))


def _doubt(log: Log, values: np.ndarray) -> str:
    strides = values[log.after] - values[log.before]
    if not strides.any():
        return "changes only between episodes" if np.ptp(values) else ""
    if (strides == 1).all() or (strides == -1).all():
        return "counts the steps"
    if len(log.first) > 1 and (np.diff(values[log.order]) > 0).all():
        return "rises through all the episodes, as a clock does"
    return ""
