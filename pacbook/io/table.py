"""A table's columns as arrays, with errors that name the line."""

import contextlib
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
        return f"{self.source}, {self.position(row)}"

    def position(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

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
        return ~as_numpy(self.columns[name].is_null(nan_is_null=True))

    def labels(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A full column's distinct values, as text in order of appearance, and each row's index."""
        self.require(self.present(name), name, "is missing")
        encoded = self.columns[name].dictionary_encode()
        return np.array(encoded.dictionary.cast(pa.string()).to_pylist()), as_numpy(encoded.indices)

    def text(self, name: str) -> np.ndarray:
        """A column as strings, which are empty where a value is missing."""
        encoded = self.columns[name].cast(pa.string()).fill_null("").dictionary_encode()
        return np.array(encoded.dictionary.to_pylist())[as_numpy(encoded.indices)]

    def is_numeric(self, name: str) -> bool:
        """Whether most of the first values are numbers, so that the rest have to be."""
        column = self.columns[name].drop_null()[:1000]
        if not len(column) or not pa.types.is_string(column.type):
            return len(column) > 0 and not (
                pa.types.is_nested(column.type) or pa.types.is_temporal(column.type)
            )
        numeric = pc.match_substring_regex(column, r"^[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$")
        return 2 * numeric.true_count >= len(column)

    def numbers(self, name: str, *, gaps: bool = False) -> np.ndarray:
        """A column of finite floats. With `gaps`, a missing value is NaN instead of an error."""
        try:
            values = as_numpy(self.columns[name].cast(pa.float64(), safe=False))
            self._refuse_grouped_points(name)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values = self._typed_numbers(name)
        self.require(~np.isinf(values) if gaps else np.isfinite(values), name, "is not finite")
        return values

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
        if not _matches(words, r"^\d+$").all():
            return None
        with contextlib.suppress(pa.ArrowInvalid):
            if len(words.cast(pa.int64()).unique()) == len(words):
                return as_numpy(column.cast(pa.int64()).fill_null(0))
        return self.text(name)

    def holds_vectors(self, name: str) -> bool:
        """Whether a column holds lists, or their text: "(3, 4)" or "[0.1 0.2]"."""
        first = self.columns[name].drop_null()[:1]
        if pa.types.is_string(first.type):
            return bool(_matches(first, r"^[(\[][-+.,e\d\s]+[)\]]$").any())
        return pa.types.is_nested(first.type)

    def vectors(self, name: str) -> np.ndarray:
        """Such a column as rows of finite floats, which are NaN where a whole value is missing."""
        lists, present = self.columns[name], self.present(name)
        if pa.types.is_string(lists.type):
            words = pc.replace_substring_regex(lists, r"[][(),\s]+", " ")
            lists = pc.split_pattern(pc.utf8_trim_whitespace(words), " ")
        elif pa.types.is_struct(lists.type):
            raise ValueError(f"{self.source}: {name} holds records; give each field a column")
        sizes = as_numpy(pc.list_value_length(lists))
        width = int(sizes[present.argmax()])
        self.require(~present | (sizes == width), name, f"is not {width} numbers, as the first is")
        parts = replace(
            self, columns={name: lists.flatten()}, lines=self.lines[present].repeat(width)
        )
        values = np.full((len(self), width), np.nan)
        values[present] = parts.numbers(name).reshape(present.sum(), width)
        return values

    def flags(self, name: str) -> np.ndarray:
        """A column of true and false, however spelled, as 1.0 and 0.0, with NaN where missing."""
        words = pc.utf8_lower(self.columns[name].cast(pa.string()))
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
        self.require(_matches(text, _NUMBER) | ~self.present(name), name, "is not a number")
        return as_numpy(text.cast(pa.float64()))


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(text, pattern, ignore_case=True).fill_null(False))


def as_numpy(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)
