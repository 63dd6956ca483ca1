import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb

minari = pytest.importorskip("minari")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def record(env, name, infos=lambda runs, row: None):
    runs = pb.rollout(env, lambda _: env.action_space.sample(), episodes=4, seed=0)
    buffers = [
        minari.data_collector.EpisodeBuffer(
            observations=states,
            actions=runs.actions[row],
            rewards=[*np.zeros(len(states) - 2), runs.returns[row]],
            terminations=[False] * (len(states) - 1),
            truncations=[False] * (len(states) - 2) + [True],
            infos=infos(runs, row),
        )
        for row, states in enumerate(runs)
    ]
    return runs, minari.create_dataset_from_buffers(name, buffers, env=env)


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CartPole-v1"])
def test_by_id_folder_or_object(env_id, tmp_path):
    runs, dataset = record(gym.make(env_id), "mine/random-v0")
    for source in ("mine/random-v0", tmp_path / "mine" / "random-v0", dataset):
        found = pb.read_trajectories(source)
        assert [s.tolist() for s in found] == [s.tolist() for s in runs]
        assert [a.tolist() for a in found.actions] == [a.tolist() for a in runs.actions]
        assert found.returns.tolist() == runs.returns.tolist()
        assert found.wins is None


def test_as_demonstrations():
    env = gym.make("FrozenLake-v1")
    runs, _ = record(env, "lake-v0")
    demos = pb.irl.read_demonstrations("lake-v0", pb.irl.toy_text_world(env, np.eye(16)))
    assert [demo.actions.tolist() for demo in demos] == [a.tolist() for a in runs.actions]


def test_states_and_success_from_infos():
    def infos(runs, row):
        states = runs.states[row]
        return {"cell": np.column_stack([states % 4, states // 4]), "is_success": states == 5}

    runs, dataset = record(gym.make("FrozenLake-v1"), "lake-v0", infos)
    found = pb.read_trajectories(dataset, {"state": "cell"})
    assert [(cells @ [1, 4]).tolist() for cells in found] == [s.tolist() for s in runs]
    assert found.wins.tolist() == [states[-1] == 5 for states in runs]
    with pytest.raises(ValueError, match=r"no 'cel'; its keys are \['cell', 'is_success'\]"):
        pb.read_trajectories(dataset, {"state": "cel"})


def test_dict_observations_need_a_key():
    spaces = gym.spaces.Dict(goal=gym.spaces.Box(0, 9, (1,)), at=gym.spaces.Box(0, 9, (2,)))
    observations = {"goal": np.float32([[9], [9]]), "at": np.float32([[0, 1], [2, 3]])}
    buffer = minari.data_collector.EpisodeBuffer(
        observations=observations,
        actions=[0],
        rewards=[1],
        terminations=[True],
        truncations=[False],
    )
    minari.create_dataset_from_buffers(
        "dict-v0", [buffer], observation_space=spaces, action_space=gym.spaces.Discrete(2)
    )
    with pytest.raises(ValueError, match=r"choose from \['at', 'goal'\]"):
        pb.read_trajectories("dict-v0")
    found = pb.read_trajectories("dict-v0", {"state": ["at", "goal"]})
    assert found.states[0].tolist() == [[0, 1, 9], [2, 3, 9]]


def test_an_episode_that_lacks_its_last_observation_and_has_several_axes():
    grids = np.arange(18, dtype=np.float32).reshape(3, 3, 2)
    buffer = minari.data_collector.EpisodeBuffer(
        observations=grids,
        actions=[0, 1, 0],
        rewards=[1, 2, 4],
        terminations=[False] * 3,
        truncations=[False, False, True],
    )
    spaces = {"observation_space": gym.spaces.Box(0, 99, (3, 2))}
    minari.create_dataset_from_buffers(
        "cut-v0", [buffer], action_space=gym.spaces.Discrete(2), **spaces
    )
    found = pb.read_trajectories("cut-v0")
    assert found.states[0].tolist() == grids.reshape(3, 6).tolist()
    assert (found.actions[0].tolist(), found.returns.tolist()) == ([0, 1], [7])


def test_an_absent_dataset_is_not_downloaded():
    with pytest.raises(FileNotFoundError, match="not found locally"):
        pb.read_trajectories("absent-v0")
