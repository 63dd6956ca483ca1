"""Episodes: collecting them, storing them and reading them from files."""

from typing import TYPE_CHECKING

from pacbook.trajectories.collection import Episodes, Trajectories, as_trajectories
from pacbook.trajectories.recording import Ending
from pacbook.trajectories.rollouts import rollout

if TYPE_CHECKING:
    from pacbook.io.reading import read_trajectories

__all__ = ["Ending", "Episodes", "Trajectories", "as_trajectories", "read_trajectories", "rollout"]


def __getattr__(name: str) -> object:
    # The reader builds on this package, so it is loaded only when it is asked for.
    if name != "read_trajectories":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pacbook.io.reading import read_trajectories

    return read_trajectories
