"""The layout of small multiples."""

import numpy as np
from matplotlib.figure import Figure

from pacbook.plots.style import PAGE_WIDTH, panels


def multiples(
    count: int, columns: int, aspect: float, title: str | None, extra: float = 0.4
) -> tuple[Figure, np.ndarray]:
    """`count` axes, `aspect` times as tall as wide, with `extra` inches for titles and keys."""
    columns = min(count, columns)
    rows = -(-count // columns)
    height = rows * (min(aspect * PAGE_WIDTH / columns, 2.8) + 0.3) + extra
    figure, cells = panels(rows, columns, title=title, height=height)
    for ax in cells[count:]:
        ax.remove()
    return figure, cells[:count]
