"""The agents of a comparison, side by side."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from pacbook.diversity import Comparison
from pacbook.diversity.tables import ROUTES, TVS, ends
from pacbook.plots.diversity.multiples import wrapped
from pacbook.plots.style import INK, MUTED, PALETTE, axes, colours, panels, plain

_MARKERS = dict(zip((MUTED, INK, *PALETTE), "oXD>v<s^Pp", strict=True))  # a shape for each colour
_QUALITIES = ("win rate", "return", "score", "length")
_MARK: dict[str, Any] = {"ls": "", "color": INK, "ms": 5}

Standings: TypeAlias = pd.DataFrame | Comparison


def scores(table: Standings) -> Figure:
    """Bars of both scores, with their intervals at the common size, and the TVS's control.

    Args:
        table: what `pb.compare` returned, or some of its rows; or a `Comparison`.

    Returns:
        The figure. It has a panel for `choice` where there were repeats, and marks pooled scores.

    Example:
        >>> table = pb.compare({"mine": [[0, 1, 2], [0, 3, 2]] * 4})
        >>> figure = pb.plots.diversity.scores(table)
    """
    return _bar_panels(_table(table), [TVS, ROUTES, "choice"])


def beside_occupancy(table: Standings) -> Figure:
    """Both scores beside coverage and occupancy entropy, which continuous states do not have.

    Args:
        table: what `pb.compare` returned, or a `Comparison`.

    Returns:
        The figure.

    Example:
        >>> table = pb.compare({"mine": [[0, 1, 2], [0, 3, 2]] * 4})
        >>> figure = pb.plots.diversity.beside_occupancy(table)
    """
    return _bar_panels(_table(table), [TVS, ROUTES, "coverage", "entropy"])


def choice_and_luck(table: Standings, *, ax: Axes | None = None) -> Axes:
    """Each agent's route score, and within it the choice, with its 95% interval.

    Args:
        table: what `pb.compare` returned for episodes with repeats, or a `Comparison`.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> runs = pb.Trajectories([[0, 1, 2], [0, 3, 2]] * 4, conditions=[0, 1] * 4)
        >>> ax = pb.plots.diversity.choice_and_luck(pb.compare({"mine": runs}))
    """
    table = _table(table)
    if "choice" not in table:
        raise ValueError("this table has no choice column; play with pb.rollout(..., repeats=8)")
    ax, rows = axes(ax, height=_height(table)), np.arange(len(table))
    shades = list(colours(table.index).values())
    ax.barh(
        rows, table[ROUTES], 0.75, color=shades, alpha=0.3, label="route score: choice and luck"
    )
    ax.barh(rows, table["choice"], 0.45, color=shades, label="choice, with its 95% interval")
    reach = np.fmax(table[ROUTES], _whiskers(ax, table, "choice"))
    texts = [f"{own:.1f} / {both:.1f}" for own, both in table[["choice", ROUTES]].to_numpy()]
    _finish_bars(ax, table, reach, texts, "routes", room=0.2)
    _name_rows(ax, table)
    ax.legend(reverse=True, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4, ncols=2)
    return ax


def quality_diversity(table: Standings, quality: str | None = None) -> Figure:
    """Quality against each score at the common sample size, with 95% intervals on both.

    An agent with too few episodes for an interval is a hollow marker, at the score of them all.
    One that was not scored is only named, in the key.

    Args:
        table: what `pb.compare` returned, or a `Comparison`.
        quality: "win rate", "return", "score" or "length"; by default the first that was recorded.

    Returns:
        The figure.

    Example:
        >>> runs = pb.Trajectories([[0, 1, 2], [0, 3, 2]] * 4, returns=np.arange(8))
        >>> figure = pb.plots.diversity.quality_diversity(pb.compare({"mine": runs}), "return")
    """
    table = _table(table)
    quality, styles = _quality(table, quality), _styles(table.index)
    figure, cells = panels(1, 2, height=3.7, sharey=True)
    for ax, measure in zip(cells, (TVS, ROUTES), strict=True):
        _points(ax, table, measure, quality, styles)
    cells[1].set_ylabel("")
    _key(figure, ax)
    return figure


def frontier(table: Standings, path: Mapping[Any, float], label: str) -> Figure:
    """Return and win rate against the route score, with a line along one setting.

    Args:
        table: what `pb.compare` returned, or a `Comparison`.
        path: the setting's value for those of the agents that the line joins.
        label: the line's name.

    Returns:
        The figure, with 95% intervals.

    Example:
        >>> runs = pb.Trajectories([[0, 1, 2], [0, 3, 2]] * 4, returns=range(8), wins=[True] * 8)
        >>> table = pb.compare({"calm": runs[::2], "restless": runs})
        >>> figure = pb.plots.diversity.frontier(table, {"calm": 0, "restless": 1}, "unrest")
    """
    table = _table(table)
    styles = _styles([*table.index.drop(list(path)), label])
    line = styles.pop(label)
    styles |= {name: line | {"label": None} for name in path}
    figure, cells = panels(1, 2, height=3.7)
    for ax, quality in zip(cells, ("return", "win rate"), strict=True):
        _points(ax, table, ROUTES, _quality(table, quality), styles)
        steps = _at_n(table, ROUTES).fillna(table[ROUTES])[list(path)], table[quality][list(path)]
        ax.plot(*steps, ls=":", lw=0.8, ms=4, **line)
        for value, *place in zip(path.values(), *steps, strict=True):
            ax.annotate(f"{value:g}", tuple(place), (4, 5), textcoords="offset points", size=8)
    _key(figure, ax)
    return figure


def sweep(table: Standings, setting: str, quality: str | None = None) -> Figure:
    """Quality, both scores and any choice, for agents named by a setting's values.

    Args:
        table: what `pb.compare` returned, or a `Comparison`.
        setting: the name of the horizontal axis.
        quality: "win rate", "return", "score" or "length"; by default the first that was recorded.

    Returns:
        The figure, with 95% intervals.

    Example:
        >>> table = pb.compare({0.0: [[0, 1, 2]] * 8, 0.5: [[0, 1, 2], [0, 3, 2]] * 4})
        >>> figure = pb.plots.diversity.sweep(table, "epsilon")
    """
    table = _table(table).sort_index()
    quality = _quality(table, quality)
    figure, (left, right) = panels(1, 2, height=3.4)
    _band(left, table, quality, INK)
    for measure, shade in zip((TVS, ROUTES, "choice"), PALETTE, strict=False):
        if measure in table:
            _band(right, table, f"{measure} at n" if f"{measure} at n" in table else measure, shade)
    left.set(xlabel=plain(setting), ylabel=_axis_name(quality))
    right.set(xlabel=plain(setting), ylabel=_at_size("diversity", table), ylim=(0, None))
    right.legend()
    return figure


def _table(table: Standings) -> pd.DataFrame:
    table = table.table if isinstance(table, Comparison) else table
    if not isinstance(table, pd.DataFrame) or not {TVS, ROUTES} <= set(table):
        raise ValueError("this plot takes the table that pb.compare returns, with both its scores")
    return table


def _quality(table: pd.DataFrame, wanted: str | None) -> str:
    recorded = [name for name in _QUALITIES if name in table]
    if wanted not in (None, *recorded):
        raise ValueError(f"these episodes record {', '.join(recorded)}, and no {wanted!r}")
    return wanted or recorded[0]


def _axis_name(quality: str) -> str:
    return quality if quality == "win rate" else f"mean {quality}"


def _at_n(table: pd.DataFrame, measure: str) -> pd.Series:
    return table.get(f"{measure} at n", table[measure] * np.nan)


def _at_size(measure: str, table: pd.DataFrame) -> str:
    sized = "n" in table and table["n"].notna().any()
    return f"{measure} of {table['n'].max():.0f} episodes" if sized else measure


def _band(ax: Axes, table: pd.DataFrame, column: str, shade: str) -> None:
    ax.plot(table[column], "o-", color=shade, ms=4, label=column.removesuffix(" at n"))
    if interval := ends(table, column):
        ax.fill_between(table.index, *interval, color=shade, alpha=0.18, lw=0)
    ax.grid(True, axis="y")


def _styles(names: Iterable[Hashable]) -> dict[Hashable, dict[str, Any]]:
    """Agents that have to share a colour differ in shape."""
    shapes = {shade: cycle(dict.fromkeys(own + "os^D")) for shade, own in _MARKERS.items()}
    return {
        name: {"color": shade, "marker": next(shapes[shade]), "label": wrapped(name)}
        for name, shade in colours(names).items()
    }


def _points(
    ax: Axes,
    table: pd.DataFrame,
    measure: str,
    quality: str,
    styles: dict[Hashable, dict[str, Any]],
) -> None:
    for name, row in zip(table.index, table.to_dict("records"), strict=True):
        across, up, style = row.get(f"{measure} at n", np.nan), row[quality], styles[name]
        if np.isnan(across):
            if np.isnan(row[measure]) and style["label"]:
                style = style | {"label": style["label"] + "\n(not scored)"}
            ax.plot(row[measure], up, ls="", mfc="white", ms=7, **style)
            continue
        ax.hlines(up, row[f"{measure} low"], row[f"{measure} high"], style["color"], lw=1.3)
        ax.vlines(across, row[f"{quality} low"], row[f"{quality} high"], style["color"], lw=1.3)
        ax.plot(across, up, ls="", mec="white", mew=0.6, ms=9, **style)
    ax.set(xlabel=_at_size(measure, table), xlim=(0, None), ylabel=_axis_name(quality))
    ax.grid()


def _key(figure: Figure, ax: Axes) -> None:
    """The agents' names below the figure, which grows to hold them."""
    handles, labels = ax.get_legend_handles_labels()
    lines = [label.split("\n") for label in labels]
    columns = min(int(90 / (6 + max(len(line) for name in lines for line in name))), 5)
    rows = -(-len(labels) // columns)
    figure.set_figheight(figure.get_figheight() + rows * (0.06 + 0.15 * max(map(len, lines))))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _bar_panels(table: pd.DataFrame, wanted: Sequence[str]) -> Figure:
    columns, rows = [column for column in wanted if column in table], np.arange(len(table))
    figure, cells = panels(1, len(columns), height=_height(table), sharey=True)
    for ax, column in zip(cells, columns, strict=True):
        ax.barh(rows, table[column], 0.7, color=list(colours(table.index).values()), alpha=0.75)
        reach = np.fmax(table[column], _whiskers(ax, table, column))
        marks = {
            f"{column} at n": ("o", INK, _at_size("score", table) + ", 95% interval"),
            f"{column} pooled": ("^", "white", "training runs pooled"),
            "lengths only" if column == TVS else "": ("D", "white", "TVS of lengths only"),
        }
        for name, (shape, face, label) in marks.items():
            if name in table:
                ax.plot(table[name], rows, marker=shape, mfc=face, label=label, **_MARK)
                reach = np.fmax(reach, table[name])
        digits = 2 if column in ("coverage", "entropy") else 1
        texts = [f"{value:.{digits}f}" for value in table[column]]
        _finish_bars(
            ax,
            table,
            reach,
            texts,
            column.replace("entropy", "entropy (nats)"),
            0.12 * len(columns),
        )
    _name_rows(cells[0], table)
    key = {line.get_label(): line for ax in cells for line in ax.lines}
    key = {"all scored episodes": cells[0].patches[0]} | key
    figure.legend(key.values(), key, loc="outside lower center", ncols=2 if len(key) > 3 else 3)
    return figure


def _whiskers(ax: Axes, table: pd.DataFrame, column: str) -> np.ndarray:
    """Draw the intervals, and say how far right they go. One with no end is an arrow."""
    interval = ends(table, column) or ends(table, f"{column} at n")
    if interval is None:
        return np.zeros(len(table))
    low, high, rows = *(end.to_numpy(float) for end in interval), np.arange(len(table))
    shown = np.where(np.isinf(high), 1.15 * table[column], high)
    ax.hlines(
        rows, low, shown, INK, lw=1.2, path_effects=[withStroke(linewidth=2.4, foreground="white")]
    )
    ax.scatter(shown[np.isinf(high)], rows[np.isinf(high)], 25, INK, marker=">")
    return shown


def _finish_bars(
    ax: Axes, table: pd.DataFrame, reach: pd.Series, texts: list[str], label: str, room: float
) -> None:
    unscored = table.get("scored episodes", pd.Series(1, table.index)) == 0
    for row, (end, text) in enumerate(zip(reach.fillna(0), texts, strict=True)):
        text = "too few wins" if unscored.iloc[row] else text.replace("nan", "-")
        ax.annotate(text, (end, row), (5, 0), textcoords="offset points", va="center", size=9)
    ax.set(xlabel=label, xlim=(0, (reach.fillna(0).max() or 1) * (1 + room)))
    ax.grid(axis="x")


def _name_rows(ax: Axes, table: pd.DataFrame) -> None:
    ax.set_yticks(range(len(table)), [wrapped(name) for name in table.index])
    ax.set_ylim(len(table) - 0.4, -0.6)


def _height(table: pd.DataFrame) -> float:
    lines = max(wrapped(name).count("\n") for name in table.index) + 1
    return 1.4 + len(table) * (0.13 + 0.17 * lines)
