import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacbook.irl import DEFAULT_LIKELIHOOD, GridWorld, Tutor, Uniform, exact_posterior, policy_walk
from pacbook.irl.asking import CorridorMap, Person, ask_corridors, ask_lotteries, lottery_map

weights = st.lists(st.integers(-3, 3), min_size=1, max_size=5).map(lambda w: np.array(w) / 3)


def tutor_of(weights, error):
    return Tutor(GridWorld(np.zeros((1, 1, len(weights)))), weights, error)


def order(weights):
    values = np.append(weights, 0)
    return np.sign(values[:, None] - values)


def test_lottery_values_match_their_closed_forms():
    a, b = -0.3, -0.5
    forced = lottery_map("mud", "water", forced=True)
    sideways, upright = 0.9 * (0.8 * a + 0.2 * b), 0.9 * (0.8 * b + 0.2 * a)
    assert forced.q_values([0, 0, a, b, 0])[forced.start] == pytest.approx([upright, sideways] * 2)
    stall = lottery_map("mud", "water")
    value = stall.q_values([0, 0, a, b, 0])[stall.start].max()
    assert value == pytest.approx(0.9 * 0.1 * (a + b) / (1 - 0.9 * 0.8))


@given(weights, st.sampled_from([0, 0.1, 0.24]))
@settings(max_examples=40)
def test_lotteries_find_signs_order_and_ties(weights, slip):
    ranking = ask_lotteries(tutor_of(weights, 0), confidence=0.99999, slip=slip)
    assert np.array_equal(order(ranking.levels), order(weights))


@pytest.mark.filterwarnings("ignore:the tutor's error rate")  # one run in a thousand, by design
def test_lotteries_keep_their_confidence_for_a_clumsy_tutor():
    rewards = Uniform().sample(60, 4, step=0.5, seed=1)
    found = [ask_lotteries(tutor_of(w, 0.2), error=0.2, seed=i) for i, w in enumerate(rewards)]
    right = [np.array_equal(order(r.levels), order(w)) for r, w in zip(found, rewards, strict=True)]
    assert np.mean(right) >= 0.95
    errors = np.array([(r.error.value, r.error.steps) for r in found])
    assert np.average(errors[:, 0], weights=errors[:, 1]) == pytest.approx(0.2, abs=0.02)


def test_a_rankings_constraints_allow_exactly_the_weights_in_its_order():
    true = np.array([0.5, -0.5, 0.5, 0])
    ranking = ask_lotteries(tutor_of(true, 0.05))
    lattice = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=4)))
    same = [np.array_equal(order(w), order(true)) for w in lattice]
    assert ranking.preferences.allows(lattice).tolist() == same
    assert repr(ranking).startswith("w0 = w2 > 0 = w3 > w1\n")
    assert ranking.table()[["UP", "LEFT", "DOWN", "RIGHT"]].sum().sum() == ranking.observations


def test_a_restricted_walk_matches_the_masked_exact_posterior(small):
    tutor = Tutor(small, [0.8, -0.3, -0.3])
    demo, preferences = tutor.demonstrate(steps=5), ask_lotteries(tutor).preferences
    classic = {"likelihood": DEFAULT_LIKELIHOOD, "step": 0.1}
    free = exact_posterior(small, demo, **classic)
    lattice = np.array(list(itertools.product(free.values, repeat=3)))
    allowed = (lattice[:, 0] > 0) & (lattice[:, 1] < 0) & (lattice[:, 1] == lattice[:, 2])
    expected = np.average(lattice, axis=0, weights=free.probabilities.ravel() * allowed)
    posterior = policy_walk(small, demo, prior=preferences.restrict(), **classic)
    assert preferences.allows(posterior.samples).all()
    assert posterior.mean == pytest.approx(expected, abs=0.04)
    assert preferences.allows(policy_walk(small, demo, prior=preferences.restrict()).samples).all()


def test_lotteries_say_when_the_tutor_errs_more_than_was_allowed(truth):
    with pytest.warns(RuntimeWarning, match="raise error"):
        ask_lotteries(tutor_of(truth, 0.25), error=0.01, confidence=0.9999)
    with pytest.raises(ValueError, match="error is 0"):
        stalls = Person(lambda world, _: "UP" if world.cell_features.sum() == 2 else "LEFT")
        ask_lotteries(stalls, error=0)


@pytest.mark.parametrize("bad", [{"confidence": 95}, {"error": 0.5}, {"slip": 0.25}])
def test_lotteries_refuse_settings_that_cannot_work(tutor, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ask_lotteries(tutor, **bad)


@given(weights)
@settings(max_examples=25)
def test_a_flawless_walk_states_every_strict_preference_and_nothing_false(weights):
    preferences = ask_corridors(tutor_of(weights, 0)).preferences
    assert preferences.allows(weights)
    assert np.sum(preferences.matrix @ weights > 0) == np.sum(order(weights) > 0)


def test_a_fork_compares_two_weights_and_nothing_else(truth):
    road = CorridorMap()
    q, worth = road.q_values(truth), {None: 0, **dict(enumerate(truth))}
    assert len(road.forks) == 30
    for state, (above, below) in road.forks.items():
        expected = (0.9 + 0.81 + 0.729) * (worth[above] - worth[below])
        assert q[state, 0] - q[state, 2] == pytest.approx(expected)
    assert road.cell_features.sum(axis=(0, 1)).tolist() == [30] * 5


def test_corridors_keep_their_confidence_for_a_clumsy_tutor():
    rewards = Uniform().sample(40, 2, seed=2)
    walks = [ask_corridors(tutor_of(w, 0.3), error=0.3, seed=i) for i, w in enumerate(rewards)]
    assert sum(k.preferences.allows(w) for k, w in zip(walks, rewards, strict=True)) >= 38


def test_a_habit_or_half_a_walk_states_nothing(tutor):
    def always_up(world, cell):
        return world.mdp.legal[world.state_index(cell)].argmax()

    assert repr(ask_corridors(Person(always_up)).preferences) == "no preferences"
    walk = ask_corridors(tutor).demonstration
    assert len(walk.world.preferences(walk[:90])) == 0


def test_preferences_combine_and_read_as_text(tutor, truth):
    ranked = ask_lotteries(tutor).preferences
    assert repr(ranked).splitlines()[:2] == ["treasure > 0", "0 > mud"]
    both = ranked & ask_corridors(tutor).preferences
    assert len(both) > len(ranked) and both.allows([truth, -truth]).tolist() == [True, False]
    with pytest.raises(ValueError, match="other features"):
        ranked & ask_lotteries(tutor_of([1.0], 0)).preferences
    with pytest.raises(ValueError, match="a weight for each"):
        ranked.allows([1, 2])


def test_unknown_features_and_huge_roads_are_refused():
    with pytest.raises(ValueError, match="unknown feature 'lava'"):
        lottery_map("lava")
    with pytest.raises(ValueError, match="past the limit"):
        CorridorMap(rounds=10**9)
