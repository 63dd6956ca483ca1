"""Mazes, and the .lay text that describes them."""

import os
import statistics
import textwrap
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from pacbook.checks import limit
from pacbook.io.files import PathLike, read_text

MAX_SIDE = 256
MAX_GHOSTS = 16
MAX_FILE_BYTES = 1_000_000

LAYOUTS = Path(__file__).with_name("layouts")
_GHOSTS = "G1234"
_SYMBOLS = frozenset("%. OP" + _GHOSTS)

Cell = tuple[int, int]
_Line = tuple[int, str]  # a line's number in the file, and its text


@dataclass(frozen=True)
class Maze:
    """A checked maze; make one with `load` or `parse`.

    A cell is (x, y), with x from the left and y from the bottom, and arrays are indexed [x, y].

    Attributes:
        rows: The maze's text, from the top.
        name: What errors call it.

    Example:
        >>> maze = pb.pacman.Maze.load("tiny")
        >>> maze.walls.shape, maze.pacman, maze.ghosts
        ((6, 5), (4, 3), [(2, 1)])
    """

    rows: tuple[str, ...] = field(repr=False)
    name: str = field(default="maze", compare=False)

    @staticmethod
    def load(layout: "PathLike | Maze") -> "Maze":
        """A built-in maze ("tiny", "small" or "medium"), or the maze in a .lay file."""
        if isinstance(layout, Maze):
            return layout
        if not isinstance(layout, str | os.PathLike):
            raise TypeError(f"a layout is a name, a path or a Maze, not {layout!r}")
        built_in = {path.stem: path for path in sorted(LAYOUTS.glob("*.lay"))}
        if isinstance(layout, str) and layout in built_in:
            return Maze.parse(read_text(built_in[layout], MAX_FILE_BYTES), layout)
        if "\n" in str(layout):
            raise ValueError("a layout is a name or a path; for a maze's text, use Maze.parse")
        if not Path(layout).expanduser().is_file():
            raise FileNotFoundError(
                f"{layout} is neither a file nor a built-in maze ({', '.join(built_in)})"
            )
        return Maze.parse(read_text(layout, MAX_FILE_BYTES), str(layout))

    @staticmethod
    def parse(text: str, name: str = "maze") -> "Maze":
        """Read .lay text: `%` wall, `.` food, `o` capsule, `P` Pacman, `G` or `1`-`4` a ghost."""
        lines = _rectangle(_maze_lines(text, name), name)
        maze = Maze(tuple(row.replace("O", "o") for _, row in lines), name)
        _check(maze, [number for number, _ in lines])
        return maze

    @property
    def walls(self) -> np.ndarray:
        """Bools by [x, y]."""
        return self._symbols == "%"

    @property
    def food(self) -> np.ndarray:
        """The pellets at the start, as bools by [x, y]."""
        return self._symbols == "."

    @property
    def capsules(self) -> np.ndarray:
        """The capsules at the start, as bools by [x, y]."""
        return self._symbols == "o"

    @property
    def pacman(self) -> Cell:
        """Where Pacman starts."""
        return _cells(self._symbols == "P")[0]

    @property
    def ghosts(self) -> list[Cell]:
        """The ghosts' homes, by number (`G` is 1) and then by cell."""
        homes = _cells(np.isin(self._symbols, list(_GHOSTS)))
        return sorted(homes, key=lambda cell: self._symbols[cell].replace("G", "1"))

    @cached_property
    def _symbols(self) -> np.ndarray:
        return np.array([list(row) for row in reversed(self.rows)]).T.copy()

    def __str__(self) -> str:
        return "\n".join(self.rows)


def _cells(mask: np.ndarray) -> list[Cell]:
    return [(x, y) for x, y in np.argwhere(mask).tolist()]


def _maze_lines(text: str, name: str) -> list[_Line]:
    """The lines of the maze itself, without blank lines, a margin, or notes above and below."""
    lines = [(n, line.rstrip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    drawn = [index for index, (_, line) in enumerate(lines) if _is_drawing(line)]
    if not drawn:
        raise ValueError(f"{name}: there is no maze here; walls are drawn with %")
    numbers, rows = zip(*lines[drawn[0] : drawn[-1] + 1], strict=True)
    return list(zip(numbers, textwrap.dedent("\n".join(rows)).split("\n"), strict=True))


def _is_drawing(line: str) -> bool:
    only_symbols = "%" in line and set(line.strip().upper()) <= _SYMBOLS
    return only_symbols or 2 * line.count("%") > len(line.strip())


def _rectangle(lines: list[_Line], name: str) -> list[_Line]:
    """Rows of one width, in capitals. Spare walls at the end of a row are dropped."""
    width = statistics.mode(len(row) for _, row in lines)
    limit(f"{name}, cells along a side", max(width, len(lines)), MAX_SIDE)
    for number, row in lines:
        for column, symbol in enumerate(row, 1):
            if symbol.upper() not in _SYMBOLS:
                raise ValueError(
                    f"{name}, line {number}, column {column}: unknown symbol {symbol!r}; "
                    "a maze is drawn with % . o P G 1-4 and spaces"
                )
    for number, row in lines:
        if len(row) < width or (row[width - 1 :].strip("%") and len(row) > width):
            raise ValueError(
                f"{name}, line {number}: the row has {len(row)} cells where the maze is {width} "
                "wide, which leaves the border open"
            )
    return [(number, row[:width].upper()) for number, row in lines]


def _check(maze: Maze, line_numbers: list[int]) -> None:
    def refuse(cells: list[Cell], problem: str) -> None:
        for x, y in cells[:1]:
            place = f"line {line_numbers[-1 - y]}, column {x + 1}"
            raise ValueError(f"{maze.name}, {place}: {problem} at cell ({x}, {y})")

    gaps = ~maze.walls
    gaps[1:-1, 1:-1] = False
    refuse(_cells(gaps), "the border is open")
    starts = _cells(maze._symbols == "P")
    if not starts:
        raise ValueError(f"{maze.name}: there is no Pacman; mark his start with P")
    refuse(starts[1:], "there is a second Pacman")
    if not maze.food.any():
        raise ValueError(f"{maze.name}: there is no food; mark a pellet with a dot")
    regions, _ = ndimage.label(~maze.walls)
    refuse(_cells(maze.food & (regions != regions[maze.pacman])), "the food is unreachable")
    limit(f"{maze.name}, ghosts", len(maze.ghosts), MAX_GHOSTS)
