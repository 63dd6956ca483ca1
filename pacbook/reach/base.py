"""What every kind of distance provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pacbook.checks import limit
from pacbook.reach.visits import Visits
from pacbook.trajectories.collection import Episodes

MAX_TABLE_STATES = 16_000  # an n x n table of doubles this large takes 2 GB
_PAIRS_AT_ONCE = 64

# The distances between two arrays of indices into the distinct visited states.
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Indexed:
    """Trajectories as indices into their distinct states, with the distances among those.

    Attributes:
        codes: Each visit's index into `states`.
        offsets: Episode i is `states[codes[offsets[i]:offsets[i + 1]]]`.
        states: The distinct states.
        points: Their coordinates, where the distance is the Euclidean one between those.

    >>> indexed = pb.reach.index_states([["hall", "desk", "hall"]], None)
    >>> indexed.states[indexed.codes].tolist()
    ['hall', 'desk', 'hall']
    """

    codes: np.ndarray
    offsets: np.ndarray
    states: np.ndarray
    measure: Measure
    points: np.ndarray | None = None

    @property
    def continuous(self) -> bool:
        """Whether any coordinate has a fraction."""
        return self.states.dtype.kind == "f"

    def between(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """The block of `distances()` that two arrays of indices pick."""
        return self.measure(np.asarray(rows, dtype=np.intp), np.asarray(columns, dtype=np.intp))

    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance from each index of `first` to the one in the same place of `second`."""
        count = len(self.states)
        pairs, which = np.unique(first.astype(np.int64) * count + second, return_inverse=True)
        found = np.empty(len(pairs))
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            found[part] = self.between(*np.divmod(pairs[part], count)).diagonal()
        return found[which]

    def distances(self) -> np.ndarray:
        """The symmetric n x n table, with unreachable pairs filled in."""
        check_table(len(self.states))
        everything = np.arange(len(self.states))
        return self.measure(everything, everything)


class Reach(ABC):
    """A symmetric distance between states. `pb.time_to_reach` makes one; `reach(a, b)` asks it.

    Attributes:
        description: What is measured, in words.
        unit: What a distance counts, such as "moves".
        walls: For a grid, the bool array indexed [x, y]. Otherwise None.

    >>> reach = pb.time_to_reach(np.zeros((3, 4), bool))
    >>> reach((0, 0), (2, 1)), reach.extent, reach.unit
    (3.0, 5.0, 'moves')
    """

    unit = "units"
    walls: np.ndarray | None = None

    def __init__(self, description: str) -> None:
        self.description = description

    @abstractmethod
    def _index(self, visits: Visits) -> Indexed: ...

    def index(self, trajectories: Episodes) -> Indexed:
        """Check that every state belongs to this space, and number the distinct ones."""
        return self._index(Visits(trajectories))

    def positions(self, trajectories: Episodes) -> tuple[np.ndarray, np.ndarray] | None:
        """Every visit's coordinates and each episode's offset, if the distance is Euclidean."""
        return None

    def fitted(self, trajectories: Episodes) -> "Reach":
        """This distance with its scales fixed by these episodes, if it takes them from data."""
        return self

    @cached_property
    def world_distances(self) -> np.ndarray | None:
        """The positive, finite distances among the world's states, or a fixed sample of them.

        None where there is no world: for a metric, a function, or moves that were seen.
        """
        return None

    @property
    def extent(self) -> float | None:
        """The largest of `world_distances`."""
        known = self.world_distances
        return None if known is None else float(known.max(initial=0))

    def among(self, states: ArrayLike) -> np.ndarray:
        """The square table of distances among these states, in their order."""
        listed = np.asarray(states)
        check_table(len(listed))
        indexed = self.index(listed[:, None])
        return indexed.between(indexed.codes, indexed.codes)

    def __call__(self, first: ArrayLike, second: ArrayLike) -> float:
        return float(self.among(np.array([first, second]))[0, 1])

    def __repr__(self) -> str:
        return f"Reach({self.description})"


def check_table(states: int) -> None:
    limit("states in a table of distances", states, MAX_TABLE_STATES)


def longer_way(there: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The longer of two directions, or the only finite one. Infinite where neither is."""
    longer = np.maximum(there, back)
    return np.minimum(there, back, out=longer, where=np.isinf(longer))


def largest_finite(distances: np.ndarray) -> float:
    return float(distances.max(where=np.isfinite(distances), initial=0))


def filled(table: np.ndarray) -> np.ndarray:
    """With the largest finite distance plus one where there is no way."""
    return np.minimum(table, largest_finite(table) + 1)


def positive_finite(table: np.ndarray) -> np.ndarray:
    return table[(table > 0) & np.isfinite(table) & np.tri(len(table), dtype=bool)]


def sample(size: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `size`, the same ones every time."""
    return np.sort(np.random.default_rng(0).choice(size, min(size, most), replace=False))


def look_up(
    table: np.ndarray, keys: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """With its first two arguments bound, the `Measure` of a ready table."""
    return table[np.ix_(keys[rows], keys[columns])]
