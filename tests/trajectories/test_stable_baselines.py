import functools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb

sb3, contrib = pytest.importorskip("stable_baselines3"), pytest.importorskip("sb3_contrib")
torch, vec = sys.modules["torch"], sb3.common.vec_env
torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
SMALL = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}
KINDS = {
    "Dummy": vec.DummyVecEnv,
    "Subproc": functools.partial(vec.SubprocVecEnv, start_method="fork"),
}


def listed(episodes):
    return [episode.tolist() for episode in episodes]


@pytest.fixture(params=KINDS)
def vectorise(request):
    made = []
    yield lambda make, count: made.append(KINDS[request.param]([make] * count)) or made[-1]
    for envs in made:
        envs.close()


@pytest.mark.parametrize("stack_first", [False, True])
def test_normalised_stacks_give_raw_whole_episodes(vectorise, countdown, assert_whole, stack_first):
    envs = vectorise(countdown, 3)
    # Clipping makes the normalised observations useless for working back to the states.
    envs = norm = vec.VecNormalize(vec.VecFrameStack(envs, 2) if stack_first else envs, clip_obs=1)
    envs = vec.VecMonitor(envs if stack_first else vec.VecFrameStack(envs, 2))
    model = sb3.PPO("MlpPolicy", envs, n_steps=8, batch_size=24, n_epochs=1, **SMALL).learn(24)

    def statistics():
        return [(s.count, s.mean.tolist(), s.var.tolist()) for s in (norm.obs_rms, norm.ret_rms)]

    before = statistics()
    for options in ({}, {"repeats": 2}, {"same_start": True}, {"max_steps": 4}):
        runs = pb.rollout(envs, model, 10, seed=1, **options)
        assert_whole(runs, 10, options.get("max_steps", 20))
    assert statistics() == before
    assert norm.training


def test_conditions_and_starts_are_those_of_a_single_env(vectorise, countdown):
    envs = vectorise(countdown, 3)
    for options in ({"same_start": True}, {"repeats": 2}):
        envs.seed(99)
        many = pb.rollout(envs, lambda _: [0] * 3, 8, **options)
        assert listed(many) == listed(pb.rollout(countdown(), lambda _: 0, 8, **options))


def test_returns_are_those_of_evaluate_policy_with_one_predict_a_step(vectorise):
    envs = vectorise(lambda: gym.make("Pendulum-v1", max_episode_steps=10), 4)
    model, batches = sb3.PPO("MlpPolicy", envs, **SMALL), []
    model.policy.action_net.register_forward_hook(lambda _, __, out: batches.append(len(out)))
    endings = []
    runs = pb.rollout(envs, model, 8, deterministic=True, success=endings.append)
    assert batches == [4] * 20
    assert not any(end.terminated for end in endings)
    envs.seed(0)
    evaluate = sb3.common.evaluation.evaluate_policy
    returns, _ = evaluate(model, envs, 8, return_episode_rewards=True, warn=False)
    np.testing.assert_allclose(runs.returns, returns, rtol=1e-5)


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.DQN, contrib.RecurrentPPO])
def test_seeds_determinism_and_predict_as_the_agent(algorithm):
    model = algorithm(next(iter(algorithm.policy_aliases)), gym.make("CartPole-v1"), **SMALL)
    model.exploration_rate = 0.5
    env = gym.make("CartPole-v1", max_episode_steps=12)

    def actions(agent, seed=0, **options):
        return listed(pb.rollout(env, agent, 4, seed, repeats=4, **options).actions)

    model.policy.set_training_mode(True)
    sampled, greedy = actions(model), actions(model, deterministic=True)
    assert model.policy.training
    assert "set_training_mode" not in vars(model.policy)
    assert sampled == actions(model) == actions(model.predict) != actions(model, seed=1)
    assert sampled != sampled[:1] * 4
    assert greedy == greedy[:1] * 4 == actions(functools.partial(model.predict, deterministic=True))


def test_a_recurrent_policy_forgets_between_episodes_in_a_vector_env(vectorise):
    def make():
        return gym.make("Pendulum-v1", max_episode_steps=5)

    model = contrib.RecurrentPPO("MlpLstmPolicy", make(), **SMALL)
    runs = pb.rollout(vectorise(make, 2), model, 4, deterministic=True)
    for states, actions in zip(runs.states, runs.actions, strict=True):
        memory = None
        for state, action in zip(states, actions, strict=False):
            expected, memory = model.predict(state, memory, deterministic=True)
            np.testing.assert_allclose(action, expected, atol=1e-7)


def test_maskable_ppo_plays_only_legal_moves(vectorise, countdown):
    def pacman():
        return gym.make("pacbook/Pacman-v0", max_episode_steps=30)

    model = contrib.MaskablePPO("MultiInputPolicy", pacman(), **SMALL)
    for env in (pacman(), vectorise(pacman, 2), gym.make_vec("pacbook/Pacman-v0", 2)):
        runs = pb.rollout(env, model, 3, max_steps=30)
        for cells, actions in zip(runs.states, runs.actions, strict=True):
            assert np.diff(cells, axis=0).any(axis=1).tolist() == (actions != 4).tolist()
    model = contrib.MaskablePPO("MlpPolicy", countdown(), **SMALL)  # masks in the info
    runs = pb.rollout(vectorise(countdown, 2), model.predict, 6)
    assert listed(runs.actions) == [list(range(steps)) for steps in runs.lengths]
    with pytest.raises(ValueError, match="neither action_masks"):
        pb.rollout(gym.make("CartPole-v1"), model)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [(sb3.PPO, {"n_steps": 16, "batch_size": 8, "n_epochs": 1}), (sb3.DQN, {"learning_starts": 8})],
)
def test_a_callback_does_not_alter_training(algorithm, settings):
    def weights(recording):
        model = algorithm("MlpPolicy", gym.make("CartPole-v1"), **settings, **SMALL)

        def callback(*_):
            if recording and model.num_timesteps % 16 == 3:
                pb.rollout(gym.make("CartPole-v1"), model, 1)
            return True

        model.learn(48, callback)
        return torch.nn.utils.parameters_to_vector(model.policy.parameters())

    assert torch.equal(weights(True), weights(False))


def test_pacbook_leaves_torch_unimported():
    play = "pb.rollout(gym.make_vec('CartPole-v1', 2), lambda _: [0, 0], 2)"
    code = f"import sys, gymnasium as gym, pacbook as pb; {play}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
