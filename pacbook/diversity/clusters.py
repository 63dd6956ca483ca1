"""Modes: which routes a set of trajectories takes, and how often."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pacbook.diversity.results import Diversity
from pacbook.diversity.routes import route_score
from pacbook.trajectories import Trajectories, as_trajectories


@dataclass(frozen=True, eq=False)
class Modes:
    """Trajectories grouped by route. Mode 1 is the most common.

    Attributes:
        table: for each mode its `episodes`, `share`, `win rate` (where wins were recorded) and
            `typical` episode, the one most like the rest of the mode.
        labels: each trajectory's mode.
        order: the trajectories mode by mode, with like ones side by side.
    """

    table: pd.DataFrame
    labels: np.ndarray
    order: np.ndarray
    runs: Trajectories
    result: Diversity

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return self.table.round(2).to_string(max_rows=20)

    def _repr_html_(self) -> str:
        return self.table.round(2).to_html(max_rows=20)


def modes(trajectories: Any, reach: Any, sigma: float | None = None, alike: float = 0.3) -> Modes:
    """Cluster by route: groups merge while their mean route similarity is at least `alike`."""
    if not 0 < alike <= 1:
        raise ValueError(f"alike is a similarity above 0 and up to 1, not {alike}")
    runs = as_trajectories(trajectories)
    result = route_score(runs, reach, sigma)
    groups, leaves = _clustered(result.similarity, alike)
    sizes = np.bincount(groups)
    labels = 1 + np.argsort(np.argsort(-sizes, kind="stable"))[groups]
    order = leaves[np.argsort(labels[leaves], kind="stable")]
    members = [np.flatnonzero(labels == mode) for mode in range(1, labels.max() + 1)]
    table = pd.DataFrame(index=pd.RangeIndex(1, len(members) + 1, name="mode"))
    table["episodes"] = [len(rows) for rows in members]
    table["share"] = table["episodes"] / len(runs)
    if runs.wins is not None:
        table["win rate"] = [runs.wins[rows].mean() for rows in members]
    table["typical"] = [
        rows[result.similarity[np.ix_(rows, rows)].mean(axis=1).round(9).argmax()]
        for rows in members
    ]
    return Modes(table, labels, order, runs, result)


def _clustered(similarity: np.ndarray, alike: float) -> tuple[np.ndarray, np.ndarray]:
    if len(similarity) == 1:
        return np.zeros(1, dtype=int), np.zeros(1, dtype=int)
    # Rounded, so that the last bits do not decide between equally good merges.
    apart = np.maximum(1 - squareform(similarity, checks=False), 0).round(9)
    tree = hierarchy.linkage(apart, "average")
    return hierarchy.fcluster(tree, 1 - alike, "distance"), hierarchy.leaves_list(tree)
