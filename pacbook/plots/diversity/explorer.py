"""A widget over the settings of both scores."""

from html import escape

import ipywidgets as widgets
import numpy as np
from matplotlib.figure import Figure

from pacbook.diversity import route_score, tvs
from pacbook.diversity.results import ORDERS
from pacbook.plots.live import live
from pacbook.plots.style import PAGE_WIDTH, SEQUENTIAL
from pacbook.reach import ReachSource, resolve
from pacbook.trajectories import Episodes, as_trajectories

_MOST_EPISODES = 192  # so that a redraw stays near a fifth of a second
_MULTIPLES = (0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10)


def explore(
    trajectories: Episodes,
    reach: ReachSource | None = None,
    *,
    sigma: float | None = None,
    route_sigma: float | None = None,
    band: float = 0.2,
    q: float = 2,
    name: str = "runs",
) -> widgets.VBox:
    """Move sigma, the band, q and the sample size, and watch both matrices and both scores.

    Below the picture stand the two calls that give its numbers.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance between states, as for `pb.tvs`.
        sigma: the TVS's, of which the slider takes multiples; by default its rule's.
        route_sigma: the same for the route score.
        band: where its slider starts. It applies to both scores.
        q: where its slider starts.
        name: what your code calls the trajectories, for the calls that are shown.

    Returns:
        The widget.

    Example:
        >>> widget = pb.plots.diversity.explore([[0, 1, 2], [0, 3, 2]], 1 - np.eye(4))
    """
    runs, call = as_trajectories(trajectories)[:_MOST_EPISODES], widgets.HTML()
    reach = None if reach is None else resolve(reach, runs)
    usual = {
        tvs: sigma or tvs(runs, reach).sigma,
        route_score: route_sigma or route_score(runs, reach).sigma,
    }

    def draw(sigma: float, band: float, q: float, episodes: int) -> Figure:
        figure, lines = Figure(figsize=(PAGE_WIDTH, 3.7)), []
        order = np.argsort(runs.lengths[:episodes], kind="stable")
        for left, (score, width) in zip((0.03, 0.52), usual.items(), strict=True):
            width = float(f"{sigma * width:.6g}")  # what is shown is what is used
            result = score(runs[:episodes], reach, width, band, q)
            matrix = result.distinct[np.ix_(result.kinds[order], result.kinds[order])]
            ax = figure.add_axes((left, 0.08, 0.45, 0.83), xticks=[], yticks=[])
            ax.imshow(matrix, cmap=SEQUENTIAL, vmin=0, vmax=1, interpolation="nearest")
            ax.set_title(f"{result.measure} {result.score:.2f}", y=1)
            ax.set_xlabel("episodes, shortest first (yellow: alike)")
            settings = f"sigma={width:g}, band={band:.12g}, q={q:.12g}".replace("=inf", "=np.inf")
            source = f"{name}[:{episodes}], {'None' if reach is None else 'reach'}"
            lines += [f"pb.{score.__name__}({source}, {settings})  # {result.score:.2f}"]
        call.value = '<pre style="white-space: pre-wrap">' + escape("\n".join(lines)) + "</pre>"
        return figure

    orders = [("∞" if order == np.inf else f"{order:g}", order) for order in sorted({*ORDERS, q})]
    widget = live(
        draw,
        sigma=widgets.SelectionSlider(options=[(f"× {m:g}", m) for m in _MULTIPLES], value=1),
        band=widgets.FloatSlider(band, min=0, max=1, step=0.05),
        q=widgets.SelectionSlider(options=orders, value=q),
        episodes=widgets.IntSlider(min(len(runs), 96), min=1, max=len(runs)),
    )
    widget.children += (call,)
    return widget
