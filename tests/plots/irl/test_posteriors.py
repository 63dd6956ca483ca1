import numpy as np
import pytest

import pacbook as pb
from pacbook import irl
from pacbook.plots.style import png

plots = pb.plots.irl


def test_sampled_and_exact_joints_agree(garden, stroll):
    classic = {"step": 0.25, "likelihood": irl.DEFAULT_LIKELIHOOD}
    sampled = irl.policy_walk(garden, stroll, iterations=20_000, **classic)
    posteriors = sampled, irl.exact_posterior(garden, stroll, **classic)
    first, second = (plots.joint(p, "pond", "rose").collections[0].get_array() for p in posteriors)
    assert np.abs(first - second).max() < 0.03
    assert np.abs(second - posteriors[1].probabilities.sum(axis=1)).max() < 0.01
    assert [len(ax.lines) for ax in plots.traces(sampled).axes] == [4, 4, 4]
    with pytest.raises(ValueError, match="unknown feature 'lava'"):
        plots.joint(sampled, "lava", "rose")


def test_continuous_weights_in_mixed_units_share_one_axis(garden, stroll):
    world = irl.World(garden.mdp, garden.features * [1, 100, 1])
    posterior = irl.policy_walk(world, irl.Demonstration(world, stroll.states, stroll.actions))
    ax = plots.marginals(posterior, truth=[0.5, -0.002, 0])
    assert [line[0, 0] for line in ax.collections[-1].get_segments()] == pytest.approx([1, -0.4, 0])
    tops, edges, floor = ax.patches[1].get_data()
    drawn = np.average((edges[1:] + edges[:-1]) / 2, weights=floor - tops)
    assert drawn == pytest.approx(100 * posterior.mean[1], abs=0.03)
    assert ax.get_title("right") == "converged, fits"


def test_failed_checks_are_written_on_the_figure(garden, stroll):
    short = irl.policy_walk(garden, stroll, iterations=8, warmup=0, warn=False)
    assert "NOT converged" in plots.marginals(short).get_title("right")
    assert "NOT converged" in plots.traces(short).axes[0].get_title("right")
    assert "NOT converged" in plots.reward_map(garden, short).get_supxlabel()
    steady = [("C1", "DOWN")] * 100
    wrong = irl.exact_posterior(garden, steady, likelihood=irl.EpsilonGreedy(0.5), step=1)
    assert "does NOT fit" in plots.joint(wrong, "rose", "pond").get_title("right")
    assert "does NOT fit" in pb.plots.asking.tastes({"mine": wrong}).axes[-1].texts[0].get_text()


def test_many_features_are_drawn_as_intervals():
    world = irl.GridWorld(np.eye(49).reshape(7, 7, 49))
    options = {"likelihood": irl.Boltzmann(1), "step": 0.5, "iterations": 20, "warmup": 0}
    posterior = irl.policy_walk(world, [("A1", "UP")], warn=False, **options)
    ax = plots.marginals(posterior)
    assert np.array_equal(np.array(ax.collections[0].get_segments())[..., 0], posterior.interval())
    assert len(ax.get_yticks()) < 49 and png(ax, 30).startswith(b"\x89PNG")
    assert len(plots.traces(posterior).axes) == 8
