"""Figures for asking the tutor, and for the routes that a posterior allows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, pairwise

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import GridWorld
from pacbook.plots.irl.maps import cell_heatmap, on_grid, world_map
from pacbook.plots.irl.posteriors import tastes
from pacbook.plots.style import INK, MUTED, PALETTE, axes, colours, panels, plain

__all__ = ["corridor_walk", "gains", "lotteries", "race", "routes", "tastes"]


def corridor_walk(walk: Demonstration, *, ax: Axes | None = None) -> Axes:
    """Draw a walk along a `CorridorMap` as one line.

    Args:
        walk: the `.demonstration` of `ask_corridors`.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6])
    >>> ax = pb.plots.asking.corridor_walk(pb.irl.asking.ask_corridors(tutor).demonstration)
    """
    world = on_grid(walk.world)
    ax = world_map(world, ax=ax)
    states = walk.states if walk.next_states is None else [*walk.states, *walk.next_states[-1:]]
    ax.plot(*world.cells(states).T, c=INK, lw=1.1, zorder=1.8)
    return ax


def lotteries(maps: Mapping[str, GridWorld]) -> Figure:
    """Draw small maps side by side.

    Args:
        maps: each map, by the name to put above it.

    Returns:
        The figure.

    >>> figure = pb.plots.asking.lotteries({"mud or nothing?": pb.irl.asking.lottery_map("mud")})
    """
    figure, cells = panels(1, len(maps), height=2.6)
    for (name, world), ax in zip(maps.items(), cells, strict=True):
        world_map(world, legend=ax is cells[-1], ax=ax)
        ax.set_title(plain(name), size=10)
    return figure


def gains(
    world: GridWorld,
    beliefs: Mapping[str, np.ndarray],
    *,
    seen: Iterable[int] = (),
) -> Figure:
    """Draw what a question in each cell is worth, under several beliefs and on one scale.

    Args:
        world: the map.
        beliefs: each belief's `information_gain`, by the name to put above it.
        seen: states to outline on the last map.

    Returns:
        The figure.

    >>> world = pb.irl.GridWorld.load("default")
    >>> bits = pb.irl.asking.information_gain(world, pb.irl.Uniform().sample(50, 5))
    >>> figure = pb.plots.asking.gains(world, {"knowing nothing": bits})
    """
    figure, cells = panels(1, len(beliefs), height=3.8)
    scale = Normalize(0, max(bits.max() for bits in beliefs.values()))
    for (name, bits), ax in zip(beliefs.items(), cells, strict=True):
        askable = np.where(world.mdp.terminal, np.nan, bits)
        cell_heatmap(world, askable, label="expected bits", scale=scale, ax=ax)
        ax.set_title(plain(name), size=10)
        ax.child_axes[0].set_visible(ax is cells[-1])
    for state in sorted(set(seen)):
        corner = tuple(world.cells(state) - 0.42)
        cells[-1].add_patch(Rectangle(corner, 0.84, 0.84, fill=False, ec="white", zorder=3))
    return figure


def routes(
    world: GridWorld,
    visited: Sequence[np.ndarray],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bundle of routes. A line is as wide, and an end as large, as its share of them.

    Args:
        world: the map.
        visited: the states of each route, as `likeliest_routes` gives them.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> world = pb.irl.GridWorld.load("default")
    >>> allowed = pb.irl.asking.likeliest_routes(world, pb.irl.Uniform().sample(20, 5))
    >>> ax = pb.plots.asking.routes(world, allowed)
    """
    ax, shade = world_map(world, legend=False, ax=ax), PALETTE[7]
    links = Counter(
        link
        for route in visited
        for link in sorted({(min(move), max(move)) for move in pairwise(route)})
    )
    widths = [0.3 + 5 * count / len(visited) for count in links.values()]
    lines = LineCollection([world.cells(link) for link in links], lw=widths, capstyle="round")
    ax.add_collection(lines, autolim=False).set(color=shade, zorder=4)
    ends, counts = np.unique([route[-1] for route in visited], return_counts=True)
    x, y = world.cells(ends).T
    ax.scatter(x, y, s=150 * counts / len(visited), color=shade, zorder=4)
    return ax


def race(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    *,
    guess: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how fast each method drives a loss down: means on log axes, with 95% intervals.

    The intervals are by bootstrap, so that they stay positive.

    Args:
        table: a row for each run, method and cost.
        x: the column of costs. A method with only one is a point.
        y: the column of losses.
        hue: the column that names the method.
        guess: the loss before any observation, drawn as a level.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> table = pd.DataFrame({"actions": [1, 1, 8, 8], "loss": [3, 2, 1, 0.5], "method": "mine"})
    >>> ax = pb.plots.asking.race(table, "actions", "loss", "method")
    """
    ax, names = axes(ax, height=4.2), table[hue].map(plain).rename(None)
    markers = dict(zip(names.unique(), cycle("osD^v<>")))
    look = {"palette": colours(markers), "markers": markers, "dashes": False, "ms": 7}
    sns.lineplot(table, x=x, y=y, hue=names, style=names, err_style="bars", seed=0, ax=ax, **look)
    if guess is not None:
        ax.axhline(guess, color=MUTED, ls="--", lw=1.2, label="a random reward")
    ax.set(xscale="log", xlabel=plain(x), ylabel=plain(y))
    ax.set_yscale("log" if (table[y] > 0).any() else "linear")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
