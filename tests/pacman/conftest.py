import gymnasium as gym
import pytest

from pacbook.pacman import Maze


@pytest.fixture
def drawn():
    """A started env on a maze given row by row."""

    def make(*rows, **settings):
        env = gym.make("pacbook/Pacman-v0", layout=Maze.parse("\n".join(rows)), **settings)
        env.reset(seed=0)
        return env

    return make
