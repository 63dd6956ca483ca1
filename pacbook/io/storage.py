"""Saving episodes: whole, or as a long table. It takes the fields of `Trajectories`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pacbook.io.cells import marked
from pacbook.io.files import PathLike, atomic, load_archive, save_archive
from pacbook.io.vocabulary import COORDINATE, LABELS, OUTCOMES, SAVED_MARK

_KIND, _VERSION = "set of trajectories", 2


def save(fields: Mapping[str, Any], details: Mapping[str, Any], path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        flat = {name: _joined(fields[name]) for name in ("states", "actions") if name in fields}
        lengths = np.array([len(states) - 1 for states in fields["states"]])
        save_archive(path, _KIND, _VERSION, details, {**fields, **flat, "lengths": lengths})
        return
    if suffix not in (".csv", ".parquet"):
        raise ValueError(f"{path}: trajectories are saved as .npz, .csv or .parquet")
    for name in fields.keys() & {"states", "actions"}:
        if (values := _joined(fields[name])).dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError(f"{path}: a table cannot hold {name} that are not finite; use .npz")
    frame = long_table(fields, details["coordinates"])
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with atomic(path) as scratch:
        if suffix == ".parquet":
            pyarrow.parquet.write_table(
                table.replace_schema_metadata({SAVED_MARK: str(_VERSION)}), scratch
            )
        else:
            pyarrow.csv.write_csv(
                pa.table([*map(marked, table.columns)], table.column_names), scratch
            )


def load(path: PathLike) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields and the details that were saved."""
    details, arrays = load_archive(path, _KIND, _VERSION)
    lengths = arrays.pop("lengths")
    fields: dict[str, Any] = {
        **arrays,
        "states": np.split(arrays["states"], np.cumsum(lengths + 1)[:-1]),
    }
    if "actions" in arrays:
        fields["actions"] = np.split(arrays["actions"], np.cumsum(lengths)[:-1])
    return fields, details


def long_table(fields: Mapping[str, Any], coordinates: Sequence[str]) -> pd.DataFrame:
    """An episode's labels and outcomes repeat on each of its rows. Its last row has no action."""
    counts = np.array([len(states) for states in fields["states"]])
    ends, numbers = np.cumsum(counts), np.arange(len(counts))
    labels = {role: fields[name] for name, role in LABELS.items() if name in fields}
    labels["episode"] = fields.get("names", numbers)
    for role in labels.keys() & {"agent", "episode"}:
        labels[role] = numbers_if_exact(labels[role].astype(str))
    table: dict[str, Any] = {role: values.repeat(counts) for role, values in labels.items()}
    table["step"] = np.arange(ends[-1]) - np.repeat(ends - counts, counts)
    table |= _state_columns(_joined(fields["states"]), tuple(coordinates))
    if "actions" in fields:
        acting = np.delete(np.arange(ends[-1]), ends - 1)
        for name, values in _columns(_joined(fields["actions"]), "action").items():
            table[name] = pd.Series(pd.array(values), acting).reindex(range(ends[-1]))
    for name, role in OUTCOMES.items():
        if name in fields:
            table[role] = (fields[name] if name == "wins" else _plain(fields[name])).repeat(counts)
    # The reader sorts by the labels, and would merge episodes that share them all.
    if labels.keys() != {"episode"} or not np.array_equal(labels["episode"], numbers):
        table["saved_order"] = numbers.repeat(counts)
    return pd.DataFrame(table)


def numbers_if_exact(labels: np.ndarray) -> np.ndarray:
    """Text as integers, if they would be written in just the same way."""
    try:
        numbers = labels.astype(np.int64)
    except (ValueError, OverflowError):
        return labels
    return numbers if (numbers.astype(str) == labels).all() else labels


def _joined(episodes: Sequence[np.ndarray]) -> np.ndarray:
    # The empty actions of an episode with no steps have no type or shape of their own.
    return np.concatenate([episode for episode in episodes if len(episode)] or episodes)


def _plain(values: np.ndarray) -> np.ndarray:
    """A float32's shortest decimal would read back as another double, and True as a name."""
    return values.astype(
        {"f": float, "b": np.int8}.get(values.dtype.kind, values.dtype), copy=False
    )


def _state_columns(states: np.ndarray, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    columns = _columns(states, "state")
    if not names and states.shape[1:] == (2,) and states.dtype.kind in "iu":
        names = ("x", "y")
    if names not in (("x", "y"), ("x", "y", "z")) or states.dtype.kind == "U":
        lone = "[0]" if states.shape[1:] == (1,) else ""
        names = tuple(COORDINATE + name + lone for name in names)
    return dict(zip(names or columns, columns.values(), strict=True))


def _columns(values: np.ndarray, stem: str) -> dict[str, np.ndarray]:
    if values.ndim == 1:
        return {stem: _plain(values)}
    return {f"{stem}_{index}": part for index, part in enumerate(_plain(values).T)}
