"""Modes: which routes a set of trajectories takes, and how often."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pacbook.diversity.gaps import groups_by_gaps, silhouettes
from pacbook.diversity.results import Diversity, from_similarity
from pacbook.diversity.route_results import RouteScore
from pacbook.diversity.routes import SAMPLE, Routes
from pacbook.diversity.vendi import effective_number
from pacbook.progress import progress
from pacbook.reach import ReachSource
from pacbook.trajectories.collection import Episodes, Trajectories

_LANDMARKS = 256  # routes of a sample that the others are placed by

# The grain and the gulf of a user's own matrix: where its similarities are 0.995 and 1 / e.
_KERNEL_GAPS = np.sqrt(2 - 2 * np.array([0.995, np.exp(-1)]))


@dataclass(frozen=True, eq=False)
class Modes:
    """Trajectories in groups with gaps between them. Mode 1 is the most common.

    Attributes:
        table: for each mode its `episodes`, `share`, `win rate` (where wins were recorded),
            `firmness`, and `typical` episode, the one closest to the rest of the mode.
        labels: each trajectory's mode.
        order: the trajectories mode by mode, each mode's from its most typical.
        runs: the trajectories, or None for the modes of a similarity matrix.
        result: their score.
        estimated: whether the modes were found in a sample, and the rest placed by it.

    Example:
        >>> lanes = [[(0, y), (10, y)] for y in (0.0, 0.01, 0.02, 5.0)]
        >>> found = pb.diversity.modes(lanes)
        >>> found.labels.tolist(), round(found.effective, 2)
        ([1, 1, 1, 2], 1.75)
    """

    table: pd.DataFrame
    labels: np.ndarray
    order: np.ndarray
    runs: Trajectories | None
    result: Diversity
    estimated: bool = False

    @property
    def effective(self) -> float:
        """The exponential of the entropy of the modes' shares."""
        return effective_number(self.table["share"].to_numpy(), 1)

    @property
    def firmness(self) -> float:
        """The mean silhouette: near 1 for tight modes far apart, and NaN for a single mode."""
        return float(self.table["firmness"] @ self.table["share"])

    def __len__(self) -> int:
        return len(self.table)

    def _headline(self) -> str:
        count = (
            f"{len(self):,} modes ({self.effective:.2f} effective, firmness {self.firmness:.2f})"
        )
        count = count if len(self) > 1 else "1 mode (no gaps)"
        return f"{'Estimated ' * self.estimated}{count} in {len(self.labels):,} trajectories"

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.table.round(2).to_string(max_rows=20)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{self.table.round(2).to_html(max_rows=20)}"


def modes(
    trajectories: Episodes,
    reach: ReachSource | None = None,
    sigma: float | None = None,
    alike: float | None = None,
) -> Modes:
    """Group trajectories by route, wherever there is a gap between routes.

    Close lanes that never mix are separate modes, and a fan of routes with no gap is one.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance between states, as for `route_score`.
        sigma: of the route score in `.result`. It moves the modes only together with `alike`.
        alike: in place of gaps, merge groups while their mean route similarity is at least this.

    Returns:
        The modes. Past 10,000 distinct routes they are found in a sample, and labelled estimated.

    Example:
        >>> lanes = [[(0, y), (10, y)] for y in [0.0, 0.5] * 10]
        >>> len(pb.diversity.modes(lanes)), len(pb.diversity.modes(lanes, alike=0.5))
        (2, 1)
    """
    return modes_of_routes(Routes.of(trajectories, reach, sigma), alike=alike)


def modes_of_routes(
    routes: Routes, rows: ArrayLike | None = None, alike: float | None = None
) -> Modes:
    """The modes of the episodes with these numbers, labelled in that order."""
    _check(alike)
    rows = np.arange(len(routes)) if rows is None else np.arange(len(routes))[np.asarray(rows)]
    result = routes.score(2, rows)
    if result.estimated:
        grouping = _by_samples(routes, rows, result, alike)
    else:
        grouping = _grouped(result, result.distances, (routes.grain, routes.gulf), alike)
    return _tabled(*grouping, routes.runs[rows], result, result.estimated)


def modes_of_similarity(similarity: ArrayLike, alike: float | None = None) -> Modes:
    """Group the items of your own similarity matrix K, by gaps in the distance sqrt(2 - 2K).

    Args:
        similarity: a symmetric N x N matrix with ones on its diagonal.
        alike: in place of gaps, merge groups while their mean similarity is at least this.

    Returns:
        The same kind of result as `modes` gives, without `runs`.

    Example:
        >>> kinds = np.array([0, 1, 1, 0, 1])
        >>> pb.diversity.modes_of_similarity(kinds[:, None] == kinds).labels.tolist()
        [2, 1, 1, 2, 1]
    """
    _check(alike)
    result = from_similarity(similarity)
    distances = np.sqrt(np.maximum(2 - 2 * result.distinct, 0))
    np.fill_diagonal(distances, 0)
    return _tabled(*_grouped(result, distances, tuple(_KERNEL_GAPS), alike), None, result)


def _check(alike: float | None) -> None:
    if alike is not None and not 0 < alike <= 1:
        raise ValueError(f"alike is a similarity above 0 and up to 1, not {alike}")


def _grouped(
    result: Diversity, distances: np.ndarray, gaps: tuple[float, ...], alike: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each episode's group, its mean distance to the rest of that, and its silhouette."""
    counts = np.bincount(result.kinds)
    if alike is None or len(counts) == 1:
        groups = groups_by_gaps(distances, counts, *gaps)
    else:
        # Rounded, so that the last bits do not decide between equally good merges.
        unlike = np.maximum(1 - squareform(result.distinct, checks=False), 0).round(9)
        groups = hierarchy.fcluster(hierarchy.linkage(unlike, "average"), 1 - alike, "distance") - 1
    remoteness, firmness = silhouettes(distances, counts, groups)
    return groups[result.kinds], remoteness[result.kinds], firmness[result.kinds]


def _by_samples(
    routes: Routes, rows: np.ndarray, sampled: RouteScore, alike: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group a sample, and give each other episode the mode of its nearest landmark in that.

    Episodes far from every landmark lie in modes that the sample missed. They are grouped among
    themselves, or are each a mode if there are too many even for that.
    """
    groups, firmness = np.empty(len(rows), np.intp), np.full(len(rows), np.nan)
    remoteness, far = np.full(len(rows), np.inf), np.zeros(len(rows), bool)
    sample, gaps = routes.sample(rows), (routes.grain, routes.gulf)
    grouping = _grouped(sampled, sampled.distances, gaps, alike)
    groups[sample], remoteness[sample], firmness[sample] = grouping
    landmarks, radius = _landmarks(sampled.distances, sampled.kinds, groups[sample])
    rest = np.setdiff1d(np.arange(len(rows)), sample)
    for batch in progress(np.array_split(rest, 1 + len(rest) // SAMPLE), description="placing"):
        distances = routes.distances(rows[batch], rows[sample[landmarks]])
        groups[batch] = groups[sample[landmarks[distances.argmin(axis=1)]]]
        far[batch] = distances.min(axis=1) > radius + routes.gulf
    groups[far], firmness[far] = -1 - routes.kinds[rows[far]], 0
    if 0 < far.sum() <= 2 * SAMPLE:
        missed = routes.score(2, rows[far])
        others, remoteness[far], firmness[far] = _grouped(missed, missed.distances, gaps, alike)
        groups[far] = -1 - others
    return groups, remoteness, firmness


def _landmarks(
    distances: np.ndarray, kinds: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, float]:
    """Episodes spread over the modes, and the farthest that a member of one is from them."""
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    chosen = list(firsts[np.argsort(-sizes, kind="stable")][:_LANDMARKS])
    gaps = distances[kinds[chosen]].min(axis=0)[kinds] * (sizes[groups] > 1)
    while len(chosen) < _LANDMARKS and gaps.any():
        chosen.append(gaps.argmax())
        gaps = np.minimum(gaps, distances[kinds[chosen[-1]], kinds])
    return np.array(chosen), float(gaps.max())


def _tabled(
    groups: np.ndarray,
    remoteness: np.ndarray,
    firmness: np.ndarray,
    runs: Trajectories | None,
    result: Diversity,
    estimated: bool = False,
) -> Modes:
    _, firsts, groups, sizes = np.unique(groups, True, True, True)
    labels = 1 + np.argsort(np.lexsort((firsts, -sizes)))[groups]
    order = np.lexsort((remoteness.astype(np.float32), labels))
    episodes = pd.DataFrame({"firmness": firmness}).groupby(pd.Series(labels, name="mode"))
    table = episodes.size().to_frame("episodes")
    table["share"] = table["episodes"] / len(labels)
    if runs is not None and runs.wins is not None:
        table["win rate"] = np.bincount(labels, runs.wins)[1:] / table["episodes"]
    table["firmness"] = episodes["firmness"].mean()
    table["typical"] = order[table["episodes"].cumsum() - table["episodes"]]
    return Modes(table, labels, order, runs, result, estimated)
