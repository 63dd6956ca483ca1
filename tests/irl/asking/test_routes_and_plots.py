import numpy as np
import pandas as pd
import pytest

import pacbook as pb
from pacbook.irl import GridWorld, Uniform, asking
from pacbook.plots.style import png


def test_routes_are_those_of_stepping_each_policy_without_slips(world):
    rewards, moves = Uniform().sample(30, 5, seed=1), [(0, 1), (-1, 0), (0, -1), (1, 0)]
    routes = asking.likeliest_routes(world, rewards, "B2", steps=15)
    for weights, route in zip(rewards, routes, strict=True):
        policy, cells = world.solve(weights).policy.reshape(8, 8), [(1, 1)]
        while len(cells) < 16 and cells[-1] != (0, 0):
            cells.append(tuple(np.clip(np.add(cells[-1], moves[policy[cells[-1]]]), 0, 7)))
        assert np.array_equal(world.cells(route), cells)
    assert len({len(route) for route in routes}) > 1


def test_routes_need_a_start():
    with pytest.raises(ValueError, match="no start"):
        asking.likeliest_routes(GridWorld(np.zeros((2, 2, 1))), [1])


def test_a_shared_stretch_is_drawn_wider(world):
    ax = pb.plots.asking.routes(world, [np.array([51, 50, 49]), np.array([51, 50, 42])])
    widths = {tuple(line.get_xydata().ravel()): line.get_linewidth() for line in ax.lines}
    assert widths[6, 2, 6, 3] > widths[6, 1, 6, 2] == widths[5, 2, 6, 2]


def test_designed_maps_and_gains_are_drawn(world, tutor):
    walk = asking.ask_corridors(tutor).demonstration
    assert len(pb.plots.asking.corridor_walk(walk).lines[0].get_xydata()) == len(walk) + 1
    figure = pb.plots.asking.lotteries({"$a^$": asking.lottery_map("mud")})
    assert png(figure, 40).startswith(b"\x89PNG")
    figure = pb.plots.asking.gains(world, {"low": np.full(64, 0.1), "high": np.full(64, 1.5)})
    assert [ax.images[-1].get_clim() for ax in figure.axes] == [(0, 1.5)] * 2


def test_races_and_tastes_show_the_means(small):
    table = pd.DataFrame({"n": [1, 1, 2, 2], "loss": [1, 3, 0.5, 1.5], "way": "_mine"})
    assert pb.plots.asking.race(table, "n", "loss", "way").lines[0].get_ydata().tolist() == [2, 1]
    posterior = pb.irl.exact_posterior(small, [(small.start, 0)], step=0.5)
    figure = pb.plots.asking.tastes({"mine": posterior})
    assert [ax.lines[1].get_xdata()[0] for ax in figure.axes] == posterior.mean.tolist()
