"""The agents of a comparison, side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacbook.diversity import Comparison
from pacbook.diversity.comparison import ROUTES, TVS
from pacbook.intervals import Interval, mean_interval, share_interval
from pacbook.plots.style import INK, MUTED, PALETTE, colours, panels, plain

_MARKERS = dict(zip((MUTED, INK, *PALETTE), "oXD>v<s^Pp", strict=True))  # a shape for each colour
_SHADING: dict[str, Any] = {"alpha": 0.18, "lw": 0}
_QUALITIES = {"win rate": "wins", "return": "returns", "score": "scores", "length": "lengths"}


def scores(comparison: Comparison, *, title: str | None = None) -> Figure:
    """Bars of both scores over all the scored episodes, the TVS with its lengths-only control."""
    table = comparison.table
    figure, (left, _) = _bars(table, [TVS, ROUTES], title)
    control = table["lengths only"]
    left.plot(control, range(len(table)), "D", color=INK, mec="white", label="TVS of lengths only")
    figure.legend(loc="outside lower center")
    return figure


def beside_occupancy(comparison: Comparison, *, title: str | None = None) -> Figure:
    """Both scores beside coverage and occupancy entropy, which continuous states do not have."""
    table = comparison.table
    return _bars(table, [c for c in (TVS, ROUTES, "coverage", "entropy") if c in table], title)[0]


def quality_diversity(
    comparison: Comparison, quality: str | None = None, *, title: str | None = None
) -> Figure:
    """Quality against each score at the common sample size, with 95% intervals on both.

    `quality` is "win rate", "return", "score" or "length": by default the first that was recorded.
    An agent with too few episodes for an interval is a hollow marker, at the score of them all.
    """
    table = comparison.table
    quality = _quality(table, quality)
    figure, cells = panels(1, 2, title=title, height=4.2, sharey=True)
    for ax, measure in zip(cells, (TVS, ROUTES), strict=True):
        _points(ax, comparison, measure, quality, _styles(table.index))
    cells[0].set_ylabel(_axis_name(quality))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def frontier(
    comparison: Comparison, path: Mapping[Any, float], label: str, *, title: str | None = None
) -> Figure:
    """Return and win rate against the route score, with 95% intervals.

    `path` gives a setting's value for some of the agents, which a line called `label` joins.
    """
    table = comparison.table
    across = table.get(f"{ROUTES} at n", table[ROUTES])
    figure, cells = panels(1, 2, title=title, height=4.2)
    for ax, quality in zip(cells, ("return", "win rate"), strict=True):
        heights = table[_quality(table, quality)]
        styles = _styles([*table.index.drop(list(path)), label])
        line = styles.pop(label)
        styles |= {name: line | {"label": None} for name in path}
        _points(ax, comparison, ROUTES, quality, styles)
        steps = across[list(path)], heights[list(path)]
        ax.plot(*steps, ls=":", lw=0.8, ms=4, **line)
        for name, value in path.items():
            place = across[name], heights[name]
            ax.annotate(f"{value:g}", place, (4, 5), textcoords="offset points", size=8)
        ax.set_ylabel(_axis_name(quality))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def sweep(
    comparison: Comparison, setting: str, quality: str | None = None, *, title: str | None = None
) -> Figure:
    """Quality and both scores, with 95% intervals, for agents named by a setting's values."""
    table = comparison.table
    quality = _quality(table, quality)
    figure, (left, right) = panels(1, 2, title=title, height=3.4)
    samples = [getattr(runs, _QUALITIES[quality]) for runs in comparison.runs.values()]
    left.plot(table[quality], "o-", color=INK, ms=4)
    left.fill_between(table.index, *np.transpose([*map(_interval, samples)]), color=INK, **_SHADING)
    for measure, shade in zip((TVS, ROUTES), PALETTE, strict=False):
        right.plot(table.get(f"{measure} at n", table[measure]), "o-", c=shade, ms=4, label=measure)
        if "n" in table:
            ends = table[f"{measure} low"], table[f"{measure} high"]
            right.fill_between(table.index, *ends, color=shade, **_SHADING)
    left.set(xlabel=plain(setting), ylabel=_axis_name(quality))
    right.set(xlabel=plain(setting), ylabel=_at_size("diversity", table), ylim=(0, None))
    right.legend()
    for ax in (left, right):
        ax.grid(axis="y")
    return figure


def _quality(table: pd.DataFrame, wanted: str | None) -> str:
    recorded = [name for name in _QUALITIES if name in table]
    if wanted not in (None, *recorded):
        raise ValueError(f"these episodes record {', '.join(recorded)}, and no {wanted!r}")
    return wanted or recorded[0]


def _axis_name(quality: str) -> str:
    return quality if quality == "win rate" else f"mean {quality}"


def _at_size(measure: str, table: pd.DataFrame) -> str:
    return f"{measure} of {table['n'].max():.0f} episodes" if "n" in table else measure


def _interval(values: np.ndarray) -> Interval:
    return share_interval(values) if values.dtype == bool else mean_interval(values)


def _styles(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    return {
        name: {"color": shade, "marker": _MARKERS[shade], "label": plain(name)}
        for name, shade in colours(names).items()
    }


def _points(
    ax: Axes, comparison: Comparison, measure: str, quality: str, styles: dict[Any, dict[str, Any]]
) -> None:
    for name, (_, row) in zip(comparison.runs, comparison.table.iterrows(), strict=True):
        _point(ax, row, measure, getattr(comparison.runs[name], _QUALITIES[quality]), styles[name])
    ax.set(xlabel=_at_size(measure, comparison.table), xlim=(0, None))
    ax.grid()


def _point(
    ax: Axes, row: pd.Series, measure: str, quality: np.ndarray | None, style: dict[str, Any]
) -> None:
    if quality is None:
        return
    across, up = row.get(f"{measure} at n", np.nan), quality.mean()
    if np.isnan(across):
        ax.plot(row[measure], up, ls="", mfc="white", ms=7, **style)
        return
    ax.hlines(up, row[f"{measure} low"], row[f"{measure} high"], style["color"], lw=1.3)
    ax.vlines(across, *_interval(quality), style["color"], lw=1.3)
    ax.plot(across, up, ls="", mec="white", mew=0.6, ms=9, **style)


def _bars(
    table: pd.DataFrame, columns: Sequence[str], title: str | None
) -> tuple[Figure, np.ndarray]:
    figure, cells = panels(1, len(columns), title=title, height=1.3 + 0.3 * len(table), sharey=True)
    shades = list(colours(table.index).values())
    for ax, column in zip(cells, columns, strict=True):
        bars = ax.barh(range(len(table)), table[column], color=shades, height=0.7)
        ax.bar_label(bars, fmt="%.1f" if column in (TVS, ROUTES) else "%.2f", padding=5, size=9)
        ax.margins(x=0.09 * len(columns))
        ax.set_xlabel("entropy (nats)" if column == "entropy" else column)
        ax.grid(axis="x")
    cells[0].set_yticks(range(len(table)), [plain(name) for name in table.index])
    cells[0].invert_yaxis()
    return figure, cells
