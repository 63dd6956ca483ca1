import numpy as np
import pandas as pd

import pacbook as pb
from pacbook.irl import GridWorld, asking
from pacbook.plots.style import png

world = GridWorld.load("default")


def test_a_shared_stretch_is_drawn_wider():
    ax = pb.plots.asking.routes(world, [np.array([51, 50, 49]), np.array([51, 50, 42])])
    lines = ax.collections[-2]
    links = [tuple(link.ravel()) for link in lines.get_segments()]
    widths = dict(zip(links, lines.get_linewidths(), strict=True))
    assert widths[6, 2, 6, 3] > widths[6, 1, 6, 2] == widths[5, 2, 6, 2]


def test_designed_maps_and_gains_are_drawn():
    walk = asking.ask_corridors(pb.irl.Tutor(world, [1, -1, -0.2, -0.4, -0.6])).demonstration
    assert len(pb.plots.asking.corridor_walk(walk).lines[0].get_xydata()) == len(walk) + 1
    figure = pb.plots.asking.lotteries({"$a^$": asking.lottery_map("mud")})
    assert png(figure, 40).startswith(b"\x89PNG")
    figure = pb.plots.asking.gains(world, {"low": np.full(64, 0.1), "high": np.full(64, 1.5)})
    assert [ax.images[-1].get_clim() for ax in figure.axes] == [(0, 1.5)] * 2


def test_races_and_tastes_show_the_means():
    table = pd.DataFrame({"n": [1, 1, 2, 2], "loss": [1, 3, 0.5, 1.5], "way": "_mine"})
    assert pb.plots.asking.race(table, "n", "loss", "way").lines[0].get_ydata().tolist() == [2, 1]
    posterior = pb.irl.exact_posterior(
        world, [("D7", "UP")], step=1, likelihood=pb.irl.Boltzmann(1)
    )
    figure = pb.plots.asking.tastes({"mine": posterior})
    assert [ax.lines[1].get_xdata()[0] for ax in figure.axes] == posterior.mean.tolist()
