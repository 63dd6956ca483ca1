"""The one vocabulary of column names: which columns of a table play which part."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

Columns: TypeAlias = Mapping[str, str | int | Sequence[str | int] | None]
Chosen: TypeAlias = dict[str, list[str | int]]
Roles: TypeAlias = dict[str, list[str]]

# A step that is named so is a time, and may advance by any amount.
TIMES = (
    *("time", "timestamp", "time_stamp", "datetime", "clock", "frame", "tick", "global_step"),
    *("elapsed", "elapsed_time", "sim_time", "wall_time", "seconds", "sec"),
    *(f"{time}_{unit}" for time in ("time", "timestamp", "t") for unit in ("s", "sec", "ms", "ns")),
)
# The first name that a table has plays the part, in the singular or the plural.
USUAL_NAMES = {
    "agent": ("agent", "agent_name", "policy", "algorithm", "algo", "method"),
    "training_run": ("training_run", "training_seed", "train_seed"),
    "condition": ("condition", "layout", "task", "env_seed"),
    "map": ("map",),
    "layout_id": ("layout_id",),
    "saved_order": ("saved_order",),
    "episode": tuple(
        stem + ending
        for stem in ("demonstration", "demo", "episode", "ep", "trajectory", "traj")
        for ending in ("", "_id", "_index", "_idx", "_number")
    ),
    "step": ("step", "t", "timestep", "time_step", "step_id", "step_index", "frame_index", *TIMES),
    "start": ("episode_start", "is_first"),
    "end": (
        *("done", "is_done", "next_done", "is_last", "timeout"),
        *("terminal", "is_terminal", "terminated", "termination", "truncated", "truncation"),
    ),
    "state": ("cell", "state", "observation", "obs", "observation_state"),
    "next_state": ("next_state", "next_observation", "next_obs", "new_state", "state_next"),
    "action": ("action", "act", "move"),
    "reward": ("reward", "rew", "next_reward"),
    "return": ("return", "episode_return"),
    "score": ("score",),
    "success": ("success", "is_success", "win", "won", "next_success", "info_is_success"),
    "fallback_moves": ("fallback_moves",),
}
# The long table's column for each field of `Trajectories` that has one value an episode.
OUTCOMES = {
    "returns": "return",
    "scores": "score",
    "wins": "success",
    "fallback_moves": "fallback_moves",
}
LABELS = {
    "agents": "agent",
    "training_runs": "training_run",
    "conditions": "condition",
    "layouts": "layout_id",
}
# Episodes that share a number are different episodes where one of these columns differs.
RUNS = ("run", "run_id", "seed")
FILE, FOLDER = "file_name", "folder_name"
SEPARATORS = (
    *("experiment", "group", "split", "subject", "participant", "session", "run_name", *RUNS),
    *("random_seed", "rng_seed", "eval_seed", "rep", "repeat", "replicate", "trial"),
    *("worker", "worker_id", "env", "env_id", "env_index", "env_idx", FILE),
)
# pacbook writes a coordinate under its exact name after this, so that any name comes back.
COORDINATE = "state."
SAVED_MARK = b"pacbook"  # in the metadata of pacbook's own Parquet files, with the format version

_EVERY_MATCH = ("condition", "end")
_FAMILIES = ("state", "next_state", "action")
_SEVERAL = ("episode", *_EVERY_MATCH, *_FAMILIES)
_KNOWN = {name + s for names in USUAL_NAMES.values() for name in names for s in ("", "s")}


def column_name(header: object) -> str:
    """A header in lower case with underscores: " Episode ID" is "episode_id"."""
    if str(header).startswith(COORDINATE):
        return str(header)
    return re.sub(r"[\W_]+", "_", str(header).lower()).strip("_")


def is_known(name: str, chosen: Chosen) -> bool:
    """Whether the vocabulary or the user has this name for a column."""
    return name in _KNOWN or name in ("x", "y") or any(name in names for names in chosen.values())


def chosen_names(columns: Columns | None) -> Chosen:
    """The user's mapping, checked, with a list of names or positions for each part."""
    if not isinstance(columns, Mapping | None):
        raise TypeError(f'columns is a dict such as {{"state": ["px", "py"]}}, not {columns!r}')
    chosen = {}
    for role, given in (columns or {}).items():
        if role not in USUAL_NAMES:
            raise ValueError(
                f"columns maps one of {', '.join(USUAL_NAMES)} to your name for it, not {role!r}"
            )
        names = [given] if isinstance(given, str | int) else [] if given is None else list(given)
        if len(names) > 1 and role not in _SEVERAL:
            raise ValueError(f"{role} is one column, not {names}")
        chosen[role] = [column_name(name) if isinstance(name, str) else int(name) for name in names]
    return chosen


def find_roles(source: str, header: Sequence[str], chosen: Chosen) -> Roles:
    """The columns of every part; an empty list where the table has none."""
    given = {role: [_named(source, header, name) for name in chosen[role]] for role in chosen}
    free = unclaimed(header, given)
    roles = {role: usual(role, free) for role in USUAL_NAMES}
    if not roles["state"] and {"s", "a", "r"} <= set(free):
        following = [name for name in free if name in ("s2", "next_s")][:1]
        roles |= {"state": ["s"], "action": ["a"], "reward": ["r"], "next_state": following}
    return roles | given


def unclaimed(header: Collection[str], roles: Roles) -> list[str]:
    taken = {name for names in roles.values() for name in names}
    return [name for name in header if name not in taken]


def usual(role: str, header: Collection[str]) -> list[str]:
    """A column with a usual name, or a family such as state_0, state_1."""
    stems = USUAL_NAMES[role]
    if role in _EVERY_MATCH:
        return [name for name in header if name in stems or name.removesuffix("s") in stems]
    if role == "state" and (named := [name for name in header if name.startswith(COORDINATE)]):
        return named
    for stem in stems:
        for name in (stem, stem + "s"):
            if name in header:
                return [name]
        if role in _FAMILIES:
            member = re.compile(rf"{stem}s?_?\d+")
            if family := list(filter(member.fullmatch, header)):
                return sorted(family, key=lambda name: (len(name), name))
    return []


def _named(source: str, header: Sequence[str], name: str | int) -> str:
    for form in (str(name), f"{COORDINATE}{name}"):
        if form in header:
            return form
    if isinstance(name, int) and -len(header) <= name < len(header):
        return header[name]
    raise ValueError(f"{source} has no column {name!r}; {listing(header)}")


def listing(header: Collection[str]) -> str:
    return f"its columns are {', '.join(list(header)[:40])}" + (", ..." * (len(header) > 40))
