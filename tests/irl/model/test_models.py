import numpy as np
import pytest
from scipy import stats

from pacbook import irl
from pacbook.mdp import MDP

MODELS = [irl.Boltzmann(3), irl.Boltzmann(1000, 0.06), irl.EpsilonGreedy(0.1)]


def masses(prior, features=1, step=0.5):
    return np.exp(prior.on_lattice(features, step).log_masses)


def test_action_probabilities_by_hand():
    q = np.array([[1, 1, 0, -np.inf], [2, 2, 2, 2], [-np.inf] * 4])
    expected = [[0.45, 0.45, 0.1, 0], [0.25] * 4, [0] * 4]
    assert irl.EpsilonGreedy(0.1).probabilities(q) == pytest.approx(np.array(expected))
    soft = irl.Boltzmann(np.log(2), lapse=0.3).probabilities(q)
    assert soft == pytest.approx(np.array([[0.38, 0.38, 0.24, 0], *expected[1:]]))


@pytest.mark.parametrize("model", MODELS)
def test_the_compiled_likelihood_across_maps_matches_the_formula(world, demo, true, model):
    other = irl.GridWorld.random((5, 7), walls=5, discount=0.8, slip=0.2, seed=1)
    demos = [demo, irl.Tutor(other, true).demonstrate(steps=30), demo[:4]]
    weights = np.vstack([np.zeros(5), irl.Uniform().sample(12, 5)])
    expected = [
        sum(
            np.log(model.probabilities(d.world.solve(w).q)[d.states, d.actions]).sum()
            for d in demos
        )
        for w in weights
    ]
    assert irl.log_likelihood(None, weights, demos, model) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_illegal_actions_take_no_probability(model):
    mdp = MDP(np.ones((1, 4, 1)), discount=0.5, legal=[[False, True, False, True]])
    world = irl.World(mdp, [[[9], [0], [9], [1]]])
    chances = np.exp([irl.log_likelihood(world, [1], [(0, a)], model) for a in (1, 3)])
    assert chances.sum() == pytest.approx(1)
    assert chances[1] > chances[0]


def test_a_hopeless_choice_has_a_finite_log_likelihood(world, true):
    q = world.solve(true).q[world.state_index("A2")]
    found = irl.log_likelihood(world, true, [("A2", "RIGHT")], irl.Boltzmann(1e6))
    assert found == pytest.approx(1e6 * (q[3] - q.max()))


def test_priors_are_the_mass_of_each_cell():
    edges = np.linspace(-1.25, 1.25, 6)
    gaussian = np.diff(stats.truncnorm(-2.9, 2.1, 0.2, 0.5).cdf(edges))
    arcsine = np.diff(2 / np.pi * np.arcsin(np.sqrt(np.linspace(0, 1, 6))))
    assert masses(irl.Gaussian(mean=0.2, std=0.5))[0] == pytest.approx(gaussian)
    assert masses(irl.Beta())[0] == pytest.approx(arcsine)
    assert masses(irl.Beta(1, 1)) == pytest.approx(masses(irl.Uniform()))
    mixed = irl.Mixture([irl.Gaussian(mean=[0.2, -0.2]), irl.Beta()], [3, 1])
    expected = 0.75 * np.array([gaussian, gaussian[::-1]]) + 0.25 * arcsine
    assert masses(mixed, features=2) == pytest.approx(expected)


def test_a_step_need_not_divide_one():
    assert irl.Uniform().on_lattice(1, 0.4).values.tolist() == [-0.8, -0.4, 0, 0.4, 0.8]


def test_a_restricted_prior_is_uniform_on_what_is_left():
    prior = irl.Uniform().restricted([1, -1]).restricted([[0, 1]], at_least=0)
    points, counts = np.unique(prior.sample(6000, 2, step=1), axis=0, return_counts=True)
    assert points.tolist() == [[0, 0], [1, 0], [1, 1]]
    assert counts == pytest.approx(2000, abs=150)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: irl.Boltzmann(-1), "confidence"),
        (lambda: irl.Gaussian(std=0), "std must be positive"),
        (lambda: masses(irl.Gaussian(mean=500)), "no mass"),
        (lambda: masses(irl.Gaussian(mean=[0, 1]), features=3), "not for 3 features"),
        (lambda: masses(irl.Uniform(), step=0), "step must be"),
        (lambda: irl.Mixture([irl.Uniform().restricted([1])]), "as a whole"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()
