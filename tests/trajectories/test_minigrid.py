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
