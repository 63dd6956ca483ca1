"""The same three episodes, logged in many ways."""

import gzip
import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest

import pacbook as pb

PATHS = [[[4, 1], [5, 1], [5, 3]], [[4, 1], [4, 2], [3, 2], [3, 5]], [[4, 1], [6, 0]]]
POINTS = np.concatenate(PATHS)
ENDS = np.isin(np.arange(9), [2, 6, 8])
LOG = pd.DataFrame(
    {
        "episode": [0, 0, 0, 1, 1, 1, 1, 2, 2],
        "step": [0, 1, 2, 0, 1, 2, 3, 0, 1],
        "u": POINTS[:, 0],
        "v": POINTS[:, 1],
    }
)
BARE = LOG[["u", "v"]]
CLOCK = pd.Timestamp("2026-01-31 23:59:57") + pd.to_timedelta(np.arange(9) ** 2, "s")


def paths(source, columns=None):
    return [states.tolist() for states in pb.read_trajectories(source, columns)]


@pytest.mark.parametrize(
    "log",
    [
        LOG.assign(line=np.arange(9) + 1),
        LOG.assign(kept=[0, 1, 2, 10, 11, 12, 13, 5, 6]),
        LOG.assign(mixed=[3, 8, 0, 5, 1, 7, 2, 6, 4]),
        LOG.assign(over=ENDS, cut=0, fresh=np.roll(ENDS, 1) * 1.0),
        LOG.assign(crashed=np.arange(9) == 6),
        LOG.assign(line=np.arange(9)).sample(frac=1, random_state=0),
        LOG.reset_index().reset_index(),
        LOG.rename(columns={"u": "x", "v": "y"}).assign(X=range(9)).sample(frac=1, random_state=0),
        LOG.drop(columns="step").assign(**{"Time (s)": LOG.step / 8})[::-1],
        LOG.assign(count=LOG.step + 1),
        pd.concat([LOG[:7].assign(n=range(7)), LOG[7:].assign(n=range(2))]),
        LOG.assign(state=np.where(ENDS, "over", "running")),
        LOG.rename(columns={"u": "x", "v": "y"}).assign(state=[0, 1, 2, 0, 1, 1, 2, 0, 2]),
        LOG[["episode", "step"]].assign(state=list("abcabbcac"), obs=list(POINTS)),
        LOG[["episode", "step"]].assign(position=list(POINTS)),
        LOG.drop(columns="step"),
        LOG.drop(columns="episode"),
        LOG.drop(columns="step").assign(time=CLOCK)[::-1],
        LOG.drop(columns="step").assign(timestamp=CLOCK.astype(str))[::-1],
        LOG.drop(columns="step").assign(time=CLOCK - CLOCK[0]),
        LOG.drop(columns="step").assign(time=[0, 1, 3.0, 0, 1, 2, 7, 0, 1]),
        LOG.rename(columns={"episode": "seed"}),
        LOG.assign(episode=0, seed=LOG.episode, step=LOG.step + LOG.episode / 7),
        LOG.assign(episode=0, seed=LOG.episode).drop(columns="step"),
        LOG.assign(episode=0, task=LOG.episode),
        LOG.assign(task=list("aababbcaa")),
        BARE.assign(done=ENDS),
        BARE.assign(terminated=np.arange(9) == 2, truncated=np.arange(9) == 6),
        BARE.assign(episode_starts=np.roll(ENDS, 1)),
        {"observations": POINTS, "dones": ENDS[:, None]},
    ],
)
def test_only_coordinates_are_coordinates_and_episodes_stay_apart(log):
    assert paths(log) == PATHS


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (LOG.drop(columns="step").assign(age=LOG.step / 10), "age rises steadily"),
        (
            LOG.assign(episode=0, step=LOG.step + LOG.episode / 7, robot=[*"aaabbbbcc"]),
            "back in time just where robot changes",
        ),
        (LOG.assign(bonus=ENDS * 7), "bonus changes only at the ends"),
        (LOG.assign(goal_x=LOG.episode * 3, goal_y=5 - LOG.episode), "goal_x changes only between"),
        (
            BARE.assign(timeouts=ENDS, terminals=np.isin(range(9), [4, 5, 6])),
            "terminals stays raised",
        ),
        (LOG.assign(goal=LOG.episode * 3), "goal changes only between episodes"),
        (LOG.assign(wall=np.arange(9) ** 1.5), "wall rises through all"),
        (LOG.assign(state=list("abcabbcac")), "state may be a status"),
        (LOG.assign(episode=0, robot=[*"aaabbbbcc"]), "repeats step 0"),
        (
            LOG.assign(episode=[0] * 3 + [1] * 4 + [0] * 2, robot=[*"aaaaaaabb"]).drop(
                columns="step"
            ),
            "again",
        ),
    ],
)
def test_a_doubt_is_refused_with_columns_that_settle_it(log, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        paths(log)
    options = re.findall(r"columns=(\{.*?\})", str(refusal.value))
    assert PATHS in (paths(log, json.loads(o)) for o in options if "None" not in o)


def test_a_counter_beside_one_coordinate_may_be_the_other():
    with pytest.raises(ValueError, match="v counts the steps"):
        paths(LOG.assign(v=LOG.step))


def test_axes_are_coordinates_however_they_move():
    log = pd.DataFrame(
        {"episode": [0] * 4 + [1] * 4, "px": [0, 1, 2, 3] * 2, "py": [0, 0, 0, 1] * 2}
    )
    runs = pb.read_trajectories(log)
    assert runs.coordinates == ("px", "py") and "px, py" in repr(runs)
    assert "episode: episode; state: px, py" in runs._repr_html_()


def test_a_state_that_gives_x_and_y_is_no_status():
    log = LOG.rename(columns={"u": "x", "v": "y"}).assign(state=POINTS @ [10, 1])
    assert paths(log)[2] == [41, 60]


def test_conditions_and_training_runs():
    both = pd.concat([LOG.assign(seed=seed, layout=LOG.episode // 2) for seed in (10, 9)])
    runs = pb.read_trajectories(both)
    assert runs.training_runs.tolist() == [9] * 3 + [10] * 3
    assert runs.conditions.tolist() == [0, 0, 1] * 2
    assert pb.read_trajectories(both, {"training_run": None}).training_runs is None
    assert pb.read_trajectories(LOG.assign(seed=LOG.episode + 5)).training_runs is None
    tasks = pb.read_trajectories(LOG.assign(task="lift", env_seed=LOG.episode % 2))
    assert tasks.conditions.tolist() == ["lift/0", "lift/1", "lift/0"]


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        LOG.to_excel(book, startrow=2)


def hdf5(path, groups=False):
    with h5py.File(path, "w") as file:
        if not groups:
            file.update({"observations": POINTS, "terminals": ENDS, "infos/qpos": POINTS * 2})
            file["metadata/algorithm"] = "SAC"
        for name, states in zip((1, 2, 10), PATHS * groups, strict=False):
            steps = {"obs": states, "actions": states[1:], "dones": np.ones(len(states) - 1)}
            file.create_group(f"data/demo_{name}").update(steps)


def folder(path, write, suffix):
    path.mkdir()
    (path / "README.txt").write_text("Three episodes.")
    for name, (_, episode) in zip((1, 2, 10), LOG.groupby("episode"), strict=True):
        write(episode[["u", "v"]], path / f"try_{name}_final{suffix}")


WRITERS = {
    **dict.fromkeys(("a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip", "a.dat"), LOG.to_csv),
    **dict.fromkeys(
        ("a.jsonl", "a.jsonl.gz"), lambda p: LOG.to_json(p, orient="records", lines=True)
    ),
    "a.json": lambda path: LOG.to_json(path, orient="records", indent=1),
    "nested.jsonl": lambda path: path.write_text(
        "\n".join(
            json.dumps({"ep": ep, "obs": {"x": u, "y": v}, "loss": np.nan})
            for ep, _, u, v in LOG.to_numpy().tolist()
        )
    ),
    "a.feather": LOG.to_feather,
    "a.xlsx": workbook,
    "a.parquet": LOG.sample(frac=1, random_state=1).to_parquet,
    "a.npz": lambda path: np.savez(path, obs=POINTS[:, None], done=ENDS, infos=np.array([{}] * 9)),
    "cut.npz": lambda path: np.savez(path, obs=POINTS, indices=[3, 7]),
    "a.npy": lambda path: np.save(path, LOG.to_records(index=False)),
    "a.hdf5": hdf5,
    "groups.h5": lambda path: hdf5(path, groups=True),
    "tables": lambda path: folder(path, pd.DataFrame.to_csv, ".csv"),
    "arrays": lambda path: folder(path, lambda frame, to: np.save(to, frame), ".npy"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_file(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert paths(tmp_path / name) == PATHS


@pytest.mark.parametrize("name", ["a.csv.gz", "a.feather", "a.xlsx", "a.npz", "a.hdf5", "a.zip"])
def test_a_cut_off_file_is_named(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=f"{name}: cut off"):
        paths(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"MATLAB 5.0", "a MATLAB file"),
        ("a.pkl.gz", gzip.compress(b"\x80\x04", mtime=0), "a pickle"),
        ("a.npy.gz", gzip.compress(b"\x93NUMPY", mtime=0), "a compressed .npy file"),
        ("a.bag", bytes(range(256)), "binary data"),
        ("a.json", b"[1, 2]", "not JSON Lines"),
        (
            "a.jsonl",
            b'{"episode": 0, "obs": [[1], [2]]}\n{"episode": 1, "obs": [[1], [3]]}',
            "explode",
        ),
    ],
)
def test_what_is_not_read_is_named_for_what_it_is(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        paths(tmp_path / name)


def test_a_foreign_npz_is_not_called_damaged(tmp_path):
    np.savez(tmp_path / "a.npz", weights=np.ones((3, 2)), bias=np.ones(3))
    with pytest.raises(ValueError, match="no episode column; its columns are weights, bias"):
        paths(tmp_path / "a.npz")


def test_the_imitation_librarys_cuts_count_actions(tmp_path):
    steps = {"acts": np.arange(6), "rews": np.arange(6.0), "infos": np.array([{}] * 6)}
    np.savez(tmp_path / "a.npz", obs=POINTS, indices=[2, 5], terminal=[True] * 3, **steps)
    runs = pb.read_trajectories(tmp_path / "a.npz")
    assert [states.tolist() for states in runs] == PATHS
    assert [actions.tolist() for actions in runs.actions] == [[0, 1], [2, 3, 4], [5]]
    assert runs.returns.tolist() == [1, 9, 5]


def test_a_replay_buffer_keeps_its_final_states_and_must_be_in_order():
    buffer = {
        "observations": POINTS[~ENDS],
        "next_observations": POINTS[~np.roll(ENDS, 1)],
        "actions": np.arange(6),
        "terminals": np.arange(6) == 1,
        "timeouts": np.arange(6) == 4,
    }
    assert paths(buffer) == PATHS
    with pytest.raises(ValueError, match="row 4: the row after this one does not start"):
        paths(buffer | {"timeouts": np.zeros(6)})


def test_lerobot_as_a_file_or_a_folder(tmp_path):
    frames = pd.DataFrame(
        {
            "observation.state": list(np.float32(POINTS)),
            "action": list(np.float32(POINTS) / 2),
            "episode_index": LOG.episode,
            "frame_index": LOG.step,
            "timestamp": LOG.step / 10,
            "next.reward": 0.5,
            "next.done": ENDS,
            "next.success": np.arange(9) == 6,
            "index": np.arange(9),
            "task_index": 0,
        }
    )
    for part in ("meta", "data/chunk-000"):
        (tmp_path / part).mkdir(parents=True)
    (tmp_path / "meta/info.json").write_text("{}")
    frames.to_parquet(tmp_path / "meta/all.parquet")
    for number, part in enumerate((frames[:5], frames[5:])):
        part.to_parquet(tmp_path / f"data/chunk-000/file-{number:03}.parquet")
    for source in (tmp_path, tmp_path / "meta/all.parquet"):
        runs = pb.read_trajectories(source)
        assert [states.tolist() for states in runs] == PATHS
        assert (runs.returns.tolist(), runs.wins.tolist()) == ([1.5, 2, 1], [False, True, False])
        assert runs.actions[2].tolist() == [[2, 0.5]]


def test_a_folders_files_may_share_episode_numbers_and_errors_name_the_file(tmp_path):
    for agent in ("ppo", "sac"):
        (tmp_path / agent).mkdir()
        LOG.to_csv(tmp_path / agent / "log.csv")
    assert paths(tmp_path) == PATHS * 2
    assert list(pb.read_trajectories(tmp_path, {"agent": "folder_name"}).by_agent()) == [
        "ppo",
        "sac",
    ]
    LOG.assign(u=LOG.u.where(LOG.step < 3)).to_csv(tmp_path / "sac/log.csv")
    with pytest.raises(ValueError, match=r"sac/log\.csv, line 8: u is missing"):
        paths(tmp_path)


@pytest.mark.parametrize("separator", [" ", "   ", ",", "\t", ";"])
@pytest.mark.parametrize("title", ["", "a log of 3 episodes"])
def test_a_file_with_no_header_goes_by_position(separator, title, tmp_path):
    np.savetxt(tmp_path / "a.txt", LOG, delimiter=separator, header=title)
    runs = pb.read_trajectories(tmp_path / "a.txt", {"episode": 0, "step": 1, "state": [2, 3]})
    assert ([states.tolist() for states in runs], list(runs.names)) == (PATHS, ["0", "1", "2"])


def test_no_first_row_is_taken_for_a_title(tmp_path):
    (path := tmp_path / "a.txt").write_text("0\n2\n3\n")
    assert paths(path, {"episode": None, "state": 0}) == [[0, 2, 3]]
    path.write_text("My walk\n7,1\n7,2,5\n7,3,5\n")
    with pytest.raises(ValueError, match="line 3: 3 values under 2"):
        paths(path, {"episode": 0, "state": 1})


def test_an_array_of_steps_is_not_taken_for_short_episodes(tmp_path):
    np.save(path := tmp_path / "a.npy", POINTS)
    with pytest.raises(ValueError, match=r"shape \(9, 2\) may be one episode"):
        paths(path)
    assert paths(path, {"episode": None}) == [POINTS.tolist()]
    assert paths(path, {"episode": "rows"}) == POINTS.tolist()


def test_a_very_wide_header_is_read_whole(tmp_path):
    wide = pd.DataFrame(np.arange(1200).reshape(2, -1)).add_prefix("state" + "_" * 40)
    wide.assign(episode=0).to_csv(tmp_path / "a.csv", index=False)
    assert paths(tmp_path / "a.csv") == [wide.to_numpy().tolist()]


def test_other_peoples_cases_read_as_the_clean_one(reference):
    cases = reference.parent / "cases"
    clean = paths(cases / "clean.csv")
    for path in set(cases.iterdir()) - {cases / "one_episode.npy"}:
        assert paths(path) == clean, path
    assert paths(cases / "one_episode.npy", {"episode": None}) == clean[2:]


def test_real_logs(reference):
    people = np.loadtxt(path := reference / "real/pedestrians.txt")
    expected = [people[people[:, 1] == who][:, [2, 4]].tolist() for who in np.unique(people[:, 1])]
    assert paths(path, {"step": 0, "episode": 1, "state": [2, 4]}) == expected
    mice = pd.read_csv(path := reference / "real/mice.csv.gz")
    assert paths(path) == [rows.state.tolist() for _, rows in mice.groupby(["group", "episode"])]
