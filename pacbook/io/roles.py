"""Which columns of a long table play which part."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pacbook.io.table import Table, column_name

USUAL_NAMES = {
    "agent": ("agent", "agent_name", "policy", "algorithm", "algo", "method"),
    "training_run": ("training_run", "training_seed"),
    "condition": ("condition", "layout", "task", "env_seed"),
    "episode": ("episode", "episode_id", "episode_index", "ep", "trajectory", "trajectory_id"),
    "step": ("step", "t", "timestep", "time_step", "step_id", "step_index"),
    "state": ("state", "observation", "obs"),
    "next_state": ("next_state", "next_observation", "next_obs", "new_state", "state_next"),
    "action": ("action",),
    "reward": ("reward",),
    "return": ("return", "episode_return"),
    "score": ("score",),
    "success": ("success", "is_success", "win", "won"),
    "fallback_moves": ("fallback_moves",),
}
_FAMILIES = ("state", "next_state", "action")
_SEVERAL = ("episode", *_FAMILIES)
_TEXTBOOK = {"state": ["s"], "action": ["a"], "reward": ["r"]}
_NEVER_COORDINATES = re.compile(
    r"(is_)?(done|terminal|terminated|truncated)|seed|run|index|id|time|timestamp|unnamed_\d+"
    r"|(next|new)_.+|.+_next|(.+_)?(rewards?|return|epsilon|loss|value|prob|lr|steps?)(_.+)?"
)


def chosen_names(columns: Mapping[str, Any]) -> dict[str, list[str]]:
    """The user's mapping, checked, with a list of column names for each part."""
    chosen = {}
    for role, given in columns.items():
        if role not in USUAL_NAMES:
            raise ValueError(
                f"columns maps one of {', '.join(USUAL_NAMES)} to your name for it, not {role!r}"
            )
        names = [given] if isinstance(given, str | int) else [] if given is None else list(given)
        if len(names) > 1 and role not in _SEVERAL:
            raise ValueError(f"{role} is one column, not {names}")
        chosen[role] = [column_name(name) for name in names]
    return chosen


def find_roles(table: Table, chosen: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The columns of every part; an empty list where the table has none."""
    listing = f"its columns are {', '.join(table.columns)}"
    taken = [name for names in chosen.values() for name in names]
    for name in taken:
        if name not in table.columns:
            raise ValueError(f"{table.source} has no column {name!r}; {listing}")
    free = [name for name in table.columns if name not in taken]
    roles = {role: _usual(role, free) for role in USUAL_NAMES}
    if roles["agent"] and "agent" not in roles["agent"][0] and table.is_numeric(roles["agent"][0]):
        roles["agent"] = []  # a numeric "policy" is more likely a probability than a name
    if not roles["state"] and {"s", "a", "r"} <= set(free):
        roles |= _TEXTBOOK | {"next_state": [name for name in free if name in ("s2", "next_s")][:1]}
    roles |= chosen
    if "state" not in chosen and not roles["state"]:
        claimed = {name for role in USUAL_NAMES for name in _usual(role, free)}
        roles["state"] = _coordinates(table, [name for name in free if name not in claimed])
    for role in ("episode", "step", "state"):
        if not roles[role] and (role == "state" or role not in chosen):
            raise ValueError(
                f"{table.source} has no {role} column; {listing}. "
                f'Say which it is with columns={{"{role}": name}}'
            )
    if "next_state" not in chosen:
        roles["next_state"] = _following(roles["state"], free) or roles["next_state"]
    if len(roles["next_state"]) not in (0, len(roles["state"])):
        raise ValueError(
            f"{table.source}: the next state {roles['next_state']} does not match the state "
            f'{roles["state"]}. Name its columns, or ignore it with columns={{"next_state": None}}'
        )
    return roles


def _following(state: list[str], free: list[str]) -> list[str]:
    """Columns named after the state's, such as next_x and next_y."""
    options = ([form.format(name) for name in state] for form in ("next_{}", "{}_next", "new_{}"))
    return next((names for names in options if set(names) <= set(free)), [])


def _usual(role: str, names: Sequence[str]) -> list[str]:
    """A column with a usual name, or a numbered family such as state_0, state_1."""
    for stem in USUAL_NAMES[role]:
        for name in (stem, stem + "s"):
            if name in names:
                return [name]
        family = [name for name in names if re.fullmatch(rf"{stem}_?\d+", name)]
        if family and role in _FAMILIES:
            return sorted(family, key=lambda name: (len(name), name))
    return []


def _coordinates(table: Table, spare: list[str]) -> list[str]:
    if "x" in spare and "y" in spare:
        return [name for name in "xyz" if name in spare]
    known = {name for names in USUAL_NAMES.values() for name in names}
    return [
        name
        for name in spare
        if name not in known and not _NEVER_COORDINATES.fullmatch(name) and table.is_numeric(name)
    ]
