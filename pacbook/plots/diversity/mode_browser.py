"""A widget that steps through the modes."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from pacbook.diversity import Modes
from pacbook.plots.diversity import mazes
from pacbook.plots.live import live
from pacbook.plots.style import PAGE_WIDTH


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
