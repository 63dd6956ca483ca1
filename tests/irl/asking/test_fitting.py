import itertools

import numpy as np
import pytest

from pacbook.irl import Demonstration, GridWorld, Tutor, Uniform, World, policy_loss
from pacbook.irl.asking import ask_every_cell, linear_program, majority_policy, nearest_reward
from pacbook.mdp import MDP


def one_choice(features):
    """One state, whose every action ends the episode."""
    actions = len(features)
    mdp = MDP(np.ones((1, actions, 1)), discount=0.5, terminal=[True])
    return World(mdp, np.array([features], dtype=float))


def test_slack_goes_to_the_rarer_choice():
    fit = linear_program(one_choice([[1], [0]]), [(0, 1)] * 9 + [(0, 0)])
    assert (fit.weights.tolist(), fit.mistakes, fit.observations) == ([-1], 1, 10)
    assert fit.preferences.allows([[-0.5], [0.5]]).tolist() == [True, False]


def test_a_feature_that_no_choice_touches_gets_zero():
    fit = linear_program(one_choice([[1, 0], [0, 0]]), [(0, 0)])
    assert fit.weights.tolist() == [1, 0]
    nothing = linear_program(one_choice([[1, 0], [0, 0]]), [])
    assert not nothing.weights.any() and len(nothing.preferences) == 0


@pytest.mark.parametrize("seed", range(6))
def test_the_program_explains_a_whole_flawless_policy(seed):
    world, true = GridWorld.random(6, 4, seed=seed), Uniform().sample(1, 5, seed=seed)[0]
    answers = ask_every_cell(Tutor(world, true, error=0), world, repeats=2)
    fit = linear_program(world, answers)
    q = world.solve(fit.weights).q[answers.states]
    assert q[np.arange(len(q)), answers.actions] == pytest.approx(q.max(axis=1))
    assert fit.mistakes == 0 and np.abs(fit.weights).max() == 1 and fit.preferences.allows(true)


def test_adding_rows_as_needed_gives_the_whole_programs_answer(world, tutor, monkeypatch):
    answers = ask_every_cell(tutor, world, repeats=3)
    whole = linear_program(world, answers)
    monkeypatch.setattr("pacbook.irl.asking.linear._BATCH", 10)
    assert linear_program(world, answers).weights == pytest.approx(whole.weights, abs=1e-5)


def test_constraints_keep_every_lattice_point_with_the_policy_and_few_others(small):
    tutor = Tutor(small, [0.8, -0.2, -0.5], error=0)
    answers = ask_every_cell(tutor, small, repeats=5)
    lattice = np.array(list(itertools.product(np.linspace(-1, 1, 21), repeat=3)))
    same = (small.policy(lattice) == tutor.policy).all(axis=1)
    allowed = linear_program(small, answers).preferences.allows(lattice)
    assert same.any() and allowed[same].all() and allowed.mean() < 0.05


def test_short_walks_are_explained_and_seldom_shut_out_the_truth(world, tutor, truth):
    walks = [tutor.demonstrate(start, 20, seed) for start in ("D7", "H4") for seed in range(10)]
    fits = [linear_program(world, walk) for walk in walks]
    assert sum(f.mistakes for f in fits) <= policy_loss(world, truth, walks) + len(walks)
    assert sum(f.preferences.allows(truth) for f in fits) >= 18


def test_the_program_joins_worlds_with_different_actions():
    first, second = one_choice([[1, 0], [0, 0]]), one_choice([[0, 1], [0, 0], [0, -1]])
    fit = linear_program([first, second], [[(0, 0)], [(0, 2)]])
    assert np.sign(fit.weights).tolist() == [1, -1]


def test_too_many_comparisons_are_refused(tutor):
    large = GridWorld(np.zeros((90, 90, 5)))
    with pytest.raises(ValueError, match="past the limit"):
        linear_program(large, Demonstration(large, np.arange(8100), np.zeros(8100)))
    with pytest.raises(ValueError, match="past the limit"):
        ask_every_cell(tutor, large, repeats=10**6)


def test_the_vote_takes_the_commonest_action_and_the_lowest_of_a_tie(world, small):
    pairs = [("D7", "UP"), ("D7", "LEFT"), ("D7", "LEFT"), ("A2", "RIGHT"), ("A2", "DOWN")]
    assert dict(majority_policy(world, pairs)) == {"D7": "LEFT", "A2": "DOWN"}
    with pytest.raises(ValueError, match="another"):
        majority_policy(world, [pairs, Demonstration(small, [0], [0])])


def test_states_alone_cannot_vote(world):
    with pytest.raises(ValueError, match="needs the tutor's actions"):
        majority_policy(world, Demonstration.from_states(world, ["D7", "D6"]))


def test_enough_repeats_recover_the_policy_of_a_clumsy_tutor(world, truth):
    tutor = Tutor(world, truth, error=0.3)
    answers = ask_every_cell(tutor, world, repeats=41)
    assert np.bincount(answers.states).tolist() == [0] + [41] * 63
    assert majority_policy(world, answers).actions.tolist() == tutor.policy[1:].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_reward_is_as_near_as_brute_force_finds(small, seed):
    true = Uniform().sample(1, 3, seed=seed)[0]
    policy = ask_every_cell(Tutor(small, true, error=0.25), small, repeats=1, seed=seed)
    lattice = np.array(list(itertools.product(np.linspace(-1, 1, 21), repeat=3)))
    least = policy_loss(small, lattice, policy).min()
    assert policy_loss(small, nearest_reward(small, policy, step=0.1), policy) == least > 0
    scaled = World(small.mdp, small.features * [1000, 1, 1])
    free = nearest_reward(scaled, Demonstration(scaled, policy.states, policy.actions)) * [
        1000,
        1,
        1,
    ]
    assert policy_loss(small, free, policy) <= min(least + 1, policy_loss(small, true, policy))
    assert np.abs(free).max() == pytest.approx(1)
