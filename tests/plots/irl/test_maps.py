import numpy as np
import pytest
from matplotlib.quiver import Quiver

import pacbook as pb
from pacbook import irl
from pacbook.plots.style import png

plots = pb.plots.irl


def arrows(ax):
    quivers = [part for part in ax.collections if isinstance(part, Quiver)]
    return [np.column_stack([q.X, q.Y, np.sign(q.U), np.sign(q.V)]).tolist() for q in quivers]


def test_arrows_point_along_the_policy_and_differences_stand_apart():
    world = irl.GridWorld.parse("features: a apple, b ball\nslip: 0\na! . . b!")
    ax = plots.policy(world, [1, 1], against=[1, 0], values=True)
    assert arrows(ax) == [[[1, 0, -1, 0]], [[2, 0, 1, 0]]]


def test_a_demonstration_marks_its_mistakes(world, true):
    shown = irl.Demonstration.from_pairs(world, [("A3", "LEFT"), ("A2", "UP"), ("B2", "RIGHT")])
    assert [len(group) for group in arrows(plots.demonstration(shown, weights=true))] == [1, 2]


def test_odd_feature_names_are_drawn_as_text():
    world = irl.GridWorld.parse("features: a $\\bad{$, b _hidden\n@ ab! #")
    ax = plots.world_map(world)
    assert len(ax.get_legend().get_texts()) == 4
    assert png(ax, 30).startswith(b"\x89PNG")
    assert png(plots.marginals(irl.exact_posterior(world, [])), 30).startswith(b"\x89PNG")


def test_a_heatmap_puts_each_number_in_its_cell(world):
    ax = plots.cell_heatmap(world, {"A2": 1.0, "E4": 3.25}, label="loss")
    assert {t.get_position(): t.get_text() for t in ax.texts} == {(1, 0): "1.0", (3, 4): "3.2"}


def test_a_stochastic_policy_has_arrows_as_long_as_its_chances():
    world = irl.GridWorld.parse("features: a apple\na! . #")
    chances = [[1, 0, 0, 0], [0, 0.75, 0, 0.25], [0, 0, 0, 0]]
    (drawn,) = (c for c in plots.stochastic_policy(world, chances).collections if type(c) is Quiver)
    assert (drawn.U.tolist(), drawn.X.tolist()) == ([-0.375, 0.125], [0.8125, 1.0625])
    with pytest.raises(ValueError, match=r"\[state, action\]"):
        plots.stochastic_policy(world, [0, 1, 0])


def test_a_reward_map_shows_each_cells_mean_and_doubt():
    world = irl.GridWorld.parse("features: a apple, b ball, c cat\nslip: 0\na! @ b! # ac")
    belief = irl.exact_posterior(
        world, [("A2", "LEFT")] * 5, likelihood=irl.Boltzmann(50), step=0.5
    )
    figure = plots.reward_map(world, belief, truth=[1, 0, -1])
    true, mean, width = (ax.images[-1].get_array()[0] for ax in figure.axes)
    apple, ball, cat = belief.mean
    assert true.tolist() == [1, 0, 0, None, 0]
    assert mean.compressed() == pytest.approx([apple, 0, ball, apple + cat])
    assert width[1] == 0 < width[0] < width[4]
    relative = plots.reward_map(world, belief, relative=True).axes[0].images[-1].get_array()[0]
    assert relative.compressed() == pytest.approx(mean.compressed() - mean.mean())


def test_only_grids_are_drawn_and_a_feature_for_each_cell_is_not_marked(world):
    with pytest.raises(TypeError, match="only a GridWorld"):
        plots.world_map(irl.World(world.mdp, world.features))
    ax = plots.world_map(irl.GridWorld(np.eye(25).reshape(5, 5, 25), start="A1"))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["start"]
