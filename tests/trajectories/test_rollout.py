import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb


class Corridor(gym.Env):
    """Walks to 3, and hands out the same array every time."""

    observation_space = gym.spaces.Box(0, 3, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.buffer = np.zeros(1, np.float32)
        return self.buffer, {}

    def step(self, action):
        self.buffer += action
        done = self.buffer[0] == 3
        return self.buffer, np.float32(-1), done, False, {"is_success": True} if done else {}


def listed(episodes):
    return [episode.tolist() for episode in episodes]


def test_reused_observations_are_copied_and_the_final_state_is_kept():
    runs = pb.rollout(gym.wrappers.Autoreset(Corridor()), lambda _: 1, episodes=2)
    assert listed(runs) == [[[0], [1], [2], [3]]] * 2
    assert listed(runs.actions) == [[1, 1, 1]] * 2
    assert (runs.returns.tolist(), runs.wins.tolist()) == ([-3, -3], [True, True])


@pytest.mark.parametrize("action", [np.int64(2), np.array(2), np.array([2]), np.float32(2)])
def test_numpy_actions_reach_a_toy_text_env(action):
    env = gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
    assert listed(pb.rollout(env, lambda _: action, episodes=1)) == [[0, 1, 2]]


@pytest.mark.parametrize("action", [2, -1, 0.5, None, "left", np.array([0, 1]), (1, None)])
def test_an_unknown_action_names_its_place(action):
    with pytest.raises(ValueError, match=r"(?s)step 0: unknown action .*0 to 1.*episode 0"):
        pb.rollout(Corridor(), lambda _: action, episodes=1)


def test_predict_gets_its_memory_back_within_an_episode():
    class Recurrent:
        policy = "a network, as in Stable-Baselines3"

        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            assert episode_start.tolist() == [state is None]
            return np.array((state or 0) % 2), (state or 0) + 1

    class Plain:
        def predict(self, observation, deterministic=True):
            return np.array(1), None

    assert listed(pb.rollout(Corridor(), Recurrent(), 2).actions) == [[0, 1] * 3] * 2
    assert listed(pb.rollout(Corridor(), Plain(), 1).actions) == [[1] * 3]


def test_the_user_picks_the_state_and_the_success():
    runs = pb.rollout(
        Corridor(),
        lambda _: 1,
        1,
        state=lambda o: (int(o[0]), 7),
        success=lambda end: end.steps < 3,
    )
    assert listed(runs) == [[[0, 7], [1, 7], [2, 7], [3, 7]]]
    assert runs.wins.tolist() == [False]


def test_a_seed_fixes_the_env_and_sampled_actions_and_episodes_differ():
    env = gym.make("FrozenLake-v1")
    first, again, other = (
        listed(pb.rollout(env, lambda _: env.action_space.sample(), 20, seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(map(tuple, first))) > 10


def test_win_rate_matches_the_closed_form():
    # Moving right, a third of the moves reach the goal and a third the hole.
    env = gym.make("FrozenLake-v1", desc=["SG", "HH"])
    runs = pb.rollout(env, lambda _: 2, 3000, success=lambda end: end.reward > 0)
    assert runs.wins.mean() == pytest.approx(0.5, abs=0.03)
    assert runs.lengths.mean() == pytest.approx(1.5, abs=0.05)


def test_reused_continuous_actions_are_copied():
    torque = np.zeros(1, np.float32)

    def policy(_):
        torque[:] += 0.5
        return torque

    runs = pb.rollout(gym.make("Pendulum-v1"), policy, 1, max_steps=3)
    assert listed(runs.actions) == [[[0.5], [1], [1.5]]]
    assert runs.wins is None


def test_an_endless_episode_is_stopped(monkeypatch):
    monkeypatch.setattr("pacbook.trajectories.recording.MAX_STEPS", 50)
    with pytest.raises(ValueError, match="ran past 50 steps"):
        pb.rollout(Corridor(), lambda _: 0, 1)


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"takes a Gymnasium env.* not str"):
        pb.rollout("CartPole-v1", lambda _: 0)
    with pytest.raises(ValueError, match=r"episodes \(10\) must be a multiple of repeats \(4\)"):
        pb.rollout(Corridor(), lambda _: 1, 10, repeats=4)
    with pytest.raises(TypeError, match="deterministic=True needs"):
        pb.rollout(Corridor(), lambda _: 1, deterministic=True)
    with pytest.raises(TypeError, match="not 'random'"):
        pb.rollout(Corridor(), "random")
    with pytest.raises(ValueError, match="episodes must be a whole number of at least 1"):
        pb.rollout(Corridor(), lambda _: 1, 0)
    with pytest.raises(TypeError, match=r"dict with keys \['at'\]"):
        pb.rollout(Corridor(), lambda _: 1, state=lambda o: {"at": o})


def test_a_users_policy_plays_pacman():
    env = gym.make("pacbook/Pacman-v0")
    runs = pb.rollout(env, lambda _, info: env.action_space.sample(info["action_mask"]), 10)
    reach = pb.time_to_reach(env)
    assert runs.returns.tolist() == runs.scores.tolist()
    assert runs.wins.tolist() == [False] * 10
    for cells, actions in zip(runs.states, runs.actions, strict=True):
        assert np.diagonal(reach.among(cells), 1).tolist() == (actions != 4).tolist()


def test_nested_states_and_actions_are_flattened():
    env = gym.wrappers.TransformAction(
        Corridor(),
        lambda action: action["go"],
        gym.spaces.Dict(go=gym.spaces.Discrete(2), aim=gym.spaces.Box(0, 1, (2,))),
    )
    action = {"go": 1, "aim": np.float32([0, 0.5])}
    runs = pb.rollout(env, lambda _: action, 1, state=lambda o: (o, np.eye(2), 7), max_steps=1)
    assert listed(runs) == [[[0, 1, 0, 0, 1, 7], [1, 1, 0, 0, 1, 7]]]
    assert listed(runs.actions) == [[[0, 0.5, 1]]]


def test_attributes_named_like_pacbooks_own_misroute_nothing():
    class Walled(Corridor):
        walls, position, grid, agent_pos = None, (9, 9), None, (9, 9)

    class Musician:
        def play(self):
            raise AssertionError

        def __call__(self, observation):
            return 1

    assert listed(pb.rollout(Walled(), Musician(), 1)) == [[[0], [1], [2], [3]]]


def test_states_and_returns_are_taken_before_normalisation_and_stacking():
    wrappers = gym.wrappers
    seen = wrappers.NormalizeObservation(Corridor())
    paid = wrappers.NormalizeReward(wrappers.FrameStackObservation(seen, 2))
    env = wrappers.ClipReward(paid, -0.1, 0.1)
    seen.obs_rms.mean += 5
    before, given = (seen.obs_rms.count, paid.return_rms.count, str(env)), []
    runs = pb.rollout(env, lambda observation: given.append(observation) or 1, 2)
    assert listed(runs) == [[[0], [1], [2], [3]]] * 2
    assert runs.returns.tolist() == [-3, -3]
    np.testing.assert_allclose(given[1], [[-5], [-4]])
    assert before == (seen.obs_rms.count, paid.return_rms.count, str(env))
    assert seen.update_running_mean
    assert paid.update_running_mean


def test_a_frame_stack_is_undone_unless_the_user_picks_from_it():
    env = gym.wrappers.FrameStackObservation(gym.make("CartPole-v1"), 3)
    bare = listed(pb.rollout(gym.make("CartPole-v1"), lambda _: 1, 2))
    assert listed(pb.rollout(env, lambda _: 1, 2)) == bare
    assert listed(pb.rollout(env, lambda _: 1, 2, state=lambda frames: frames[-1])) == bare


@pytest.mark.parametrize("make", [gym.make, lambda *a, **k: gym.make_vec(*a, 3, **k)])
@pytest.mark.parametrize("options", [{}, {"repeats": 2}, {"state": lambda seen: seen["pacman"]}])
def test_time_limits_hold_on_every_path(make, options):
    env = make("pacbook/Pacman-v0", ghosts=0, max_episode_steps=7)
    for agent in (pb.train("random", gym.make("pacbook/Pacman-v0")), None):
        agent = agent or (lambda _: env.action_space.sample())
        assert pb.rollout(env, agent, 4, **options).lengths.tolist() == [7] * 4
        assert pb.rollout(env, agent, 4, max_steps=5, **options).lengths.tolist() == [5] * 4
