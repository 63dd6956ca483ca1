"""Any file, folder, DataFrame or dict of arrays as one table."""

import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet
from numpy.typing import ArrayLike
from pandas.io.common import get_handle

from pacbook.checks import limit
from pacbook.io import arrays, storage
from pacbook.io.delimited import read_delimited
from pacbook.io.files import PathLike, decoded, is_archive
from pacbook.io.table import Table, check_rows
from pacbook.io.vocabulary import SAVED_MARK, Chosen, column_name, is_known
from pacbook.progress import progress

Source: TypeAlias = PathLike | pd.DataFrame | Mapping[str, ArrayLike]

MAX_TABLE_BYTES = 1_000_000_000

_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)
_UNREAD = {
    "a MATLAB file": (".mat",),
    "a pickle, which could run code when opened": (".pkl", ".pickle", ".pt", ".pth", ".joblib"),
    "a workbook that is not .xlsx": (".xls", ".xlsb", ".ods", ".numbers"),
    "an R data file": (".rds", ".rdata", ".rda"),
    "a database": (".db", ".sqlite", ".sqlite3", ".duckdb"),
    "an archive of files": (".tar", ".tgz", ".7z", ".rar"),
}


def read_table(source: Source, chosen: Chosen) -> Table:
    if isinstance(source, pd.DataFrame):
        named = any(level not in (None, *source.columns) for level in source.index.names)
        return Table.of("the table", frame_to_arrow(source.reset_index(drop=not named)), chosen)
    if isinstance(source, Mapping):
        return arrays.from_arrays("the arrays", source, chosen)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or a DataFrame, not {type(source).__name__}")
    path = Path(source).expanduser()
    if path.is_dir():
        return _read_folder(path, chosen)
    path.open("rb").close()  # a missing or forbidden file is not a damaged one
    suffix = _suffix(path)
    for kind, suffixes in _UNREAD.items():
        if suffix in suffixes:
            raise ValueError(f"{path}: {kind}. pacbook reads {', '.join(_READERS)}")
    reader = _READERS.get(suffix, _read_csv)
    if path.suffix.lower() in _PACKED and reader not in (_read_csv, _read_json_lines):
        raise ValueError(f"{path}: a compressed {suffix} file; unpack it first")
    try:
        return reader(path, chosen)
    except _DAMAGE as error:
        raise ValueError(
            f"{path}: cut off, damaged or not a {path.suffix} file ({error})"
        ) from None


def frame_to_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # grids of numbers, mixed types or hashes
            grids = any(hasattr(value, "__array__") and np.ndim(value) for value in values)
            plain = values.map(np.ravel, "ignore") if grids else values.map(str, "ignore")
            columns.append(pa.array(plain, from_pandas=True))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _suffix(path: Path) -> str:
    """The kind of file, under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).suffix.lower()


def _read_folder(folder: Path, chosen: Chosen) -> Table:
    if (folder / "meta" / "info.json").is_file():  # LeRobot
        folder /= "data"
    found = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("*"))
        if _suffix(path) in _READERS and path.is_file()
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    }
    # Beside tables, these are notes and settings.
    tables = {name: path for name, path in found.items() if _suffix(path) not in (".txt", ".json")}
    if not found:
        raise ValueError(f"{folder}: a folder with no file of {', '.join(_READERS)}")
    parts, rows = {}, 0
    for name, path in progress((tables or found).items(), description="reading"):
        parts[name] = read_table(path, chosen)
        rows += len(parts[name])
        check_rows(str(folder), rows)
    return Table.joined(str(folder), parts)


def _text(path: Path) -> str:
    limit(f"{path}, in bytes", path.stat().st_size, MAX_TABLE_BYTES)
    content = bytearray()
    try:
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            while len(content) <= MAX_TABLE_BYTES and (block := opened.handle.read(2**24)):
                content += block
    except ValueError as error:  # a .zip of several files
        raise ValueError(f"{path}: {error}. Unpack it, and name the folder") from None
    limit(f"{path}, in bytes unpacked", len(content), MAX_TABLE_BYTES)
    return decoded(path, bytes(content))


def _read_csv(path: Path, chosen: Chosen) -> Table:
    return read_delimited(str(path), _text(path), chosen)


def _read_json_lines(path: Path, chosen: Chosen) -> Table:
    text = _text(path)
    check_rows(str(path), text.count("\n"))
    records, lines = [], []
    for number, line in enumerate([text] if text.lstrip()[:1] == "[" else text.split("\n"), 1):
        try:
            found = json.loads(line.strip() or "[]")
        except (json.JSONDecodeError, RecursionError):
            found = None
        found = found if isinstance(found, list) else [found]
        if not all(isinstance(record, dict) for record in found):
            raise ValueError(f"{path}, line {number}: not JSON Lines, with an object for each step")
        records += found
        lines += [number] * len(found)
    table = frame_to_arrow(pd.DataFrame(records, dtype=object))
    return Table.of(str(path), table, chosen, np.array(lines), ",")


def _read_parquet(path: Path, chosen: Chosen) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_rows(str(path), file.metadata.num_rows)
        table = file.read()
    return Table.of(str(path), table, chosen, exact=SAVED_MARK in (table.schema.metadata or {}))


def _read_npz(path: Path, chosen: Chosen) -> Table:
    if not is_archive(path):
        return arrays.read_npz(path, chosen)
    fields, details = storage.load(path)
    frame = storage.long_table(fields, details["coordinates"])
    return Table.of(str(path), frame_to_arrow(frame), chosen, exact=True)


def _read_feather(path: Path, chosen: Chosen) -> Table:
    return Table.of(str(path), pyarrow.ipc.open_file(path).read_all(), chosen)


def _read_workbook(path: Path, chosen: Chosen) -> Table:
    """Sheets are read as the files of a folder are. One with no known column is for notes."""
    with zipfile.ZipFile(path) as packed:
        if "[Content_Types].xml" not in packed.namelist():
            raise zipfile.BadZipFile("it holds no workbook")
        limit(
            f"{path}, in bytes unpacked", sum(p.file_size for p in packed.filelist), MAX_TABLE_BYTES
        )
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    logs = [
        name
        for name, sheet in sheets.items()
        if any(is_known(column_name(cell), chosen) for cell in sheet[:50].to_numpy().flat)
    ]
    parts = {
        name: read_delimited(
            f"{path}/{name}", sheets[name].to_csv(header=False, index=False), chosen
        )
        for name in logs or list(sheets)[:1]
    }
    return Table.joined(str(path), parts) if len(parts) > 1 else parts.popitem()[1]


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _read_csv),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json_lines),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".feather", ".arrow"), _read_feather),
    **dict.fromkeys((".xlsx", ".xlsm"), _read_workbook),
    **dict.fromkeys((".h5", ".hdf5"), arrays.read_hdf5),
    ".npz": _read_npz,
    ".npy": arrays.read_npy,
}
