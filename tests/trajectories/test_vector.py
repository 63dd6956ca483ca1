from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import pacbook as pb

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
KINDS = [(kind, mode) for kind in (SyncVectorEnv, AsyncVectorEnv) for mode in AutoresetMode]


@pytest.fixture(scope="module", params=KINDS, ids=lambda p: f"{p[0].__name__}-{p[1].value}")
def envs(request, countdown):
    kind, mode = request.param
    envs = kind([countdown] * 3, autoreset_mode=mode)
    yield envs
    envs.close()


def zeros(observations):
    return np.zeros(len(observations), dtype=int)


def listed(episodes):
    return [episode.tolist() for episode in episodes]


@pytest.mark.parametrize("episodes", [2, 10])
@pytest.mark.parametrize("options", [{}, {"repeats": 2}, {"same_start": True}, {"max_steps": 5}])
def test_episodes_are_whole_and_the_agent_sees_what_is_recorded(
    envs, assert_whole, episodes, options
):
    class Counter:
        """Plays its count of the steps, which is the one legal move."""

        def predict(self, observations, state, episode_start, action_masks):
            count = np.where(episode_start, 0, 0 if state is None else state + 1)
            playing = (observations[:, 0] == count) & (count < 20)
            assert action_masks[playing, count[playing]].all()
            return count % 20, count

    runs = pb.rollout(envs, Counter(), episodes, seed=1, success=lambda e: e.terminated, **options)
    assert_whole(runs, episodes, options.get("max_steps", 20))
    assert listed(runs.actions) == [list(range(steps)) for steps in runs.lengths]


def test_the_last_info_gives_the_wins_and_a_seed_the_episodes(envs):
    first, again, other = (pb.rollout(envs, zeros, 7, seed) for seed in (0, 0, 1))
    assert first.wins.all()
    assert listed(first) == listed(again)
    assert not {s.tobytes() for s in first} & {s.tobytes() for s in other}


@pytest.mark.parametrize(
    "options", [{"repeats": 2}, {"same_start": True}, {"repeats": 2, "same_start": True}]
)
def test_conditions_are_those_of_a_single_env(envs, countdown, options):
    many = pb.rollout(envs, zeros, 14, seed=2, state=lambda seen: seen[2], **options)
    one = pb.rollout(countdown(), lambda _: 0, 14, seed=2, state=lambda seen: seen[2], **options)
    assert listed(many) == listed(one)
    np.testing.assert_array_equal(many.conditions, one.conditions)


@pytest.mark.parametrize(("kind", "mode"), KINDS)
def test_short_episodes_are_not_favoured(kind, mode):
    makers = [partial(gym.make, "MountainCar-v0", max_episode_steps=steps) for steps in (1, 9)]
    envs = kind(makers, autoreset_mode=mode)
    assert pb.rollout(envs, zeros, 5).lengths.tolist() == [1, 9, 1, 9, 1]
    assert pb.rollout(envs, zeros, 8, repeats=2).lengths.tolist() == [1, 1, 9, 9] * 2
    envs.close()


@pytest.mark.parametrize("mode", ["sync", "async", "vector_entry_point"])
def test_vector_normalisation_is_bypassed_and_untouched(mode):
    bare = gym.make_vec("CartPole-v1", 2, mode)
    seen = gym.wrappers.vector.NormalizeObservation(bare)
    env = gym.wrappers.vector.NormalizeReward(seen)
    seen.obs_rms.mean += 5
    before, given = (seen.obs_rms.count, env.return_rms.count, set(vars(bare))), []
    runs = pb.rollout(env, lambda batch: given.append(batch) or [1, 1], 5)
    assert before[:2] == (seen.obs_rms.count, env.return_rms.count)
    assert not {"step", "reset"} & set(vars(bare))
    assert seen.update_running_mean
    np.testing.assert_allclose(given[0][0], runs.states[0][0] - 5, rtol=1e-5)
    assert listed(runs) == listed(pb.rollout(bare, lambda _: [1, 1], 5))
    assert runs.returns.tolist() == runs.lengths.tolist()
    assert all(abs(s[-1, 2]) > 0.2095 > abs(s[-2, 2]) - 1e-4 for s in runs)  # where the pole falls
    env.close()


@pytest.mark.parametrize("mode", ["sync", "async", "vector_entry_point"])
def test_pacman_in_a_vector_env_is_pacman(mode):
    envs, env = gym.make_vec("pacbook/Pacman-v0", 2, mode), gym.make("pacbook/Pacman-v0")

    def first_legal(_, info):
        return info["action_mask"].argmax(axis=-1)

    for agent in (first_legal, pb.train("random", env)):
        many, one = (pb.rollout(e, agent, 6, repeats=2, max_steps=40) for e in (envs, env))
        assert listed(many) == listed(one)
        assert (many.scores.tolist(), many.wins.tolist()) == (one.scores.tolist(), [False] * 6)
    waits = pb.rollout(envs, lambda _: [4, 4], 4, same_start=True)
    assert len(set(waits.lengths)) > 1
    envs.close()


def test_wrappers_inside_a_vector_env(countdown, assert_whole):
    def normalised():
        return gym.wrappers.NormalizeReward(gym.wrappers.NormalizeObservation(countdown()))

    assert_whole(pb.rollout(SyncVectorEnv([normalised] * 2), zeros, 5), 5)
    stacked = AsyncVectorEnv([lambda: gym.wrappers.FrameStackObservation(countdown(), 4)])
    assert_whole(pb.rollout(stacked, zeros, 5), 5)
    remote = AsyncVectorEnv([normalised])
    with pytest.raises(ValueError, match="before normalisation cannot be read from another"):
        pb.rollout(remote, zeros, 5)
    stacked.close(), remote.close()


def test_what_a_vector_env_cannot_do_is_refused():
    envs = gym.make_vec("CartPole-v1", 2)
    with pytest.raises(ValueError, match=r"(?s)shape \(\), not \(2,\).*2 observations at once"):
        pb.rollout(envs, lambda _: 0)
    with pytest.raises(ValueError, match="must be made of single envs"):
        pb.rollout(envs, zeros, same_start=True)
