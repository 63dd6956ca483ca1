"""Trajectories from any source."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from pacbook.io import storage, vocabulary
from pacbook.io.arrays import open_npy
from pacbook.io.files import is_archive
from pacbook.io.formats import Source
from pacbook.io.log import Log
from pacbook.io.minari import MinariDataset, find_minari, read_minari
from pacbook.io.states import find_states
from pacbook.io.vocabulary import COORDINATE, LABELS, OUTCOMES, Columns
from pacbook.trajectories.collection import Trajectories, as_trajectories, split
from pacbook.trajectories.limits import check_size


def read_trajectories(
    source: Source | MinariDataset, columns: Columns | None = None
) -> Trajectories:
    """Read episodes from a log, or from a file that `Trajectories.save` wrote.

    A log has a row for each state. An episode column, end flags such as `done`, or a file for
    each episode cut it into episodes. Step, action, reward, success, agent, condition and training
    run are optional. Where there is real doubt, an error shows the `columns` to pass.

    Args:
        source: A CSV, JSON Lines, Parquet, Feather, .xlsx, .npz, .npy or HDF5 file, or a folder of
            them; a DataFrame or a dict of arrays; a LeRobot folder; or a local Minari dataset, as
            its id, its folder or the loaded object.
        columns: Your own names for the parts, as in `{"episode": "game", "state": ["px", "py"]}`,
            or their positions from 0. `None` for a part ignores its column. For Minari, "state"
            and "success" name keys of the observations or infos.

    Returns:
        The episodes. Their `read_from` says which columns were used.

    Example:
        >>> log = pd.DataFrame({"px": [0, 1, 0, 0], "py": [0, 0, 0, 1], "done": [0, 1, 0, 1]})
        >>> runs = pb.read_trajectories(log)
        >>> runs.coordinates, runs.lengths.tolist()
        (('px', 'py'), [1, 1])
    """
    found = as_episodes_or_log(source, columns)
    return _from_log(found) if isinstance(found, Log) else found


def as_episodes_or_log(
    source: Source | MinariDataset, columns: Columns | None
) -> Trajectories | Log:
    """Some sources hold whole episodes. All others are tables."""
    if isinstance(source, MinariDataset):
        return read_minari(source, columns or {})
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if (dataset := find_minari(path)) is not None:
            return read_minari(dataset, columns or {})
        if path.suffix.lower() == ".npz" and not columns and is_archive(path):
            fields, details = storage.load(path)
            return Trajectories(**fields, **details)
        if path.suffix.lower() == ".npy" and (runs := _padded(path, columns)):
            return runs
    return Log(source, columns)


def _padded(path: Path, columns: Columns | None) -> Trajectories | None:
    """An array with a row for each episode, padded with NaN. None if its rows are steps."""
    if columns and columns != {"episode": "rows"}:
        return None
    array = open_npy(path)
    if array.dtype.names:
        return None
    if array.ndim == 2 and not columns:
        floats = array.dtype.kind == "f"
        padded = floats and np.isnan(array[:, -1:]).any() and not np.isnan(array[:, 0]).any()
        long_ids = array.shape[1] > max(len(array), 3) and not (floats and (array % 1).any())
        if not padded and not long_ids:
            raise ValueError(
                f"{path}: an array of shape {array.shape} may be one episode, with a state in each "
                'row, or an episode in each row. Pass columns={"episode": None} for the first, or '
                'columns={"episode": "rows"} for the second'
            )
    return as_trajectories(array if array.ndim > 1 else [array])


def _from_log(log: Log) -> Trajectories:
    table, roles, counts = log.table, log.roles, log.counts
    if not log.has_episodes and "episode" not in log.chosen:
        cause = f"has no episode column; {vocabulary.listing(log.header)}"
        raise log.refuse(
            f"{cause}. It may be a single episode", {"episode": "..."}, {"episode": None}
        )
    check_size(len(counts), counts.max() - 1)
    state, following = find_states(log)
    states = table.values(state)
    if states.ndim > 1 and counts.max() == 1 < len(counts) and not roles["step"] and not following:
        raise ValueError(
            f"{table.source}: each row is an episode of one state. If a row holds a whole "
            "episode, give each of its states a row, as DataFrame.explode does"
        )
    if following:  # a log of transitions, which holds each episode's final state only there
        final = _final_states(log, states, following)
        states = states[log.order].astype(np.result_type(states, final))
        states, counts = np.insert(states, np.cumsum(counts), final, 0), counts + 1
    else:
        states = states[log.order]

    fields: dict[str, Any] = {"names": log.names}
    roles["training_run"] = log.training_run()
    for field, role in LABELS.items():
        if roles[role]:
            labels = log.labels(roles[role])
            numbers = role in ("condition", "training_run") and table.texts.isdisjoint(roles[role])
            fields[field] = storage.numbers_if_exact(labels) if numbers else labels
    if roles["action"] and (counts > 1).any():
        acting = np.ones(len(table), bool) if following else log.acting(roles["action"][0])
        actions = table.values(roles["action"], acting)[log.order[acting[log.order]]]
        fields["actions"] = split(actions, counts - 1)
    if roles["reward"] and not log.chosen.get("return"):
        fields["returns"], roles["return"] = log.total(roles["reward"][0]), []
    for field, role in OUTCOMES.items():
        for name in roles[role]:
            won = role == "success"
            last = log.final(
                table.flags(name) if won else table.numbers(name, gaps=True, finite=False)
            )
            if role not in ("return", "score"):
                table.require(~log.mask(log.last[np.isnan(last)]), name, "is missing")
                last = last.astype(int)
            fields[field] = last

    unnamed = re.compile(r"state(_\d+)?")
    named = len(state) == np.prod(states.shape[1:]) and not all(map(unnamed.fullmatch, state))
    coordinates = (
        tuple(name.removeprefix(COORDINATE).removesuffix("[0]") for name in state) if named else ()
    )
    return Trajectories(
        split(states, counts), **fields, coordinates=coordinates, read_from=log.used()
    )


def _final_states(log: Log, states: np.ndarray, following: list[str]) -> np.ndarray:
    table = log.table
    landings = table.values(following, log.mask(log.last))
    if states.dtype.kind == "U" and states.ndim == 1:
        landings = table.text(following[0])
    if landings.size != states.size:
        raise log.refuse("the next state is of another size than the state", {"next_state": None})
    landings = landings.reshape(states.shape)
    if log.cut_by_flags:  # a shuffled buffer, or one without its timeouts, is no set of episodes
        same = np.equal if "U" in (states.dtype.kind, landings.dtype.kind) else np.isclose
        linked = same(landings[log.before], states[log.after]).all(
            axis=tuple(range(1, states.ndim))
        )
        if not linked.all():
            cause = "the row after this one does not start in its next state, yet no flag is raised"
            raise log.refuse(
                cause,
                {"end": ["...", "..."]},
                {"next_state": None},
                row=log.before[linked.argmin()],
            )
    return landings[log.last]
