"""Every state of every episode in one array, with errors that say where a state came from."""

from typing import Any

import numpy as np

from pacbook.trajectories.collection import Episodes, as_trajectories

_EXACT_INTEGERS = 2**53


class Visits:
    """`states[offsets[i]:offsets[i + 1]]` is episode i. Whole numbers are stored as integers."""

    def __init__(self, trajectories: Episodes) -> None:
        self.runs = as_trajectories(trajectories)
        self.offsets = np.concatenate([[0], np.cumsum(self.runs.lengths + 1)])
        self.states = np.concatenate(self.runs.states)
        if self.states.shape[1:] == (0,):
            raise ValueError("the states have no coordinates")
        if self.states.shape[1:] == (1,):
            self.states = self.states[:, 0]
        if self.states.dtype.kind == "f":
            self.require(np.isfinite(self.states), "has a missing or infinite value")
            # The first few states settle it for nearly all continuous data.
            if not (_whole(self.states[:100]).all() and _whole(self.states).all()):
                return
        if self.states.dtype.kind != "U":
            self.states = self.states.astype(np.int64, copy=False)

    @property
    def continuous(self) -> bool:
        return self.states.dtype.kind == "f"

    def require(self, good: np.ndarray, cause: str) -> None:
        """Raise for the first state that is not `good` in every coordinate."""
        if good.all():
            return
        first = int(good.reshape(len(good), -1).all(axis=1).argmin())
        episode = int(np.searchsorted(self.offsets, first, side="right")) - 1
        raise ValueError(
            f"{self.runs.place(episode)}, step {first - self.offsets[episode]}: "
            f"state {plain(self.states[first])!r} {cause}"
        )

    def refuse(self, cause: str) -> None:
        """Raise for a fault that all the states share."""
        self.require(np.array([False]), cause)

    def whole_numbers(self, shape: tuple[int, ...], what: str) -> np.ndarray:
        """The states, provided that each is `what`: whole numbers of this shape."""
        if self.states.shape[1:] != shape or self.states.dtype.kind == "U":
            self.refuse(f"is not {what}")
        if self.continuous:
            self.require(_whole(self.states), f"is not {what}")
        return self.states

    def moves(self) -> np.ndarray:
        """Positions in `states` that have a next state in the same episode."""
        return np.delete(np.arange(len(self.states)), self.offsets[1:] - 1)


def _whole(values: np.ndarray) -> np.ndarray:
    return (values == np.rint(values)) & (abs(values) <= np.float64(_EXACT_INTEGERS))


def plain(state: np.ndarray) -> Any:
    """A state as Python writes it: a number, a name or a tuple."""
    return tuple(state.tolist()) if state.ndim else state.item()


def distinct(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(states, axis=0, return_inverse=True)`, which is ten times slower on rows."""
    if states.ndim == 1:
        found, places = np.unique(states, return_inverse=True)
        return found, places.astype(np.int32)
    order = np.argsort(states[:, 0])
    # Only the rows that tie in the first coordinate need the others.
    ties = states[order[1:], 0] == states[order[:-1], 0]
    tied = np.append(ties, False) | np.append(False, ties)
    order[tied] = order[tied][np.lexsort(states[order[tied]].T[::-1])]
    ordered = states[order]
    new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    codes = np.empty(len(states), dtype=np.int32)
    codes[order] = np.cumsum(new) - 1
    return ordered[new], codes


def used(nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`distinct` for numbers known to be below `count`, without a sort."""
    seen = np.zeros(count, dtype=bool)
    seen[nodes] = True
    return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1)[nodes]
