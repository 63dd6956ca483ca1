import itertools

import numpy as np
import pytest

from pacbook import irl
from pacbook.irl.inference.risk import cautious_policy, value_losses, without_constant
from pacbook.mdp import MDP

LEGEND = "features: g goal, s step, l lava\nslip: 0\n"
SHORTCUT = irl.GridWorld.parse(LEGEND + "s s s\ns@ sl g!")


def small_problem(seed, units=1):
    """Three states with a choice, a terminal one, and an illegal action."""
    rng = np.random.default_rng(seed)
    legal = np.array([[1, 1], [1, 1], [1, 1], [0, 1]])
    moves = rng.dirichlet([0.4] * 4, (4, 2))
    mdp = MDP(moves, discount=0.8, legal=legal, terminal=[0, 0, 0, 1])
    world = irl.World(mdp, rng.normal(size=(4, 2, 3)) * units, start=0 if seed % 2 else None)
    return world, rng.normal(0.2, 1, (20, 3)) / units


def values(world, policies, draws):
    """`[policy, draw]`, by dense algebra."""
    moves = world.mdp.transitions.toarray().reshape(4, 2, 4)
    chains = np.eye(4) - 0.8 * np.einsum("psa,sat->pst", policies, moves)
    totals = np.linalg.solve(chains, np.einsum("psa,saf->psf", policies, world.features))
    return (totals[:, :3].mean(axis=1) if world.start is None else totals[:, 0]) @ draws.T


def every_policy(levels):
    shares = np.array([(*p, 0) for p in itertools.product(np.linspace(0, 1, levels), repeat=3)])
    return np.stack([shares, 1 - shares], axis=2)


@pytest.mark.parametrize(("risk", "worst"), [(0, 20), (0.5, 10), (0.9, 2), (1, 1)])
@pytest.mark.parametrize("seed", range(6))
def test_no_policy_does_better_in_the_worst_draws(seed, risk, worst):
    world, draws = small_problem(seed)
    policies = np.concatenate([[cautious_policy(world, draws, risk)], every_policy(21)])
    tails = np.sort(values(world, policies, draws))[:, :worst].mean(axis=1)
    assert (policies[0] >= 0).all()
    assert np.allclose((policies[0] * world.mdp.legal).sum(axis=1), 1)
    assert tails[0] >= tails[1:].max() - 1e-7


def test_units_change_nothing():
    (world, draws), (other, same) = small_problem(1), small_problem(1, np.array([1e-9, 1, 1e9]))
    assert np.allclose(cautious_policy(world, draws, 0.9), cautious_policy(other, same * 1e-9, 0.9))


def test_opposite_rewards_are_hedged_by_a_coin():
    world = irl.GridWorld.parse("features: a apple, b ball\nslip: 0\na! @ b!")
    policy = cautious_policy(world, np.array([[2.0, 0], [0, 1]]), 0.5)
    assert np.allclose(policy[world.start], [0, 1 / 3, 0, 2 / 3])


@pytest.mark.parametrize("seed", range(4))
def test_losses_match_enumeration(seed):
    world, draws = small_problem(seed)
    best = values(world, every_policy(2), draws).max(axis=0)
    mixed, actions = every_policy(4)[27], np.array([1, 0, 1, 1])
    for policy, chances in ((mixed, mixed), (actions, np.eye(2)[actions])):
        lost = best - values(world, chances[None], draws)[0]
        assert np.allclose(value_losses(world, draws, policy), lost)


def test_an_unknown_constant_does_not_decide_which_draws_are_worst():
    world = irl.GridWorld.parse("features: a apple\nslip: 0\n. @ .").reward_per_state()
    rng, met = np.random.default_rng(0), np.array([9, 1, 0])
    draws = rng.normal([0.5, 0, 0.7], [0.01, 0.01, 0.5], (200, 3)) + rng.normal(0, 30, (200, 1))
    centred = without_constant(world, draws, met)
    assert np.allclose(centred @ met, 0, atol=1e-6)
    assert np.allclose(np.diff(centred), np.diff(draws))
    assert np.allclose(cautious_policy(world, centred, 0.95)[world.start], [0, 1, 0, 0])
    assert (without_constant(SHORTCUT, draws, met) == draws).all()  # there, a constant matters


@pytest.fixture(scope="module")
def posterior():
    seen = irl.GridWorld.parse(LEGEND + "s s s\ns@ s g!")
    demo = irl.Tutor(seen, [1, -0.1, -1]).demonstrate(steps=60)
    prior = irl.Uniform().restricted([[1, 0, 0], [0, -1, 0]])
    model = irl.EpsilonGreedy(0.05)
    return irl.exact_posterior(seen, demo, likelihood=model, prior=prior, step=0.1)


def test_caution_avoids_what_the_tutor_never_met():
    seen = irl.GridWorld.parse(LEGEND + ". . .\n@ . g!")
    posterior = irl.infer(seen, irl.Tutor(seen, [1, 0, -1]).demonstrate(steps=60))
    world = irl.GridWorld.parse(LEGEND + ". . .\n@ l g!")
    assert np.allclose(posterior.policy(world)[world.start], [0, 0, 0, 1])
    cautious = posterior.policy(world, risk=0.95)
    assert cautious[world.start, 0] > 0.9
    assert np.allclose(cautious.sum(axis=1), 1)
    assert posterior.policy(world, 0.95, start="B3")[world.state_index("B3")].argmax() == 2


def test_the_bound_holds_for_its_share_of_the_posterior(posterior):
    policy = SHORTCUT.policy(posterior.mean)
    draws = posterior.draw(400, seed=1)
    lost = np.array([irl.value_loss(SHORTCUT, posterior.mean, w, "A1") for w in draws])
    bound = posterior.loss_bound(SHORTCUT, policy, 0.8)
    assert (lost < bound - 1e-9).mean() < 0.86
    assert (lost <= bound + 1e-9).mean() > 0.74
    assert bound == pytest.approx(posterior.loss_bound(SHORTCUT, posterior.policy(SHORTCUT), 0.8))


def test_bad_input_is_named(posterior, world):
    policy = posterior.policy(SHORTCUT)
    large = irl.GridWorld(np.zeros((101, 100, 3)), SHORTCUT.feature_names)
    for message, call in {
        "risk must be from 0 to 1": lambda: posterior.policy(SHORTCUT, 95),
        "level must be from 0 to 1": lambda: posterior.loss_bound(SHORTCUT, policy, 95),
        "the posterior's features": lambda: posterior.policy(world),
        "the start is terminal": lambda: posterior.policy(SHORTCUT, 0.9, start="A3"),
        "legal actions in state 0": lambda: posterior.loss_bound(SHORTCUT, policy / 2),
        "past the limit": lambda: posterior.policy(large, 0.9),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
