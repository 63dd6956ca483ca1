"""Widgets over the scores and the modes."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from pacbook.diversity import route_score, tvs
from pacbook.diversity.results import ORDERS
from pacbook.plots.live import live
from pacbook.plots.style import PAGE_WIDTH, SEQUENTIAL
from pacbook.trajectories import as_trajectories

_MOST_EPISODES = 192  # so that a redraw stays within a third of a second
_WIDTHS = (0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10)


def explore(trajectories: Any, reach: Any) -> widgets.VBox:
    """Move sigma, the band, q and the sample size, and watch both matrices and both scores.

    Sigma is a multiple of each score's default for these trajectories. The band is the TVS's.
    """
    runs = as_trajectories(trajectories)[:_MOST_EPISODES]
    lengths = runs.lengths
    usual = tvs(runs, reach).sigma, route_score(runs, reach).sigma

    def draw(sigma: float, band: float, q: float, episodes: int) -> Figure:
        part = runs[np.argsort(lengths[:episodes], kind="stable")]
        pair = tvs(part, reach, sigma * usual[0], band), route_score(part, reach, sigma * usual[1])
        figure = Figure(figsize=(PAGE_WIDTH, 3.7))
        for left, result in zip((0.03, 0.52), pair, strict=True):
            ax = figure.add_axes((left, 0.08, 0.45, 0.83), xticks=[], yticks=[])
            ax.imshow(result.similarity, cmap=SEQUENTIAL, vmin=0, vmax=1, interpolation="nearest")
            score = result.profile([q])[q]
            ax.set_title(f"{result.measure} {score:.2f} (sigma {result.sigma:.3g})", y=1)
            ax.set_xlabel("episodes, shortest first (yellow: alike)")
        return figure

    orders = [("∞" if q == np.inf else f"{q:g}", q) for q in ORDERS]
    return live(
        draw,
        sigma=widgets.SelectionSlider(options=[(f"× {w:g}", w) for w in _WIDTHS], value=1),
        band=widgets.FloatSlider(0.2, min=0, max=1, step=0.05),
        q=widgets.SelectionSlider(options=orders, value=2),
        episodes=widgets.IntSlider(min(len(lengths), 96), min=1, max=len(lengths)),
    )
