"""Local Minari datasets."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pacbook.io.vocabulary import Columns
from pacbook.progress import progress
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.limits import check_size


@runtime_checkable
class MinariDataset(Protocol):
    """What is used of `minari.MinariDataset`, which need not be installed."""

    id: str
    total_episodes: int
    total_steps: int

    def iterate_episodes(self) -> Iterator[Any]: ...


def find_minari(path: Path) -> MinariDataset | None:
    """The dataset in this folder, or with this id in Minari's local store. None for other paths."""
    folders = [
        folder
        for folder in (path / "data", path)
        if (about := folder / "metadata.json").is_file() and b"total_episodes" in about.read_bytes()
    ]
    if not folders and (path.exists() or not re.fullmatch(r"[-\w/]+-v\d+", path.as_posix())):
        return None
    try:
        import minari
    except ImportError as error:
        raise ImportError(f"{path}: reading Minari needs `pip install 'minari[hdf5]'`") from error
    dataset: Any = (
        minari.MinariDataset(folders[0]) if folders else minari.load_dataset(path.as_posix())
    )
    return dataset


def read_minari(dataset: MinariDataset, columns: Columns) -> Trajectories:
    """Every episode. `columns` may name the keys that hold the "state" and the "success"."""
    if unknown := columns.keys() - {"state", "success"}:
        raise ValueError(f"for Minari, columns names only state and success, not {sorted(unknown)}")
    check_size(dataset.total_episodes, values=dataset.total_steps)
    if not dataset.total_episodes:
        raise ValueError(f"{dataset.id}: there are no trajectories")
    rows: list[tuple[Any, ...]] = []
    values = 0
    episodes = dataset.iterate_episodes()
    for episode in progress(episodes, description="reading", total=dataset.total_episodes):
        states = _states(episode, columns.get("state"))
        values += states.size
        check_size(len(rows), values=values)
        actions = None if isinstance(episode.actions, Mapping) else _flat(episode.actions)
        if actions is not None and len(actions) == len(states):  # it lacks its last observation
            actions = actions[:-1]
        won = _won(episode, columns)
        rows.append((states, actions, np.sum(episode.rewards, dtype=float), won, episode.id))
    visited, taken, returns, wins, names = zip(*rows, strict=True)
    return Trajectories(
        visited,
        None if taken[0] is None else taken,
        returns=np.array(returns),
        wins=None if None in wins else np.array(wins),
        names=np.array(names),
        read_from={"state": np.atleast_1d(columns.get("state") or "observations").tolist()},
    )


def _keyed(episode: Any) -> dict[str, Any]:
    observations = episode.observations if isinstance(episode.observations, Mapping) else {}
    return {**(episode.infos or {}), **observations}


def _pick(episode: Any, key: str) -> Any:
    keyed = _keyed(episode)
    if key not in keyed:
        raise ValueError(f"episode {episode.id} has no {key!r}; its keys are {sorted(keyed)}")
    return keyed[key]


def _states(episode: Any, keys: Any) -> np.ndarray:
    if keys is None:
        states = episode.observations
    else:
        states = (
            _pick(episode, keys)
            if isinstance(keys, str)
            else tuple(_pick(episode, k) for k in keys)
        )
    if isinstance(states, Mapping):
        raise ValueError(
            f"the observations are dicts; choose from {sorted(_keyed(episode))}, "
            'as in columns={"state": key}'
        )
    return _flat(states)


def _won(episode: Any, columns: Mapping[str, Any]) -> bool | None:
    usual = next((key for key in ("is_success", "success") if key in _keyed(episode)), None)
    key = columns.get("success", usual)
    return None if key is None else bool(_pick(episode, key)[-1])


def _flat(values: Any) -> np.ndarray:
    """A row for each step. Minari keeps a Tuple space as a tuple of columns."""
    if isinstance(values, tuple):
        return np.column_stack([_flat(part) for part in values])
    array = np.asarray(values)
    return array.reshape(len(array), -1) if array.ndim > 2 else array
