import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb

minigrid = pytest.importorskip("minigrid")


def scripted(env, moves):
    return lambda _: moves[env.unwrapped.step_count % len(moves)]


@pytest.mark.parametrize("bonus", [False, True])
def test_the_goal_is_a_win_and_lava_or_running_out_of_time_is_not(bonus):
    def wins(env_id, moves):
        env = gym.make(env_id)
        env = minigrid.wrappers.ActionBonus(env) if bonus else env
        return pb.rollout(env, scripted(env, moves), 1).wins.tolist()

    assert wins("MiniGrid-Empty-5x5-v0", [2, 2, 1, 2, 2]) == [True]
    assert wins("MiniGrid-Empty-5x5-v0", [0]) == [False]
    assert wins("MiniGrid-DistShift1-v0", [2]) == [False]


def test_episodes_carry_their_layout():
    def layouts(env_id, **options):
        return pb.rollout(gym.make(env_id), lambda _: 2, 6, max_steps=3, **options).layouts

    assert len(set(layouts("MiniGrid-FourRooms-v0"))) == 6
    assert len(set(layouts("MiniGrid-FourRooms-v0", repeats=3))) == 2
    assert len(set(layouts("MiniGrid-FourRooms-v0", same_start=True))) == 1
    assert len(set(layouts("MiniGrid-Empty-Random-6x6-v0"))) == 1


def test_a_vector_env_records_cells_to_the_last():
    def make():
        return minigrid.wrappers.ImgObsWrapper(gym.make("MiniGrid-DistShift1-v0"))

    envs = gym.vector.SyncVectorEnv([make] * 2, autoreset_mode="SameStep")
    runs = pb.rollout(envs, lambda _: [2, 2], 3)
    np.testing.assert_array_equal(runs.states, [[[1, 1], [2, 1], [3, 1]]] * 3)


@pytest.mark.parametrize("score", [pb.tvs, pb.route_score, pb.diversity.modes, pb.compare])
def test_no_score_mixes_layouts(score):
    env = gym.make("MiniGrid-FourRooms-v0")
    runs = pb.rollout(env, scripted(env, [2, 2, 1]), 4, max_steps=9, success=lambda _: True)
    for reach in (env, None):
        with pytest.raises(ValueError, match="layout"):
            score(runs, reach)


def test_a_cell_in_another_process_is_refused():
    envs = gym.vector.AsyncVectorEnv(
        [lambda: minigrid.wrappers.ImgObsWrapper(gym.make("MiniGrid-Empty-5x5-v0"))]
    )
    with pytest.raises(ValueError, match="the agent's cell cannot be read from another process"):
        pb.rollout(envs, lambda _: [2], 1)
    envs.close()
