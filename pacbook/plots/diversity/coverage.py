"""The modes that a policy kept, dropped and invented."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pacbook.checks import whole
from pacbook.diversity.coverage import Overlap
from pacbook.plots.data.bundles import bundle
from pacbook.plots.style import INK, PALETTE, panels

_SHADES = {"kept": PALETTE[0], "thinned": PALETTE[4], "dropped": PALETTE[1], "invented": PALETTE[3]}
_COLUMNS = 4


def overlap(
    found: Overlap, walls: np.ndarray | None = None, *, most: int = 8, labels: Sequence[str] = ()
) -> Figure:
    """A panel for each mode, with the reference's episodes in grey under those of the runs.

    Args:
        found: the result of `pb.diversity.overlap`.
        walls: a maze to draw cells in, indexed [x, y].
        most: how many modes to draw. The largest of each status come first, and then the largest.
        labels: names for the two axes.

    Returns:
        The figure. Each panel's title has the mode's share of the reference, and of the runs.

    Example:
        >>> low, high = [(0, 0), (5, -4), (10, 0)], [(0, 0), (5, 4), (10, 0)]
        >>> figure = pb.plots.diversity.overlap(pb.diversity.overlap([low], [low, high]))
        >>> figure.axes[1].get_title().splitlines()
        ['Mode 2: dropped', '50% → 0%']
    """
    size = found.table[["reference share", "share"]].max(axis=1)
    ranked = found.table.loc[size.sort_values(ascending=False, kind="stable").index]
    ranked = ranked.iloc[np.argsort(ranked["status"].duplicated(), kind="stable")]
    shown = ranked.head(whole("most", most, 1)).sort_index()
    columns = min(len(shown), _COLUMNS)
    rows = -(-len(shown) // columns)
    figure, cells = panels(rows, columns, height=0.6 + 2.1 * rows, sharex=True, sharey=True)
    for ax, (mode, row) in zip(cells, shown.iterrows(), strict=False):
        shade = _SHADES[row["status"]]
        for runs, colour in (
            (found.reference[found.reference_labels == mode], "#b0b0b0"),
            (found.runs[found.labels == mode], shade),
        ):
            if len(runs):
                bundle(runs, walls, labels=labels, colour=colour, ax=ax)
        title = f"Mode {mode}: {row['status']}\n{_percent(row['reference share'])} → "
        ax.set_title(
            title + _percent(row["share"]), color=INK if row["status"] == "kept" else shade
        )
        ax.label_outer()
        ax.tick_params(labelbottom=ax in cells[len(shown) - columns :])
    for ax in cells[len(shown) :]:
        ax.remove()
    rest = f"; {len(ranked) - len(shown):,} smaller modes are not drawn" * (
        len(ranked) > len(shown)
    )
    figure.supxlabel(f"share of the reference (grey) → share of the runs{rest}", fontsize=9)
    return figure


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"
