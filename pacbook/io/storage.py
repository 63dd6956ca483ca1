"""Saving trajectories: whole, or as a long table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pacbook.io.files import PathLike, load_archive, save_archive
from pacbook.trajectories.collection import RAGGED_FIELDS, Trajectories, as_trajectories, split
from pacbook.trajectories.limits import check_size

if TYPE_CHECKING:
    import pandas as pd

_KIND, _VERSION = "set of trajectories", 2
# The long table's column for each field that has one value an episode.
OUTCOME_COLUMNS = {
    "returns": "return",
    "scores": "score",
    "wins": "success",
    "fallback_moves": "fallback_moves",
}


def save(runs: Trajectories, path: PathLike) -> None:
    runs, suffix = as_trajectories(runs), Path(path).suffix.lower()
    if suffix == ".npz":
        arrays = {
            name: _joined(column) if name in RAGGED_FIELDS else column
            for name, column in runs.recorded().items()
        }
        details = {"coordinates": runs.coordinates}
        save_archive(path, _KIND, _VERSION, details, {**arrays, "lengths": runs.lengths})
    elif suffix in (".csv", ".parquet"):
        from pacbook.io.formats import write_table

        write_table(long_table(runs), path)
    else:
        raise ValueError(f"{path}: trajectories are saved as .npz, .csv or .parquet")


def load(path: PathLike) -> Trajectories:
    details, arrays = load_archive(path, _KIND, _VERSION)
    lengths = arrays.pop("lengths")
    fields: dict[str, Any] = {**arrays, "states": split(arrays["states"], lengths + 1)}
    if "actions" in arrays:
        fields["actions"] = split(arrays["actions"], lengths)
    return Trajectories(**fields, coordinates=tuple(details["coordinates"]))


def load_padded(path: PathLike) -> Trajectories:
    """An array of shape (episodes, states) or (episodes, states, d), padded with NaN."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path}: cut off, damaged or not an array of numbers") from error
    check_size(0, values=mapped.size)
    return as_trajectories(np.array(mapped))


def long_table(runs: Trajectories) -> "pd.DataFrame":
    """An episode's outcomes repeat on each of its rows, and its last row has no action."""
    import pandas as pd

    counts = as_trajectories(runs).lengths + 1
    ends = np.cumsum(counts)
    agents = np.zeros(len(runs)) if runs.agents is None else runs.agents
    # Joined or resampled sets may repeat a name, and two episodes would then read back as one.
    named = runs.names is not None and len(set(zip(agents, runs.names, strict=True))) == len(runs)
    table: dict[str, Any] = {} if runs.agents is None else {"agent": agents.repeat(counts)}
    for name, labels in (("training_run", runs.training_runs), ("condition", runs.conditions)):
        if labels is not None:
            table[name] = labels.repeat(counts)
    table["episode"] = np.repeat(runs.names if named else np.arange(len(runs)), counts)  # type: ignore[arg-type]
    table["step"] = np.arange(ends[-1]) - np.repeat(ends - counts, counts)
    states = _joined(runs.states)
    if states.dtype.kind == "f":
        states = states.astype(float)  # a float32's shortest decimal reads back as another double
    cells = states.shape[1:] == (2,) and states.dtype.kind in "iu"
    table |= _columns(states, "state", runs.coordinates or (("x", "y") if cells else ()))
    if runs.actions is not None:
        acting = np.delete(np.arange(ends[-1]), ends - 1)
        for name, values in _columns(_joined(runs.actions), "action", ()).items():
            table[name] = pd.Series(pd.array(values), acting).reindex(range(ends[-1]))
    for field, name in OUTCOME_COLUMNS.items():
        if (values := getattr(runs, field)) is not None:
            table[name] = values.repeat(counts)
    return pd.DataFrame(table)


def _joined(episodes: Any) -> np.ndarray:
    # The empty actions of an episode with no steps have no type or shape of their own.
    return np.concatenate([episode for episode in episodes if len(episode)] or episodes)


def _columns(values: np.ndarray, stem: str, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    if values.ndim == 1:
        return {stem: values}
    parts = values.reshape(len(values), -1).T
    return dict(zip(names or [f"{stem}_{i}" for i in range(len(parts))], parts, strict=True))
