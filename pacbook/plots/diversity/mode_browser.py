"""A widget that steps through the modes."""

from collections.abc import Mapping
from functools import cache, lru_cache

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from pacbook.diversity import Modes
from pacbook.plots.diversity import mazes
from pacbook.plots.diversity.clusters import View, caption, runs_of
from pacbook.plots.live import live
from pacbook.plots.style import PAGE_WIDTH, png


def browse_modes(
    found: Mapping[str, Modes] | Modes, walls: np.ndarray | None = None
) -> widgets.VBox:
    """Pick an agent and a mode, and step through its episodes from the most typical.

    Args:
        found: what `pb.diversity.modes` returned, or that for each of several names.
        walls: a maze to draw cells in. Without one, episodes are drawn as `modes` draws them.

    Returns:
        The widget.

    Example:
        >>> browser = pb.plots.diversity.browse_modes(pb.diversity.modes([[0.0, 1.5], [0.0, -1.5]]))
    """
    named = {"agent": found} if isinstance(found, Modes) else found
    view_of = cache(lambda name: View(runs_of(named[name])))
    agent = widgets.Dropdown(options=list(named))
    mode, member = widgets.IntSlider(1, min=1), widgets.IntSlider(1, min=1)

    def start_over(change: Mapping[str, object] | None = None) -> None:
        member.value = 1
        if change is None or change["owner"] is agent:
            mode.value, mode.max = 1, len(named[agent.value])
        member.max = named[agent.value].table["episodes"][mode.value]

    @lru_cache(maxsize=32)  # controls that start over would each draw the same picture
    def draw(agent: str, mode: int, member: int) -> bytes:
        modes = named[agent]
        rows = modes.order[modes.labels[modes.order] == min(mode, len(modes))]
        row = rows[min(member, len(rows)) - 1]
        name = f"{caption(modes, modes.labels[row])}. Episode {row}, from dark to yellow"
        if walls is None:
            figure = Figure(figsize=(PAGE_WIDTH, 4))
            view_of(agent).member(modes, row, figure.add_axes((0.1, 0.13, 0.88, 0.78), title=name))
        else:
            height = min(PAGE_WIDTH * walls.shape[1] / walls.shape[0], 4.5) + 0.4
            figure = Figure(figsize=(PAGE_WIDTH, height))
            ax = figure.add_axes((0.01, 0.01, 0.98, 1 - 0.4 / height))
            mazes.route(mazes.cells_of(runs_of(modes)[row], walls)[0], walls, name, ax)
        return png(figure, 96)

    start_over()
    agent.observe(start_over, "value")
    mode.observe(start_over, "value")
    return live(draw, agent=agent, mode=mode, member=member)
