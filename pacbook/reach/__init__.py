"""Distances between states: the time it takes to reach one from another."""

from pacbook.reach.base import Indexed, Reach
from pacbook.reach.sources import ReachSource, index_states, resolve, time_to_reach

__all__ = ["Indexed", "Reach", "ReachSource", "index_states", "resolve", "time_to_reach"]
