import pytest

from pacbook import irl


@pytest.fixture(scope="session")
def true():
    return [1, -1, -0.2, -0.4, -0.6]


@pytest.fixture(scope="session")
def world():
    return irl.GridWorld.load("default")


@pytest.fixture(scope="session")
def garden():
    return irl.GridWorld.parse(
        """
        features: r rose, n nettle, p pond
        @  n  .  p
        .  #  p  .
        n  .  n  r!
        """
    )


@pytest.fixture(scope="session")
def stroll(garden):
    return irl.Tutor(garden, [0.9, -0.3, -0.1], error=0.1).demonstrate(steps=10, seed=1)
