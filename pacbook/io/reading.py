"""Choosing the reader for a source of trajectories."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pacbook.io import datasets, storage
from pacbook.trajectories.collection import Trajectories

_ARRAY_READERS = {".npz": storage.load, ".npy": storage.load_padded}


def read_trajectories(
    source: Any, columns: Mapping[str, str | Sequence[str] | None] | None = None
) -> Trajectories:
    """Read episodes from a long table, a file that `Trajectories.save` wrote, or Minari.

    A long table has a row for each state, with the columns episode, step, and state or
    coordinates. Action, reward, success and agent are optional.

    Args:
        source: A .csv, .parquet or .npz path; a .npy array padded with NaN; a DataFrame; or a
            local Minari dataset, as its id, its folder or the loaded object.
        columns: Your own names, as in `{"episode": "run", "state": ["px", "py"]}`. `None` for a
            name ignores that column. For Minari, "state" and "success" name keys of the
            observations or infos.
    """
    columns = dict(columns or {})
    if hasattr(source, "iterate_episodes"):
        return datasets.read_minari(source, columns)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_dir() or (not path.exists() and re.fullmatch(r"[-\w/]+-v\d+", path.as_posix())):
            return datasets.read_minari(datasets.open_minari(path), columns)
        if reader := _ARRAY_READERS.get(path.suffix.lower()):
            if columns:
                raise ValueError(f"{path}: this kind of file has no columns to choose from")
            return reader(path)
        source = path
    from pacbook.io.longform import read_long  # pyarrow is slow to import

    return read_long(source, columns)
