"""Episodes: collecting them, storing them and reading them from files."""

from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories
from pacbook.trajectories.rollouts import Ending, rollout

__all__ = ["Ending", "Episodes", "Trajectories", "as_trajectories", "rollout"]
