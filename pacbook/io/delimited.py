"""CSV and its kin as people save them: any separator, with a title above, or with no header."""

import csv
import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pacbook.io.table import NUMBER, Table, check_rows
from pacbook.io.vocabulary import Chosen, column_name, is_known

_TITLE_LINES = 50
_LONGEST_ROW = 2**24  # bytes


def read_delimited(source: str, text: str, chosen: Chosen) -> Table:
    """The line and the separator that show most known names make the header."""
    check_rows(source, text.count("\n") - 1)
    try:
        skipped, separator, header = _find_header(source, text, chosen)
        if separator == " ":  # any run of blanks separates
            text = re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))
        # The empty row added here shows that no open quotation mark swallowed the file's end.
        cells = _split(source, text + "\n\n", skipped, separator, len(header))
    except csv.Error as error:
        raise ValueError(f"{source}: not a table ({error})") from None
    lines = np.arange(len(cells)) + skipped + 1
    if any(column[-1].as_py() for column in cells.columns):
        raise ValueError(f"{source}, line {lines[-1]}: a quotation mark is never closed")
    # Files that were joined end to end repeat their header.
    repeats = reduce(pc.and_, map(pc.equal, cells.columns, header)).to_numpy()
    if skipped and repeats.any():
        cells, lines = cells.filter(~repeats), lines[~repeats]
    return Table.of(source, cells.rename_columns(header), chosen, lines, separator)


def _find_header(source: str, text: str, chosen: Chosen) -> tuple[int, str, list[str]]:
    """The number of lines down to the header, the separator and the columns' names."""
    lines = re.split(r"\r\n?|\n", text[:_LONGEST_ROW], maxsplit=_TITLE_LINES)[:_TITLE_LINES]
    positions = [name for names in chosen.values() for name in names if isinstance(name, int)]
    options = [
        (number, separator, _cells(line, separator))
        for number, line in enumerate(lines, 1)
        for separator in ",;\t| "
        if line.strip() and not (positions and line.startswith("#"))
    ]
    if not options:
        raise ValueError(f"{source}: the file is empty")

    def known(cells: list[str]) -> int:
        names = set(map(column_name, cells))
        return sum(is_known(name, chosen) for name in names if not name.isdecimal())

    def rank(option: tuple[int, str, list[str]]) -> tuple[float, ...]:
        # A title is words between blanks too, but the line below it has another number of them.
        number, separator, cells = option
        below = next((len(row) for n, s, row in options if n > number and s == separator), 0)
        even = below == len(cells) > 1
        if positions:
            numbers, fits = _share_of_numbers(cells), even and len(cells) > max(positions)
            return numbers >= 0.5 or fits, -number, numbers, fits, len(cells)
        words = separator == " " and not (even and _share_of_numbers(lines[number].split()))
        return known(cells) * (not words), even, -number, separator != " "

    number, separator, cells = max(options, key=rank)
    numbered = list(map(str, range(len(cells))))
    if known(cells) > bool(positions) or not _share_of_numbers(cells) or cells == numbered != ["0"]:
        return number, separator, cells
    if not positions:
        raise ValueError(
            f"{source}: no header names a known column; it starts {lines[0][:80]!r}. If it has no "
            'header, give positions from 0: columns={"episode": 0, "step": 1, "state": [2, 3]}'
        )
    return number - 1, separator, numbered


def _share_of_numbers(cells: list[str]) -> float:
    numbers = [re.match(NUMBER, cell.strip().lower().replace(",", ".")) for cell in cells]
    return sum(map(bool, numbers)) / max(len(cells), 1)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.removeprefix("#").split())  # NumPy writes a header as a comment
    return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))


def _split(source: str, text: str, skipped: int, separator: str, width: int) -> pa.Table:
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
            pyarrow.csv.ReadOptions(
                column_names=keys, skip_rows=skipped, use_threads=False, block_size=_LONGEST_ROW
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        cause = f"unreadable; is a quotation mark never closed? {error}"
        raise ValueError(f"{source}: {cause}") from None
    if not uneven:
        return even
    rows = [_fitted(source, row, separator, width) for row in uneven]
    fitted = pa.table([pa.array(cells) for cells in zip(*rows, strict=True)], names=keys)
    moved = np.array([row.number for row in uneven]) - skipped - 1
    places = np.concatenate([np.delete(np.arange(len(even) + len(moved)), moved), moved])
    return pa.concat_tables([even, fitted]).take(np.argsort(places, kind="stable"))


def _fitted(source: str, row: pyarrow.csv.InvalidRow, separator: str, width: int) -> list[str]:
    """A row whose last empty cells were left off, or which has spare ones. A comment is empty."""
    if re.search(r"[\r\n]", row.text):
        raise ValueError(f"{source}, line {row.number}: a quotation mark is never closed")
    cells = [] if row.text.startswith("#") else _cells(row.text, separator)
    if any(cell.strip() for cell in cells[width:]):
        raise ValueError(f"{source}, line {row.number}: {len(cells)} values under {width} headers")
    return (cells + [""] * width)[:width]
