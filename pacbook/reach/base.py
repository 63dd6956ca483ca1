"""What every kind of distance provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbook.reach.visits import Visits

MAX_TABLE_STATES = 16_000  # an n x n table of doubles this large takes 2 GB

# The distances between two arrays of indices into the distinct visited states.
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Indexed:
    """Trajectories as indices into their distinct states, with the distances among those.

    Episode i is `states[codes[offsets[i]:offsets[i + 1]]]`.
    """

    codes: np.ndarray
    offsets: np.ndarray
    states: np.ndarray
    continuous: bool
    measure: Measure

    def between(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """The block of `distances()` that two arrays of indices pick."""
        return self.measure(np.asarray(rows, dtype=np.intp), np.asarray(columns, dtype=np.intp))

    def distances(self) -> np.ndarray:
        """The symmetric n x n table, with unreachable pairs filled in."""
        check_table(len(self.states))
        everything = np.arange(len(self.states))
        return self.measure(everything, everything)


class Reach(ABC):
    """A symmetric distance between states. `pb.time_to_reach` makes one; `reach(a, b)` asks it.

    Attributes:
        walls: For a grid, the bool array indexed [x, y]. Otherwise None.
    """

    walls: np.ndarray | None = None

    def __init__(self, description: str) -> None:
        self.description = description

    @abstractmethod
    def _locate(self, visits: Visits) -> tuple[np.ndarray, np.ndarray, Measure]:
        """The distinct states, each visit's index into them, and the distances among them."""

    def index(self, trajectories: Any) -> Indexed:
        """Check that every state belongs to this space, and number the distinct ones."""
        visits = Visits(trajectories)
        states, codes, measure = self._locate(visits)
        codes = codes.astype(np.int32, copy=False)
        return Indexed(codes, visits.offsets, states, states.dtype.kind == "f", measure)

    def among(self, states: ArrayLike) -> np.ndarray:
        """The square table of distances among these states, in their order."""
        listed = np.asarray(states)
        check_table(len(listed))
        indexed = self.index(listed[:, None])
        return indexed.between(indexed.codes, indexed.codes)

    def __call__(self, first: Any, second: Any) -> float:
        return float(self.among([first, second])[0, 1])

    def __repr__(self) -> str:
        return f"Reach({self.description})"


def check_table(states: int) -> None:
    if states > MAX_TABLE_STATES:
        raise ValueError(
            f"a table of distances among {states:,} states is past the limit of "
            f"{MAX_TABLE_STATES:,}"
        )


def longer_way(there: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The longer of two directions, or the only finite one. Infinite where neither is."""
    longer = np.maximum(there, back)
    return np.minimum(there, back, out=longer, where=np.isinf(longer))


def largest_finite(distances: np.ndarray) -> float:
    return float(distances.max(where=np.isfinite(distances), initial=0))


def look_up(
    table: np.ndarray, keys: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """With its first two arguments bound, the `Measure` of a ready table."""
    return table[np.ix_(keys[rows], keys[columns])]
