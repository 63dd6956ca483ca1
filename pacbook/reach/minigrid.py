"""Distances in a MiniGrid env, in the coordinates of its `agent_pos`."""

import copy
from typing import Any

import numpy as np

from pacbook.reach.graphs import GridReach
from pacbook.reach.visits import Visits
from pacbook.trajectories.minigrid import layout_of


class MiniGridReach(GridReach):
    """Doors, keys and balls can be got past. Lava ends an episode."""

    def __init__(self, env: Any) -> None:
        if env.unwrapped.agent_pos is None or min(env.unwrapped.agent_pos) < 0:
            env = copy.deepcopy(env)  # the grid is empty until the first reset
            env.reset(seed=0)
        grid = env.unwrapped.grid
        kinds = np.array([getattr(thing, "type", "") for thing in grid.grid])
        kinds = kinds.reshape(grid.height, grid.width).T
        self._layout = layout_of(env.unwrapped)
        self._lava = kinds == "lava"
        super().__init__(kinds == "wall", ends=self._lava)

    def _nodes(self, visits: Visits) -> np.ndarray:
        try:
            nodes = super()._nodes(visits)
            survived = self._lava[tuple(visits.states.T)]
            survived[visits.offsets[1:] - 1] = False
            visits.require(~survived, "is in lava, yet the episode goes on")
            if visits.runs.recorded().get("layouts", [self._layout])[0] != self._layout:
                visits.refuse("is in another layout than the env has now")
        except ValueError as error:
            raise ValueError(
                f"{error}. If the env draws a new layout at each reset, keep to one with "
                "pb.rollout(..., same_start=True), and call pb.time_to_reach after it"
            ) from None
        return nodes
