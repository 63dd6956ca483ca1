import numpy as np
import pandas as pd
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


def test_sampled_and_exact_joints_agree(garden, stroll):
    sampled = irl.policy_walk(garden, stroll, step=0.25, iterations=20_000)
    posteriors = sampled, irl.exact_posterior(garden, stroll, step=0.25)
    first, second = (plots.joint(p, "pond", "rose").collections[0].get_array() for p in posteriors)
    assert np.abs(first - second).max() < 0.03
    assert [len(ax.lines) for ax in plots.traces(sampled).axes] == [4, 4, 4]


def test_a_heatmap_puts_each_number_in_its_cell(world):
    ax = plots.cell_heatmap(world, {"A2": 1.0, "E4": 3.25}, label="loss")
    assert {t.get_position(): t.get_text() for t in ax.texts} == {(1, 0): "1.0", (3, 4): "3.2"}


def test_yardsticks_are_drawn_at_their_means():
    rows = [(r, x, v + s) for r, v in [("MAP", 2), ("chance", 15)] for x in (1, 2) for s in (0, 1)]
    figure = plots.losses(pd.DataFrame(rows, columns=["reward", "x", "loss"]), "x", ["loss"])
    lines = {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}
    assert lines["chance"] == [15.5, 15.5]


def test_a_slider_redraws_the_policy(world, true):
    panel, picture = plots.explore_rewards(world, true).children
    before = picture.value
    panel.children[2].value = -0.8
    assert picture.value != before


def test_painting_and_moving_teach_the_posterior():
    game = plots.TutorGame(irl.GridWorld.parse("features: a apple, b ball\n. @ ."))
    before = game.picture.value
    for brush, cell in [(1, (2, 0)), ("make it terminal", (2, 0)), ("paint a wall", (1, 0))]:
        game.brush.value = brush
        game.cells[cell].click()
    assert not game.world.walls.any()  # the tutor stands there
    game.moves["RIGHT"].click()
    game.moves["RIGHT"].click()
    assert [list(demo) for demo in game.demonstrations] == [[("A2", "RIGHT")]] * 2
    assert game.posterior.mean == pytest.approx([0, 0.55], abs=0.1)
    assert game.picture.value != before
    game.undo.click()
    assert len(game.demonstrations) == 1
    game.forget.click()
    assert game.posterior.mean == pytest.approx([0, 0], abs=0.1)
