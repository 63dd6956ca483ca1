"""Curves and bars over tidy tables, with a 95% interval over the rows behind each point."""

import textwrap
from collections.abc import Mapping

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pacbook.intervals import mean_interval
from pacbook.plots.style import INK, MUTED, PALETTE, axes, colours, plain

_LETTERS_ACROSS = 70
_DASHES = ("--", ":", "-.")


def curve(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    *,
    lines: Mapping[str, float] | None = None,
    log_x: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The mean of `y` against `x`, with a 95% band.

    Args:
        table: a row for each run, as `pb.sweep` gives.
        x: the column along the bottom.
        y: the column to average.
        hue: a column that tells the curves apart.
        lines: reference levels, by name.
        log_x: whether `x` has a logarithmic scale.
        ax: where to draw; by default on a new figure.

    Returns:
        The axes.

    Example:
        >>> table = pd.DataFrame({"size": [1, 1, 2, 2], "loss": [4, 6, 1, 3]})
        >>> pb.plots.charts.curve(table, "size", "loss", lines={"chance": 7}).get_ylabel()
        'loss'
    """
    ax = axes(ax)
    marker = "o" if table[x].nunique() <= 15 else None
    sns.lineplot(**_mapping(table, hue), x=x, y=y, marker=marker, err_kws={"lw": 0}, ax=ax)
    if log_x:
        ax.set_xscale("log")
    return _finish(ax, x, y, hue, lines)


def bars(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    *,
    lines: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean of `y` for each category `x`, with 95% whiskers.

    Args:
        table: a row for each run, as `pb.sweep` gives.
        x: the column along the bottom.
        y: the column to average.
        hue: a column that tells the bars of a category apart.
        lines: reference levels, by name.
        ax: where to draw; by default on a new figure.

    Returns:
        The axes.

    Example:
        >>> table = pd.DataFrame({"size": [1, 1, 2, 2], "loss": [4, 6, 1, 3]})
        >>> pb.plots.charts.bars(table, "size", "loss", lines={"chance": 7}).get_ylabel()
        'loss'
    """
    ax = axes(ax)
    table = table.assign(**{x: table[x].map(plain)})
    whiskers = {"color": INK, "linewidth": 1.2}
    sns.barplot(**_mapping(table, hue), x=x, y=y, saturation=1, err_kws=whiskers, ax=ax)
    names = [label.get_text() for label in ax.get_xticklabels()]
    room = max(_LETTERS_ACROSS // len(ax.figure.axes) // len(names), 10)
    ax.set_xticks(ax.get_xticks(), [textwrap.fill(name, room) for name in names])
    return _finish(ax, x, y, hue, lines)


def _mapping(table: pd.DataFrame, hue: str | None) -> dict[str, object]:
    if hue is None:
        return {"data": table, "errorbar": mean_interval, "color": PALETTE[0]}
    labels = table[hue].astype(str).map(plain)
    palette = colours(labels.unique())
    return {"data": table, "errorbar": mean_interval, "hue": labels, "palette": palette}


def _finish(ax: Axes, x: str, y: str, hue: str | None, lines: Mapping[str, float] | None) -> Axes:
    for index, (name, level) in enumerate((lines or {}).items()):
        ax.axhline(level, color=MUTED, ls=_DASHES[index % len(_DASHES)], lw=1.2, label=plain(name))
    ax.set(xlabel=plain(x), ylabel=plain(y))
    ax.grid(axis="y")
    if not (hue or lines):
        return ax
    if len(ax.figure.axes) == 1:
        ax.legend(title=hue and plain(hue), loc="center left", bbox_to_anchor=(1, 0.5))
    else:
        ax.legend()
    return ax
