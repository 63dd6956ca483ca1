"""Posteriors over the weights, and the chains that sampled them.

A weight is drawn times its feature's range, so that features in any units share one axis.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pacbook.irl import Posterior, SampledPosterior
from pacbook.plots.style import INK, MUTED, PALETTE, axes, colours, panels, plain

_BARS, _TRUTH, _ALARM = PALETTE[5], PALETTE[1], "#c00000"
_LEGIBLE_ROWS = 16


def marginals(
    posterior: Posterior,
    *,
    exact: Posterior | None = None,
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each weight's histogram, under a line that says whether to trust it.

    Each has a row, scaled to its tallest bar. Past 16 features, a row is a mean and a 90% interval.

    Args:
        posterior: the belief to draw.
        exact: a second posterior, drawn as dots to check the first against.
        truth: the true weights. They are scaled as the posterior's draws are.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> ax = pb.plots.irl.marginals(pb.irl.exact_posterior(world, [("A2", "LEFT")], step=0.5))
    """
    names, step = posterior.feature_names, posterior.values[1] - posterior.values[0]
    ax, rows = axes(ax, height=min(1.4 + 0.55 * len(names), 7)), np.arange(len(names))
    if len(names) > _LEGIBLE_ROWS:
        low, high = posterior.interval().T * posterior.ranges
        ax.hlines(rows, low, high, _BARS, label="90% interval")
        ax.scatter(posterior.mean * posterior.ranges, rows, 9, INK, zorder=3, label="mean")
    else:
        peaks = posterior.marginals.max(axis=1, keepdims=True) / 0.75
        for row, heights in zip(rows, posterior.marginals / peaks, strict=True):
            ax.stairs(
                row + 0.4 - heights, _edges(posterior), baseline=row + 0.4, fc=_BARS, fill=True
            )
        ax.hlines(rows + 0.4, -1 - step / 2, 1 + step / 2, color=MUTED, lw=0.6)
        if exact is not None:
            widths = step / (exact.values[1] - exact.values[0])
            dots = rows[:, None] + 0.4 - widths * exact.marginals / peaks
            ax.scatter(np.tile(exact.values, len(names)), dots.ravel(), 9, INK, label="exact")
    if truth is not None:
        marks = as_drawn(truth, posterior) * posterior.ranges
        ax.vlines(marks, rows - 0.45, rows + 0.4, color=_TRUTH, lw=2, label="true weight")
    labelled = rows[:: -(-len(names) // 36)]
    ax.set_yticks(labelled, [plain(names[row]) for row in labelled])
    ax.set(xlabel=_label(posterior), ylim=(len(names) - 0.55, -0.6))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if ax.get_legend_handles_labels()[0] and len(ax.figure.axes) == 1:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    state_checks(ax.set_title("", loc="right"), posterior)
    return ax


def traces(
    posteriors: SampledPosterior | Mapping[str, SampledPosterior],
    *,
    features: Sequence[str] | None = None,
    draws: int = 1000,
) -> Figure:
    """Draw the chains' paths, a colour for each chain, to see whether they mingle.

    Args:
        posteriors: one run, or several by name, each of which gets a column.
        features: the weights that get a row; by default the eight with the worst R-hat.
        draws: how many of each chain's first draws to show.

    Returns:
        The figure.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> posterior = pb.irl.policy_walk(world, [("A2", "LEFT")], iterations=50, warn=False)
    >>> figure = pb.plots.irl.traces(posterior)
    """
    runs = posteriors if isinstance(posteriors, Mapping) else {"": posteriors}
    first = next(iter(runs.values()))
    names = features or [first.feature_names[i] for i in sorted(np.argsort(-first.rhat)[:8])]
    height = 1.2 + 0.95 * len(names)
    figure, cells = panels(len(names), len(runs), height=height, sharex=True, sharey="row")
    for column, (label, run) in zip(cells.reshape(len(names), -1).T, runs.items(), strict=True):
        for ax, name in zip(column, names, strict=True):
            ax.plot(run.samples[:, :draws, _index(run, name)].T, lw=0.7, alpha=0.85)
            ax.set(ylabel=plain(name), xlabel="iteration")
            ax.label_outer()
        column[0].set_title(plain(label), size=10, loc="left")
        state_checks(column[0].set_title("", loc="right"), run, fit=False)
    return figure


def joint(
    posterior: Posterior, x: str, y: str, *, truth: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the joint distribution of two weights.

    Args:
        posterior: the belief to draw.
        x: the feature along the bottom.
        y: the feature up the side.
        truth: all the true weights, drawn with the ray of their multiples.
        ax: where to draw; a new figure unless given.

    Returns:
        The axes.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> posterior = pb.irl.exact_posterior(world, [("A2", "LEFT")], step=0.5)
    >>> ax = pb.plots.irl.joint(posterior, "apple", "ball")
    """
    pair, edges = [_index(posterior, x), _index(posterior, y)], _edges(posterior)
    if x == y:
        raise ValueError(f"choose two different features from {posterior.feature_names}")
    ax, draws = axes(ax), posterior.draw(50_000)[:, pair] * posterior.ranges[pair]
    mass = np.histogram2d(draws[:, 0], draws[:, 1], [edges, edges])[0] / len(draws)
    mesh = ax.pcolormesh(edges, edges, mass.T, cmap="Blues")
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="probability")
    if truth is not None:
        point = (as_drawn(truth, posterior) * posterior.ranges)[pair]
        ax.plot([0, point[0]], [0, point[1]], color=_TRUTH, ls="--", lw=1.2, label="its multiples")
        ax.plot(*point, "o", color=_TRUTH, label="true reward")
        ax.legend(loc="best", reverse=True)
    weight = _label(posterior)
    ax.set(xlabel=f"{weight} of {plain(x)}", ylabel=f"{weight} of {plain(y)}", aspect="equal")
    state_checks(ax.set_title("", loc="right"), posterior)
    return ax


def tastes(posteriors: Mapping[str, Posterior]) -> Figure:
    """Draw what several demonstrators appear to value: each weight's mean and 90% interval.

    Args:
        posteriors: each demonstrator's posterior, by name. All are about the same features.

    Returns:
        The figure, with a panel for each feature, and each posterior's checks beside its row.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> mine = pb.irl.exact_posterior(world, [("A2", "LEFT")], step=0.5)
    >>> figure = pb.plots.asking.tastes({"me": mine})
    """
    first = next(iter(posteriors.values()))
    if any(each.feature_names != first.feature_names for each in posteriors.values()):
        raise ValueError("the posteriors are about different features")
    height = 1.3 + 0.4 * len(posteriors)
    figure, cells = panels(1, len(first.feature_names), height=height, sharex=True, sharey=True)
    for row, (name, shade) in enumerate(colours(posteriors).items()):
        posterior = posteriors[name]
        spans = np.column_stack([posterior.mean, posterior.interval()]) * first.ranges[:, None]
        for ax, (mean, low, high) in zip(cells, spans, strict=True):
            ax.plot([low, high], [row, row], color=shade, lw=2)
            ax.plot(mean, row, "o", color=shade, mec="white")
        beside = cells[-1].text(1.05, row, "", va="center", transform=ax.get_yaxis_transform())
        state_checks(beside, posterior, separator=",\n")
    for ax, feature in zip(cells, first.feature_names, strict=True):
        ax.axvline(0, color=MUTED, lw=0.8, zorder=0)
        ax.set_title(plain(feature), size=10)
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
    cells[0].set_yticks(np.arange(len(posteriors)), list(map(plain, posteriors)))
    cells[0].set_ylim(len(posteriors) - 0.5, -0.5)
    cells[0].xaxis.set_major_locator(MaxNLocator(2, integer=True))
    figure.supxlabel(f"{_label(first)}: posterior mean and 90% interval", size=10)
    return figure


def state_checks(text: Text, posterior: Posterior, fit: bool = True, separator: str = ", ") -> None:
    """Write whether the chains converged and the model fits, in red if either fails."""
    checks = {}
    if isinstance(posterior, SampledPosterior):
        checks["converged" if posterior.converged else "NOT converged"] = posterior.converged
    if fit and posterior.fits is not None:
        checks["fits" if posterior.fits else "does NOT fit"] = posterior.fits
    text.set(text=separator.join(checks), size=9, color=MUTED if all(checks.values()) else _ALARM)


def as_drawn(weights: ArrayLike, posterior: Posterior) -> np.ndarray:
    """Weights on the posterior's scale: where every draw's largest is 1 or -1, so is theirs."""
    array = np.asarray(weights, dtype=float)
    if array.shape != posterior.mean.shape:
        raise ValueError(f"give a true weight for each of {posterior.feature_names}")
    largest = np.abs(array * posterior.ranges).max()
    return array / largest if posterior.problem.normalised and largest else array


def _edges(posterior: Posterior) -> np.ndarray:
    half = (posterior.values[1] - posterior.values[0]) / 2
    return np.append(posterior.values - half, posterior.values[-1] + half)


def _index(posterior: Posterior, feature: str) -> int:
    if feature not in posterior.feature_names:
        raise ValueError(f"unknown feature {feature!r}: use {', '.join(posterior.feature_names)}")
    return posterior.feature_names.index(feature)


def _label(posterior: Posterior) -> str:
    return "weight" if (posterior.ranges == 1).all() else "weight × range"
