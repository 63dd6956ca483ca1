"""Choice against known answers, in a world that throws its agents about."""

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb


class Slope(gym.Env):
    """The agent's first move picks a lane. At every step it may slip far along a second axis."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), float)
    action_space = gym.spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.zeros(3)
        return self.place.copy(), {}

    def step(self, action):
        slip = self.np_random.choice([0, -4.0, 4.0], p=[0.6, 0.2, 0.2])
        self.place += [1.5, 0 if self.place[0] else 6.0 * action, slip]
        return self.place.copy(), 0.0, self.place[0] > 6, False, {}


def alike(routes, conditions):
    return pb.diversity.from_similarity(routes[:, None] == routes, conditions=conditions)


@pytest.mark.parametrize("repeats", [2, 8])
@pytest.mark.parametrize("routes", [1, 3])
def test_an_agent_that_picks_among_k_routes_has_k_under_slips(routes, repeats):
    dice = np.random.default_rng(0)
    episodes = 1600 if (routes, repeats) == (3, 2) else 400
    runs = pb.rollout(Slope(), lambda _: dice.integers(routes), episodes, 0, repeats=repeats)
    row = pb.compare({"mine": runs}, route_sigma=1.0, size=8).loc["mine"]
    assert row["choice"] == (1 if routes == 1 else pytest.approx(routes, rel=0.1))
    assert row["choice low"] <= routes <= row["choice high"] and row["route score"] > 2 * routes


def test_a_fixed_policy_on_the_slippery_lake_has_no_choice():
    env = gym.make("FrozenLake-v1")
    runs = pb.rollout(env, lambda state: 1 + state % 2, 128, seed=0, repeats=4)
    row = pb.compare({"fixed": runs}, env, scored="all").loc["fixed"]
    assert row["choice"] == 1 and row["route score"] > 2


def test_choice_is_one_over_the_mean_squared_similarity_of_pairs_in_a_condition():
    generator = np.random.default_rng(0)
    points, conditions = generator.random(30), generator.integers(9, size=30)
    matrix = np.exp(-abs(points[:, None] - points))
    pairs = (conditions[:, None] == conditions) & ~np.eye(30, dtype=bool)
    found = pb.diversity.from_similarity(matrix, conditions=conditions.astype(str)).choice()
    assert found.score == pytest.approx(1 / np.mean(matrix[pairs] ** 2))


def test_where_no_two_are_alike_choice_is_a_lower_bound_that_more_repeats_raise():
    few, many = (alike(np.arange(64), np.arange(64) // size).choice() for size in (2, 16))
    assert few.score == few.low == pytest.approx(1 / (1 - 0.025 ** (1 / 32)))
    assert few.high == many.high == np.inf and many.low > 10 * few.low
    runs = pb.Trajectories(np.arange(64)[:, None], conditions=np.arange(64) // 2)
    shown = repr(pb.compare({"mine": runs}, 1 - np.eye(64)))
    assert "at least 9.18" in shown and "lower bound" in shown


def test_choice_needs_repeats():
    with pytest.raises(ValueError, match="repeats=8"):
        alike(np.arange(4), np.arange(4)).choice()


def test_a_condition_is_not_shared_between_training_runs():
    runs = [pb.Trajectories([[route]] * 8, conditions=np.arange(8) // 2) for route in range(3)]
    assert pb.compare({"mine": runs}, 1 - np.eye(3)).loc["mine", "choice"] == 1
