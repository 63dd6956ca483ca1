"""Widgets that redraw a picture.

They hold an image rather than an Output widget, which would swallow exceptions and flicker.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

import ipywidgets as widgets

from pacbook.plots import style
from pacbook.progress import watched_stream

Drawing = style.Drawing | bytes
_DPI = 96
# The delay keeps a quick answer from flickering.
_LOOK = """<style>
.pacbook-working { opacity: 0.4; transition: opacity 0s 0.2s; }
.jp-OutputArea-output:has(.pacbook-working)::after {
  content: "Working…"; position: absolute; top: 50%; left: 45%; padding: 0.3em 1em;
  background: #222; color: white; border-radius: 1em; animation: pacbook-wait 0.2s step-end;
}
.jp-OutputArea-output:has(.pacbook-working) { position: relative; }
@keyframes pacbook-wait { from { opacity: 0; } }
</style>"""


class Picture(widgets.VBox):
    """A widget that shows a figure, or the bytes of a PNG."""

    def __init__(self) -> None:
        fitted = {"max_width": "100%", "align_self": "flex-start"}
        self._image = widgets.Image(format="png", layout=fitted)
        super().__init__([self._image, widgets.HTML(_LOOK, layout={"display": "none"})])

    @property
    def value(self) -> bytes:
        """The PNG on show."""
        return self._image.value

    def show(self, drawing: Drawing) -> None:
        self._image.value = drawing if isinstance(drawing, bytes) else style.png(drawing, _DPI)


@contextmanager
def working(picture: widgets.DOMWidget) -> Iterator[None]:
    """Dim a `Picture`, or a box that holds one, and say "Working…" in place of progress bars."""
    picture.add_class("pacbook-working")
    try:
        with redirect_stdout(None) if watched_stream() else nullcontext():
            yield
    finally:
        picture.remove_class("pacbook-working")


def live(draw: Callable[..., Drawing], **controls: widgets.ValueWidget) -> widgets.VBox:
    """Controls above a picture: `draw(name=value, ...)` runs now and whenever one changes."""
    picture = Picture()

    def redraw(_: object = None) -> None:
        with working(picture):
            picture.show(draw(**{name: control.value for name, control in controls.items()}))

    for name, control in controls.items():
        control.description = control.description or name.replace("_", " ")
        if control.has_trait("continuous_update"):
            control.continuous_update = False  # a drag would queue more redraws than it can show
        control.observe(redraw, "value")
    redraw()
    panel = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
    return widgets.VBox([panel, picture])
