"""Reading CSV and Parquet as people save them, and writing them."""

import csv
import os
from collections.abc import Collection, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pacbook.io.files import FORMULA, PathLike, atomic, read_text
from pacbook.io.table import Table, as_numpy, column_name

MAX_TABLE_BYTES = 1_000_000_000
MAX_TABLE_ROWS = 20_000_000
PARQUET_SUFFIXES = (".parquet", ".pq")

_HEADER_WITHIN = 20_000  # characters
_MISSING = ["", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL"]
_PADDING = " \t\xa0"
_TEXT = (pa.string(), pa.large_string())


def read_table(source: Any, expected: Collection[str]) -> Table:
    """Read a CSV file, a Parquet file or a DataFrame.

    `expected` holds the column names that the caller knows. In a CSV file, the line and the
    separator that show most of them make the header; whatever stands above it is a title.
    """
    if hasattr(source, "columns"):
        named = any(level is not None for level in source.index.names)
        return _from_arrow("the table", _frame_to_arrow(source.reset_index(drop=not named)))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or a DataFrame, not {type(source).__name__}")
    suffix = Path(source).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{source}: a workbook; save the sheet as CSV")
    if suffix in PARQUET_SUFFIXES:
        return _from_arrow(str(source), _read_parquet(Path(source)))
    return _read_csv(str(source), {column_name(name) for name in expected})


def write_table(frame: Any, path: PathLike) -> None:
    """Write a DataFrame as Parquet or CSV, by the path's suffix. `read_table` reads it back."""
    table = _frame_to_arrow(frame)
    with atomic(path) as scratch:
        if scratch.suffix.lower() in PARQUET_SUFFIXES:
            pyarrow.parquet.write_table(table, scratch)
            return
        columns = [
            pc.replace_substring_regex(column, f"^({FORMULA})", r"'\1")
            if column.type in _TEXT
            else column
            for column in table.columns
        ]
        pyarrow.csv.write_csv(pa.table(columns, names=table.column_names), scratch)


def _frame_to_arrow(frame: Any) -> pa.Table:
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # grids of numbers, or mixed types
            grids = any(isinstance(value, np.ndarray) for value in values)
            plain = values.map(np.ravel, "ignore") if grids else values.astype("string")
            columns.append(pa.array(plain, from_pandas=True))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _read_parquet(path: Path) -> pa.Table:
    with path.open("rb") as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file)
            _check_rows(str(path), parquet.metadata.num_rows)
            return parquet.read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path}: cut off, damaged or not a Parquet file") from error


def _check_rows(source: str, rows: int) -> None:
    if rows > MAX_TABLE_ROWS:
        raise ValueError(f"{source}: {rows:,} rows is past the limit of {MAX_TABLE_ROWS:,}")


def _read_csv(path: str, expected: set[str]) -> Table:
    text = read_text(path, MAX_TABLE_BYTES)
    _check_rows(path, text.count("\n") - 1)
    above, separator, header = _find_header(path, text, expected)
    # The empty row added here shows that no open quotation mark swallowed the end of the file.
    cells = _split(path, text + "\n\n", above + 1, separator, len(header))
    lines = np.arange(len(cells)) + above + 2
    if any(column[-1].as_py() for column in cells.columns):
        raise ValueError(f"{path}, line {lines[-1]}: a quotation mark is never closed")
    # Files that were joined end to end repeat their header.
    repeats = reduce(pc.and_, map(pc.equal, cells.columns, header)).to_numpy()
    if repeats.any():
        cells, lines = cells.filter(~repeats), lines[~repeats]
    return _tidied(path, header, cells.columns, lines, separator)


def _split(path: str, text: str, skipped: int, separator: str, width: int) -> pa.Table:
    """Every row after the skipped ones, empty or not, as `width` strings."""
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    keys = [str(position) for position in range(width)]
    try:
        even = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            # Rows are numbered only when one thread reads them.
            pyarrow.csv.ReadOptions(column_names=keys, skip_rows=skipped, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path}: unreadable; is a quotation mark never closed? {error}") from None
    if not uneven:
        return even
    rows = [_fitted(path, row, separator, width) for row in uneven]
    fitted = pa.table([pa.array(cells) for cells in zip(*rows, strict=True)], names=keys)
    moved = np.array([row.number for row in uneven]) - skipped - 1
    places = np.concatenate([np.delete(np.arange(len(even) + len(moved)), moved), moved])
    return pa.concat_tables([even, fitted]).take(np.argsort(places, kind="stable"))


def _find_header(path: str, text: str, expected: set[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, its separator and its cells."""
    found, most = None, 0
    for above, line in enumerate(text[:_HEADER_WITHIN].split("\n")[:50]):
        for separator in ",;\t|":
            cells = _cells(line, separator)
            known = len(expected.intersection(map(column_name, cells)))
            if known > most:
                found, most = (above, separator, cells), known
    if found is None:
        first = text[:_HEADER_WITHIN].strip().partition("\n")[0][:80]
        raise ValueError(
            f"{path}: no header names a known column ({', '.join(sorted(expected))}), with commas, "
            f"semicolons or tabs between the names. It starts {first!r}"
            if first
            else f"{path}: the file is empty"
        )
    return found


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _fitted(path: str, row: pyarrow.csv.InvalidRow, separator: str, width: int) -> list[str]:
    """A row whose last empty cells were left off, or which has spare ones."""
    if "\n" in row.text:
        raise ValueError(f"{path}, line {row.number}: a quotation mark is never closed")
    cells = _cells(row.text[:100_000], separator)
    if any(cell.strip() for cell in cells[width:]):
        raise ValueError(f"{path}, line {row.number}: {len(cells)} values under {width} headers")
    return (cells + [""] * width)[:width]


def _from_arrow(source: str, table: pa.Table) -> Table:
    _check_rows(source, len(table))
    return _tidied(source, table.column_names, table.columns, np.arange(len(table)), None)


def _tidied(
    source: str,
    header: Iterable[str],
    chunks: Iterable[pa.ChunkedArray],
    lines: np.ndarray,
    separator: str | None,
) -> Table:
    columns: dict[str, pa.Array] = {}
    for name, column in zip(map(column_name, header), chunks, strict=True):
        if name in columns:
            raise ValueError(f"{source}: two columns are called {name!r}")
        if name:
            columns[name] = _trimmed(column.combine_chunks())
    filled = reduce(np.logical_or, (as_numpy(c.is_valid()) for c in columns.values()), lines < 0)
    if not filled.all():
        columns = {name: column.filter(filled) for name, column in columns.items()}
    return Table(source, columns, lines[filled], separator)


def _trimmed(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in _TEXT:
        return column
    column = column.cast(pa.string())
    # Looking through the column's raw bytes is far quicker than visiting each value.
    raw = bytes(column.buffers()[2] or b"")
    if any(mark.encode()[-1] in raw for mark in _PADDING):
        column = pc.utf8_trim(column, _PADDING)
    if b'"' in raw:  # quotation marks that the parser kept, because a space came first
        column = pc.replace_substring_regex(column, r'^"\s*([^"]*?)\s*"$', r"\1")
    if b"'" in raw:
        column = pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")
    missing = pc.is_in(column, pa.array(_MISSING))
    return pc.if_else(missing, None, column) if missing.true_count else column
