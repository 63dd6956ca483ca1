"""The walls of any grid of (x, y) cells."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from pacbook.plots.style import PAGE_WIDTH, WALL, axes


def walls(blocked: np.ndarray, *, ax: Axes | None = None) -> Axes:
    """Draw a bool array indexed [x, y], with cell (x, y) centred on that point."""
    width, height = blocked.shape
    ax = axes(ax, height=min(PAGE_WIDTH * height / width + 0.5, 5))
    solid = np.ma.masked_where(~blocked.T, blocked.T)
    ax.imshow(solid, cmap=ListedColormap([WALL]), origin="lower", interpolation="nearest", zorder=1)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax
