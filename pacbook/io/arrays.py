"""Arrays with a row for each step, from .npy, .npz and HDF5 files or a dict, as tables."""

import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pacbook.io.table import Table
from pacbook.io.vocabulary import FILE, Chosen, column_name, is_known, usual
from pacbook.trajectories.limits import check_size


def open_npy(path: Path) -> np.ndarray:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path}: cut off, damaged or not an array of numbers") from error
    check_size(0, values=mapped.size)
    return np.atleast_1d(np.array(mapped))


def read_npy(path: Path, chosen: Chosen) -> Table:
    """A row is a step: a state, or columns that go by their fields' names or their positions."""
    array = open_npy(path)
    if array.dtype.names:
        return from_arrays(str(path), {name: array[name] for name in array.dtype.names}, chosen)
    by_position = array.ndim == 2 and any(chosen.values())
    return from_arrays(
        str(path), dict(enumerate(array.T)) if by_position else {"state": array}, chosen
    )


def read_npz(path: Path, chosen: Chosen) -> Table:
    arrays = {}
    with zipfile.ZipFile(path) as packed:
        check_size(0, values=sum(part.file_size for part in packed.infolist()) // 8)
    with np.load(path, allow_pickle=False) as archive:
        for name in archive:
            try:
                arrays[name] = archive[name]
            except ValueError:  # Python objects, such as the infos, which only pickle could load
                if is_known(column_name(name), chosen):
                    raise ValueError(f"{path}: {name} is pickled; save it as numbers") from None
    return from_arrays(str(path), arrays, chosen)


def read_hdf5(path: Path, chosen: Chosen) -> Table:
    """Flat datasets as D4RL has them, or a group for each episode as robomimic and Minari do."""
    import h5py

    datasets = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and not item.dtype.names:
            datasets[name] = item

    with h5py.File(path) as file:
        file.visititems(keep)
        # An episode's group is the first on a dataset's path whose name ends in a number.
        episodes: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, dataset in datasets.items():
            parts = name.split("/")
            depth = next((i for i, part in enumerate(parts[:-1], 1) if part[-1].isdigit()), 0)
            inner = "/".join(parts[depth:])
            if dataset.ndim < 3 or is_known(column_name(inner), chosen):  # leave images on disk
                episodes["/".join(parts[:depth])][inner] = dataset
        flat = episodes.pop("", {})
        if not episodes or usual("state", list(map(column_name, flat))):
            return from_arrays(str(path), flat, chosen)
        check_size(len(episodes), values=sum(d.size for e in episodes.values() for d in e.values()))
        table = Table.joined(
            str(path),
            {name: from_arrays(f"{path}/{name}", e, chosen) for name, e in episodes.items()},
        )
    table.columns.setdefault("episode", table.columns[FILE])
    return table


def from_arrays(source: str, given: Mapping[Any, Any], chosen: Chosen) -> Table:
    """The arrays that are as long as the states, or shorter by each episode's final state."""
    named = {column_name(name): value for name, value in given.items()}
    named = {name: value for name, value in named.items() if np.ndim(value)}
    check_size(0, values=sum(map(np.size, named.values())))
    states = [name for name in chosen.get("state", []) if name in named] or usual("state", named)
    rows = len(named[str(states[0])]) if states else max(map(len, named.values()), default=0)
    cuts = np.asarray(named.pop("indices", []), dtype=int)
    cuts = cuts[(cuts != 0) & (cuts != rows)]  # the starts or the ends cut just the same
    shorter = rows - len(cuts) - 1
    if any(len(value) == shorter for name, value in named.items() if is_known(name, chosen)):
        cuts = cuts + np.arange(len(cuts)) + 1  # the imitation library's cuts count actions
    if (np.diff(cuts, prepend=0, append=rows) <= 0).any() and rows:
        raise ValueError(f"{source}: indices must rise, from 0 to its {rows} states")
    acting = ~np.isin(np.arange(1, rows + 1), [*cuts, rows])
    columns = {}
    if "indices" in map(column_name, given):
        columns["episode"] = pa.array(cuts.searchsorted(np.arange(rows), side="right"))
        named.pop("terminal", None)  # by episode
    for name, value in named.items():
        if len(value) == rows:
            columns[name] = as_column(value)
        elif len(value) == shorter:
            # An episode goes on to its final state, after the step that raised its flag.
            kept = acting & np.roll(acting, -1) if usual("end", [name]) else acting
            columns[name] = as_column(value).take(pa.array(acting.cumsum() - 1, mask=~kept))
        elif usual("action", [name]) or usual("end", [name]):
            raise ValueError(f"{source}: has {rows:,} states, but {len(value):,} {name}")
    return Table.of(source, pa.table(columns), chosen)


def as_column(values: Any) -> pa.Array:
    array = np.asarray(values)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    flat = pa.array(array.astype(float).ravel() if array.dtype == np.float16 else array.ravel())
    width = array.size // max(len(array), 1)
    return flat if width <= 1 else pa.FixedSizeListArray.from_arrays(flat, width)
