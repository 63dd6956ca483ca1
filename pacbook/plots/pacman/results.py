"""How well agents play, and why."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacbook.intervals import mean_interval, share_interval
from pacbook.plots.charts import curve
from pacbook.plots.style import INK, MUTED, colours, panels, plain
from pacbook.trajectories.collection import Trajectories


def performance(runs: Mapping[str, Trajectories], *, title: str | None = None) -> Figure:
    """Each agent's win rate, return, score and length, with 95% intervals over its games."""
    measures = {"win rate": "wins", "return": "returns", "score": "scores", "length": "lengths"}
    figure, cells = panels(1, 4, title=title, height=1 + 0.28 * len(runs), sharey=True)
    shades = colours(runs)
    for ax, (label, field) in zip(cells, measures.items(), strict=True):
        for name, games in runs.items():
            values = getattr(games, field)
            interval = share_interval(values) if field == "wins" else mean_interval(values)
            ax.barh(plain(name), values.mean(), color=shades[name])
            ax.plot(interval, [plain(name)] * 2, color=INK, lw=1.5, solid_capstyle="butt")
        ax.set_xlabel(label)
        ax.grid(axis="x")
    cells[0].invert_yaxis()
    return figure


def ablation(table: pd.DataFrame, alone: float, *, title: str | None = None) -> Figure:
    """A panel for each measure of a table indexed by (encoding, method).

    `alone` is the fallback's own win rate, drawn across the panels whose names start "win rate".
    """
    encodings, methods = (table.index.unique(level) for level in (0, 1))
    figure, cells = panels(1, table.shape[1], title=title, height=3.7, sharex=True, sharey=True)
    shades, thickness = colours(methods), 0.8 / len(methods)
    for ax, measure in zip(cells, table.columns, strict=True):
        for rank, method in enumerate(methods):
            places = pd.RangeIndex(len(encodings)) + thickness * (rank + 0.5) - 0.4
            values = table[measure].xs(method, level=1)[encodings]
            ax.barh(places, values, thickness, color=shades[method], label=plain(method))
        if measure.startswith("win rate"):
            ax.axvline(alone, color=MUTED, ls="--", lw=1.2, label="the fallback alone")
        ax.set(xlabel=plain(measure).replace(", ", ",\n"), xlim=(0, 1), xticks=[0, 0.5, 1])
        ax.grid(axis="x")
    cells[0].set_yticks(range(len(encodings)), [plain(name) for name in encodings])
    cells[0].invert_yaxis()
    figure.legend(*cells[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def convergence(table: pd.DataFrame, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """`residual` against `iterations` for each `solver`, on logarithmic axes."""
    floored = table.assign(residual=table["residual"].clip(lower=1e-9))
    ax = curve(floored, "iterations", "residual", "solver", log_x=True, title=title, ax=ax)
    ax.set(yscale="log", ylabel="Bellman residual (floored at 1e-9)")
    return ax
