"""A grid world's features, values, policies and demonstrations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import CenteredNorm, Normalize, to_rgb

from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import MOVES, GridWorld
from pacbook.irl.model.maps import row_label
from pacbook.irl.model.world import Weights
from pacbook.mdp import greedy
from pacbook.plots import grid
from pacbook.plots.style import DIVERGING, INK, MUTED, PALETTE, SEQUENTIAL, axes, plain

_LOOKS = {
    "treasure": (PALETTE[4], "*"),
    "bomb": (PALETTE[6], "o"),
    "mud": ("#8c6d46", "s"),
    "water": (PALETTE[5], "d"),
    "mountain": (PALETTE[2], "^"),
}
_MARKERS = "osd^*vPXhp"
_MISTAKE = PALETTE[1]
_SQUARE = np.array([(0, -0.5), (1, -0.5), (1, 0.5), (0, 0.5)])


def feature_looks(world: GridWorld) -> list[tuple[str, str]]:
    """A colour and a marker for each feature."""
    if set(world.feature_names) <= _LOOKS.keys():
        return [_LOOKS[name] for name in world.feature_names]
    features = range(len(world.feature_names))
    return [(PALETTE[i % len(PALETTE)], _MARKERS[i % len(_MARKERS)]) for i in features]


def tint(colour: str) -> np.ndarray:
    """A pale shade of a colour, to draw on."""
    return 0.65 + 0.35 * np.array(to_rgb(colour))


def world_map(
    world: GridWorld, *, legend: bool = True, title: str | None = None, ax: Axes | None = None
) -> Axes:
    """Each cell's features, with terminal cells framed and the start ringed."""
    ax = _board(world, title, ax)
    _features(world, ax, faint=False)
    if world.start is not None:
        ring: dict[str, Any] = {
            "s": (0.5 * _cell_points(world, ax)) ** 2,
            "fc": "none",
            "ec": INK,
            "lw": 1.5,
        }
        ax.scatter(*world.cells(world.start), label="start", zorder=3, **ring)
    return _legend(ax) if legend else ax


def policy(
    world: GridWorld,
    weights: Weights,
    *,
    against: Weights | None = None,
    values: bool = False,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The optimal action in each cell, over the map, or with `values` over the optimal values.

    Arrows that differ from the policy of the weights `against` are larger, and orange.
    """
    ax, q = _board(world, title, ax), world.q_values(weights)
    if q.ndim != 2:
        raise ValueError("a policy is drawn for one weight vector")
    if values:
        heights = np.ma.masked_invalid(q.max(axis=1).reshape(world.shape).T)
        # Only the paler middle of the colours is used, so that the arrows stay legible.
        reach = float(np.abs(heights).max()) or 1.0
        image = ax.imshow(heights, DIVERGING, CenteredNorm(0, 1.4 * reach), origin="lower")
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="value V")
        bar.ax.set_ylim(-reach, reach)
    _features(world, ax, faint=True, fill=not values)
    states = np.flatnonzero(~world.mdp.terminal)
    actions = greedy(q)[states]
    differs = actions != (actions if against is None else world.policy(against)[states])
    _arrows(ax, world.cells(states), actions, differs)
    return ax


def demonstration(
    shown: Demonstration,
    *,
    weights: Weights | None = None,
    legend: bool = True,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The chosen actions as arrows, and the path taken. Given `weights`, mistakes are orange."""
    world = shown.world
    if not isinstance(world, GridWorld):
        raise TypeError("only a demonstration on a GridWorld can be drawn")
    ax = _board(world, title, ax)
    _features(world, ax, faint=True)
    # Later steps sit a little further across the cell, so that repeated visits all show.
    drift = np.linspace(-0.22, 0.22, len(shown) + 1)[:, None] * [1, -1]
    here = world.cells(shown.states)
    there = (
        np.roll(here, -1, axis=0) if shown.next_states is None else world.cells(shown.next_states)
    )
    joined = np.abs(there - here).sum(axis=1) <= 1
    joined[-1:] &= shown.next_states is not None
    segments = np.stack([here + drift[:-1], there + drift[1:]], axis=1)[joined]
    ax.add_collection(LineCollection(list(segments), color=MUTED, lw=1, label="path"), False)
    wrong = np.zeros(len(shown), dtype=bool)
    if weights is not None:
        q = world.q_values(weights)[shown.states]
        wrong = q[np.arange(len(shown)), shown.actions] < q.max(axis=1)
        ax.scatter([], [], c=_MISTAKE, marker=">", label="mistake")
    _arrows(ax, here + drift[:-1], shown.actions, wrong, length=0.4)
    return _legend(ax) if legend else ax


def cell_heatmap(
    world: GridWorld,
    by_cell: Mapping[Any, float],
    *,
    label: str,
    scale: Normalize | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A number for some of the cells, as a colour and as text, over the map."""
    ax = _board(world, title, ax)
    _features(world, ax, faint=True, fill=False)
    heights = np.full(world.shape, np.nan)
    for cell, height in dict(by_cell).items():
        heights[tuple(world.cells(world.state_index(cell)))] = height
    image = ax.imshow(heights.T, SEQUENTIAL, scale, origin="lower", zorder=2.5)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=plain(label))
    digits = 1 if np.nanmax(np.abs(heights)) >= 1 else 2
    for x, y in np.argwhere(np.isfinite(heights)):
        ink = "white" if np.asarray(image.norm(heights[x, y])) < 0.55 else INK
        ax.text(x, y, f"{heights[x, y]:z.{digits}f}", c=ink, ha="center", va="center", size=8.5)
    return ax


def _board(world: GridWorld, title: str | None, ax: Axes | None) -> Axes:
    width, height = world.shape
    ax = axes(ax, height=min(6 * height / width + 1, 4.2))
    grid.walls(world.walls, title=title, ax=ax)
    every = -(-max(world.shape) // 12)
    columns, rows = range(0, width, every), range(0, height, every)
    ax.set_xticks(columns, [str(x + 1) for x in columns])
    ax.set_yticks(rows, [row_label(y) for y in rows])
    ax.tick_params(length=0, labelcolor=MUTED)
    lines = {"color": "#cccccc", "lw": 0.6 / every, "clip_on": False, "zorder": 1.5}
    ax.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, **lines)
    ax.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, **lines)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(-0.5, height - 0.5))
    return ax


def _features(world: GridWorld, ax: Axes, *, faint: bool, fill: bool = True) -> None:
    """A cell is split into a stripe for each of its features. Faint markers sit at its top."""
    present = world.cell_features != 0
    counts, ranks = present.sum(axis=2), present.cumsum(axis=2) - 1
    size = _cell_points(world, ax) * (0.17 if faint else 0.36)
    for feature, (colour, marker) in enumerate(feature_looks(world)):
        x, y = np.nonzero(present[..., feature])
        width = 1 / counts[x, y]
        left = x - 0.5 + width * ranks[x, y, feature]
        if fill:
            corners = np.stack(
                [left[:, None] + width[:, None] * _SQUARE[:, 0], y[:, None] + _SQUARE[:, 1]], 2
            )
            ax.add_collection(PolyCollection(list(corners), fc=tint(colour), lw=0), False)
        ax.scatter(
            left + (0.17 if faint else width / 2),
            y + 0.33 * faint,
            s=(size * (1.7 if marker == "*" else 1)) ** 2,
            c=colour,
            marker=marker,
            lw=0,
            label=plain(world.feature_names[feature]),
            zorder=2,
        )
    ends = [cell + (_SQUARE - (0.5, 0)) * 0.94 for cell in np.argwhere(world.terminal)]
    if ends:
        frames = PolyCollection(ends, fc="none", ec=INK, lw=1.3, label="terminal", zorder=2)
        ax.add_collection(frames, False)


def _arrows(
    ax: Axes,
    places: np.ndarray,
    actions: np.ndarray,
    marked: np.ndarray,
    length: float = 0.5,
) -> None:
    for chosen, colour, weight in ((~marked, INK, 0.045), (marked, _MISTAKE, 0.08)):
        if chosen.any():
            shape: dict[str, Any] = {
                "width": weight,
                "headwidth": 4,
                "headlength": 3.5,
                "headaxislength": 3.2,
            }
            vectors = *places[chosen].T, *(length * MOVES[actions[chosen]]).T
            ax.quiver(*vectors, color=colour, units="xy", scale=1, pivot="mid", zorder=4, **shape)


def _cell_points(world: GridWorld, ax: Axes) -> float:
    """Roughly a cell's side, in points."""
    return 72 / ax.figure.dpi * min(*(np.divide(ax.bbox.size, world.shape)), 60)


def _legend(ax: Axes) -> Axes:
    legend = ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), labelspacing=0.8)
    for handle in legend.legend_handles:
        if handle is not None and hasattr(handle, "set_sizes"):
            handle.set_sizes([70])
    return ax
