"""Episodes: collecting them, storing them and reading them from files."""

from pacbook.trajectories.collection import Trajectories, as_trajectories
from pacbook.trajectories.rollouts import Ending, rollout

__all__ = ["Ending", "Trajectories", "as_trajectories", "rollout"]
