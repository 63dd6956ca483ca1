"""Choosing the kind of distance from what the user has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pacbook.mdp.toytext import read_model
from pacbook.reach.base import Indexed, Reach
from pacbook.reach.direct import FunctionReach, MatrixReach, MetricReach
from pacbook.reach.estimated import NeighbourReach, ObservedReach
from pacbook.reach.graphs import GridReach, ModelReach
from pacbook.reach.minigrid import MiniGridReach
from pacbook.reach.visits import Visits
from pacbook.trajectories.collection import Trajectories, as_trajectories


def time_to_reach(source: Any) -> Reach:
    """The distance between states that the scores use, from whatever describes the world.

    - A Pacman env, a maze, a grid world or a bool array of walls [x, y]: moves between cells.
    - A MiniGrid env: moves between values of its `agent_pos`, never through lava.
    - A toy-text env or its `P` table: moves that can happen, between indices.
    - A square array over indices, or a function of two states: as given.
    - The name of a SciPy metric: that metric, between vectors.
    - `Trajectories`, or a dict of them: moves that were seen, taken both ways; between continuous
      states, steps over a neighbour graph.

    Where the two directions differ, the distance is the longer one, so a one-way teleport is no
    short cut. Where only one direction is possible, as into a hole, it is that one. Where neither
    is, it is the largest finite distance plus one.
    """
    game = getattr(source, "unwrapped", source)
    if isinstance(game, Reach):
        return game
    if isinstance(game, str):
        return MetricReach(game)
    if hasattr(game, "walls"):
        return GridReach(np.asarray(game.walls))
    if hasattr(game, "grid") and hasattr(game, "agent_pos"):
        return MiniGridReach(source)
    if hasattr(game, "P") or (isinstance(game, Mapping) and isinstance(game.get(0), Mapping)):
        return ModelReach(read_model(game))
    if isinstance(game, Trajectories):
        visits = Visits(game)
        return NeighbourReach(visits) if visits.continuous else ObservedReach(visits)
    if isinstance(game, Mapping) or (
        isinstance(game, list | tuple) and game and isinstance(game[0], Trajectories)
    ):
        return time_to_reach(Trajectories.join(game))
    if callable(game):
        return FunctionReach(game)
    if isinstance(game, list | tuple) or hasattr(game, "__array__"):
        return _from_array(game)
    raise TypeError(
        f"{type(game).__name__} has no walls, grid or P table to take distances from. Estimate "
        'them from episodes, with pb.time_to_reach(runs), or name a metric such as "euclidean"'
    )


def index_states(trajectories: Any, reach: Any) -> Indexed:
    """Check trajectories against a `Reach`, or a source of one, and number their states.

    With `reach=None` the distances are estimated from these trajectories.
    """
    runs = as_trajectories(trajectories)
    return time_to_reach(runs if reach is None else reach).index(runs)


def _from_array(values: Any) -> Reach:
    try:
        array = np.asarray(values)
        array = array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "distances or walls must be a rectangular array of numbers. To estimate distances "
            "from episodes, pass Trajectories(episodes)"
        ) from error
    if array.dtype == bool:
        return GridReach(array)
    # Zeros and ones are walls too, where they cannot be distances.
    if array.ndim == 2 and array.dtype.kind in "iu" and array.size:
        could_be_distances = array.shape[0] == array.shape[1] and not array.diagonal().any()
        if not could_be_distances and (array.min(), array.max()) == (0, 1):
            return GridReach(array)
    return MatrixReach(array)
