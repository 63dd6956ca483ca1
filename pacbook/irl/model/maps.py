"""The text format of a map, and the names of its cells."""

import re
from typing import Any

import numpy as np

from pacbook.checks import limit
from pacbook.irl.model.world import check_features

MAX_CELLS = 250_000
MAX_MAP_BYTES = 4_000_000

EMPTY, BLOCKED, TERMINAL, START = ".", "#", "!", "@"
_RESERVED = EMPTY + BLOCKED + TERMINAL + START + ',;:="'
_SETTING = re.compile(r"([A-Za-z]+)\s*[:=](.*)")
_MISSPELT = re.compile(r"(?i)((slip|discount|gamma)[a-z_ ]*[\s:=]+[\d.,]+|[\w ]+[:=]\s*0?[.,]\d+)")
_SETTINGS = ("features", "slip", "discount")
_LABEL = re.compile(r"([A-Za-z]{1,4})[\s,]*([0-9]{1,6})")


def row_label(y: int) -> str:
    """A to Z from the bottom, then AA, AB and so on."""
    return (row_label(y // 26 - 1) if y >= 26 else "") + chr(ord("A") + y % 26)


def cell_label(x: int, y: int) -> str:
    """The row's letter and the column's number: (6, 3) is D7."""
    return f"{row_label(y)}{x + 1}"


def parse_label(label: str) -> tuple[int, int] | None:
    """The (x, y) of a label such as D7, or None if it is not one."""
    match = _LABEL.fullmatch(label.strip())
    if match is None:
        return None
    row = 0
    for letter in match[1].upper():
        row = 26 * row + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, row - 1


def check_size(width: int, height: int, features: int) -> None:
    """Refuse a map past the limits."""
    limit(f"the cells of a {width} x {height} map", width * height, MAX_CELLS)
    check_features(4 * width * height, features)


def parse_map(text: str) -> dict[str, Any]:
    """The arguments of `GridWorld` that a map's text describes."""
    settings: dict[str, Any] = {}
    rows: list[tuple[int, list[str]]] = []
    for number, raw in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        line = raw.strip()
        setting = _SETTING.fullmatch(line)
        if setting and ("features" in settings or setting[1].lower() in _SETTINGS):
            _read_setting(setting[1].lower(), setting[2].strip(" \t,;"), settings, number)
        elif _MISSPELT.fullmatch(line.rstrip(" \t,;")[:200]):  # or it would pass for a title
            raise ValueError(
                f"line {number}: unknown setting {line!r}; write 'slip: 0.1' or 'discount: 0.9'"
            )
        elif "features" in settings and line.strip(" \t,;"):
            rows.append((number, _split_row(line, number)))
    if "features" not in settings:
        raise ValueError("no 'features:' line above the cells, such as 'features: T treasure'")
    if not rows:
        raise ValueError("no rows of cells below the 'features:' line")
    names = settings.pop("features")
    return {**_read_cells(rows, list(names)), "feature_names": list(names.values()), **settings}


def _read_setting(key: str, value: str, settings: dict[str, Any], line: int) -> None:
    if key not in _SETTINGS:
        raise ValueError(f"line {line}: unknown setting {key!r}; use {', '.join(_SETTINGS)}")
    if key in settings:
        raise ValueError(f"line {line}: {key} is set twice")
    if key == "features":
        settings[key] = _read_features(value, line)
        return
    try:
        settings[key] = float(value.replace(",", "."))
    except ValueError:
        raise ValueError(f"line {line}: {key} must be a number, not {value!r}") from None


def _read_features(value: str, line: int) -> dict[str, str]:
    names: dict[str, str] = {}
    for item in map(str.strip, re.split("[,;]+", value)):
        match = re.fullmatch(r"(\S)[\s=]+(\S.*)", item)
        if match is None or match[1] in _RESERVED:
            raise ValueError(
                f"line {line}: {item!r} is not a symbol and a name, such as 'T treasure' "
                f"(the symbol is one character, and none of {_RESERVED})"
            )
        if match[1] in names or match[2] in names.values():
            raise ValueError(f"line {line}: {item!r} repeats a symbol or a name")
        names[match[1]] = match[2]
    return names


def _split_row(line: str, number: int) -> list[str]:
    cells = re.split(r"\s*[,;]\s*|\s+", line.rstrip(" \t,;"))
    if "" in cells:
        raise ValueError(f"line {number}: a cell is missing; write {EMPTY} for an empty one")
    return cells


def _read_cells(rows: list[tuple[int, list[str]]], symbols: list[str]) -> dict[str, Any]:
    width, height = len(rows[0][1]), len(rows)
    check_size(width, height, len(symbols))
    marks = [*symbols, BLOCKED, TERMINAL, START]
    held = np.zeros((width, height, len(marks)), dtype=bool)
    for y, (number, cells) in zip(reversed(range(height)), rows, strict=True):
        if len(cells) != width:
            raise ValueError(
                f"line {number}: {len(cells)} cells, but line {rows[0][0]} has {width}"
            )
        for x, cell in enumerate(cells):
            if cell != EMPTY:
                if fault := _fault(cell, marks):
                    raise ValueError(f"line {number}, cell {cell_label(x, y)}: {fault}")
                held[x, y, [marks.index(mark) for mark in cell]] = True
    starts = [tuple(cell) for cell in np.argwhere(held[..., -1])]
    if len(starts) > 1:
        raise ValueError(f"two starts, at {cell_label(*starts[0])} and {cell_label(*starts[1])}")
    return {
        "features": held[..., :-3],
        "walls": held[..., -3],
        "terminal": held[..., -2],
        "start": starts[0] if starts else None,
    }


def _fault(cell: str, marks: list[str]) -> str | None:
    for mark in cell:
        if mark != EMPTY and mark not in marks:
            return f"unknown symbol {mark!r}; this map has {' '.join([EMPTY, *marks])}"
    if len(cell) > 1 and (EMPTY in cell or BLOCKED in cell or len(set(cell)) < len(cell)):
        return f"{cell!r} is not one cell; put spaces between cells"
    return None
