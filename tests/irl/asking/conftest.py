import numpy as np
import pytest

from pacbook.irl import GridWorld, Tutor


@pytest.fixture(scope="session")
def world():
    return GridWorld.load("default")


@pytest.fixture(scope="session")
def truth():
    return np.array([1, -1, -0.2, -0.4, -0.6])


@pytest.fixture(scope="session")
def tutor(world, truth):
    return Tutor(world, truth)


@pytest.fixture(scope="session")
def small():
    """Three features, so that the whole lattice can be tried."""
    return GridWorld.random(5, {"treasure": 1, "mud": 6, "water": 6}, seed=3)
