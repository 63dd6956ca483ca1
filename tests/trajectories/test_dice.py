import random

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb

# ruff: noqa: NPY002


class Drift(gym.Env):
    """Observes the world's next random number, from any source of them."""

    observation_space = gym.spaces.Box(0, 1, (1,), float)
    action_space = gym.spaces.Discrete(2**30)

    def __init__(self, source):
        self.source = source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.source == "seeds the global" and seed is not None:
            np.random.seed(seed)
        self.own, self.time = np.random.default_rng(seed), 0
        return self.draw(), {}

    def draw(self):
        sources = {"np_random": self.np_random, "own": self.own, "python": random}
        return np.array([sources.get(self.source, np.random).random()])

    def step(self, action):
        self.time += 1
        return self.draw(), 0, self.time == 3, False, {}


SOURCES = ["np_random", "own", "global", "seeds the global", "python"]
AGENTS = {
    "numpy": lambda _: np.random.randint(2**30),
    "python": lambda _: random.randrange(2**30),
    "space": lambda _: Drift.action_space.sample(),
}


def distinct(episodes):
    return len({episode.tobytes() for episode in episodes})


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_repeats_share_the_worlds_dice_and_never_the_agents(source, agent):
    runs = pb.rollout(Drift(source), agent, 12, seed=5, repeats=3)
    assert np.unique(runs.conditions, return_counts=True)[1].tolist() == [3] * 4
    for condition in set(runs.conditions):
        assert distinct(runs[runs.conditions == condition]) == 1
    assert (distinct(runs), distinct(runs.actions)) == (4, 12)
    idle = pb.rollout(Drift(source), lambda _: 0, 12, seed=5, repeats=3)
    np.testing.assert_array_equal(idle.states, runs.states)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("repeats", [1, 2])
def test_same_start_fixes_the_start_and_nothing_else(source, repeats):
    runs = pb.rollout(Drift(source), AGENTS["numpy"], 8, repeats=repeats, same_start=True)
    states = np.array(runs.states)[..., 0]
    assert [len(set(step)) for step in states.T] == [1] + [8 // repeats] * 3
    assert distinct(runs.actions) == 8


def test_a_condition_is_the_seed_of_its_world_and_other_seeds_have_others():
    env = Drift("np_random")
    runs, others = (pb.rollout(env, lambda _: 0, 8, seed, repeats=2) for seed in (1, 2))
    assert env.reset(seed=int(runs.conditions[5]))[0] == runs.states[5][0]
    assert not set(runs.conditions) & set(others.conditions)
    assert pb.rollout(env, lambda _: 0, 2).conditions is None


@pytest.mark.parametrize("option", [{"repeats": 2}, {"same_start": True}])
def test_an_env_that_ignores_its_seed_is_refused(option):
    env = Drift("np_random")
    env.draw = lambda rng=np.random.default_rng(0): rng.random(1)  # noqa: B008
    with pytest.raises(ValueError, match="needs episodes that begin alike"):
        pb.rollout(env, lambda _: 0, 4, **option)


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
@pytest.mark.parametrize("repeats", [1, 2])
def test_a_seed_gives_the_same_episodes_and_leaves_the_users_generators_alone(agent, repeats):
    def draws(between):
        np.random.seed(0), random.seed(0), Drift.action_space.seed(0)
        np.random.randn()  # holds a second deviate back
        between()
        return np.random.randn(), random.random(), Drift.action_space.sample()

    def play(seed=3):
        runs = pb.rollout(Drift("seeds the global"), agent, 4, seed, repeats=repeats)
        return np.array(runs.actions).tolist()

    assert draws(play) == draws(lambda: None)
    assert play() == play() != play(4)
    assert play(None) != play(None)
    assert play(np.random.default_rng(0)) == play(np.random.default_rng(0))


@pytest.mark.parametrize("stepped", [False, True])
def test_pacman_agents_keep_their_own_dice(stepped):
    env = gym.make("pacbook/Pacman-v0")
    wild, steady = pb.train("random", env), pb.train("heuristic", env)
    env = gym.Wrapper(env) if stepped else env
    assert distinct(pb.rollout(env, wild, 16, same_start=True).actions) > 12  # short ones may tie
    assert distinct(pb.rollout(env, wild, 16, repeats=4).actions) > 12
    runs = pb.rollout(env, steady, 32, repeats=4)
    assert 1 < distinct(runs) <= 8
    assert all(distinct(runs[row : row + 4]) == 1 for row in range(0, 32, 4))
    assert 0.3 < pb.rollout(env, steady, 100, same_start=True).wins.mean() < 0.9


@pytest.mark.parametrize("same_start", [False, True])
def test_compiled_and_stepped_repeats_are_the_same_games(same_start):
    env = gym.make("pacbook/Pacman-v0")
    agent = pb.train("heuristic", env).with_epsilon(0.3)
    fast, slow = (
        pb.rollout(e, agent, 12, 7, repeats=3, same_start=same_start)
        for e in (env, gym.Wrapper(env))
    )
    assert list(map(np.ndarray.tolist, fast)) == list(map(np.ndarray.tolist, slow))
    assert fast.conditions.tolist() == slow.conditions.tolist()
