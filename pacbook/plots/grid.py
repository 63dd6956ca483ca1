"""Walls and paths on any grid of (x, y) cells."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from pacbook.plots.style import INK, PAGE_WIDTH, SEQUENTIAL, WALL, axes


def walls(blocked: np.ndarray, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a bool array indexed [x, y], with cell (x, y) centred on that point."""
    width, height = blocked.shape
    ax = axes(ax, title=title, height=min(PAGE_WIDTH * height / width + 0.5, 5))
    solid = np.ma.masked_where(~blocked.T, blocked.T)
    ax.imshow(solid, cmap=ListedColormap([WALL]), origin="lower", interpolation="nearest", zorder=1)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax


def path(
    cells: ArrayLike, ax: Axes, *, colour: str | None = None, width: float = 2.0
) -> LineCollection:
    """Draw a walk from a dot to a cross, coloured from 0 to 1 by time unless given a colour.

    The line drifts across each cell as time passes, so a corridor walked twice shows two lines.
    """
    points = np.asarray(cells, dtype=float)
    time = np.linspace(0, 1, len(points))
    points = points + 0.6 * (time[:, None] - 0.5)
    line = LineCollection(
        list(np.stack([points[:-1], points[1:]], axis=1)), lw=width, capstyle="round", zorder=3
    )
    if colour is None:
        line.set(array=time[1:], cmap=SEQUENTIAL, clim=(0, 1))
    else:
        line.set_color(colour)
    ax.add_collection(line, autolim=False)
    for point, marker in ((points[0], "o"), (points[-1], "X")):
        ax.plot(*point, marker, color=INK, mec="white", mew=0.6, ms=3 + 2 * width, zorder=4)
    return line
