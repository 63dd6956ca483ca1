"""A set of episodes."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, replace
from html import escape
from itertools import chain, pairwise
from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pacbook.io.files import PathLike
from pacbook.trajectories.limits import check_size

if TYPE_CHECKING:
    import pandas as pd

RAGGED_FIELDS = ("states", "actions")


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories:
    """Episodes, with one entry an episode in each field. What was not recorded is None.

    Args:
        states: For an episode of T steps, T + 1 indices or names, or T + 1 cells or vectors. A
            state with several axes is flattened.
        actions: The T actions.
        returns: The sum of the rewards.
        scores: The game's own score.
        wins: Whether the episode succeeded.
        fallback_moves: How many moves came from the agent's fallback heuristic.
        agents: Who played it.
        names: What a file called it.
        coordinates: Not by episode: the names of a state's coordinates.
        conditions: A label that episodes share when the world decided the same things in them:
            layout, start and dice, or the task.
        training_runs: Which of its agent's training runs played it.
        layouts: A label of the grid, in a world that draws a new one at each reset.
        read_from: Not by episode: the columns of a log that were read, for each part.

    Example:
        >>> runs = pb.Trajectories([[(0, 0), (0, 1)], [(0, 0), (1, 0), (1, 1)]], wins=[False, True])
        >>> runs[runs.wins]
        Trajectories(1 episodes, 2 steps; states, wins)
    """

    states: Sequence[np.ndarray]
    actions: Sequence[np.ndarray] | None = None
    returns: np.ndarray | None = None
    scores: np.ndarray | None = None
    wins: np.ndarray | None = None
    fallback_moves: np.ndarray | None = None
    agents: np.ndarray | None = None
    names: np.ndarray | None = None
    coordinates: tuple[str, ...] = ()
    conditions: np.ndarray | None = None
    training_runs: np.ndarray | None = None
    layouts: np.ndarray | None = None
    read_from: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_size(len(self.states))
        for name, column in self.recorded().items():
            if len(column) != len(self):
                raise ValueError(f"{name} has {len(column)} entries for {len(self)} episodes")
            arrays = _arrays(column, name) if name in RAGGED_FIELDS else _entries(column, name)
            object.__setattr__(self, name, arrays)
        object.__setattr__(self, "coordinates", tuple(map(str, self.coordinates)))
        if self.wins is not None and self.wins.dtype != bool:
            if not np.isin(self.wins, (0, 1)).all():
                raise ValueError("wins must be true or false for every episode")
            object.__setattr__(self, "wins", self.wins.astype(bool))
        if len(self):
            self._check_shapes()

    def _check_shapes(self) -> None:
        lengths = self.lengths
        if lengths.min() < 0:
            raise ValueError(f"{self.place(int(lengths.argmin()))} has no states")
        shape = self.states[0].shape[1:]
        for row, episode in enumerate(self.states):
            if episode.shape[1:] != shape:
                raise ValueError(
                    f"{self.place(row)} has states of shape {episode.shape[1:]}, "
                    f"where {self.place(0)} has {shape}"
                )
        if len(set(filter(str.isprintable, self.coordinates))) < len(self.coordinates):
            raise ValueError(f"coordinates {self.coordinates} must be different names of one line")
        if self.coordinates and len(self.coordinates) != np.prod(shape):
            raise ValueError(f"coordinates {self.coordinates} do not fit states of shape {shape}")
        check_size(len(self), lengths.max(), (lengths + 1).sum() * np.prod(shape, dtype=int))
        if self.actions is not None:
            for row in np.flatnonzero(_counts(self.actions) != lengths)[:1]:
                raise ValueError(
                    f"{self.place(int(row))} has {lengths[row] + 1} states, so it needs "
                    f"{lengths[row]} actions, not {len(self.actions[row])}"
                )

    @property
    def lengths(self) -> np.ndarray:
        """Steps in each episode."""
        return _counts(self.states) - 1

    def recorded(self) -> dict[str, Any]:
        """The fields by episode that are not None, by name."""
        columns = {part.name: getattr(self, part.name) for part in fields(self)}
        del columns["coordinates"], columns["read_from"]
        return {name: column for name, column in columns.items() if column is not None}

    def place(self, row: int) -> str:
        """An episode as an error message names it."""
        name = row if self.names is None else self.names[row]
        return f"episode {name}" + ("" if self.agents is None else f" of {self.agents[row]}")

    def __len__(self) -> int:
        return len(self.states)

    def __iter__(self) -> Iterator[np.ndarray]:
        """Each episode's states."""
        return iter(self.states)

    def __getitem__(self, chosen: slice | ArrayLike) -> "Trajectories":
        """The episodes that a slice, a mask or indices pick."""
        rows = np.atleast_1d(np.arange(len(self))[chosen])  # type: ignore[index]
        picked: dict[str, Any] = {
            name: [column[row] for row in rows] if name in RAGGED_FIELDS else column[rows]
            for name, column in self.recorded().items()
        }
        return replace(self, **picked)

    def by_agent(self) -> dict[str, "Trajectories"]:
        """Each agent's episodes, as `compare` takes them. Unlabelled episodes are "agent"'s."""
        if self.agents is None:
            return {"agent": self}
        return {str(name): self[self.agents == name] for name in dict.fromkeys(self.agents)}

    def by_training_run(self) -> dict[str, "Trajectories"]:
        """Each training run's episodes. Unlabelled episodes are those of one run, "0"."""
        if self.training_runs is None:
            return {"0": self}
        labels = self.training_runs
        return {str(label): self[labels == label] for label in dict.fromkeys(labels)}

    @staticmethod
    def join(
        parts: "Mapping[str, Episodes | Sequence[Trajectories]] | Iterable[Episodes]",
    ) -> "Trajectories":
        """Several sets as one, with the fields that all recorded.

        A dict's keys name the agents, and a list of `Trajectories` under a key is training runs.
        """
        sets = [_pooled(p) for p in (parts.values() if isinstance(parts, Mapping) else parts)]
        if any(part.training_runs is not None for part in sets):
            sets = [_in_run(part, 0) if part.training_runs is None else part for part in sets]
        if not sets:
            raise ValueError("there are no trajectories")
        orders = list(dict.fromkeys(part.coordinates for part in sets if part.coordinates))
        if len(orders) > len(set(map(frozenset, orders))):
            raise ValueError(f"the sets have their coordinates in different orders: {orders}")
        joined: dict[str, Any] = {}
        for name in sets[0].recorded():
            columns = [getattr(part, name) for part in sets]
            if all(column is not None for column in columns):
                ragged = name in RAGGED_FIELDS
                joined[name] = list(chain(*columns)) if ragged else np.concatenate(columns)
        if isinstance(parts, Mapping):
            joined["agents"] = np.repeat([str(name) for name in parts], [len(p) for p in sets])
        shared = all(part.read_from == sets[0].read_from for part in sets)
        read_from = sets[0].read_from if shared else {}
        return Trajectories(**joined, coordinates=sets[0].coordinates, read_from=read_from)

    def summary(self) -> "pd.DataFrame":
        """One row an agent: the number of episodes and the mean of all that was recorded."""
        import pandas as pd

        means = {"win rate": self.wins, "return": self.returns, "score": self.scores}
        table = pd.DataFrame({name: v for name, v in means.items() if v is not None})
        table["length"] = self.lengths
        agents = np.full(len(self), "all") if self.agents is None else self.agents
        groups = table.groupby(agents, sort=False)
        return groups.size().to_frame("episodes").join(groups.mean())

    def to_frame(self) -> "pd.DataFrame":
        """The long table that `read_trajectories` reads: a row for each state."""
        from pacbook.io.storage import long_table

        return long_table(as_trajectories(self).recorded(), self.coordinates)

    def save(self, path: PathLike) -> None:
        """Save whole to a versioned .npz file, or as a long table to .csv or .parquet."""
        from pacbook.io.storage import save

        details = {"coordinates": self.coordinates, "read_from": dict(self.read_from)}
        save(as_trajectories(self).recorded(), details, path)

    def __repr__(self) -> str:
        named = self.coordinates or self.read_from.get("state")
        states = f"states ({_listed(named)})" if named else "states"
        recorded = ", ".join([states, *list(self.recorded())[1:]])
        return f"Trajectories({len(self):,} episodes, {self.lengths.sum():,} steps; {recorded})"

    def _repr_html_(self) -> str:
        parts = "; ".join(f"{part}: {_listed(names)}" for part, names in self.read_from.items())
        notes = [f"A state is ({_listed(self.coordinates)})."] * bool(self.coordinates)
        notes += [f"Read from these columns. {parts}."] * bool(parts)
        table = self.summary().round(2).to_html(escape=True)
        return table + "".join(f"<p>{escape(note)}</p>" for note in notes)


Episodes: TypeAlias = Trajectories | Iterable[ArrayLike]


def _pooled(part: Any) -> Trajectories:
    """A list of `Trajectories` is the training runs of one method."""
    if isinstance(part, list | tuple) and part and isinstance(part[0], Trajectories):
        return Trajectories.join([_in_run(run, number) for number, run in enumerate(part)])
    return as_trajectories(part)


def _in_run(runs: Episodes, number: int) -> Trajectories:
    runs = as_trajectories(runs)
    return replace(runs, training_runs=np.full(len(runs), number))


def as_trajectories(episodes: Episodes) -> Trajectories:
    """Episodes in any form that the scores take, as a `Trajectories` that is never empty.

    Args:
        episodes: `Trajectories`, a list of sequences of states, or an array padded with NaN.

    Returns:
        The episodes, without their padding.

    Example:
        >>> pb.trajectories.as_trajectories(np.array([[0, 1, 2], [0, 3, np.nan]])).lengths.tolist()
        [2, 1]
    """
    pandas = sys.modules.get("pandas")  # it is slow to import, and no table exists without it
    if isinstance(episodes, str | os.PathLike) or (
        pandas and isinstance(episodes, pandas.DataFrame)
    ):
        raise TypeError("a file or a table of trajectories goes through pb.read_trajectories first")
    if isinstance(episodes, Mapping) or not isinstance(episodes, Iterable):
        raise TypeError(
            f"expected Trajectories or a list of sequences of states, not {type(episodes).__name__}"
        )
    if not isinstance(episodes, Trajectories):
        episodes = episodes if isinstance(episodes, Sized) else list(episodes)
        check_size(len(episodes), values=episodes.size if isinstance(episodes, np.ndarray) else 0)
        episodes = Trajectories([_unpadded(states) for states in _arrays(episodes, "states")])
    if not len(episodes):
        raise ValueError("there are no trajectories")
    return episodes


def split(flat: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Consecutive views of these lengths."""
    return [flat[start:end] for start, end in pairwise([0, *np.cumsum(counts).tolist()])]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 12 else [*names[:8], "...", names[-1]])


def _entries(column: ArrayLike, what: str) -> np.ndarray:
    """Numbers or text, also where pandas held them as Python objects."""
    array = np.asarray(column)
    if array.dtype.kind == "O":
        array = np.array([np.nan if entry is None else entry for entry in array.tolist()])
    if array.ndim != 1:
        raise ValueError(f"{what} must have one value for each episode, not shape {array.shape}")
    return array if array.dtype.kind in "biufU" else array.astype(str)


def _counts(episodes: Sequence[np.ndarray]) -> np.ndarray:
    return np.fromiter(map(len, episodes), dtype=np.int64, count=len(episodes))


def _arrays(episodes: Iterable[Any], what: str) -> list[np.ndarray]:
    arrays = []
    for row, episode in enumerate(episodes):
        if type(episode) is np.ndarray and 0 < episode.ndim < 3 and episode.dtype.kind in "biufU":
            arrays.append(episode)
            continue
        if isinstance(episode, Trajectories):
            raise TypeError("got a list of Trajectories; join them with Trajectories.join")
        try:
            masked = np.ma.is_masked(episode)
            array = episode.astype(float).filled(np.nan) if masked else np.asarray(episode)
            if array.dtype.kind == "O":
                array = np.array(array.tolist())
            if array.dtype.kind not in "biufU":
                array = array.astype(float)  # None becomes NaN: padding, or a missing value
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"episode {row}: its {what} must be numbers or names, all of one shape"
            ) from error
        if array.ndim == 0:
            raise ValueError(
                f"episode {row} is {episode!r}, not a sequence of {what}; "
                "pass a single trajectory as [trajectory]"
            )
        arrays.append(array.reshape(len(array), prod(array.shape[1:])) if array.ndim > 2 else array)
    return arrays


def _unpadded(states: np.ndarray) -> np.ndarray:
    if states.dtype.kind != "f" or not states.size or not np.isnan(states[-1]).all():
        return states
    real = np.flatnonzero(~np.isnan(states.reshape(len(states), -1)).all(axis=1))
    return states[: real[-1] + 1 if real.size else 0]
