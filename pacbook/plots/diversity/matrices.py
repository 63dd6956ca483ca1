"""Similarity matrices as pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pacbook.diversity import Diversity, Modes
from pacbook.plots.diversity.multiples import multiples, wrapped
from pacbook.plots.style import SEQUENTIAL, axes

_PIXELS = 1000  # no page shows more rows than this
_MODES_NAMED = 8
_SHADES = colormaps[SEQUENTIAL].resampled(15)  # easier to read off, and a smaller file


def similarity(
    result: Diversity | Modes,
    *,
    order: np.ndarray | None = None,
    label: str = "episode",
    ax: Axes | None = None,
) -> Axes:
    """The matrix K, with its rows in `order`. `Modes` are ordered by mode, and each is framed.

    Args:
        result: what a score or `modes` returned.
        order: the episodes to show, by number; by default all, as they came.
        label: the name of both axes.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.diversity.similarity(pb.tvs([[0, 1, 2], [0, 3, 2], [0, 1, 2]]))
    """
    ax = axes(ax, width=5.2, height=4.4)
    _matrix(result, order, label, ax)
    ax.figure.colorbar(ax.images[0], ax=ax, label="similarity")
    return ax


def similarities(
    results: Mapping[Any, Diversity | Modes],
    *,
    orders: Mapping[Any, np.ndarray] | None = None,
    label: str = "episode",
) -> Figure:
    """A matrix for each name, with its score, on one colour scale.

    Args:
        results: for each name, what a score or `modes` returned.
        orders: for any of the names, the order of its episodes.
        label: what the rows and columns are.

    Returns:
        The figure.

    Example:
        >>> figure = pb.plots.diversity.similarities({"mine": pb.tvs([[0, 1, 2], [0, 3, 2]])})
    """
    figure, cells = multiples(len(results), 3 if len(results) in (5, 6) else 4, 0.85, 0.7)
    for ax, (name, result) in zip(cells, results.items(), strict=True):
        score = (result.result if isinstance(result, Modes) else result).score
        _matrix(result, (orders or {}).get(name), label, ax)
        ax.set_title(wrapped(f"{name}: {score:.1f}", 21), size=10)
        shared = ax.get_xlabel()
        ax.set(xlabel="", ylabel="", xticks=[], yticks=[])
    figure.supxlabel(f"rows and columns: {shared}", fontsize=10)
    figure.colorbar(cells[0].images[0], ax=list(cells), label="similarity", shrink=0.8)
    return figure


def _matrix(result: Diversity | Modes, order: np.ndarray | None, label: str, ax: Axes) -> None:
    if isinstance(result, Modes):
        _matrix(result.result, result.order, f"{label}, by mode", ax)
        _frame_modes(result, ax)
        return
    rows = np.arange(len(result)) if order is None else np.asarray(order)
    shown, edge = rows[:: -(-len(rows) // _PIXELS)], len(rows) - 0.5
    picture = result.distinct[np.ix_(result.kinds[shown], result.kinds[shown])]
    extent = (-0.5, edge, edge, -0.5)
    ax.imshow(picture, cmap=_SHADES, vmin=0, vmax=1, extent=extent, interpolation="nearest")
    ax.set(xlabel=label, ylabel=label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _frame_modes(found: Modes, ax: Axes) -> None:
    sizes = found.table["episodes"].head(_MODES_NAMED)
    starts = sizes.cumsum() - sizes - 0.5
    ax.bar(starts, sizes, sizes, starts, align="edge", fill=False, ec="white", lw=0.9)
    roomy = sizes >= 0.035 * len(found.labels)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks((starts + sizes / 2)[roomy], [str(mode) for mode in sizes.index[roomy]])
