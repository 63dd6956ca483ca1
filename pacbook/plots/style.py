"""The book's palette, page size and type."""

import io
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Drawing = Figure | Axes | np.ndarray

PAGE_WIDTH = 7.5  # inches
INK = "#222222"
MUTED = "#777777"
WALL = "#3b4a6b"
SEQUENTIAL = "viridis"
DIVERGING = "RdBu"

# Okabe and Ito's colour-blind palette, with wine and indigo in place of its faint yellow.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#332288")

_AGENT_COLOURS = {
    "random": MUTED,
    "heuristic": PALETTE[4],
    "q learning": PALETTE[0],
    "sarsa": PALETTE[5],
    "value iteration": PALETTE[2],
    "policy iteration": PALETTE[3],
    "expectimax": PALETTE[1],
    "wanderer": PALETTE[7],
}


def use_style() -> None:
    """Give every later figure the book's look."""
    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "axes.axisbelow": True,
            "figure.titlesize": 11.5,
            "figure.figsize": (PAGE_WIDTH, 3.6),
            "figure.facecolor": "white",
            "font.size": 10,
            "grid.color": "#e4e4e4",
            "image.cmap": SEQUENTIAL,
            "legend.frameon": False,
            "legend.fontsize": 9,
        }
    )


def colour(name: object) -> str:
    """An agent's colour throughout the book; the first of the palette for any other name."""
    return colours([name])[name]


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """A colour for each name: agents keep theirs, and the rest share out what is left."""
    fixed = {name: _AGENT_COLOURS.get(_key(name)) for name in names}
    free = [shade for shade in PALETTE if shade not in fixed.values()] or list(PALETTE)
    if any(fixed.values()):  # so that a newcomer among agents is not taken for an absent one
        free = [shade for shade in free if shade not in _AGENT_COLOURS.values()] + [INK, *free]
        free = list(dict.fromkeys(free))
    others = [name for name, shade in fixed.items() if shade is None]
    return {name: shade or free[others.index(name) % len(free)] for name, shade in fixed.items()}


def _key(name: object) -> str:
    return str(name).lower().replace("-", " ").replace("_", " ")


def plain(text: object) -> str:
    """Text that matplotlib shows as typed: no maths between $ signs, no label hidden by a _."""
    escaped = str(text).replace("$", r"\$")
    return "\u200b" + escaped if escaped.startswith("_") else escaped


def axes(ax: Axes | None = None, *, height: float = 3.6, width: float = PAGE_WIDTH) -> Axes:
    """The given axes, or new ones a page wide."""
    return plt.subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def panels(
    rows: int, columns: int, *, height: float = 3.2, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A page-wide figure `height` inches tall, and its axes in reading order."""
    figure, grid = plt.subplots(
        rows, columns, figsize=(PAGE_WIDTH, height), layout="constrained", squeeze=False, **options
    )
    return figure, grid.ravel()


def figure_of(drawing: Drawing) -> Figure:
    """The figure behind whatever a plot returned."""
    part = drawing.flat[0] if isinstance(drawing, np.ndarray) else drawing
    figure = part.get_figure(root=True)
    assert isinstance(figure, Figure)
    return figure


def entitle(drawing: Drawing, title: str) -> None:
    """Put a title, if there is one, over the whole figure."""
    if title:
        figure_of(drawing).suptitle(plain(title), wrap=True)


def png(drawing: Drawing, dpi: int) -> bytes:
    """Render a figure to the same bytes every time, and close it so that it shows only once."""
    figure, buffer = figure_of(drawing), io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    close(figure)
    return buffer.getvalue()


def close(drawing: Drawing) -> None:
    """Drop a figure without showing it."""
    plt.close(figure_of(drawing))
