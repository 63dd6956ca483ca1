import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacbook as pb
from pacbook.trajectories import Trajectories, as_trajectories


def sample():
    return Trajectories(
        [[(1, 1), (1, 2)], [(1, 1)], [(1, 1), (2, 1), (3, 1)]],
        [[0], [], [2, 2]],
        returns=[1.5, -2, 0.25],
        scores=[1, 2, 3],
        wins=[1, 0, 1],
        fallback_moves=[0, 0, 2],
        agents=["=cmd()", "<b>", "=cmd()"],
    )


def test_picking_keeps_fields_together():
    runs = sample()
    wins = runs[runs.wins]
    assert wins.lengths.tolist() == [1, 2]
    assert wins.returns.tolist() == [1.5, 0.25]
    assert runs[-1].actions[0].tolist() == [2, 2]
    assert len(runs[np.zeros(3, bool)]) == 0


def test_agents_split_and_join():
    parts = sample().by_agent()
    assert {name: len(part) for name, part in parts.items()} == {"=cmd()": 2, "<b>": 1}
    joined = Trajectories.join({"a": parts["<b>"], "b": [[(5, 5)]]})
    assert joined.agents.tolist() == ["a", "b"]
    assert joined.returns is None


def test_conditions_and_training_runs_are_kept():
    first, second = (Trajectories([[0], [1]], conditions=[7, seed]) for seed in (8, 9))
    joined = Trajectories.join({"learner": [first, second], "fixed": first})
    assert joined.training_runs.tolist() == [0, 0, 1, 1, 0, 0]
    runs = joined.by_agent()["learner"].by_training_run()
    assert {name: run.conditions.tolist() for name, run in runs.items()} == {
        "0": [7, 8],
        "1": [7, 9],
    }


def test_labels_of_both_kinds_are_joined_as_text():
    parts = [Trajectories([[0]], conditions=pd.Series([label], dtype=object)) for label in (7, "a")]
    assert Trajectories.join(parts).conditions.tolist() == ["7", "a"]


def test_a_state_with_several_axes_is_flattened():
    grids = np.arange(24).reshape(2, 2, 3, 2)
    assert [s.tolist() for s in as_trajectories(grids)] == grids.reshape(2, 2, 6).tolist()


def test_swapped_coordinates_are_not_joined():
    parts = [Trajectories([[(1, 2)]], coordinates=names) for names in (("u", "v"), ("v", "u"))]
    with pytest.raises(ValueError, match="different orders"):
        Trajectories.join(parts)


def test_the_notebook_table_shows_means_and_escapes_names():
    assert sample().summary().loc["=cmd()"].tolist() == [2, 1, 0.875, 2, 1.5]
    assert "&lt;b&gt;" in sample()._repr_html_()


@given(st.lists(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1), min_size=1))
def test_padding_is_dropped(episodes):
    padded = np.full((len(episodes), max(map(len, episodes)), 2), np.nan)
    for row, episode in zip(padded, episodes, strict=True):
        row[: len(episode)] = episode
    assert [list(map(tuple, states)) for states in as_trajectories(padded)] == episodes


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        ([], "no trajectories"),
        ([[1], []], "episode 1 has no states"),
        (np.array([[1, 2], [np.nan, np.nan]]), "episode 1 has no states"),
        ([1, 2, 3], r"single trajectory as \[trajectory\]"),
        ([[1], [(1, 2)]], "episode 1 has states of shape"),
        ([[1], [(1, 2), (3,)]], "episode 1: its states must be"),
        ([[{"a": 1}]], "episode 0: its states must be"),
        ("runs.csv", "read_trajectories"),
        (pd.DataFrame({"a": [1]}), "read_trajectories"),
        ({"a": [[1]]}, "not dict"),
    ],
)
def test_bad_episodes(episodes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_trajectories(episodes)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"returns": [1, 2]}, "returns has 2 entries for 1 episodes"),
        ({"actions": [[0, 0]]}, "needs 1 actions, not 2"),
        ({"wins": [np.nan]}, "true or false"),
    ],
)
def test_bad_fields(fields, message):
    with pytest.raises(ValueError, match=message):
        Trajectories([[0, 1]], **fields)


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".parquet"])
@pytest.mark.parametrize(
    "runs",
    [
        sample(),
        Trajectories([["hall", "attic"], ["hall"]], [["up"], []]),
        Trajectories([np.float32([[0.1, 1 / 3, 2], [1e-9, 4, 5]])], [[[0.5, -1 / 7]]]),
        Trajectories([[3]], [[]]),
    ],
)
def test_saving_loses_nothing(runs, suffix, tmp_path):
    runs.save(tmp_path / f"runs{suffix}")
    back = pb.read_trajectories(tmp_path / f"runs{suffix}")
    for name, column in runs.recorded().items():
        if name != "actions" or runs.lengths.any():
            for saved, loaded in zip(column, getattr(back, name), strict=True):
                assert saved.tolist() == loaded.tolist()


def test_repeated_names_still_read_back_as_separate_episodes():
    runs = pb.read_trajectories(sample().to_frame())[[0, 0, 1]]
    assert len(pb.read_trajectories(runs.to_frame())) == 3


def test_a_spreadsheet_will_not_run_an_agents_name(tmp_path):
    sample().save(tmp_path / "runs.csv")
    assert pd.read_csv(tmp_path / "runs.csv").agent[0] == "'=cmd()"


@pytest.mark.parametrize("suffix", [".npz", ".parquet"])
def test_a_cut_off_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"runs{suffix}"
    sample().save(path)
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=rf"runs\{suffix}: cut off"):
            pb.read_trajectories(path)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match="saved as"):
        sample().save(tmp_path / "runs.pkl")
