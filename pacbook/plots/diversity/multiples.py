"""The layout of small multiples, and of long names."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from pacbook.plots.style import PAGE_WIDTH, panels, plain


def wrapped(name: object, letters: int = 26) -> str:
    """A name on as many lines as it needs."""
    return plain(textwrap.fill(str(name), letters))


def multiples(
    count: int, columns: int, aspect: float, extra: float = 0.4
) -> tuple[Figure, np.ndarray]:
    """`count` axes, `aspect` times as tall as wide, with `extra` inches for titles and keys."""
    columns = min(count, columns)
    rows = -(-count // columns)
    height = rows * (min(aspect * PAGE_WIDTH / columns, 2.8) + 0.3) + extra
    figure, cells = panels(rows, columns, height=height)
    for ax in cells[count:]:
        ax.remove()
    return figure, cells[:count]
