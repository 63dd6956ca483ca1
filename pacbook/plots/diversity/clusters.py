"""Modes, in a maze or in any other space, and the count of routes at each sigma."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pacbook.checks import whole
from pacbook.diversity import Modes, RouteScore
from pacbook.plots.diversity import mazes
from pacbook.plots.diversity.curves import log_scores
from pacbook.plots.diversity.multiples import multiples, wrapped
from pacbook.plots.style import PALETTE, axes, colours, plain
from pacbook.trajectories import Trajectories

_DRAWN = 300  # episodes, besides those of the mode on show
_MEMBERS = 40
_NAMES_SHOWN = 20
_GREY = "#d4d4d4"


def modes(found: Modes, walls: np.ndarray | None = None, *, most: int = 6) -> Figure:
    """A panel for each of the commonest modes, with its typical episode, share and win rate.

    Args:
        found: what `pb.diversity.modes` returned.
        walls: a maze to draw cells in. Without one, a mode's members stand out among all the
            episodes, in the two principal components if there are more coordinates.
        most: how many modes to draw.

    Returns:
        The figure.

    Example:
        >>> found = pb.diversity.modes([[(0, 0), (5, y), (10, 0)] for y in (4, 4, 4, -4)])
        >>> pb.plots.diversity.modes(found).axes[0].get_title()
        'Mode 1: 75% of episodes'
    """
    typical = found.table["typical"].head(whole("most", most, 1))
    if walls is not None:
        named = {caption(found, mode): runs_of(found).states[row] for mode, row in typical.items()}
        return mazes.routes(named, walls, columns=2 if walls.shape[0] > 2 * walls.shape[1] else 3)
    view = View(runs_of(found))
    figure, cells = multiples(len(typical), 2 if len(typical) == 4 else 3, 0.8, 0.6)
    for ax, (mode, row) in zip(cells, typical.items(), strict=True):
        view.member(found, row, ax)
        ax.set_title(wrapped(caption(found, mode), 32), size=9)
        ax.label_outer()
    return figure


def by_mode(found: Modes, *, ax: Axes | None = None) -> Axes:
    """Up to 300 episodes in one picture, coloured by mode. Those alone in a mode are grey.

    Args:
        found: what `pb.diversity.modes` returned.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes. More than two coordinates are shown by their principal components.

    Example:
        >>> ax = pb.plots.diversity.by_mode(pb.diversity.modes([[0.0, 1.5], [0.0, -1.5]] * 2))
    """
    view, ax = View(runs_of(found)), axes(ax)
    rows = _some(found.order[::-1], _DRAWN)
    sizes = found.table["episodes"]
    shades = [
        PALETTE[(m - 1) % len(PALETTE)] if sizes[m] > 1 else "grey" for m in found.labels[rows]
    ]
    view.draw(rows, shades, ax)
    return ax


def by_sigma(results: RouteScore | Mapping[str, RouteScore], *, ax: Axes | None = None) -> Axes:
    """The route score against sigma, with a dot at each result's own. A plateau is a true count.

    Args:
        results: what `pb.route_score` returned, or that for each of several names.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.diversity.by_sigma(pb.route_score([[0.0, 1.5], [0.0, -1.5]]))
        >>> ax.get_xlabel()
        'sigma (units)'
    """
    ax, named = axes(ax), {"": results} if isinstance(results, RouteScore) else results
    for name, shade in colours(named).items():
        result = named[name]
        ax.plot(*result.by_sigma().to_numpy().T, color=shade, label=wrapped(name))
        ax.plot(result.sigma, result.score, "o", color=shade)
        ax.set(xscale="log", xlabel=plain(f"sigma ({result.unit})"), ylabel=result.measure)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    log_scores(ax)
    ax.grid(axis="y")
    if any(map(str, named)):
        ax.legend()
    return ax


def caption(found: Modes, mode: object) -> str:
    row = found.table.loc[mode]
    wins = f", wins {row['win rate']:.0%}" if "win rate" in row else ""
    return f"Mode {mode}: {row['share']:.{int(row['share'] < 0.01)}%} of episodes{wins}"


def runs_of(found: Modes) -> Trajectories:
    if found.runs is None:
        raise ValueError("a similarity matrix has no paths to draw; use plots.diversity.similarity")
    return found.runs


class View:
    """Episodes of any states as lines in one plane. Numbers and names go against the step."""

    def __init__(self, runs: Trajectories) -> None:
        self._runs, self._usual = runs, _some(np.arange(len(runs)), _DRAWN)
        states = np.concatenate([runs.states[row] for row in self._usual])
        self._names = np.unique(np.concatenate(runs.states)) if states.dtype.kind == "U" else None
        self._axes, self._labels = None, runs.coordinates or ("coordinate 0", "coordinate 1")
        if states.shape[1:] <= (1,) or self._names is not None:
            self._labels = ("step", "state")
        elif states.shape[1] > 2:
            states = _some(states, 10 * _DRAWN).astype(float)
            # Each state counts at most as much as a usual one, so that no wild sample sets an axis.
            self._origin = np.median(states, axis=0)
            offsets = states - self._origin
            lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
            offsets /= np.maximum(lengths / (np.quantile(lengths, 0.9) or 1), 1)
            components = np.linalg.svd(offsets, full_matrices=len(offsets) < 2)[2][:2].T
            self._axes = components * np.sign(components[abs(components).argmax(axis=0), [0, 1]])
            self._labels = ("principal component 1", "principal component 2")
        points = np.concatenate([self.line(row) for row in self._usual])
        low, high = np.quantile(points, [0.01, 0.99], axis=0)
        sane = points[((points >= 2 * low - high) & (points <= 2 * high - low)).all(axis=1)]
        self._corners = [sane.min(axis=0), sane.max(axis=0)]

    def line(self, row: int) -> np.ndarray:
        states = self._runs.states[row]
        if self._labels == ("step", "state"):
            values = states if self._names is None else np.searchsorted(self._names, states)
            return np.c_[np.arange(len(states)), values][:, :2]
        return states.astype(float) if self._axes is None else (states - self._origin) @ self._axes

    def draw(self, rows: np.ndarray, shades: str | list[str], ax: Axes) -> None:
        lines = LineCollection([self.line(row) for row in rows], colors=shades, lw=0.8, alpha=0.7)
        ax.add_collection(lines, autolim=False)
        ax.update_datalim(self._corners)
        ax.autoscale_view()
        ax.set(xlabel=plain(self._labels[0]), ylabel=plain(self._labels[1]))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        if self._names is not None and len(self._names) <= _NAMES_SHOWN:
            ax.set_yticks(range(len(self._names)), map(plain, self._names))

    def member(self, found: Modes, row: int, ax: Axes) -> None:
        """One episode, coloured by time, over the rest of its mode and, in grey, all others."""
        self.draw(self._usual, _GREY, ax)
        self.draw(
            _some(np.flatnonzero(found.labels == found.labels[row]), _MEMBERS), PALETTE[4], ax
        )
        ax.set_autoscale_on(False)
        mazes.strand(self.line(row), ax, width=1.8)


def _some(items: np.ndarray, most: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]
