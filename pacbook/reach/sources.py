"""Choosing the kind of distance from what the user has."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from pacbook.mdp.toytext import read_model
from pacbook.reach.base import Indexed, Reach
from pacbook.reach.direct import FunctionReach, MatrixReach
from pacbook.reach.estimated import estimated_reach
from pacbook.reach.graphs import GridReach, ModelReach
from pacbook.reach.metrics import MetricReach
from pacbook.reach.minigrid import MiniGridReach
from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories
from pacbook.trajectories.minigrid import is_minigrid

if TYPE_CHECKING:
    from pacbook.irl import GridWorld
    from pacbook.pacman import Maze

ReachSource: TypeAlias = Union[
    Reach,
    str,
    gym.Env,
    gym.vector.VectorEnv,
    "Maze",
    "GridWorld",
    np.ndarray,
    Sequence[Any],
    Mapping[Any, Any],
    Callable[[Any, Any], float],
    Trajectories,
]


def time_to_reach(source: ReachSource, *, scale: ArrayLike | None = None) -> Reach:
    """The distance between states that the scores use, from whatever describes the world.

    Where the two directions differ, the distance is the longer one, so a one-way teleport is no
    short cut. Where only one direction is possible, as into a hole, it is that one. Where neither
    is, it is the largest finite distance plus one.

    Args:
        source: One of these.

            - A Pacman env, a maze, a grid world or a bool array of walls [x, y]: moves between
              cells.
            - A MiniGrid env: moves between values of its `agent_pos`, never through lava.
            - A toy-text env or its `P` table: moves that can happen, between indices.
            - A square array over indices, or a function of two states: as given.
            - The name of a SciPy metric: that metric, between vectors.
            - `Trajectories`, or a dict of them: for ids and cells, the moves that were seen, taken
              both ways. Other vectors are positions, a Euclidean distance apart.
        scale: With a metric, what counts as one unit in each coordinate.

    Returns:
        The distance, to pass to a score or to call on two states.

    >>> pb.time_to_reach(gym.make("FrozenLake-v1"))(0, 15)
    6.0
    >>> pb.time_to_reach("euclidean", scale=[1, 100])((0, 0), (3, 400))
    5.0
    """
    if isinstance(source, str):
        return MetricReach(source, scale)
    if scale is not None:
        raise TypeError('scale goes with a metric, as in time_to_reach("euclidean", scale=[1, 10])')
    if isinstance(source, Reach):
        return source
    if isinstance(source, Trajectories):
        return estimated_reach(source)
    if isinstance(source, Mapping):
        if isinstance(source.get(0), Mapping):
            return ModelReach(read_model(source))
        return estimated_reach(Trajectories.join(source))
    if isinstance(source, list | tuple) and source and isinstance(source[0], Trajectories):
        return estimated_reach(Trajectories.join(source))
    if callable(source):
        return FunctionReach(source)
    if isinstance(source, list | tuple) or hasattr(source, "__array__"):
        return _from_array(source)
    return _from_world(source)


def resolve(reach: ReachSource | None, trajectories: Episodes) -> Reach:
    """The distance that a score uses for these trajectories.

    Args:
        reach: Anything that `time_to_reach` takes, or None to go by the trajectories alone.
        trajectories: The episodes to be scored.

    Returns:
        The distance.

    >>> pb.reach.resolve(None, [[(0, 0), (0, 1), (1, 1)]])
    Reach(moves seen among 3 states)
    >>> pb.reach.resolve(None, [[(0, 0), (0, 10), (10, 10)]])
    Reach(the euclidean metric)
    """
    return estimated_reach(trajectories) if reach is None else time_to_reach(reach)


def index_states(trajectories: Episodes, reach: ReachSource | None) -> Indexed:
    """Check trajectories against a distance, and number their distinct states.

    Args:
        trajectories: A `Trajectories`, or a list of sequences of states.
        reach: Anything that `time_to_reach` takes, or None to go by the trajectories alone.

    Returns:
        The trajectories as indices, with the distances among their states.

    >>> pb.reach.index_states([["a", "b", "c"]], None).distances()[0].tolist()
    [0.0, 1.0, 2.0]
    """
    runs = as_trajectories(trajectories)
    return resolve(reach, runs).index(runs)


def _from_world(source: object) -> Reach:
    from pacbook.pacman import Maze, PacmanEnv
    from pacbook.pacman.vector import PacmanVectorEnv

    world = source.unwrapped if isinstance(source, gym.Env | gym.vector.VectorEnv) else source
    if isinstance(world, Maze | PacmanEnv | PacmanVectorEnv):
        return GridReach(world.walls)
    if is_minigrid(world):
        return MiniGridReach(source)
    if isinstance(world, gym.Env):
        if hasattr(world, "P"):  # Gymnasium's toy-text envs share this name, and no class
            return ModelReach(read_model(world))
    else:
        from pacbook.irl import GridWorld

        if isinstance(world, GridWorld):
            return GridReach(world.walls)
    raise TypeError(
        f"{type(world).__name__} is no maze, and has no P table to take distances from. Estimate "
        'them from episodes, with pb.time_to_reach(runs), name a metric such as "euclidean", or '
        "pass a bool array of walls"
    )


def _from_array(values: object) -> Reach:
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
