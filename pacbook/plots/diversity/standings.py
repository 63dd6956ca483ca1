"""The agents of a comparison, side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacbook.diversity import Comparison
from pacbook.diversity.measures import ROUTES, TVS
from pacbook.intervals import mean_interval, share_interval
from pacbook.plots.style import INK, colours, panels, plain

_MARKERS = "osD^v<>p"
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
    recorded = [name for name in _QUALITIES if name in table]
    quality = quality or recorded[0]
    if quality not in recorded:
        raise ValueError(f"these episodes record {', '.join(recorded)}, and no {quality!r}")
    figure, cells = panels(1, 2, title=title, height=4.2, sharey=True)
    for ax, measure in zip(cells, (TVS, ROUTES), strict=True):
        for index, (name, shade) in enumerate(colours(table.index).items()):
            row = table.iloc[index]
            values = getattr(comparison.runs[name], _QUALITIES[quality])
            style = {
                "color": shade,
                "marker": _MARKERS[index % len(_MARKERS)],
                "label": plain(name),
            }
            _point(ax, row, measure, values, style)
        size = f" of {table['n'].max():.0f} episodes" if "n" in table else ""
        ax.set(xlabel=measure + size, xlim=(0, None))
        ax.grid()
    cells[0].set_ylabel(quality if quality == "win rate" else f"mean {quality}")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _point(
    ax: Axes, row: pd.Series, measure: str, quality: np.ndarray | None, style: dict[str, Any]
) -> None:
    if quality is None:
        return
    across, up = row.get(f"{measure} at n", np.nan), quality.mean()
    if np.isnan(across):
        ax.plot(row[measure], up, ls="", mfc="white", ms=7, **style)
        return
    interval = share_interval if quality.dtype == bool else mean_interval
    ax.hlines(up, row[f"{measure} low"], row[f"{measure} high"], style["color"], lw=1.3)
    ax.vlines(across, *interval(quality), style["color"], lw=1.3)
    ax.plot(across, up, ls="", mec="white", mew=0.6, ms=7, **style)


def _bars(
    table: pd.DataFrame, columns: Sequence[str], title: str | None
) -> tuple[Figure, np.ndarray]:
    figure, cells = panels(1, len(columns), title=title, height=1.3 + 0.3 * len(table), sharey=True)
    shades = list(colours(table.index).values())
    for ax, column in zip(cells, columns, strict=True):
        ax.barh(range(len(table)), table[column], color=shades, height=0.7)
        # In a column of their own, clear of whatever is drawn on the bars.
        for place, value in enumerate(table[column]):
            text = f"{value:.{1 if column in (TVS, ROUTES) else 2}f}"
            ax.text(1.02, place, text, va="center", size=9, transform=ax.get_yaxis_transform())
        ax.set_xlabel("entropy (nats)" if column == "entropy" else column)
        ax.grid(axis="x")
    cells[0].set_yticks(range(len(table)), [plain(name) for name in table.index])
    cells[0].invert_yaxis()
    return figure, cells
