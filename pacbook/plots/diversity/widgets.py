"""Widgets over the scores and the modes."""

from functools import lru_cache
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from pacbook.diversity import Modes
from pacbook.diversity.measures import Scorer
from pacbook.diversity.results import ORDERS, Diversity
from pacbook.diversity.space import Space
from pacbook.plots.diversity import mazes
from pacbook.plots.live import live
from pacbook.plots.style import PAGE_WIDTH, SEQUENTIAL

_MOST_EPISODES = 192  # so that a redraw stays within a third of a second
_WIDTHS = (0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10)


def explore(trajectories: Any, reach: Any) -> widgets.VBox:
    """Move sigma, the band, q and the sample size, and watch both matrices and both scores.

    Sigma is a multiple of each score's default for these trajectories. The band is the TVS's.
    """
    space = Space(trajectories, reach)
    published, by_route = Scorer.of_trajectories(space, None), Scorer.of_routes(space, None)
    lengths = np.array([len(states) for states in space.sequences[:_MOST_EPISODES]])

    @lru_cache(maxsize=32)
    def scored(usual: Scorer, sigma: float, band: float, episodes: int) -> Diversity:
        kernel = space.local_kernel(sigma * usual.kernel.sigma)
        rows = np.argsort(lengths[:episodes], kind="stable")
        return Scorer(usual.measure, usual.sequences, kernel, band).score(2, rows)

    def draw(sigma: float, band: float, q: float, episodes: int) -> Figure:
        pair = scored(published, sigma, band, episodes), scored(by_route, sigma, 1.0, episodes)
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


def browse_modes(found: dict[str, Modes] | Modes, walls: np.ndarray) -> widgets.VBox:
    """Pick an agent and a mode, and step through its episodes from the most typical."""
    named = {"agent": found} if isinstance(found, Modes) else found
    agent = widgets.Dropdown(options=list(named))
    mode, member = widgets.IntSlider(1, min=1), widgets.IntSlider(1, min=1)

    def members() -> np.ndarray:
        modes = named[agent.value]
        rows = np.flatnonzero(modes.labels == mode.value)
        likeness = modes.result.similarity[np.ix_(rows, rows)].mean(axis=1).round(9)
        return rows[np.argsort(-likeness, kind="stable")]

    def fit_sliders() -> None:
        mode.max = len(named[agent.value])
        member.max = len(members())

    def draw(**_: Any) -> Figure:
        fit_sliders()
        modes, row = named[agent.value], members()[member.value - 1]
        height = min(PAGE_WIDTH * walls.shape[1] / walls.shape[0], 4.5) + 0.4
        figure = Figure(figsize=(PAGE_WIDTH, height))
        ax = figure.add_axes((0.01, 0.01, 0.98, 1 - 0.4 / height))
        name = f"{mazes.caption(modes, mode.value)}. Episode {row}, from dark to yellow"
        mazes.route(mazes.cells_of(modes.runs[row], walls)[0], walls, name, ax)
        return figure

    return live(draw, agent=agent, mode=mode, member=member)
