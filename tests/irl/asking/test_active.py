import itertools

import numpy as np
import pytest
from scipy import stats

from pacbook.irl import (
    DEFAULT_LIKELIHOOD,
    Boltzmann,
    Demonstration,
    EpsilonGreedy,
    GridWorld,
    Tutor,
    Uniform,
    World,
    exact_posterior,
    infer,
    log_likelihood,
    value_loss,
)
from pacbook.irl.asking import Person, ask_actively, information_gain, lottery_map

CLASSIC = {"likelihood": DEFAULT_LIKELIHOOD, "step": 0.1}


def test_a_sign_is_worth_one_bit_less_the_noise():
    world, draws = lottery_map("mud"), [[0, 0, 1, 0, 0], [0, 0, -1, 0, 0]]
    assert information_gain(world, draws, EpsilonGreedy(0)) == pytest.approx([0, 1, 0])
    noisy = stats.entropy([0.4, 0.4, 0.1, 0.1], base=2) - stats.entropy([7, 1, 1, 1], base=2)
    assert information_gain(world, draws, EpsilonGreedy(0.3))[1] == pytest.approx(noisy)
    assert information_gain(world, draws[:1]) == pytest.approx([0, 0, 0])


def test_the_gain_is_the_expected_fall_in_the_exact_posteriors_entropy(small):
    likelihood = Boltzmann(5, lapse=0.1)
    lattice = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=3)))
    gains = information_gain(small, lattice, likelihood)
    for state in np.flatnonzero(~small.mdp.terminal)[::5]:
        left = 0
        for action in range(4):
            answer = Demonstration(small, [state], [action])
            chance = np.exp(log_likelihood(small, lattice, answer, likelihood)).mean()
            posterior = exact_posterior(small, answer, likelihood=likelihood, step=0.5)
            left += chance * stats.entropy(posterior.probabilities.ravel(), base=2)
        assert gains[state] == pytest.approx(np.log2(len(lattice)) - left, abs=1e-4)


def test_questions_and_means_follow_the_exact_posterior(small):
    inquiry = ask_actively(Tutor(small, [0.8, -0.2, -0.5]), small, 6, iterations=2000, **CLASSIC)
    for asked, answer in enumerate(inquiry.demonstrations):
        exact = exact_posterior(small, inquiry.demonstrations[:asked], **CLASSIC)
        gains = information_gain(small, exact.draw(2000), DEFAULT_LIKELIHOOD)
        assert gains[answer.states[0]] > gains.max() - 0.2
        assert inquiry.means[asked] == pytest.approx(exact.mean, abs=0.15)


def test_by_default_the_means_are_those_of_the_learned_tutors_posterior(small):
    inquiry = ask_actively(Tutor(small, [0.8, -0.2, -0.5]), small, 7)
    for asked in (2, 7):
        posterior = infer(small, inquiry.demonstrations[:asked])
        assert inquiry.means[asked] == pytest.approx(posterior.mean, abs=0.2)


def test_a_posterior_brings_its_tutor_to_the_gain():
    """Once a tutor is known to be sure and to like mud, or to be blind, nothing is left to ask."""
    world = lottery_map("mud", feature_names=["mud"])
    sure, blind = [("A2", "LEFT")] * 100, [("A2", action) for action in range(4)] * 100
    assert information_gain(world, infer(world, []))[1] > 0.5
    assert information_gain(world, infer(world, sure))[1] < 0.05
    vague = infer(world, blind, warn=False)
    assert (
        information_gain(world, vague)[1]
        < 0.05
        < information_gain(world, vague, EpsilonGreedy())[1]
    )


def test_bare_weights_average_over_tutors_in_any_units(small):
    draws = Uniform().sample(100, 3)
    bits = information_gain(small, draws)
    assert 0.2 < bits.max() < information_gain(small, draws, DEFAULT_LIKELIHOOD).max()
    scaled = World(small.mdp, small.features * [100, 1, 1])
    assert information_gain(scaled, draws / [100, 1, 1]) == pytest.approx(bits, abs=1e-4)


def test_it_picks_the_map_that_has_something_to_tell(world, tutor):
    blank = GridWorld(np.zeros((3, 3, 5)))
    inquiry = ask_actively(tutor, [blank, world, blank], 5, iterations=200)
    assert inquiry.table()["map"].tolist() == [1] * 5
    again = ask_actively(tutor, [blank, world, blank], 5, iterations=200)
    assert again.table().equals(inquiry.table())


def test_short_walks_never_lose_a_reward_that_was_found():
    for seed, true in enumerate(Uniform().sample(8, 5, seed=5)):
        maps = [GridWorld.random(6, 4, seed=10 * seed + number) for number in range(2)]
        inquiry = ask_actively(Tutor(maps[0], true), maps, 32, iterations=400, seed=seed, **CLASSIC)
        assert value_loss(maps[0], inquiry.means[-1], true) < 0.1


def test_an_answer_that_no_draw_foresaw_is_not_ignored():
    """Only one weight of the 2,001, zero, lets a flawless tutor stall on the sign map."""
    world = lottery_map("mud", feature_names=["mud"])
    options = {"likelihood": EpsilonGreedy(1e-6), "step": 0.001, "iterations": 20_000}
    inquiry = ask_actively(Person(lambda *_: "UP", ["mud"]), world, 3, **options)
    assert inquiry.means[-1] == [0]


def test_the_prior_is_respected(world, tutor):
    prior = Uniform().restricted([0, 0, 1, 0, 0], at_least=0.5)
    assert (ask_actively(tutor, world, 4, prior=prior, iterations=200).means[:, 2] > 0.49).all()


def test_bad_input_is_named(world, tutor, small, truth):
    with pytest.raises(ValueError, match="nothing to ask"):
        ask_actively(tutor, [])
    with pytest.raises(ValueError, match="the tutor's features"):
        ask_actively(tutor, [world, small])
    with pytest.raises(ValueError, match="questions"):
        ask_actively(tutor, world, 0)
    with pytest.raises(ValueError, match=r"\[draw, feature\]"):
        information_gain(world, truth)
    with pytest.raises(ValueError, match="past the limit"):
        information_gain(world, np.zeros((200_000, 5)))
