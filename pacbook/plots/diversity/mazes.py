"""Visits and routes, drawn among the walls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pacbook.diversity import Modes
from pacbook.plots import grid
from pacbook.plots.diversity.multiples import multiples
from pacbook.plots.style import INK, PAGE_WIDTH, SEQUENTIAL, axes, panels
from pacbook.reach import index_states
from pacbook.trajectories import as_trajectories

_OVERLAID = 8
_SINGLED_OUT = 3
_ARROWS = 14
_PALE_WALLS = 0.22  # so that the dark end of the colour scale stands out against them


def occupancy(
    trajectories: Any, walls: np.ndarray, *, title: str | None = None, ax: Axes | None = None
) -> Axes:
    """The mean number of visits to each cell in an episode. Cells never visited are white."""
    episodes = cells_of(trajectories, walls)
    visits = np.zeros(walls.shape)
    np.add.at(visits, tuple(np.concatenate(episodes).T), 1)
    ax = _maze(walls, title, ax)
    image = ax.imshow(
        np.ma.masked_equal(visits.T, 0) / len(episodes), cmap=SEQUENTIAL, vmin=0, origin="lower"
    )
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="visits an episode")
    return ax


def overlay(trajectories: Any, walls: np.ndarray, *, title: str | None = None) -> Figure:
    """Eight episodes side by side in each corridor, coloured by time, and three of them alone."""
    episodes = cells_of(trajectories, walls)
    rows = np.linspace(0, len(episodes) - 1, min(len(episodes), _OVERLAID)).astype(int)
    tall = min(PAGE_WIDTH * walls.shape[1] / walls.shape[0], 4)
    figure, cells = panels(
        2, _SINGLED_OUT, title=title, height=1.35 * tall + 1.1, height_ratios=(_SINGLED_OUT, 1)
    )
    for ax in [*cells[:_SINGLED_OUT], *cells[_SINGLED_OUT + len(rows) :]]:
        ax.remove()
    together = _maze(walls, None, figure.add_subplot(cells[-1].get_gridspec()[0, :]))
    for row, shift in zip(rows, np.linspace(-0.38, 0.38, len(rows) + 2)[1:], strict=False):
        _strand(episodes[row] + shift, together)
    for row, ax in zip(rows, cells[_SINGLED_OUT:], strict=False):
        route(episodes[row], walls, f"one episode, of {len(episodes[row]) - 1} steps", ax)
    _time_key(figure)
    return figure


def routes(
    named: Mapping[Any, ArrayLike], walls: np.ndarray, *, columns: int = 2, title: str | None = None
) -> Figure:
    """A small maze for each named sequence of cells, coloured by time, with arrows."""
    episodes = cells_of(list(named.values()), walls)
    figure, cells = multiples(len(named), columns, walls.shape[1] / walls.shape[0], title, 0.9)
    for name, episode, ax in zip(named, episodes, cells, strict=True):
        route(episode, walls, name, ax)
    _time_key(figure)
    return figure


def modes(found: Modes, walls: np.ndarray, *, most: int = 6, title: str | None = None) -> Figure:
    """The typical route of each of the `most` commonest modes, with its share and win rate."""
    typical = found.table["typical"].head(most)
    named = {caption(found, mode): found.runs.states[row] for mode, row in typical.items()}
    return routes(
        named, walls, columns=2 if walls.shape[0] > 2 * walls.shape[1] else 3, title=title
    )


def caption(found: Modes, mode: Any) -> str:
    row = found.table.loc[mode]
    wins = f", wins {row['win rate']:.0%}" if "win rate" in row else ""
    return f"Mode {mode}: {row['share']:.{int(row['share'] < 0.01)}%} of episodes{wins}"


def walk(cells: np.ndarray, ax: Axes) -> None:
    """One episode as `grid.path` draws it, with arrowheads along the way."""
    line = grid.path(cells, ax, width=1.8)
    moves = np.flatnonzero(np.diff(cells, axis=0).any(axis=1))
    if not len(moves):
        return
    steps = moves[:: -(-len(moves) // _ARROWS)]
    middles = np.array(line.get_segments())[steps].mean(axis=1)
    headings = cells[steps + 1] - cells[steps]
    ax.quiver(
        *middles.T,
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


def cells_of(trajectories: Any, walls: np.ndarray | None) -> Sequence[np.ndarray]:
    if walls is None:
        raise ValueError("this plot needs a grid's walls; pb.plots.data.bundle draws any states")
    runs = as_trajectories(trajectories)
    index_states(runs, walls)  # names any state that is not an open cell
    return [states[:, :2].astype(int) for states in runs]


def _maze(walls: np.ndarray, title: str | None, ax: Axes | None) -> Axes:
    ax = grid.walls(walls, title=title, ax=ax)
    ax.images[-1].set_alpha(_PALE_WALLS)
    return ax


def route(cells: np.ndarray, walls: np.ndarray, name: object, ax: Axes) -> None:
    walk(cells, _maze(walls, None, axes(ax, title=str(name))))
    ax.title.set_fontsize(9)


def _strand(points: np.ndarray, ax: Axes) -> None:
    steps = list(np.stack([points[:-1], points[1:]], axis=1))
    time = np.linspace(0, 1, len(steps))
    line = LineCollection(steps, array=time, cmap=SEQUENTIAL, clim=(0, 1), lw=1.5, capstyle="round")
    ax.add_collection(line, autolim=False)
    ax.plot(*points[0], "o", *points[-1], "X", color=INK, mec="white", mew=0.4, ms=5, zorder=4)


def _time_key(figure: Figure) -> None:
    key = figure.colorbar(
        ScalarMappable(cmap=SEQUENTIAL), ax=figure.axes, location="bottom", shrink=0.4, pad=0.03
    )
    key.set_ticks([0, 0.5, 1], labels=["start (dot)", "time", "end (cross)"], fontsize=9)
