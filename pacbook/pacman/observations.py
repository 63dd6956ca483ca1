"""The four observation modes: their spaces, and the kernels that fill them.

A mode's fields lie end to end in three flat buffers, one for each type of number.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pacbook.pacman.engine import (
    CELL,
    HALFWAY,
    HEADING,
    ITEM,
    PACMAN,
    POINTS,
    STOP,
    TIME,
    TIMER,
    Rules,
    X,
    Y,
    ghost_slot,
    has_item,
    inlined,
    kernel,
    nearest_cell,
    score,
)
from pacbook.pacman.game import Game

MODES = ("raw", "chunked_food", "food_bitmask", "bitmask_distance_buckets")
RAW, CHUNKED_FOOD, FOOD_BITMASK, DISTANCE_BUCKETS = range(len(MODES))
CHUNK = 4  # cells along the side of a chunk
LOCAL_MAPS = ("walls", "food", "capsules", "ghosts", "scared ghosts")
WINDOW = 5  # cells along the side of the local maps
BUCKET_ENDS = (1, 2, 4, 8)  # a last bucket holds all that is further, or absent
_TYPES = (np.int8, np.int64, np.float32)


class View(NamedTuple):
    """What the kernels need to observe a game, and the buffers that they write."""

    mode: int
    numbers: np.ndarray  # each (x, y)'s cell, or -1 for a wall
    spots: np.ndarray  # each item's place in the raw flags, or each pellet's chunk
    search: np.ndarray  # room for a breadth-first search
    flags: np.ndarray
    counts: np.ndarray
    reals: np.ndarray


class Observer:
    """One mode's space, and the way from the kernels' buffers to a dict in that space."""

    def __init__(self, game: Game, mode: str) -> None:
        if mode not in MODES:
            raise ValueError(f"unknown observation {mode!r}; choose from {', '.join(MODES)}")
        self.game, self.mode = game, mode
        fields = _fields(game, mode)
        self.space = spaces.Dict(fields)
        self._layout, ends = [], [0] * len(_TYPES)
        for name, space in fields.items():
            kind = _TYPES.index(space.dtype.type)
            start, ends[kind] = ends[kind], ends[kind] + math.prod(space.shape)
            self._layout.append((name, kind, slice(start, ends[kind]), space.shape))
        self.buffers = [np.zeros(size, dtype) for size, dtype in zip(ends, _TYPES, strict=True)]
        search = np.full((3, len(game.places)), -1, dtype=np.int32)
        tables = (game.numbers.copy(), _spots(game, mode), search)
        self.view = View(MODES.index(mode), *tables, *self.buffers)
        parts = self.split(self.buffers)
        self._copiers = [(name, part.copy) for name, part in parts.items()]
        if mode == "raw":
            parts["walls"][:] = game.maze.walls

    def __reduce__(self) -> tuple[Any, ...]:
        return Observer, (self.game, self.mode)  # a copied part would no longer view its buffer

    def read(self) -> dict[str, np.ndarray]:
        """A copy of what `observe` last wrote."""
        fields = {}
        for name, copy in self._copiers:  # a comprehension adds 7% to a step, on Python 3.11
            fields[name] = copy()
        return fields

    def split(self, buffers: list[np.ndarray]) -> dict[str, np.ndarray]:
        """The fields of one set of buffers, or of a row for each game."""
        return {
            name: buffers[kind][..., span].reshape(buffers[kind].shape[:-1] + shape)
            for name, kind, span, shape in self._layout
        }


def _spots(game: Game, mode: str) -> np.ndarray:
    (width, height), (x, y) = game.maze.walls.shape, game.places[game.items].T
    if mode == "chunked_food":
        return (x // CHUNK * math.ceil(height / CHUNK) + y // CHUNK).astype(np.uint32)
    plane = np.where(game.maze.food[x, y], 1, 2)
    return ((plane * width + x) * height + y).astype(np.uint32)


def _fields(game: Game, mode: str) -> dict[str, Any]:
    def box(high: Any, *shape: int, low: int = 0, dtype: Any = np.int64) -> spaces.Box:
        return spaces.Box(low, np.full(shape, high, dtype=dtype), shape, dtype)

    size, ghosts, pellets = game.maze.walls.shape, len(game.homes), game.rules.pellets
    corner = np.subtract(size, 1)
    pacman = {"pacman": box(corner, 2)}
    if mode == "raw":
        extreme = game.max_steps + max(POINTS) * (len(game.items) + 1) * (ghosts + 1)
        return pacman | {
            **{name: spaces.MultiBinary(size) for name in ("walls", "food", "capsules")},
            "ghosts": box([*corner, STOP, game.scared_steps], ghosts, 4, dtype=np.float32),
            "score": box(extreme, 1, low=-extreme),
            "steps": box(game.max_steps, 1),
        }
    if mode == "chunked_food":
        return pacman | {
            "chunks": spaces.MultiBinary([math.ceil(side / CHUNK) for side in size]),
            "local": spaces.MultiBinary([len(LOCAL_MAPS), WINDOW, WINDOW]),
        }
    bitmask = pacman | {"food": spaces.MultiBinary(pellets)}
    if mode == "food_bitmask":
        return bitmask | {"ghosts": box(corner, ghosts, 2), "scared": box(1, ghosts)}
    far = len(BUCKET_ENDS)
    return bitmask | {"nearest_food": box([far, STOP], 2), "nearest_ghost": box([far, STOP, 1], 3)}


@kernel
def observe(rules: Rules, game: np.ndarray, view: View) -> None:
    """Write what Pacman sees into the view's buffers."""
    view.counts[0], view.counts[1] = rules.cells[game[PACMAN], X], rules.cells[game[PACMAN], Y]
    if view.mode == RAW:
        _raw(rules, game, view)
    elif view.mode == CHUNKED_FOOD:
        _chunks(rules, game, view)
    else:
        for pellet in range(rules.pellets):
            view.flags[pellet] = has_item(rules, game, pellet)
        if view.mode == FOOD_BITMASK:
            _ghost_cells(rules, game, view)
        else:
            _buckets(rules, game, view)


@inlined
def _raw(rules: Rules, game: np.ndarray, view: View) -> None:
    for item in range(len(view.spots)):
        view.flags[view.spots[item]] = has_item(rules, game, item)
    for ghost in range(rules.ghosts):
        at = ghost_slot(ghost)
        cell = game[at + CELL]
        ahead = rules.cells[cell, game[at + HEADING]] if game[at + HALFWAY] else cell
        view.reals[4 * ghost] = (rules.cells[cell, X] + rules.cells[ahead, X]) / 2
        view.reals[4 * ghost + 1] = (rules.cells[cell, Y] + rules.cells[ahead, Y]) / 2
        view.reals[4 * ghost + 2] = game[at + HEADING]
        view.reals[4 * ghost + 3] = game[at + TIMER]
    view.counts[-2], view.counts[-1] = score(game), game[TIME]


@inlined
def _chunks(rules: Rules, game: np.ndarray, view: View) -> None:
    """Which chunks hold food, and then the `LOCAL_MAPS`."""
    width, height = view.numbers.shape
    area, flags = WINDOW * WINDOW, view.flags
    local = len(flags) - len(LOCAL_MAPS) * area
    for index in range(len(flags)):
        flags[index] = 0
    for pellet in range(rules.pellets):
        flags[view.spots[pellet]] |= has_item(rules, game, pellet)
    left, bottom = view.counts[0] - WINDOW // 2, view.counts[1] - WINDOW // 2
    for index in range(area):
        x, y = left + index // WINDOW, bottom + index % WINDOW
        cell = view.numbers[x, y] if 0 <= x < width and 0 <= y < height else -1
        if cell < 0:
            flags[local + index] = 1
        elif rules.cells[cell, ITEM] >= 0:
            item = rules.cells[cell, ITEM]
            plane = 1 if item < rules.pellets else 2
            flags[local + plane * area + index] = has_item(rules, game, item)
    for ghost in range(rules.ghosts):
        cell = nearest_cell(rules, game, ghost)
        x, y = rules.cells[cell, X] - left, rules.cells[cell, Y] - bottom
        if 0 <= x < WINDOW and 0 <= y < WINDOW:
            plane = 4 if game[ghost_slot(ghost) + TIMER] else 3
            flags[local + plane * area + x * WINDOW + y] = 1


@inlined
def _ghost_cells(rules: Rules, game: np.ndarray, view: View) -> None:
    for ghost in range(rules.ghosts):
        cell = nearest_cell(rules, game, ghost)
        view.counts[2 + 2 * ghost] = rules.cells[cell, X]
        view.counts[3 + 2 * ghost] = rules.cells[cell, Y]
        view.counts[2 + 2 * rules.ghosts + ghost] = game[ghost_slot(ghost) + TIMER] > 0


@inlined
def _buckets(rules: Rules, game: np.ndarray, view: View) -> None:
    """The bucket of, and the first move towards, the nearest pellet and the nearest ghost."""
    queue, distance, first, out = view.search[0], view.search[1], view.search[2], view.counts
    out[2], out[3], out[4], out[5], out[6] = len(BUCKET_ENDS), STOP, len(BUCKET_ENDS), STOP, 0
    queue[0], distance[game[PACMAN]], first[game[PACMAN]] = game[PACMAN], 0, STOP
    head, tail, bucket = 0, 1, 0
    wants_food, wants_ghost = True, rules.ghosts > 0
    while head < tail and (wants_food or wants_ghost):
        cell = queue[head]
        head += 1
        if bucket < len(BUCKET_ENDS) and distance[cell] > BUCKET_ENDS[bucket]:
            bucket += 1
            wants_ghost &= bucket < len(BUCKET_ENDS)
        item = rules.cells[cell, ITEM]
        if wants_food and 0 <= item < rules.pellets and has_item(rules, game, item):
            out[2], out[3], wants_food = bucket, first[cell], False
        for ghost in range(rules.ghosts):
            if wants_ghost and nearest_cell(rules, game, ghost) == cell:
                out[4], out[5], wants_ghost = bucket, first[cell], False
                out[6] = game[ghost_slot(ghost) + TIMER] > 0
        for direction in range(STOP):
            beside = rules.cells[cell, direction]
            if distance[beside] < 0:
                distance[beside] = distance[cell] + 1
                first[beside] = direction if head == 1 else first[cell]
                queue[tail] = beside
                tail += 1
    for index in range(tail):
        distance[queue[index]] = -1
