"""Choosing a few episodes that show all the routes."""

import numpy as np

from pacbook.checks import limit, whole
from pacbook.diversity.clusters import modes_of_routes
from pacbook.diversity.coverage import MAX_PAIRS
from pacbook.diversity.routes import Routes
from pacbook.progress import progress
from pacbook.reach import ReachSource
from pacbook.trajectories.collection import Episodes, as_trajectories


def most_diverse(
    trajectories: Episodes, reach: ReachSource | None = None, count: int = 10
) -> np.ndarray:
    """The episodes to keep, if only a few can be: one of every mode before a second of any.

    The first is the typical episode of the commonest mode. Each next one is the farthest from
    those chosen: among the other modes' typical episodes while any is left, and then among all.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance between states, as for `route_score`.
        count: how many to choose; all of them, if there are no more than that.

    Returns:
        Row numbers, in the order chosen: the first k are the choice for a `count` of k.

    Example:
        >>> lanes = [[(0, y), (10, y)] for y in [0.0] * 98 + [3.0, 8.0]]
        >>> pb.diversity.most_diverse(lanes, count=3)
        array([ 0, 99, 98])
    """
    runs = as_trajectories(trajectories)
    count = min(whole("count", count, 1), len(runs))
    limit("count x episodes", count * len(runs), MAX_PAIRS / 10, "choose fewer, or from a sample")
    routes = Routes.of(runs, reach)
    typical = modes_of_routes(routes).table["typical"].to_numpy()
    chosen: list[int] = []
    gaps = np.full(len(runs), np.inf)
    for _ in progress(range(count), description="choosing"):
        pool = typical if len(chosen) < len(typical) else np.arange(len(runs))
        chosen.append(pool[gaps[pool].argmax()])
        gaps = np.minimum(gaps, routes.distances(chosen[-1:], np.arange(len(runs)))[0])
        gaps[chosen[-1]] = -1
    return np.array(chosen)
