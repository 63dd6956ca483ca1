"""How fast each way of asking drives a loss down."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from pacbook.plots.style import MUTED, axes, colours, plain

_MARKERS = "osD^v<>"


def race(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str,
    *,
    guess: float | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean of `y` against `x` on log axes, with 95% bootstrap intervals, which stay positive.

    A method with one value of `x` is a point. `guess` is the level before any observation.
    """
    ax = axes(ax, title=title, height=4.2)
    for index, (name, shade) in enumerate(colours(table[hue].unique()).items()):
        rows = table[table[hue] == name]
        band = rows[x].nunique() > 1
        sns.lineplot(
            rows,
            x=x,
            y=y,
            color=shade,
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=6 if band else 10,
            label=plain(name),
            err_style="band" if band else "bars",
            err_kws={"lw": 0, "alpha": 0.13} if band else {},
            n_boot=400,
            seed=0,
            ax=ax,
        )
    if guess is not None:
        ax.axhline(guess, color=MUTED, ls="--", lw=1.2, label="a random reward")
    ax.set(xscale="log", yscale="log", xlabel=plain(x), ylabel=plain(y))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
