"""Posteriors over the weights, and the walks that found them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pacbook.irl.inference.posteriors import ExactPosterior, Posterior, SampledPosterior
from pacbook.plots.style import INK, MUTED, PALETTE, axes, panels, plain

_TRUTH = PALETTE[1]


def marginals(
    posterior: Posterior,
    *,
    exact: Posterior | None = None,
    truth: ArrayLike | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each weight's distribution, in a row of its own that is scaled to its tallest bar."""
    names, values = posterior.feature_names, posterior.values
    ax = axes(ax, title=title, height=1.2 + 0.55 * len(names))
    floors, step = -np.arange(len(names)), values[1] - values[0]
    peaks = (exact or posterior).marginals.max(axis=1, keepdims=True) / 0.75
    tops = floors[:, None] + np.minimum(posterior.marginals / peaks, 0.95)
    bars = [
        [
            (x - 0.45 * step, floor),
            (x - 0.45 * step, top),
            (x + 0.45 * step, top),
            (x + 0.45 * step, floor),
        ]
        for floor, row in zip(floors, tops, strict=True)
        for x, top in zip(values, row, strict=True)
    ]
    kind = "PolicyWalk" if isinstance(posterior, SampledPosterior) else "exact"
    ax.add_collection(PolyCollection(bars, fc=PALETTE[5], lw=0, label=kind))
    ax.hlines(floors, -1 - step / 2, 1 + step / 2, color=MUTED, lw=0.6)
    if exact is not None:
        heights = floors[:, None] + exact.marginals / peaks
        ax.scatter(np.tile(exact.values, len(names)), heights.ravel(), 9, INK, label="exact")
    if truth is not None:
        ax.vlines(np.asarray(truth), floors, floors + 0.85, color=_TRUTH, lw=2, label="true weight")
    ax.set_yticks(floors + 0.35, [plain(name) for name in names])
    ax.set(xlabel="weight", xlim=(-1 - step, 1 + step), ylim=(floors[-1] - 0.05, 1))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if (exact is not None or truth is not None) and len(ax.figure.axes) == 1:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def traces(
    posteriors: SampledPosterior | Mapping[str, SampledPosterior],
    *,
    features: Sequence[str] | None = None,
    draws: int = 1000,
    title: str | None = None,
) -> Figure:
    """Every chain's first `draws`: a row for each weight, and a column for each named run."""
    runs = posteriors if isinstance(posteriors, Mapping) else {"": posteriors}
    names = features or next(iter(runs.values())).feature_names
    height = 1.1 + 0.95 * len(names)
    figure, cells = panels(
        len(names), len(runs), title=title, height=height, sharex=True, sharey=True
    )
    for column, (label, run) in zip(cells.reshape(len(names), -1).T, runs.items(), strict=True):
        for ax, name in zip(column, names, strict=True):
            ax.plot(run.samples[:, :draws, run.feature_names.index(name)].T, lw=0.7, alpha=0.85)
            ax.set(ylim=(-1.08, 1.08), ylabel=plain(name))
            ax.label_outer()
        column[0].set_title(plain(label), size=10)
        column[-1].set_xlabel("iteration")
    return figure


def joint(
    posterior: Posterior,
    x: str,
    y: str,
    *,
    truth: ArrayLike | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The joint distribution of two weights, with the ray of all multiples of the true ones."""
    if x == y or not {x, y} <= set(posterior.feature_names):
        raise ValueError(f"choose two different features from {posterior.feature_names}")
    ax, values = axes(ax, title=title), posterior.values
    pair = [posterior.feature_names.index(name) for name in (x, y)]
    step = values[1] - values[0]
    edges = np.append(values - step / 2, values[-1] + step / 2)
    if isinstance(posterior, ExactPosterior):
        mass = np.einsum(posterior.probabilities, list(range(len(posterior.feature_names))), pair)
    else:
        assert isinstance(posterior, SampledPosterior)
        first, second = posterior.samples[..., pair].reshape(-1, 2).T
        mass = np.histogram2d(first, second, [edges, edges])[0] / len(first)
    mesh = ax.pcolormesh(edges, edges, mass.T, cmap="Blues")
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="probability")
    if truth is not None:
        point = np.asarray(truth)[pair]
        ax.plot([0, point[0]], [0, point[1]], color=_TRUTH, ls="--", lw=1.2, label="its multiples")
        ax.plot(*point, "o", color=_TRUTH, label="true reward")
        ax.legend(loc="best", reverse=True)
    ax.set(xlabel=f"weight of {plain(x)}", ylabel=f"weight of {plain(y)}", aspect="equal")
    return ax
