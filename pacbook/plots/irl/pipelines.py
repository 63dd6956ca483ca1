"""Several losses of inferred rewards side by side, between chance and the true reward."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from pacbook.plots.charts import curve
from pacbook.plots.style import INK, MUTED, panels, plain

_REFERENCES = {"chance": (MUTED, "--"), "true reward": (INK, ":")}


def losses(
    table: pd.DataFrame,
    x: str,
    measures: Sequence[str],
    *,
    hue: str = "reward",
    log_x: bool = False,
    title: str | None = None,
) -> Figure:
    """A panel for each measure against `x`, with a curve and a 95% interval for each `hue`.

    Rows whose "reward" column says "chance" or "true reward" are drawn as reference lines.
    """
    figure, cells = panels(1, len(measures), title=title, height=3.1)
    inferred, ticks = table[~table["reward"].isin(list(_REFERENCES))], sorted(table[x].unique())
    for ax, measure in zip(cells, measures, strict=True):
        curve(inferred, x, measure, hue, log_x=log_x, ax=ax)
        for name, (colour, dashes) in _REFERENCES.items():
            level = table[table["reward"] == name].groupby(x)[measure].mean()
            ax.plot(level.index, level, color=colour, ls=dashes, lw=1.3, label=name)
        ax.legend().remove()
        ax.set_title(plain(measure), size=10)
        ax.set(ylabel="", ylim=(-0.04 * ax.get_ylim()[1], None))
        if log_x:
            ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            ax.minorticks_off()
    handles, labels = cells[0].get_legend_handles_labels()
    columns = len(labels) if sum(len(label) + 7 for label in labels) < 110 else 3
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    return figure
