"""Episodes: collecting them, storing them and reading them from files."""

from pacbook.trajectories.collection import Trajectories

__all__ = ["Trajectories"]
