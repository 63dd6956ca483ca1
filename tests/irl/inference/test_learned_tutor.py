import os
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook import irl
from pacbook.irl.inference import nuts
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.inference.target import Target
from pacbook.mdp import elimination

TRIALS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/imperfect_tutors.py"))
TASTES = np.array([1, -0.4, -0.2])


def shown(world, likelihood, steps, seed=0):
    return irl.Tutor(world, TASTES, likelihood=likelihood).demonstrate(steps=steps, seed=seed)


@pytest.fixture(scope="module")
def vague(garden):
    return shown(garden, irl.Boltzmann(5, lapse=0.1), 2000)


@pytest.fixture(scope="module")
def belief(garden, vague):
    return irl.infer(garden, vague)


def test_a_vague_tutor_is_learned_with_its_reward(belief):
    assert belief.converged and belief.fits
    low, high = belief.interval(0.99).T
    assert ((low <= TASTES) & (high >= TASTES)).all()
    assert (high - low).max() < 0.6
    assert np.abs(belief.samples).max(axis=2) == pytest.approx(1)
    assert belief.tutor["median"].tolist() == pytest.approx([5, 0, 0.1], rel=0.3, abs=0.1)


def test_tutors_written_apart_from_the_package():
    trials = [TRIALS["trial"](tutor, 6) for tutor in ("Boltzmann", "maximum entropy", "blundering")]
    assert np.mean([trial["coverage"] for trial in trials]) >= 0.7
    assert np.median([trial["degrees off"] for trial in trials]) < 15
    assert all(trial["converged"] for trial in trials)


def test_two_people_are_not_one_tutor(world, true):
    tastes = true, [1, 0, -0.8, 0, 0]
    pooled = irl.infer(world, [irl.Tutor(world, w).demonstrate(steps=1000) for w in tastes])
    assert pooled.fits is False
    worst = world.state_index(pooled.fit.states["state"][0])
    assert len(set(world.policy(tastes)[:, worst])) == 2
    assert "does NOT fit" in repr(pooled) and "does NOT fit" in pooled._repr_html_()


def test_units_change_nothing(garden, vague, belief):
    units = np.array([1, 128, 1 / 64])
    other = irl.World(garden.mdp, garden.features * units, garden.feature_names)
    found = irl.infer(other, irl.Demonstration(other, vague.states, vague.actions))
    assert found.samples * units == pytest.approx(belief.samples)
    assert found.predict(other) == pytest.approx(belief.predict(garden))


def test_the_samplers_and_the_lattice_agree(garden):
    demo = shown(garden, irl.Boltzmann(3), 30)
    walk = irl.infer(garden, demo)
    exact = irl.exact_posterior(garden, demo, step=0.25)
    assert exact.mean == pytest.approx(walk.mean, abs=0.06)
    assert exact.std == pytest.approx(walk.std, abs=0.06)
    # NUTS's draws differ between processors, and a small far mode makes its moments noisy.
    gradient = irl.infer(garden, demo, sampler="nuts", iterations=1500, warn=False)
    assert gradient.interval(0.6) == pytest.approx(walk.interval(0.6), abs=0.06)


@pytest.mark.parametrize("eliminating", [True, False])
@pytest.mark.parametrize(
    ("likelihood", "prior"), [(None, None), (None, irl.Beta()), (irl.Boltzmann(3, 0.1, 0.5), None)]
)
def test_the_gradient_is_that_of_the_posterior(monkeypatch, likelihood, prior, eliminating):
    monkeypatch.setattr(elimination, "_WORTH_ORDERING", np.inf if eliminating else -1)
    world = irl.GridWorld(np.random.default_rng(0).random((3, 3, 3)), terminal=["A1"], start="C3")
    demo = shown(world, irl.Boltzmann(3), 30)
    demos = [demo[:15], irl.Demonstration(world, demo.states, None, demo.next_states)]
    density = nuts.log_density(Target(Evidence(demos), likelihood, prior, None))
    point = np.array([0.7, -1.1, 0.3, -0.9, 0.1, 0.5])[: 3 if likelihood else 6]
    slopes = [
        (density(point + h)[0] - density(point - h)[0]) / 0.02 for h in np.eye(len(point)) / 100
    ]
    assert density(point)[1] == pytest.approx(slopes, rel=0.02, abs=0.03)


def test_with_no_choices_the_posterior_is_the_prior(garden):
    posterior = irl.infer(garden, [], prior=irl.Gaussian(mean=[0.3, 0, -0.2], std=0.1))
    assert posterior.mean == pytest.approx([0.3, 0, -0.2], abs=0.01)
    assert posterior.std == pytest.approx(0.1, abs=0.01)
    assert np.log(posterior.tutors[..., 2] / (1 - posterior.tutors[..., 2])).std() == pytest.approx(
        1.75, abs=0.1
    )


def test_ties_and_bounds_hold_in_every_draw(garden, stroll):
    tied = irl.Uniform().restricted([[0, 1, -1], [0, -1, 1], [1, 0, 0]], [0, 0, 0.5])
    posterior = irl.infer(garden, stroll, prior=tied)
    assert posterior.samples[..., 1] == pytest.approx(posterior.samples[..., 2], abs=1e-8)
    assert posterior.samples[..., 0].min() == pytest.approx(0.5, abs=0.01)


class Contrary(irl.Boltzmann):
    def probabilities(self, q):
        return super().probabilities(np.where(np.isfinite(q), -q, q))


def test_a_likelihood_of_ones_own_is_honoured(tmp_path, garden):
    demo, model = shown(garden, Contrary(5), 60), Contrary(5)
    chances = model.probabilities(garden.solve(TASTES).q)[demo.states, demo.actions]
    assert irl.log_likelihood(garden, TASTES, demo, model) == pytest.approx(np.log(chances).sum())
    exact = irl.exact_posterior(garden, demo, likelihood=model, step=0.25)
    walk = irl.policy_walk(garden, demo, likelihood=model, step=0.25)
    assert walk.mean == pytest.approx(exact.mean, abs=0.04)
    walk.save(tmp_path / "own.npz")
    with pytest.raises(ValueError, match="cannot hold the code"):
        irl.load_posterior(tmp_path / "own.npz").predict(garden)
    with pytest.raises(TypeError, match="a likelihood is"):
        irl.infer(garden, demo, likelihood=irl.Boltzmann)


def test_predictions_are_the_tutors_chances(garden, vague, belief):
    truth = garden.action_probabilities(TASTES, irl.Boltzmann(5, lapse=0.1))
    assert belief.predict(garden)[vague.states] == pytest.approx(truth[vague.states], abs=0.06)
    bits = np.log2(belief.predict(garden)[vague.states, vague.actions]).mean()
    assert belief.score(vague) == pytest.approx(bits)
    with pytest.raises(ValueError, match="the world's are"):
        belief.predict(garden.reward_per_state())


def test_states_alone_reveal_the_reward(garden, vague, belief):
    tracked = irl.Demonstration(garden, vague.states, None, vague.next_states)
    posterior = irl.infer(garden, tracked)
    assert posterior.fits
    assert (np.abs(posterior.mean - belief.mean) <= 3 * posterior.std).all()
    assert posterior.std.max() < 0.2


def test_frozen_lakes_best_player_does_not_like_holes():
    env = gym.make("FrozenLake-v1", map_name="8x8")
    tiles = env.unwrapped.desc
    lake = irl.toy_text_world(env, {"goal": tiles == b"G", "hole": tiles == b"H"})
    best = lake.policy([1, -0.5])
    posterior = irl.infer(lake, pb.rollout(env, lambda state: best[state], episodes=20))
    assert posterior.interval()[1, 1] < 0 < posterior.interval()[0, 0]


def test_open_directions_are_named():
    world = irl.GridWorld.parse("features: a apple, b ball, c cake\n@ a # c\n. b # .")
    quick = {"iterations": 10, "warmup": 0, "warn": False}
    demo = irl.Tutor(world, [1, 0, 0]).demonstrate()
    assert list(irl.policy_walk(world, demo, **quick).open_directions.index) == [
        "the weight of cake"
    ]
    found = irl.policy_walk(world.reward_per_state(), demo, **quick).open_directions
    assert found.loc["a constant added to every reward"].tolist() == [1, 1, 1, 1, 0, 0]
    twins = irl.World(world.mdp, world.features[..., [0, 0]] * [1, 2])
    found = irl.policy_walk(twins, demo, **quick).open_directions
    assert found.loc["a trade between w0, w1"] @ [1, 2] == pytest.approx(0)


@pytest.mark.parametrize("iterations", [32, 200])
def test_particles_fresh_from_the_prior_have_not_converged(garden, vague, iterations):
    assert not irl.policy_walk(garden, vague, iterations=iterations, warmup=0, warn=False).converged


def test_a_quick_look_can_be_refined(garden, stroll):
    quick = irl.policy_walk(garden, stroll, iterations=8, warmup=0, warn=False)
    assert not quick.converged
    assert quick.refine().converged


def test_a_large_world_is_cropped_only_where_that_changes_nothing():
    rng = np.random.default_rng(0)
    for counts, cropped in ((170, True), (1, False)):
        world = irl.GridWorld.random(50, counts, discount=0.7 if cropped else 0.9)
        demo = irl.Tutor(world, [1, -1, -1, -1, -1]).demonstrate((25, 26), 5)
        target = Target(Evidence([demo]), None, None, None)
        fresh = target.draw(32, rng)
        true = target.log_likelihood(fresh)
        assert target.crop(target.draw(64, rng)) == cropped
        assert target.log_likelihood(fresh) == pytest.approx(true, abs=0.2)


def test_the_solvers_run_without_compiling():
    code = """
import pacbook as pb
world = pb.irl.GridWorld.parse("features: t tea\\n. @ t!")
for model in ({}, {"likelihood": pb.irl.Boltzmann(3), "step": 0.5}):
    pb.irl.policy_walk(world, [("A2", "RIGHT")], iterations=9, warmup=0, warn=False, **model)
print(world.policy([1]), world.q_values([1], 0.1).shape)
"""
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(
        [sys.executable, "-Werror::RuntimeWarning", "-c", code],
        capture_output=True,
        text=True,
        env=settings,
    )
    assert run.stdout.strip() == "[3 3 0] (3, 4)", run.stderr
