"""Local Minari datasets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pacbook.progress import progress
from pacbook.trajectories.collection import Trajectories
from pacbook.trajectories.limits import check_size


def open_minari(path: Path) -> Any:
    """The dataset in this folder, or with this id in Minari's local store."""
    folders = [folder for folder in (path / "data", path) if (folder / "metadata.json").is_file()]
    if path.is_dir() and not folders:
        raise ValueError(f"{path}: a folder, and not a Minari dataset's; name a file in it")
    try:
        import minari
    except ImportError as error:
        raise ImportError(f"{path}: reading Minari needs `pip install 'minari[hdf5]'`") from error
    return minari.MinariDataset(folders[0]) if folders else minari.load_dataset(path.as_posix())


def read_minari(dataset: Any, columns: Mapping[str, Any]) -> Trajectories:
    """Every episode. `columns` may name the keys that hold the "state" and the "success"."""
    if unknown := columns.keys() - {"state", "success"}:
        raise ValueError(f"for Minari, columns names only state and success, not {sorted(unknown)}")
    check_size(dataset.total_episodes, values=dataset.total_steps)
    if not dataset.total_episodes:
        raise ValueError(f"{dataset.id}: there are no trajectories")
    rows: list[tuple[Any, ...]] = []
    values = 0
    for episode in progress(dataset, description="reading", total=dataset.total_episodes):
        states = _states(episode, columns.get("state"))
        values += states.size
        check_size(len(rows), values=values)
        actions = None if isinstance(episode.actions, Mapping) else _flat(episode.actions)
        won = _won(episode, columns)
        rows.append((states, actions, np.sum(episode.rewards, dtype=float), won, episode.id))
    visited, taken, returns, wins, names = zip(*rows, strict=True)
    return Trajectories(
        visited,
        None if taken[0] is None else taken,
        returns=np.array(returns),
        wins=None if None in wins else np.array(wins),
        names=np.array(names),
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
