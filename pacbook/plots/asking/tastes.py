"""What several demonstrators appear to value, side by side."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from pacbook.irl.inference.posteriors import Posterior
from pacbook.plots.style import MUTED, colours, panels, plain


def tastes(posteriors: Mapping[str, Posterior], *, title: str | None = None) -> Figure:
    """A panel for each feature, with each demonstrator's posterior mean and 90% interval."""
    features = next(iter(posteriors.values())).feature_names
    height = 1.3 + 0.3 * len(posteriors)
    figure, grid = panels(1, len(features), title=title, height=height, sharex=True, sharey=True)
    for row, (name, shade) in enumerate(colours(posteriors).items()):
        posterior = posteriors[name]
        for ax, mean, interval in zip(grid, posterior.mean, posterior.interval(), strict=True):
            ax.plot(interval, [row, row], color=shade, lw=2)
            ax.plot(mean, row, "o", color=shade, mec="white")
    for ax, feature in zip(grid, features, strict=True):
        ax.axvline(0, color=MUTED, lw=0.8, zorder=0)
        ax.set_title(plain(feature), size=10)
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
    grid[0].set_yticks(np.arange(len(posteriors)), list(map(plain, posteriors)))
    grid[0].set(xlim=(-1.15, 1.15), xticks=[-1, 0, 1], ylim=(len(posteriors) - 0.5, -0.5))
    figure.supxlabel("weight: posterior mean and 90% interval", size=10)
    return figure
