from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logsumexp

import pacbook as pb
from pacbook import irl
from pacbook.mdp import MDP, elimination, value_iteration


def random_world(rng, discount):
    states, actions = rng.integers(1, 12), rng.integers(1, 5)
    moves = rng.dirichlet(np.full(states, 0.1), (states, actions))
    moves[moves < 0.05] = 0
    moves /= moves.sum(axis=2, keepdims=True)
    legal, terminal = rng.random((states, actions)) < 0.7, rng.random(states) < 0.2
    mdp = MDP(moves, discount=discount, legal=legal, terminal=terminal)
    return irl.World(mdp, rng.normal(size=(states, actions, 3)))


@pytest.mark.parametrize("eliminating", [True, False])
@given(seed=st.integers(0, 10**6), discount=st.sampled_from([0, 0.5, 0.9, 0.99]))
def test_many_rewards_at_once_match_policy_iteration(eliminating, seed, discount):
    rng = np.random.default_rng(seed)
    world, weights = random_world(rng, discount), rng.uniform(-1, 1, (19, 3))
    weights[1] = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(elimination, "_WORTH_ORDERING", np.inf if eliminating else -1)
        found = world.q_values(weights)
    for row in (0, 1, 2, 18):
        assert found[row] == pytest.approx(world.solve(weights[row]).q, abs=1e-6)


@pytest.mark.parametrize("eliminating", [True, False])
@pytest.mark.parametrize("rows", [1, 12])
@given(seed=st.integers(0, 10**6))
def test_soft_values_solve_their_equation(eliminating, rows, seed):
    rng = np.random.default_rng(seed)
    world, weights = random_world(rng, 0.9), rng.uniform(-1, 1, (rows, 3))
    temperatures = 10 ** rng.uniform(-6, 2, rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(elimination, "_WORTH_ORDERING", np.inf if eliminating else -1)
        q = world.q_values(weights, temperatures)[-1]
    values = np.nan_to_num(temperatures[-1] * logsumexp(q / temperatures[-1], axis=1), neginf=0)
    again = world.mdp.with_rewards(world.rewards(weights[-1])).q_values(values)
    assert q == pytest.approx(again, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_policy_does_not_depend_on_the_scale(world, true, scale):
    weights = np.outer([1, 0, -1, 1] * 8, true) * np.tile([scale, 1, 1 / scale, 1], 8)[:, None]
    assert (world.policy(weights)[::4] == world.solve(true).policy).all()


def test_a_corridor_with_two_ends_matches_the_closed_form():
    world = irl.GridWorld.parse("features: a apple, b ball\nslip: 0\na! . . . b!")
    assert world.solve([1, 0.85]).values == pytest.approx([1, 0.9, 0.81, 0.765, 0.85])
    assert world.policy({"ball": 0.85, "apple": 1})[1:4].tolist() == [1, 1, 3]


def test_zero_and_negative_rewards(world):
    assert not world.q_values(np.zeros(5)).any()
    assert not world.policy(np.zeros(5)).any()
    bleak = value_iteration(world.mdp.with_rewards(world.rewards(-np.ones(5))))
    assert world.q_values(-np.ones(5)) == pytest.approx(bleak.q, abs=1e-8)


def test_successor_features_give_q(world, true):
    assert world.successor_features(world.policy(true)) @ true == pytest.approx(world.solve(true).q)


def test_sparse_features_are_as_good_as_dense(world):
    assert irl.World(world.mdp, sparse.csr_array(world.features[:, 0])).same_as(world)


def test_value_loss_of_going_the_wrong_way():
    world = irl.GridWorld.parse("features: a apple, b ball\nslip: 0\na! . . b!")
    assert irl.value_loss(world, [0, 1], [1, 0], start="A2") == pytest.approx(0.9)
    assert irl.value_loss(world, [[0, 1], [1, 0]], [1, 0]) == pytest.approx([0.855, 0])


def test_policy_loss_does_not_count_ties_as_matches(world, true):
    pairs = [("A2", "LEFT"), ("B1", "DOWN"), ("A3", "UP")]
    assert irl.policy_loss(world, true, pairs) == 1
    assert irl.policy_loss(world, [true, np.zeros(5)], pairs).tolist() == [1, 2]


def test_the_tutor_errs_at_its_rate_and_restarts_at_the_end(world, true):
    demo = irl.Tutor(world, true, error=0.2).demonstrate("B2", 5000, seed=0)
    assert irl.policy_loss(world, true, demo) / 5000 == pytest.approx(0.2, abs=0.02)
    ended = demo.next_states[:-1] == world.state_index("A1")
    assert ended.sum() > 100
    assert (
        demo.states[1:] == np.where(ended, world.state_index("B2"), demo.next_states[:-1])
    ).all()


def test_frozen_lake_has_its_known_chance_of_success():
    env = gym.make("FrozenLake-v1")
    world = irl.toy_text_world(env, {"goal": env.unwrapped.desc == b"G"}, discount=0.99999)
    assert world.q_values([1])[world.start].max() == pytest.approx(14 / 17, abs=1e-3)


def test_an_ending_move_into_an_ordinary_state_still_ends():
    env = SimpleNamespace(P=[[[(1, 0, 0, False)], [(1, 0, 0, True)]]], initial_state_distrib=[1])
    world = irl.toy_text_world(env, {"cash": [[0, 1]]}, discount=0.5)
    assert world.solve([1]).q[0] == pytest.approx([0.5, 1])


def test_no_action_is_paid_for_in_a_final_state():
    env, steps = gym.make("FrozenLake-v1", is_slippery=False), np.ones((16, 4))
    for features in ({"step": steps}, steps[..., None]):
        world = irl.toy_text_world(env, features, discount=0.5)
        assert world.solve([-1]).values[[0, 5]] == pytest.approx([-1.5, 0])


def test_rollouts_of_an_env_are_demonstrations():
    env = gym.make("FrozenLake-v1")
    lake = env.unwrapped.desc
    world = irl.toy_text_world(env, {"goal": lake == b"G", "hole": lake == b"H"})
    policy = world.policy([1, -0.5])
    runs = pb.rollout(env, lambda state: policy[state], episodes=10)
    posterior = irl.exact_posterior(world, runs)
    assert posterior.mean[0] > 0 > posterior.mean[1]
    assert irl.policy_loss(world, posterior.map, runs) == 0


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda w: w.q_values([1, 2]), "give one for each of"),
        (lambda w: w.q_values([np.nan] * 3), "finite"),
        (lambda w: w.q_values({"rose": 1}), "the features are"),
        (lambda w: irl.World(w.mdp, np.ones((5, 2))), r"features have shape \(5, 2\)"),
        (lambda w: irl.World(w.mdp, np.full((12, 1), np.nan)), "feature 0 of state 0"),
        (lambda w: irl.Tutor(w, [1, 0, 0]).demonstrate("A4"), "A4, is terminal"),
        (lambda w: irl.Tutor(w, [1, 0, 0]).demonstrate("B2"), "B2 is blocked"),
        (lambda w: irl.Tutor(w, [1, 0, 0], error=5), "error must be from 0 to 1"),
    ],
)
def test_bad_input_names_its_cause(garden, act, message):
    with pytest.raises(ValueError, match=message):
        act(garden)
