import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.reach import index_states


def test_enough_random_play_recovers_the_models_distances():
    env = gym.make("FrozenLake-v1", desc=["SFFF", "FFFF", "FFFF"])
    runs = pb.rollout(env, lambda _: env.action_space.sample(), 10)
    states = range(12)
    assert (pb.time_to_reach(runs).among(states) == pb.time_to_reach(env).among(states)).all()


def test_one_episodes_end_does_not_lead_to_the_next_ones_start():
    reach = pb.time_to_reach({"a": [["p", "q", "r"]], "b": [["x", "y"]]})
    assert (reach("r", "p"), reach("r", "x")) == (2, 3)
    with pytest.raises(ValueError, match="state 'z' is not in the episodes"):
        reach("p", "z")


@pytest.mark.parametrize("points", [300, 6000])
def test_temporal_distance_counts_steps_along_a_spiral(points):
    # Steps grow threefold along the way, and the ends are close as the crow flies.
    angle = np.linspace(2 * np.pi, 6 * np.pi, points)
    spiral = np.column_stack([angle * np.cos(angle), 1000 * angle * np.sin(angle)])
    reach = pb.time_to_reach(pb.Trajectories([spiral]))
    steps = np.linspace(0, points - 1, 7).astype(int)
    assert reach.among(spiral[steps])[0] == pytest.approx(steps, rel=0.05)


@pytest.mark.parametrize("episodes", [[[0.5]], [[(0.5, 2)] * 4] * 2, [[3, 3]], [[(1, 1)]]])
def test_a_single_state_is_at_no_distance(episodes):
    assert index_states(episodes, None).distances().tolist() == [[0]]
