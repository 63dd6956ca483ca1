"""A slippery grid whose cells hold features."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacbook.checks import whole, within
from pacbook.io.files import PathLike, read_text
from pacbook.irl.model.maps import MAX_MAP_BYTES, cell_label, check_size, parse_label, parse_map
from pacbook.irl.model.world import State, World
from pacbook.mdp import MDP
from pacbook.seeds import Seed, generator

FEATURES = ("treasure", "bomb", "mud", "water", "mountain")
ACTIONS = ("UP", "LEFT", "DOWN", "RIGHT")
MOVES = np.array([(0, 1), (-1, 0), (0, -1), (1, 0)])

Cells: TypeAlias = np.ndarray | str | Iterable[State]

_BUILTIN = Path(__file__).parent / "builtin"
_DEFAULT_COUNTS = dict(zip(FEATURES, (1, 3, 8, 6, 6), strict=True))


class GridWorld(World):
    """A grid of cells, each of which pays the weights of the features that it holds.

    A cell is `(x, y)` from the bottom left, or a label such as "D7": rows run A, B, ... upward and
    columns 1, 2, ... rightward. Its state is `x * height + y`, so any array over states reshapes
    to `world.shape`. A move off the map or into a wall stays put.

    Args:
        features: `[x, y, feature]` amounts.
        feature_names: for five features, treasure, bomb, mud, water and mountain unless given.
        walls: blocked cells, as `[x, y]` booleans or a list of cells.
        terminal: cells that pay their reward and end the episode, in the same form.
        slip: the chance of slipping to each side of the intended move.
        discount: gamma.
        start: the cell in which a tutor starts unless told otherwise.

    Example:
        >>> world = pb.irl.GridWorld(np.eye(2)[:, None], ["tea", "rain"], terminal=["A1"])
        >>> world.action_names[world.policy([1, -1])[world.state_index("A2")]]
        'LEFT'
    """

    def __init__(
        self,
        features: ArrayLike,
        feature_names: Sequence[str] | None = None,
        *,
        walls: Cells = (),
        terminal: Cells = (),
        slip: float = 0.1,
        discount: float = 0.9,
        start: State | None = None,
    ) -> None:
        shape = np.shape(features)
        if len(shape) != 3 or not all(shape):
            raise ValueError(f"features have shape {shape}, not (width, height, features)")
        self.shape = shape[0], shape[1]
        check_size(*shape)
        within("slip", slip, 0, 0.5)
        self.slip = slip
        self.walls = self._cells("walls", walls)
        if self.walls.all():
            raise ValueError("every cell is blocked")
        self.terminal = self._cells("terminal", terminal) & ~self.walls
        self.walls.flags.writeable = self.terminal.flags.writeable = False
        mdp = MDP(
            _transitions(self.walls, slip),
            discount=discount,
            legal=np.repeat(~self.walls.reshape(-1, 1), len(ACTIONS), axis=1),
            terminal=self.terminal.ravel(),
        )
        if feature_names is None and shape[2] == len(FEATURES):
            feature_names = FEATURES
        table = np.reshape(features, (mdp.states, -1))
        super().__init__(mdp, table, feature_names, action_names=ACTIONS, start=start)

    @classmethod
    def load(cls, source: PathLike = "default") -> "GridWorld":
        """A built-in map by name, or a map file by path."""
        builtin = {path.stem: path for path in _BUILTIN.glob("*.map")}
        path = builtin.get(source, Path(source)) if isinstance(source, str) else Path(source)
        path = path.expanduser()
        if not path.exists():
            raise FileNotFoundError(f"no map file {source}; built in: {', '.join(sorted(builtin))}")
        text = read_text(path, MAX_MAP_BYTES)
        try:
            return cls.parse(text)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, text: str) -> "GridWorld":
        """A map from its text: a line such as `features: T treasure, m mud`, then rows of cells.

        Cells are separated by spaces. `.` is empty and `#` is blocked. Any other cell lists its
        symbols, with `!` if it is terminal and `@` if it is the start. The lines `slip:` and
        `discount:` are optional.
        """
        return cls(**parse_map(text))

    @classmethod
    def random(
        cls,
        size: int | tuple[int, int] = 8,
        counts: int | Mapping[str, int] | None = None,
        *,
        walls: int = 0,
        terminal: str | None = "treasure",
        slip: float = 0.1,
        discount: float = 0.9,
        seed: Seed = 0,
    ) -> "GridWorld":
        """A map with each feature scattered on its own, so that a cell may hold several.

        Args:
            size: the side, or the width and height.
            counts: how many cells hold each feature: one number for all five, or a dict by your
                own names. As on the default map unless given.
            walls: how many cells are blocked.
            terminal: the feature whose cells end the episode, if the map has it. The start is a
                random cell, and is never terminal.
            slip, discount: as for the constructor.
            seed: the seed of the scattering.
        """
        width, height = (whole("size", side, 1) for side in np.broadcast_to(size, 2).tolist())
        if not isinstance(counts, Mapping):
            counts = _DEFAULT_COUNTS if counts is None else dict.fromkeys(FEATURES, counts)
        check_size(width, height, len(counts))
        if terminal not in (None, "treasure", *counts):
            raise ValueError(f"terminal is {terminal!r}, but the features are {list(counts)}")
        rng = generator(seed)
        cells = rng.permutation(width * height)
        blocked, free = np.split(cells, [whole("walls", walls, 0, len(cells) - 1)])
        features, ends = np.zeros((len(cells), len(counts))), np.zeros(len(cells), dtype=bool)
        for feature, (name, count) in enumerate(counts.items()):
            number = whole(f"the count of {name}", count, 0, len(free))
            chosen = rng.choice(free, number, replace=False)
            features[chosen, feature] = 1
            ends[chosen] |= name == terminal
        start = free[np.argmin(ends[free])]
        ends[start] = False
        return cls(
            features.reshape(width, height, -1),
            list(counts),
            walls=np.isin(np.arange(len(cells)), blocked).reshape(width, height),
            terminal=ends.reshape(width, height),
            slip=slip,
            discount=discount,
            start=start,
        )

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.shape))
        return f"GridWorld({size}, features {', '.join(self.feature_names)})"

    @property
    def cell_features(self) -> np.ndarray:
        """The features as `[x, y, feature]`."""
        return self.features[:, 0].reshape(*self.shape, -1)

    def cells(self, states: ArrayLike) -> np.ndarray:
        """The (x, y) of each state, along a new last axis."""
        return np.stack(np.divmod(np.asarray(states), self.shape[1]), axis=-1)

    def state_index(self, state: State) -> int:
        """The state of an open cell, given as a label, as (x, y) or as its number."""
        x, y = self._cell(state)
        if self.walls[x, y]:
            raise ValueError(f"cell {cell_label(x, y)} is blocked")
        return x * self.shape[1] + y

    def state_label(self, index: int) -> str:
        """A state's label, such as D7."""
        return cell_label(*divmod(int(index), self.shape[1]))

    def _cell(self, cell: Any) -> tuple[int, int]:
        place: Any = parse_label(cell) if isinstance(cell, str) else cell
        if isinstance(place, int | np.integer):
            place = divmod(int(place), self.shape[1])
        try:
            x, y = place
            if x == int(x) and y == int(y) and 0 <= x < self.shape[0] and 0 <= y < self.shape[1]:
                return int(x), int(y)
        except (TypeError, ValueError, OverflowError):
            pass
        corner = cell_label(self.shape[0] - 1, self.shape[1] - 1)
        raise ValueError(f"{cell!r} is not a cell of this map, which runs from A1 to {corner}")

    def _cells(self, name: str, given: Any) -> np.ndarray:
        if isinstance(given, np.ndarray) and given.dtype == bool:
            if given.shape != self.shape:
                raise ValueError(f"{name} has shape {given.shape}, but the map is {self.shape}")
            return given.copy()
        mask = np.zeros(self.shape, dtype=bool)
        for cell in [given] if isinstance(given, str) else given:
            if np.asarray(cell).dtype == bool or np.size(cell) > 2:
                raise ValueError(f"{name} is a list of cells, or a NumPy array of dtype bool")
            mask[self._cell(cell)] = True
        return mask


def _transitions(walls: np.ndarray, slip: float) -> sparse.coo_array:
    width, height = walls.shape
    states = np.arange(walls.size)
    x = np.clip(states[:, None] // height + MOVES[:, 0], 0, width - 1)
    y = np.clip(states[:, None] % height + MOVES[:, 1], 0, height - 1)
    landings = np.where(walls[x, y], states[:, None], x * height + y)
    directions = [[(action + turn) % 4 for turn in (0, 1, -1)] for action in range(4)]
    pairs = np.arange(landings.size)
    chances = np.tile([1 - 2 * slip, slip, slip], len(pairs))
    entries = np.repeat(pairs, 3), landings[:, directions].ravel()
    return sparse.coo_array((chances, entries), shape=(len(pairs), walls.size))
