"""The benchmark chapter's figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacbook.plots.charts import curve
from pacbook.plots.style import MUTED, axes, panels, plain


def ratios(races: pd.DataFrame, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """A bar for each row's `times faster`, named by its `what` and `against`."""
    ax = axes(ax, height=4.2)
    names = (races["what"] + " against " + races["against"]).map(plain)
    bars = ax.barh(names, races["times faster"] - 1, left=1, log=True)
    ax.bar_label(bars, [f"{ratio:.3g}×" for ratio in races["times faster"]], padding=3)
    ax.axvline(1, color=MUTED)
    ax.set(xlabel="times faster", xlim=(1, 2.5 * races["times faster"].max()))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    if title:
        ax.figure.suptitle(plain(title))
    return ax


def growth(table: pd.DataFrame, *, title: str | None = None) -> Figure:
    """`seconds` and `peak MB` against `times the usual size`, a curve for each `usual size`."""
    figure, (time, memory) = panels(1, 2, title=title, height=3.6)
    x = "times the usual size"
    for ax, y in ((time, "seconds"), (memory, "peak MB")):
        curve(table, x, y, "usual size", log_x=True, ax=ax)
        ax.set_xticks(table[x].unique(), table[x].unique())
        ax.set_xticks([], minor=True)
    time.set_yscale("log")
    time.get_legend().remove()
    memory.set_ylim(bottom=0)
    memory.legend(title="usual size", loc="lower right")
    return figure
