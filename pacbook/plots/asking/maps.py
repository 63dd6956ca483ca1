"""Designed maps, the worth of each question, and bundles of routes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import GridWorld
from pacbook.plots.irl import cell_heatmap, world_map
from pacbook.plots.style import INK, PALETTE, panels


def corridor_walk(walk: Demonstration, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """A walk along a `CorridorMap`, as one line."""
    world = walk.world
    if not isinstance(world, GridWorld) or walk.next_states is None:
        raise TypeError("give the demonstration of ask_corridors")
    ax = world_map(world, title=title, ax=ax)
    ax.plot(
        *world.cells(np.append(walk.states, walk.next_states[-1:])).T, c=INK, lw=1.1, zorder=1.8
    )
    return ax


def lotteries(maps: Mapping[str, GridWorld], *, title: str | None = None) -> Figure:
    """Small maps side by side, each under its name."""
    figure, grid = panels(1, len(maps), title=title, height=2.6)
    for (name, world), ax in zip(maps.items(), grid, strict=True):
        world_map(world, legend=ax is grid[-1], title=name, ax=ax)
    return figure


def gains(
    world: GridWorld,
    beliefs: Mapping[str, np.ndarray],
    *,
    seen: Iterable[int] = (),
    title: str | None = None,
) -> Figure:
    """Each cell's `information_gain` under each named belief. The last outlines the states seen."""
    figure, grid = panels(1, len(beliefs), title=title, height=3.8)
    states = np.flatnonzero(~world.mdp.terminal).tolist()
    scale = Normalize(0, max(bits.max() for bits in beliefs.values()))
    for (name, bits), ax in zip(beliefs.items(), grid, strict=True):
        by_cell = {state: bits[state] for state in states}
        cell_heatmap(world, by_cell, label="expected bits", scale=scale, title=name, ax=ax)
        ax.child_axes[0].set_visible(ax is grid[-1])
    for state in sorted(set(seen)):
        corner = tuple(world.cells(state) - 0.42)
        grid[-1].add_patch(Rectangle(corner, 0.84, 0.84, fill=False, ec="white", zorder=3))
    return figure


def routes(
    world: GridWorld,
    visited: Sequence[np.ndarray],
    *,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Routes, given as states. A line is as wide as the share of them that use it.

    A dot marks where routes end, and its area is their share.
    """
    ax = world_map(world, legend=False, title=title, ax=ax)
    links = Counter(
        link
        for route in visited
        for link in sorted({(min(move), max(move)) for move in pairwise(route)})
    )
    look: dict[str, Any] = {"color": PALETTE[7], "zorder": 4}
    for link, count in links.items():
        width = 0.3 + 5 * count / len(visited)
        ax.plot(*world.cells(link).T, lw=width, solid_capstyle="round", **look)
    ends, counts = np.unique([route[-1] for route in visited], return_counts=True)
    x, y = world.cells(ends).T
    ax.scatter(x, y, s=150 * counts / len(visited), **look)
    return ax
