"""Pictures that put the scores themselves to the test."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacbook.diversity.comparison import ROUTES, TVS
from pacbook.plots.diversity.curves import log_scores
from pacbook.plots.diversity.multiples import multiples
from pacbook.plots.style import INK, MUTED, PALETTE, colours, panels, plain


def known_counts(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """Both scores against the true count. Columns: `routes`, `lengths`, `walk` and the scores."""
    figure, cells = panels(1, 2, title=title, height=4.3, sharey=True)
    shades, counts = colours(table["walk"].unique()), np.unique(table["routes"])
    dashes = dict(zip(table["lengths"].unique(), ("-", "--", ":"), strict=False))
    for ax, measure in zip(cells, (TVS, ROUTES), strict=True):
        ax.plot(counts, counts, color=MUTED, lw=7, alpha=0.3, label="the true count")
        for (walk, lengths), rows in table.groupby(["walk", "lengths"], sort=False):
            means, label = rows.groupby("routes")[measure].mean(), f"{walk}, {lengths} lengths"
            ax.plot(means, dashes[lengths], color=shades[walk], lw=1.4, label=plain(label))
        ax.set(xlabel="routes", xticks=counts, title=measure)
        ax.grid(axis="y")
    cells[0].set_ylabel("score")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def intervals(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """Repeated intervals, with misses in red. Columns: `case`, `low`, `high`, `truth`."""
    cases = table.groupby("case", sort=False)
    figure, cells = multiples(cases.ngroups, 2, 0.4, title, 0.7)
    for ax, (case, rows) in zip(cells, cases, strict=True):
        rows = rows.iloc[np.argsort((rows["low"] + rows["high"]).round(6), kind="stable")]
        covers = rows["truth"].between(rows["low"], rows["high"])
        shades = np.where(covers, PALETTE[5], PALETTE[1]).tolist()
        ax.vlines(range(len(rows)), rows["low"], rows["high"], shades, lw=1)
        ax.axhline(rows["truth"].iloc[0], color=INK, lw=1)
        ax.set_title(plain(f"{case}: {covers.mean():.0%}"), size=9)
        ax.set_xticks([])
    figure.supxlabel("experiments, lowest first (black: the truth; red: a miss)", size=10)
    figure.supylabel("score", size=10)
    return figure


def sensitivity(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """A panel for each measure and setting. Columns: `agent`, `setting`, `value` and the scores."""
    settings = table.groupby("setting", sort=False)
    figure, cells = panels(2, settings.ngroups, title=title, height=5.6, sharex="col", sharey="row")
    shades = colours(table["agent"].unique())
    for row, measure in zip(cells.reshape(2, -1), (TVS, ROUTES), strict=True):
        for ax, (setting, rows) in zip(row, settings, strict=True):
            for agent, own in rows.groupby("agent", sort=False):
                scores = own.groupby("value")[measure].mean()
                ax.plot(scores.to_numpy(), "o-", color=shades[agent], ms=3, label=plain(agent))
            ax.set_xticks(range(len(scores)), [f"{value:g}" for value in scores.index])
            ax.set_xlabel(plain(setting) if measure == ROUTES else "")
            log_scores(ax)
            ax.grid(axis="y")
        row[0].set_ylabel(measure)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
