import numpy as np
import pytest

from pacbook.irl import GridWorld, Uniform, asking


def test_routes_are_those_of_stepping_each_policy_without_slips(world):
    rewards, moves = Uniform().sample(30, 5, seed=1), [(0, 1), (-1, 0), (0, -1), (1, 0)]
    routes = asking.likeliest_routes(world, rewards, "B2", steps=15)
    for weights, route in zip(rewards, routes, strict=True):
        policy, cells = world.solve(weights).policy.reshape(8, 8), [(1, 1)]
        while len(cells) < 16 and cells[-1] != (0, 0):
            cells.append(tuple(np.clip(np.add(cells[-1], moves[policy[cells[-1]]]), 0, 7)))
        assert np.array_equal(world.cells(route), cells)
    assert len({len(route) for route in routes}) > 1


def test_routes_need_a_start():
    with pytest.raises(ValueError, match="no start"):
        asking.likeliest_routes(GridWorld(np.zeros((2, 2, 1))), [1])
