"""Visits and routes, drawn among the walls."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pacbook.plots import grid
from pacbook.plots.diversity.multiples import multiples
from pacbook.plots.style import INK, PAGE_WIDTH, SEQUENTIAL, panels, plain
from pacbook.reach import index_states
from pacbook.trajectories import Episodes, as_trajectories

_OVERLAID = 8
_SINGLED_OUT = 3
_ARROWS = 14
_PALE_WALLS = 0.22  # so that the dark end of the colour scale stands out against them


def occupancy(trajectories: Episodes, walls: np.ndarray, *, ax: Axes | None = None) -> Axes:
    """The mean number of visits to each cell in an episode. Cells never visited are white.

    Args:
        trajectories: episodes of (x, y) cells.
        walls: their maze, indexed [x, y].
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.diversity.occupancy([[(0, 0), (1, 0)]], np.zeros((3, 2), bool))
    """
    episodes = cells_of(trajectories, walls)
    visits = np.zeros(walls.shape)
    np.add.at(visits, tuple(np.concatenate(episodes).T), 1)
    ax = maze(walls, ax)
    image = ax.imshow(
        np.ma.masked_equal(visits.T, 0) / len(episodes), cmap=SEQUENTIAL, vmin=0, origin="lower"
    )
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="visits an episode")
    return ax


def overlay(trajectories: Episodes, walls: np.ndarray) -> Figure:
    """Eight episodes side by side in each corridor, coloured by time, and three of them alone.

    Args:
        trajectories: episodes of (x, y) cells.
        walls: their maze, indexed [x, y].

    Returns:
        The figure.

    Example:
        >>> figure = pb.plots.diversity.overlay([[(0, 0), (1, 0)]], np.zeros((3, 2), bool))
    """
    episodes = cells_of(trajectories, walls)
    rows = np.linspace(0, len(episodes) - 1, min(len(episodes), _OVERLAID)).astype(int)
    tall = min(PAGE_WIDTH * walls.shape[1] / walls.shape[0], 4)
    figure, cells = panels(
        2, _SINGLED_OUT, height=1.35 * tall + 1.1, height_ratios=(_SINGLED_OUT, 1)
    )
    for ax in [*cells[:_SINGLED_OUT], *cells[_SINGLED_OUT + len(rows) :]]:
        ax.remove()
    together = maze(walls, figure.add_subplot(cells[-1].get_gridspec()[0, :]))
    for row, shift in zip(rows, np.linspace(-0.38, 0.38, len(rows) + 2)[1:], strict=False):
        strand(episodes[row] + shift, together, width=1.5)
    for row, ax in zip(rows, cells[_SINGLED_OUT:], strict=False):
        route(episodes[row], walls, f"one episode, of {len(episodes[row]) - 1} steps", ax)
    _time_key(figure)
    return figure


def routes(named: Mapping[str, ArrayLike], walls: np.ndarray, *, columns: int = 2) -> Figure:
    """A small maze for each named sequence of cells, coloured by time, with arrows.

    Args:
        named: for each panel's title, an episode of (x, y) cells.
        walls: their maze, indexed [x, y].
        columns: the number of panels in a row.

    Returns:
        The figure.

    Example:
        >>> figure = pb.plots.diversity.routes({"east": [(0, 0), (1, 0)]}, np.zeros((3, 2), bool))
    """
    episodes = cells_of(list(named.values()), walls)
    figure, cells = multiples(len(named), columns, walls.shape[1] / walls.shape[0], 0.9)
    for name, episode, ax in zip(named, episodes, cells, strict=True):
        route(episode, walls, name, ax)
    _time_key(figure)
    return figure


def cells_of(trajectories: Episodes, walls: np.ndarray | None) -> Sequence[np.ndarray]:
    if walls is None:
        raise ValueError("this plot needs a grid's walls; pb.plots.data.bundle draws any states")
    runs = as_trajectories(trajectories)
    index_states(runs, walls)  # names any state that is not an open cell
    return [states[:, :2].astype(int) for states in runs]


def maze(walls: np.ndarray, ax: Axes | None) -> Axes:
    ax = grid.walls(walls, ax=ax)
    ax.images[-1].set_alpha(_PALE_WALLS)
    return ax


def route(cells: np.ndarray, walls: np.ndarray, name: object, ax: Axes) -> None:
    """One episode, with arrows. It drifts as time passes, so a way walked twice shows twice."""
    maze(walls, ax).set_title(plain(name), size=9)
    points = cells + np.linspace(-0.3, 0.3, len(cells))[:, None]
    strand(points, ax, width=1.8)
    moves = np.flatnonzero(np.diff(cells, axis=0).any(axis=1))
    if not len(moves):
        return
    steps = moves[:: -(-len(moves) // _ARROWS)]
    headings = cells[steps + 1] - cells[steps]
    ax.quiver(
        *((points[steps] + points[steps + 1]) / 2).T,
        *(headings / np.linalg.norm(headings, axis=1, keepdims=True)).T,
        (steps + 1) / (len(cells) - 1),
        cmap=SEQUENTIAL,
        clim=(0, 1),
        pivot="middle",
        units="inches",
        scale=10,
        width=0.02,
        headwidth=5,
        zorder=3,
    )


def strand(points: np.ndarray, ax: Axes, width: float) -> None:
    """A line from a dot to a cross, coloured by time."""
    steps = list(np.stack([points[:-1], points[1:]], axis=1))
    time = np.linspace(0, 1, len(points))[1:]
    line = LineCollection(steps, array=time, cmap=SEQUENTIAL, clim=(0, 1), capstyle="round")
    ax.add_collection(line, autolim=False).set(lw=width, zorder=3)
    ends = *points[0], "o", *points[-1], "X"
    ax.plot(*ends, color=INK, mec="white", mew=0.5, ms=3 + 2 * width, zorder=4)


def _time_key(figure: Figure) -> None:
    key = figure.colorbar(
        ScalarMappable(cmap=SEQUENTIAL), ax=figure.axes, location="bottom", shrink=0.4, pad=0.03
    )
    key.set_ticks([0, 0.5, 1], labels=["start (dot)", "time", "end (cross)"], fontsize=9)
