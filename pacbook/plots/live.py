"""Widgets that redraw a picture.

They hold an image rather than an Output widget, which would swallow exceptions and flicker.
"""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacbook.plots.style import png

Drawing = Figure | Axes | np.ndarray | bytes
_DPI = 96


class Picture(widgets.Image):
    """An image widget that shows a figure, or the bytes of a PNG."""

    def __init__(self) -> None:
        super().__init__(format="png", layout={"max_width": "100%", "align_self": "flex-start"})

    def show(self, drawing: Drawing) -> None:
        self.value = drawing if isinstance(drawing, bytes) else png(drawing, _DPI)


def live(draw: Callable[..., Drawing], **controls: widgets.ValueWidget) -> widgets.VBox:
    """Controls above a picture: `draw(name=value, ...)` runs now and whenever one changes."""
    picture = Picture()

    def redraw(_: Any = None) -> None:
        picture.show(draw(**{name: control.value for name, control in controls.items()}))

    for name, control in controls.items():
        control.description = control.description or name.replace("_", " ")
        if control.has_trait("continuous_update"):
            control.continuous_update = False  # a drag would queue more redraws than it can show
        control.observe(redraw, "value")
    redraw()
    panel = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
    return widgets.VBox([panel, picture])
