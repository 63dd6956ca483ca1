"""Episodes: collecting them, storing them and reading them from files."""

from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories
from pacbook.trajectories.recording import Ending
from pacbook.trajectories.rollouts import rollout

__all__ = ["Ending", "Episodes", "Trajectories", "as_trajectories", "rollout"]
