"""Does one set of episodes take the routes of another?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pacbook.checks import limit
from pacbook.diversity.clusters import Modes, modes_of_routes
from pacbook.diversity.routes import Routes
from pacbook.progress import progress
from pacbook.reach import ReachSource
from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories

MAX_PAIRS = 1_000_000_000  # of distinct routes, one from each set: minutes of work

_HALF_ALIKE = np.log(2) ** 0.25  # sigmas, at which the route similarity is one half
_LANE = 1 / 3  # of the way to the next mode, so that the average of two modes lies on neither
_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Overlap:
    """How far some episodes and a reference take the same routes.

    Attributes:
        table: a row for each of the reference's modes, and then for each invented one. `status` is
            "kept", "thinned" (under half of it is covered), "dropped" or "invented". `typical`
            numbers an episode of the reference, or of the runs for an invented mode.
        covered: for each episode of the reference, whether one of the runs takes its route.
        labels: the mode of each of the runs.
        reference_labels: the mode of each episode of the reference.
        runs: the episodes that were judged.
        reference: those that they were judged by.
        sigma: the resolution.

    Example:
        >>> low, high = [(0, 0), (5, -4), (10, 0)], [(0, 0), (5, 4), (10, 0)]
        >>> pb.diversity.overlap([low], [low, low, high]).table["status"].tolist()
        ['kept', 'dropped']
    """

    table: pd.DataFrame
    covered: np.ndarray
    labels: np.ndarray
    reference_labels: np.ndarray
    runs: Trajectories
    reference: Trajectories
    sigma: float

    @property
    def recall(self) -> float:
        """The share of the reference's episodes whose route the runs take."""
        return float(self.covered.mean())

    @property
    def precision(self) -> float:
        """The share of the runs that lie on a route of the reference."""
        return float(np.mean(self.labels <= self.reference_labels.max()))

    def _headline(self) -> str:
        return f"recall {self.recall:.2f}, precision {self.precision:.2f} (sigma {self.sigma:.3g})"

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.table.round(2).to_string(max_rows=20)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{self.table.round(2).to_html(max_rows=20, na_rep='')}"


def overlap(
    runs: Episodes,
    reference: Episodes,
    reach: ReachSource | None = None,
    sigma: float | None = None,
) -> Overlap:
    """Which of the reference's routes the runs take, which they drop, and which they invent.

    Two episodes take the same route if their route similarity is at least one half.

    Args:
        runs: the episodes to judge, such as an imitation policy's.
        reference: those to judge them by, such as the demonstrations.
        reach: the distance between states, as for `route_score`.
        sigma: the resolution, in the units of `reach`. By default it is the reference's own, and
            finer beside any two of its modes that would otherwise pass for one route.

    Returns:
        `.recall`, `.precision` and a `.table` of the modes.

    Example:
        >>> low, high = [(0, 0), (5, -4), (10, 0)], [(0, 0), (5, 4), (10, 0)]
        >>> straight = [(0, 0), (10, 0)]
        >>> found = pb.diversity.overlap([low, straight], [low, low, low, high])
        >>> found.recall, found.precision
        (0.75, 0.5)
    """
    runs, reference = as_trajectories(runs), as_trajectories(reference)
    shown, own = np.split(np.arange(len(reference) + len(runs)), [len(reference)])
    pooled = Trajectories.join({"the reference": _numbered(reference), "the runs": _numbered(runs)})
    routes = Routes.of(pooled, reach, sigma, shown)
    known = modes_of_routes(routes, shown)
    widths = np.full(len(known), _HALF_ALIKE * routes.sigma)
    if sigma is None:
        widths = np.minimum(widths, _lane_widths(routes, known))
    covered, nearest = _match(routes, own, shown, widths[known.labels - 1])
    labels, strays = known.labels[nearest], np.flatnonzero(nearest < 0)
    typical = known.table["typical"].to_numpy()
    if len(strays):
        invented = modes_of_routes(routes, own[strays])
        labels[strays] = len(known) + invented.labels
        typical = np.r_[typical, strays[invented.table["typical"]]]
    table = _table(known, covered, labels, typical)
    return Overlap(table, covered, labels, known.labels, runs, reference, routes.sigma)


def _numbered(runs: Trajectories) -> Trajectories:
    """So that an error names an episode by its place in its own set."""
    return runs if runs.names is not None else replace(runs, names=np.arange(len(runs)))


def _lane_widths(routes: Routes, known: Modes) -> np.ndarray:
    """The room that each mode has among its neighbours, or its own spread if that is more."""
    typical, rows = known.table["typical"].to_numpy(), np.arange(len(known.labels))
    distances = routes.distances(typical, rows)
    spreads = pd.Series(distances[known.labels - 1, rows]).groupby(known.labels).quantile(0.9)
    apart = distances[:, typical]
    np.fill_diagonal(apart, np.inf)
    return np.maximum(_LANE * apart.min(axis=1), spreads.to_numpy())


def _match(
    routes: Routes, own: np.ndarray, shown: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which of `shown` have one of `own` within their width, and the nearest such for each of own.

    That is -1 where there is none.
    """
    mine, own_kinds = np.unique(routes.kinds[own], return_inverse=True)
    theirs, firsts, shown_kinds = np.unique(routes.kinds[shown], True, True)
    limit("pairs of routes", len(mine) * len(theirs), MAX_PAIRS, "pass a sample of each set")
    covered, nearest = np.zeros(len(theirs), bool), np.empty(len(mine), int)
    for start in progress(range(0, len(mine), _BATCH), description="matching routes"):
        batch = slice(start, start + _BATCH)
        distances = routes.between(mine[batch], theirs)
        close = distances <= widths[firsts]
        covered |= close.any(axis=0)
        distances[~close] = np.inf
        nearest[batch] = np.where(close.any(axis=1), firsts[distances.argmin(axis=1)], -1)
    return covered[shown_kinds], nearest[own_kinds]


def _table(
    known: Modes, covered: np.ndarray, labels: np.ndarray, typical: np.ndarray
) -> pd.DataFrame:
    index = pd.RangeIndex(1, len(typical) + 1, name="mode")
    shown, own = (np.bincount(of, minlength=len(index) + 1)[1:] for of in (known.labels, labels))
    share = pd.Series(covered).groupby(known.labels).mean().reindex(index)
    status = np.select(
        [shown == 0, share == 0, share < 0.5], ["invented", "dropped", "thinned"], "kept"
    )
    columns = {
        "status": status,
        "reference episodes": shown,
        "reference share": shown / len(covered),
        "episodes": own,
        "share": own / len(labels),
        "covered": share,
        "typical": typical,
    }
    return pd.DataFrame(columns, index)
