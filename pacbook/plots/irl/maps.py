"""What is drawn on a grid world: features, policies, demonstrations and a number for each cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import CenteredNorm, Normalize, to_rgb
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pacbook.irl import Demonstration, GridWorld, Posterior
from pacbook.irl.model.gridworld import MOVES
from pacbook.irl.model.maps import row_label
from pacbook.irl.model.world import Weights, World
from pacbook.mdp import greedy
from pacbook.plots import grid
from pacbook.plots.irl.posteriors import as_drawn, state_checks
from pacbook.plots.style import DIVERGING, INK, MUTED, PALETTE, SEQUENTIAL, axes, panels, plain

_LOOKS = {
    "treasure": (PALETTE[4], "*"),
    "bomb": (PALETTE[6], "o"),
    "mud": ("#8c6d46", "s"),
    "water": (PALETTE[5], "d"),
    "mountain": (PALETTE[2], "^"),
}
_MARKERS = "osd^*vPXhp"
_LEGIBLE_FEATURES = 20  # more, such as one for each cell, are left off the map
_MISTAKE = PALETTE[1]
_SQUARE = np.array([(0, -0.5), (1, -0.5), (1, 0.5), (0, 0.5)])
_ARROW: dict[str, Any] = {"units": "xy", "scale": 1, "pivot": "mid", "zorder": 4}
_ARROW |= {"headwidth": 4, "headlength": 3.5, "headaxislength": 3.2}


def world_map(world: GridWorld, *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """Draw each cell's features, with terminal cells framed and the start ringed.

    Args:
        world: the map. More than 20 features are not marked.
        legend: whether to name the features beside it.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes, with cell (x, y) centred on that point.

    >>> ax = pb.plots.irl.world_map(pb.irl.GridWorld.load("default"))
    """
    ax = _board(world, ax, faint=False)
    if world.start is not None:
        size = (0.5 * _cell_points(world, ax)) ** 2
        x, y = world.cells(world.start)
        ax.scatter(x, y, size, fc="none", ec=INK, lw=1.5, label="start", zorder=3)
    return _legend(ax) if legend else ax


def policy(
    world: GridWorld,
    weights: Weights,
    *,
    against: Weights | None = None,
    values: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the optimal action of each cell as an arrow.

    Args:
        world: the map.
        weights: the one reward whose policy is drawn.
        against: other weights. Arrows that differ from their policy are larger, and orange.
        values: whether to colour the cells by their optimal values.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> world = pb.irl.GridWorld.load("default")
    >>> ax = pb.plots.irl.policy(world, [1, -1, -0.2, -0.4, -0.6], values=True)
    """
    q = world.q_values(weights)
    if q.ndim != 2:
        raise ValueError("a policy is drawn for one weight vector")
    ax = _board(world, ax, fill=not values)
    if values:
        _signed(ax, q.max(axis=1).reshape(world.shape), "value V")
    states = np.flatnonzero(~world.mdp.terminal)
    actions = greedy(q)[states]
    differs = actions != (actions if against is None else world.policy(against)[states])
    _arrows(ax, world.cells(states), 0.5 * MOVES[actions], differs)
    return ax


def stochastic_policy(world: GridWorld, chances: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw an arrow for each action of each cell, as long as its chance.

    Args:
        world: the map.
        chances: `[state, action]`, such as `posterior.predict(world)` or `tutor.probabilities`.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes. A sure action reaches the edge of its cell.

    >>> world = pb.irl.GridWorld.load("default")
    >>> tutor = pb.irl.Tutor(world, [1, -1, -0.2, -0.4, -0.6], likelihood=pb.irl.Boltzmann(10))
    >>> ax = pb.plots.irl.stochastic_policy(world, tutor.probabilities)
    """
    table = np.asarray(chances, dtype=float)
    if table.shape != world.mdp.legal.shape:
        raise ValueError(f"chances are [state, action], {world.mdp.legal.shape}, not {table.shape}")
    ax = _board(world, ax)
    states, actions = np.nonzero((table > 0.01) & ~world.mdp.terminal[:, None])
    vectors = 0.5 * table[states, actions, None] * MOVES[actions]
    _arrows(ax, world.cells(states) + vectors / 2, vectors, np.zeros(len(states), dtype=bool))
    return ax


def demonstration(
    shown: Demonstration,
    *,
    weights: Weights | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the chosen actions as arrows, and the path that was taken.

    Args:
        shown: a demonstration on a `GridWorld`.
        weights: a reward. Actions that are not optimal for it are orange.
        legend: whether to name the features beside the map.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6])
    >>> ax = pb.plots.irl.demonstration(tutor.demonstrate("D7"), weights=tutor.weights)
    """
    world = on_grid(shown.world)
    ax = _board(world, ax)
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
    _arrows(ax, here + drift[:-1], 0.4 * MOVES[shown.actions], wrong)
    return _legend(ax) if legend else ax


def cell_heatmap(
    world: GridWorld,
    by_cell: Mapping[str, float] | Mapping[int, float] | np.ndarray,
    *,
    label: str,
    scale: Normalize | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a number for each cell as a colour, and as text where the cells are large enough.

    Args:
        world: the map.
        by_cell: an array over the states, or a dict or Series for some cells. NaN is left blank.
        label: what the numbers are, for the colour bar.
        scale: the numbers' range of colours, to share between maps.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> world = pb.irl.GridWorld.load("default")
    >>> ax = pb.plots.irl.cell_heatmap(world, {"A2": 0.1, "E4": 0.7}, label="value lost")
    """
    ax, heights = _board(world, ax, fill=False), np.full(world.shape, np.nan)
    if isinstance(by_cell, np.ndarray):
        heights[~world.walls] = by_cell.reshape(world.shape)[~world.walls]
    else:
        for cell, height in by_cell.items():
            heights.flat[world.state_index(cell)] = height
    image = ax.imshow(heights.T, SEQUENTIAL, scale, origin="lower", zorder=2.5)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=plain(label))
    if _cell_points(world, ax) > 20:
        digits = 1 if (np.abs(heights) >= 1).any() else 2
        for x, y in np.argwhere(np.isfinite(heights)):
            ink = "white" if np.asarray(image.norm(heights[x, y])) < 0.55 else INK
            ax.text(x, y, f"{heights[x, y]:z.{digits}f}", c=ink, ha="center", va="center", size=8.5)
    return ax


def reward_map(
    world: GridWorld,
    posterior: Posterior,
    *,
    truth: ArrayLike | None = None,
    relative: bool = False,
    level: float = 0.9,
) -> Figure:
    """Draw each cell's posterior mean reward, and beside it how unsure that is.

    Args:
        world: a map with the posterior's features, be they few or one for each cell.
        posterior: the belief about their weights.
        truth: the true weights, for a panel of their own. They are scaled as the draws are.
        relative: whether to measure each reward from the map's mean. Where no cell is terminal,
            no choice can show a constant added to all, and this leaves that doubt out.
        level: the share of the posterior inside the interval whose width is drawn.

    Returns:
        The figure: the truth if given, the mean, and the interval's width.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> posterior = pb.irl.exact_posterior(world, [("A2", "LEFT")], step=0.5)
    >>> figure = pb.plots.irl.reward_map(world, posterior)
    """
    if posterior.feature_names != world.feature_names:
        raise ValueError("the posterior is about other features than this map's")
    features = world.cell_features[~world.walls]
    features = features - relative * features.mean(axis=0)
    shown = {} if truth is None else {"true reward": features @ as_drawn(truth, posterior)}
    shown["posterior mean"] = features @ posterior.mean
    ends = np.quantile(posterior.draw(1000) @ features.T, [0.5 - level / 2, 0.5 + level / 2], 0)
    figure, cells = panels(1, len(shown) + 1, height=3.9 - 0.5 * len(shown))
    reach, heights = np.abs(list(shown.values())).max(), np.full(world.shape, np.nan)
    for (name, rewards), ax in zip(shown.items(), cells, strict=False):
        heights[~world.walls] = rewards
        _signed(_board(world, ax, fill=False), heights, "", reach)
        ax.set_title(name, size=10)
    heights[~world.walls] = ends[1] - ends[0]
    cell_heatmap(world, heights, label="", scale=Normalize(0), ax=cells[-1])
    cells[-1].set_title(f"width of its {level:.0%} interval", size=10)
    state_checks(figure.supxlabel(" "), posterior)
    return figure


def on_grid(world: World) -> GridWorld:
    if not isinstance(world, GridWorld):
        raise TypeError(f"only a GridWorld can be drawn as a map, not {world!r}")
    return world


def feature_looks(world: GridWorld) -> list[tuple[str, str]]:
    """A colour and a marker for each feature."""
    if set(world.feature_names) <= _LOOKS.keys():
        return [_LOOKS[name] for name in world.feature_names]
    features = range(len(world.feature_names))
    return [(PALETTE[i % len(PALETTE)], _MARKERS[i % len(_MARKERS)]) for i in features]


def tint(colour: str) -> np.ndarray:
    """A pale shade of a colour, to draw on."""
    return 0.65 + 0.35 * np.array(to_rgb(colour))


def _board(world: GridWorld, ax: Axes | None, *, faint: bool = True, fill: bool = True) -> Axes:
    width, height = on_grid(world).shape
    ax = axes(ax, height=min(6 * height / width + 1, 4.2))
    grid.walls(world.walls, ax=ax)
    every = -(-max(world.shape) // 12)
    columns, rows = range(0, width, every), range(0, height, every)
    ax.set_xticks(columns, [str(x + 1) for x in columns])
    ax.set_yticks(rows, [row_label(y) for y in rows])
    ax.tick_params(length=0, labelcolor=MUTED)
    lines = {"color": "#cccccc", "lw": 0.6 / every, "clip_on": False, "zorder": 1.5}
    ax.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, **lines)
    ax.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, **lines)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(-0.5, height - 0.5))
    if len(world.feature_names) <= _LEGIBLE_FEATURES:
        _features(world, ax, faint, fill)
    if world.terminal.any():
        ends = np.argwhere(world.terminal)[:, None] + (_SQUARE - (0.5, 0)) * 0.94
        frames = PolyCollection(list(ends), fc="none", ec=INK, lw=1.3, label="terminal", zorder=2)
        ax.add_collection(frames, False)
    return ax


def _features(world: GridWorld, ax: Axes, faint: bool, fill: bool) -> None:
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


def _signed(ax: Axes, heights: np.ndarray, label: str, reach: float | None = None) -> None:
    """Only the paler middle of the colours is used, so that arrows and markers stay legible."""
    shown = np.ma.masked_invalid(heights.T)
    reach = float(reach or np.abs(shown).max() or 1)
    image = ax.imshow(shown, DIVERGING, CenteredNorm(0, 1.4 * reach), origin="lower")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=label)
    bar.ax.set_ylim(-reach, reach)


def _arrows(ax: Axes, middles: np.ndarray, vectors: np.ndarray, marked: np.ndarray) -> None:
    for chosen, colour, width in ((~marked, INK, 0.045), (marked, _MISTAKE, 0.08)):
        if chosen.any():
            arrows = *middles[chosen].T, *vectors[chosen].T
            ax.quiver(*arrows, color=colour, width=width, **_ARROW)


def _cell_points(world: GridWorld, ax: Axes) -> float:
    """Roughly a cell's side, in points."""
    return 72 / ax.figure.dpi * min(*(np.divide(ax.bbox.size, world.shape)), 60)


def _legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        legend = ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), labelspacing=0.8)
        for handle in legend.legend_handles:
            if isinstance(handle, PathCollection):
                handle.set_sizes([70])
    return ax
