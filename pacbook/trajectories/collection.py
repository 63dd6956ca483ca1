"""A set of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Episodes, with one entry an episode in every field. What was not recorded is None.

    An episode of T steps has T actions and T + 1 states: indices of shape (T + 1,), or cells or
    vectors of shape (T + 1, d).
    """

    states: Sequence[np.ndarray]
    actions: Sequence[np.ndarray] | None = None
    returns: np.ndarray | None = None
    scores: np.ndarray | None = None
    wins: np.ndarray | None = None
    fallback_moves: np.ndarray | None = None

    @property
    def lengths(self) -> np.ndarray:
        """Steps in each episode."""
        return np.array([len(episode) - 1 for episode in self.states])

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, chosen: slice | ArrayLike) -> "Trajectories":
        """The episodes that a slice, a mask or indices pick."""
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        picked = {}
        for field in fields(self):
            column = getattr(self, field.name)
            if isinstance(column, np.ndarray):
                picked[field.name] = column[rows]
            elif column is not None:
                picked[field.name] = [column[row] for row in rows]
        return Trajectories(**picked)
