"""A score against the sample size, and against the order q."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pacbook.diversity import Diversity
from pacbook.diversity.results import ORDERS
from pacbook.plots.diversity.multiples import wrapped
from pacbook.plots.style import axes, colours, plain


def convergence(
    results: Mapping[Any, Diversity | pd.DataFrame],
    *,
    measure: str = "score",
    ax: Axes | None = None,
) -> Axes:
    """The mean score of random subsamples against their size, shading the middle 80% of them.

    Args:
        results: for each name, a `Diversity` or the table from its `convergence()`.
        measure: the name of the score, where tables are given.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.diversity.convergence({"mine": pb.tvs([[0, 1, 2], [0, 3, 2]] * 4)})
    """
    ax = axes(ax)
    for name, shade in colours(results).items():
        draws = results[name]
        if isinstance(draws, Diversity):
            measure, draws = draws.measure, draws.convergence()
        by_size = draws.groupby("episodes")["score"]
        mean = by_size.mean()
        ax.plot(mean, "o-", color=shade, ms=3.5, label=wrapped(name))
        spread = by_size.quantile(0.1), by_size.quantile(0.9)
        ax.fill_between(mean.index, *spread, color=shade, alpha=0.18, lw=0)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    return _finish(ax, "episodes scored", measure)


def profile(results: Mapping[Any, Diversity], *, ax: Axes | None = None) -> Axes:
    """Each score at orders from 0, which counts the rarest behaviour in full, to infinity.

    Args:
        results: a `Diversity` for each name.
        ax: the axes to draw on; by default new ones.

    Returns:
        The axes.

    Example:
        >>> ax = pb.plots.diversity.profile({"mine": pb.tvs([[0, 1, 2], [0, 3, 2], [0, 3, 2]])})
    """
    ax, measure = axes(ax), "score"
    for name, shade in colours(results).items():
        measure, scores = results[name].measure, results[name].profile()
        ax.plot(list(scores.values()), "o-", color=shade, ms=3.5, label=wrapped(name))
    ax.set_xticks(range(len(ORDERS)), ["∞" if q == np.inf else f"{q:g}" for q in ORDERS])
    log_scores(ax)
    return _finish(ax, "order q", measure)


def log_scores(ax: Axes) -> None:
    """A logarithmic y axis, labelled 1, 2, 5, 10."""
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())


def _finish(ax: Axes, across: str, up: str) -> Axes:
    ax.set(xlabel=across, ylabel=plain(up))
    ax.grid(axis="y")
    if not ax.lines:
        return ax
    if len(ax.figure.axes) == 1:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    else:
        ax.legend()
    return ax
