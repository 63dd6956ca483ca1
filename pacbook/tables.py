"""Tables as people save them, from CSV or Parquet, with errors that name the line."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pacbook.files import read_text

MAX_TABLE_BYTES = 1_000_000_000
MAX_TABLE_ROWS = 20_000_000
PARQUET_SUFFIXES = (".parquet", ".pq")

_HEADER_WITHIN = 20_000  # characters
_MISSING = ["", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL"]
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_TRUE = ["true", "t", "yes", "y", "1", "1.0", "1,0", "win", "won", "success"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", "0,0", "loss", "lost", "failure"]


def column_name(header: object) -> str:
    """A header in lower case with underscores: " Episode ID" is "episode_id"."""
    return re.sub(r"[\W_]+", "_", str(header).lower()).strip("_")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by their `column_name`, with empty rows dropped. Rows are numbered from 0."""

    source: str
    columns: dict[str, pa.Array]
    lines: np.ndarray
    separator: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """A row as an error message names it: "runs.csv, line 12"."""
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def find(self, *names: str) -> str | None:
        """The first of these names that is a column."""
        return next((name for name in names if name in self.columns), None)

    def require(self, good: np.ndarray, name: str, cause: str) -> None:
        """Raise for the first row that is not `good`, quoting its value in this column."""
        if not good.all():
            row = int(good.argmin())
            value = self.columns[name][row].as_py()
            problem = "is missing" if value is None else f"{value!r} {cause}"
            raise ValueError(f"{self.place(row)}: {name} {problem}")

    def present(self, name: str) -> np.ndarray:
        """Which rows have a value in this column."""
        return ~_numpy(self.columns[name].is_null(nan_is_null=True))

    def labels(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A full column's distinct values, as text in order of appearance, and each row's index."""
        self.require(self.present(name), name, "is missing")
        encoded = self.columns[name].dictionary_encode()
        return np.array(encoded.dictionary.cast(pa.string()).to_pylist()), _numpy(encoded.indices)

    def text(self, name: str) -> np.ndarray:
        """A column as strings, which are empty where a value is missing."""
        encoded = self.columns[name].cast(pa.string()).fill_null("").dictionary_encode()
        return np.array(encoded.dictionary.to_pylist())[_numpy(encoded.indices)]

    def is_numeric(self, name: str) -> bool:
        """Whether most of the first values are numbers, so that the rest have to be."""
        column = self.columns[name].drop_null()[:1000]
        if not pa.types.is_string(column.type):
            return not pa.types.is_nested(column.type)
        numeric = pc.match_substring_regex(column, r"^[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$")
        return 2 * numeric.true_count >= len(column)

    def numbers(self, name: str, *, gaps: bool = False) -> np.ndarray:
        """A column of finite floats. With `gaps`, a missing value is NaN instead of an error."""
        try:
            values = _numpy(self.columns[name].cast(pa.float64()))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values = self._typed_numbers(name)
        self.require(~np.isinf(values) if gaps else np.isfinite(values), name, "is not finite")
        return values

    def flags(self, name: str) -> np.ndarray:
        """A column of true and false, however spelled, as 1.0 and 0.0, with NaN where missing."""
        words = pc.utf8_lower(self.columns[name].cast(pa.string()))
        true, false = (_numpy(pc.is_in(words, pa.array(known))) for known in (_TRUE, _FALSE))
        self.require(true | false | ~self.present(name), name, "is neither true nor false")
        return np.where(true | false, true, np.nan)

    def _typed_numbers(self, name: str) -> np.ndarray:
        """Numbers with decimal commas or typographic minus signs."""
        if not pa.types.is_string(self.columns[name].type):
            raise ValueError(f"{self.source}: {name} holds {self.columns[name].type}, not numbers")
        text = pc.replace_substring(self.columns[name], "−", "-")
        commas = _matches(text, ",")
        if commas.any():
            self.require(~_matches(text, r"\."), name, "has a point, in a column with commas")
            grouped = _matches(text, r"^[-+]?[1-9]\d{0,2},\d{3}$")
            if self.separator != ";" and (grouped == commas).all():
                self.require(
                    ~commas, name, "may mean thousands or decimals; write it with no comma"
                )
            text = pc.replace_substring(text, ",", ".")
        self.require(_matches(text, _NUMBER) | ~self.present(name), name, "is not a number")
        return _numpy(text.cast(pa.float64()))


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


def _frame_to_arrow(frame: Any) -> pa.Table:
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # a column of mixed types
            columns.append(pa.array(values.astype("string"), from_pandas=True))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet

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
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    keys = [str(position) for position in range(len(header))]
    try:
        even = pyarrow.csv.read_csv(
            io.BytesIO((text + "\n").encode()),
            # Rows are numbered only when one thread reads them.
            pyarrow.csv.ReadOptions(column_names=keys, skip_rows=above + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path}: not a readable table: {error}") from error
    lines = np.arange(len(even) + len(uneven)) + above + 2
    if uneven:
        rows = [_fitted(path, row, separator, len(header)) for row in uneven]
        fitted = pa.table([pa.array(cells) for cells in zip(*rows, strict=True)], names=keys)
        moved = np.array([row.number for row in uneven])
        order = np.argsort(np.concatenate([np.delete(lines, moved - lines[0]), moved]))
        even = pa.concat_tables([even, fitted]).take(order)
    return _tidied(path, header, even.columns, lines, separator)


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
    filled = reduce(np.logical_or, (_numpy(c.is_valid()) for c in columns.values()), lines < 0)
    if not filled.all():
        columns = {name: column.filter(filled) for name, column in columns.items()}
    return Table(source, columns, lines[filled], separator)


def _trimmed(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.string(), pa.large_string()):
        return column
    column = pc.utf8_trim(column.cast(pa.string()), ' \t\xa0"')
    missing = pc.is_in(column, pa.array(_MISSING))
    return pc.if_else(missing, None, column) if missing.true_count else column


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return _numpy(pc.match_substring_regex(text, pattern, ignore_case=True).fill_null(False))


def _numpy(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)
