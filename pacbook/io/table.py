"""A table's columns as arrays, with errors that name the line."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from posixpath import dirname

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pacbook.checks import limit
from pacbook.io import cells
from pacbook.io.vocabulary import FILE, FOLDER, LABELS, USUAL_NAMES, Chosen, column_name

MAX_TABLE_ROWS = 20_000_000
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"

_VECTOR = r"^[(\[]([-+.,;e\d\s()\[\]]|nan|inf|true|false)+[)\]]$|^[-+.e\d]+([,;]?\s+[-+.e\d]+)+$"
_TRUE = ["true", "t", "yes", "y", "1", "1.0", "1,0", "win", "won", "success"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", "0,0", "loss", "lost", "failure"]


def check_rows(source: str, rows: int) -> None:
    limit(f"{source}, in rows", rows, MAX_TABLE_ROWS)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by their `column_name`, with empty rows dropped. Rows are numbered from 0.

    The columns in `texts` are known to be text, whatever they look like.
    """

    source: str
    columns: dict[str, pa.Array]
    lines: np.ndarray
    separator: str | None = None
    texts: frozenset[str] = frozenset()
    parts: pa.Array | None = None

    @staticmethod
    def of(
        source: str,
        table: pa.Table,
        chosen: Chosen,
        lines: np.ndarray | None = None,
        separator: str | None = None,
        *,
        exact: bool = False,
    ) -> "Table":
        """A table as it was stored, tidied unless its text is `exact`."""
        check_rows(source, len(table))
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        labels = {name for role in LABELS.values() for name in chosen.get(role, USUAL_NAMES[role])}
        columns: dict[str, pa.Array] = {}
        texts = set()
        for position, (header, chunks) in enumerate(
            zip(table.column_names, table.columns, strict=True)
        ):
            name, column = column_name(header) or f"unnamed_{position}", chunks.combine_chunks()
            if header == "X" and "x" in table.column_names and _all_differ(column):
                name = f"unnamed_{position}"  # R's row numbers
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            if column.type in cells.TEXT:
                column, is_text = column.cast(pa.string()), True
                if not exact:
                    column, is_text = cells.tidied(column, names=name in labels)
                if is_text:
                    texts.add(name)
            if name in columns:
                raise ValueError(f"{source}: two columns are called {name!r}")
            columns[name] = column
        lines = np.arange(len(table)) if lines is None else lines
        valid = (as_numpy(c.is_valid()) for n, c in columns.items() if not n.startswith("unnamed_"))
        filled = reduce(np.logical_or, valid, lines < 0)
        if not filled.all():
            columns = {name: column.filter(filled) for name, column in columns.items()}
        return Table(source, columns, lines[filled], separator, frozenset(texts))

    @staticmethod
    def joined(source: str, parts: Mapping[str, "Table"]) -> "Table":
        """The files of a folder end to end, with columns that name each row's file and folder."""
        first = next(iter(parts.values()))
        for part in parts.values():
            if odd := sorted(part.columns.keys() ^ first.columns.keys()):
                raise ValueError(f"{first.source} and {part.source} differ in their columns: {odd}")
        columns = {}
        for name in first.columns:
            pieces = [pa.table({name: part.columns[name]}) for part in parts.values()]
            try:
                whole = pa.concat_tables(pieces, promote_options="permissive")
            except pa.ArrowException:
                raise ValueError(f"{source}: its files differ in what {name} holds") from None
            columns[name] = whole[name].combine_chunks()
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
        columns[FOLDER] = pa.array(map(dirname, parts)).take(owners)
        columns[FILE] = pa.array(list(parts)).take(owners)
        lines = np.concatenate([part.lines for part in parts.values()])
        texts = frozenset().union(*(part.texts for part in parts.values()))
        return Table(source, columns, lines, first.separator, texts, columns[FILE])

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """A row as an error message names it: "runs.csv, line 12"."""
        part = "" if self.parts is None else f"/{self.parts[row]}"
        return f"{self.source}{part}, {self.position(row)}"

    def position(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def require(self, good: np.ndarray, name: str, cause: str) -> None:
        """Raise for the first row that is not `good`, quoting its value in this column."""
        if not good.all():
            row = int(good.argmin())
            value = self.columns[name][row].as_py()
            problem = "is missing" if value is None else f"{value!r} {cause}"
            raise ValueError(f"{self.place(row)}: {name} {problem}")

    def present(self, name: str) -> np.ndarray:
        """Which rows have a value in this column."""
        return ~as_numpy(self.columns[name].is_null(nan_is_null=True))

    def labels(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's distinct values, as text in order of appearance, and each row's index.

        A missing value is the empty text.
        """
        column = self.columns[name]
        if pa.types.is_nested(column.type):
            column = pa.array(map(str, column.to_pylist()))
        encoded = column.dictionary_encode(null_encoding="encode")
        words = encoded.dictionary.cast(pa.string()).fill_null("")
        return np.array(words.to_pylist(), dtype=str), as_numpy(encoded.indices)

    def text(self, name: str) -> np.ndarray:
        """A column as strings, which are empty where a value is missing."""
        labels, codes = self.labels(name)
        return labels[codes]

    def values(self, names: list[str], needed: np.ndarray | None = None) -> np.ndarray:
        """States or actions, for every row. Whole numbers come as integers."""
        values = self._values(names, needed)
        lone = values.ndim == 1 and re.fullmatch(r"(state|action)_0|.*\[0\]", names[0])
        return values[:, None] if lone else values

    def _values(self, names: list[str], needed: np.ndarray | None) -> np.ndarray:
        for name in names:
            present = self.present(name)
            self.require(present if needed is None else present | ~needed, name, "is missing")
        vectors = {name for name in names if self.holds_vectors(name)}
        if not vectors and not any(map(self.is_numeric, names)) and "x" not in names:
            for name in set(names) - self.texts:
                printed = _matches(self.columns[name], r"(array|tensor)\(|\d.* \.\.\..*\]")
                self.require(~printed, name, "is printed numbers among text; log them as columns")
            values = np.column_stack([self.text(name) for name in names])
            return values if len(names) > 1 else values[:, 0]
        if len(names) == 1 and not vectors and (ids := self.identifiers(names[0])) is not None:
            return ids
        parts = [self.vectors(n) if n in vectors else self.numbers(n, gaps=True) for n in names]
        values = np.nan_to_num(np.column_stack(parts) if len(names) > 1 else parts[0])
        if abs(values).max(initial=0) < 2**53:
            return values.astype(np.int64) if (values == np.rint(values)).all() else values
        # Floats would merge hashes and bitmasks.
        exact = [ids for ids in map(self.identifiers, names) if ids is not None]
        return np.column_stack(exact) if len(exact) == len(names) else values

    def is_numeric(self, name: str) -> bool:
        """Whether most of the first values are numbers, so that the rest have to be."""
        column = self.columns[name].drop_null()[:1000]
        if name in self.texts:
            return False
        if not len(column) or not pa.types.is_string(column.type):
            return len(column) > 0 and not (
                pa.types.is_nested(column.type)
                or pa.types.is_temporal(column.type)
                or pa.types.is_binary(column.type)
            )
        numeric = pc.match_substring_regex(column, r"^[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$")
        return 2 * numeric.true_count >= len(column)

    def has_words(self, name: str) -> bool:
        """Whether a column has text that is no number."""
        column = self.columns[name]
        return pa.types.is_string(column.type) and bool(
            _matches(column.unique(), r"^\pL|^-$").any()
        )

    def numbers(self, name: str, *, gaps: bool = False, finite: bool = True) -> np.ndarray:
        """A column of floats. With `gaps`, a missing value is NaN instead of an error."""
        if self.holds_vectors(name) and (vectors := self.vectors(name)).shape[1] == 1:
            self.require(self.present(name) | gaps, name, "is missing")
            return vectors[:, 0]
        try:
            values = as_numpy(self.columns[name].cast(pa.float64(), safe=False))
            self._refuse_grouped_points(name)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values = self._typed_numbers(name)
        if finite:
            self.require(~np.isinf(values) if gaps else np.isfinite(values), name, "is not finite")
        return values

    def seconds(self, name: str) -> tuple[np.ndarray, bool]:
        """Clock times as seconds, and whether they can be read in only one way."""
        self.require(self.present(name), name, "is missing")
        column = self.columns[name]
        typed = pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type)
        times = column.to_pandas() if typed else pd.Series(self.text(name))
        if not typed:
            times = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
        if not (certain := times.notna().all()):
            words = pd.Series(self.text(name)).str.replace(r"(:\d\d),", r"\1.", regex=True)
            times = pd.to_datetime(words, format="mixed", errors="coerce", utc=True)
            self.require(times.notna().to_numpy(), name, "is not a number or a time")
        return (times - times.min()).dt.total_seconds().to_numpy(), certain

    def identifiers(self, name: str) -> np.ndarray | None:
        """A column of digits exactly, with 0 where missing; None for any other column.

        It comes as text where integers would overflow, or would merge values such as 011 and 11.
        """
        column = self.columns[name]
        if pa.types.is_integer(column.type):
            return as_numpy(column.fill_null(0)).astype(np.int64)
        if not pa.types.is_string(column.type):
            return None
        words = column.drop_null().unique()
        if self.separator != ";" and _matches(words, r"^-?\d+,-?\d+$").all():
            cause = "may be a cell or a decimal; write it in brackets, or with a point"
            self.require(~self.present(name), name, cause)
        if not _matches(words, r"^-?\d+$").all():
            return None
        with contextlib.suppress(pa.ArrowInvalid):
            if len(words.cast(pa.int64()).unique()) == len(words):
                return as_numpy(column.cast(pa.int64()).fill_null(0))
        return self.text(name)

    def holds_vectors(self, name: str) -> bool:
        """Whether a column holds lists, or their text: "(3, 4)" or "[0.1 0.2]"."""
        first = self.columns[name][:1000].drop_null()
        if pa.types.is_string(first.type) and name not in self.texts:
            return 2 * _matches(first[:20], _VECTOR).sum() > len(first[:20])
        return pa.types.is_nested(first.type)

    def vectors(self, name: str) -> np.ndarray:
        """Such a column as rows of finite floats, which are NaN where a whole value is missing."""
        lists, present = self.columns[name], self.present(name)
        if pa.types.is_string(lists.type):
            short = _matches(lists, r"\.\.\.")
            self.require(~short, name, "was cut short when it was printed; log its .tolist()")
            for pattern, word in ((r"[][(),;\s]+", " "), ("(?i)true", "1"), ("(?i)false", "0")):
                lists = pc.replace_substring_regex(lists, pattern, word)
            lists = pc.split_pattern(pc.utf8_trim_whitespace(lists), " ")
        owners = np.arange(len(self))
        while pa.types.is_nested(lists.type):  # a state with several axes is flattened
            owners = owners.repeat(as_numpy(pc.list_value_length(lists).fill_null(0)))
            lists = lists.flatten()
        sizes = np.bincount(owners, minlength=len(self))
        width = int(sizes[present.argmax()])
        self.require(~present | (sizes == width), name, f"is not {width} numbers, as the first is")
        files = None if self.parts is None else self.parts.take(owners)
        parts = replace(self, columns={name: lists}, lines=self.lines[owners], parts=files)
        values = np.full((len(self), width), np.nan)
        values[present] = parts.numbers(name).reshape(present.sum(), width)
        return values

    def flags(self, name: str) -> np.ndarray:
        """A column of true and false, however spelled, as 1.0 and 0.0, with NaN where missing."""
        column = self.columns[name]
        column = pa.array(self.numbers(name, gaps=True)) if self.holds_vectors(name) else column
        words = pc.utf8_lower(column.cast(pa.string()))
        true, false = (as_numpy(pc.is_in(words, pa.array(known))) for known in (_TRUE, _FALSE))
        self.require(true | false | ~self.present(name), name, "is neither true nor false")
        return np.where(true | false, true, np.nan)

    def _refuse_grouped_points(self, name: str) -> None:
        """Beside decimal commas in other columns, 1.000 may be a thousand."""
        if self.separator != ";" or not (points := _matches(self.columns[name], r"\.")).any():
            return
        grouped = _matches(self.columns[name], r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
        others = (_matches(column, r"^[-+]?\d+,\d+$").any() for column in self.columns.values())
        if (grouped == points).all() and any(others):
            self.require(~points, name, "may mean thousands or decimals; write it with no point")

    def _typed_numbers(self, name: str) -> np.ndarray:
        """Numbers with decimal commas or typographic minus signs."""
        if not pa.types.is_string(self.columns[name].type):
            raise ValueError(f"{self.source}: {name} holds {self.columns[name].type}, not numbers")
        text = pc.replace_substring(self.columns[name], "−", "-")
        commas = _matches(text, ",")
        if commas.any():
            rarer = min(commas, _matches(text, r"\."), key=np.count_nonzero)
            self.require(~rarer, name, "is unclear, in a column with both points and commas")
            grouped = _matches(text, r"^[-+]?[1-9]\d{0,2},\d{3}$")
            if self.separator != ";" and (grouped == commas).all():
                self.require(
                    ~commas, name, "may mean thousands or decimals; write it with no comma"
                )
            text = pc.replace_substring(text, ",", ".")
        self.require(_matches(text, NUMBER) | ~self.present(name), name, "is not a number")
        return as_numpy(text.cast(pa.float64()))


def _all_differ(column: pa.Array) -> bool:
    words = column.cast(pa.string())
    numbers = words.filter(_matches(words, r"^\d+$"))
    return len(numbers.unique()) == len(numbers) > len(words) / 2


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(text, pattern, ignore_case=True).fill_null(False))


def as_numpy(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)
