"""How often moves slip, and how often the tutor errs."""

from typing import Any, NamedTuple

import numpy as np

from pacbook.intervals import share_interval
from pacbook.irl.model.demonstrations import as_demonstrations
from pacbook.irl.model.gridworld import MOVES, GridWorld
from pacbook.irl.model.world import Weights
from pacbook.mdp import optimal_actions


class Estimate(NamedTuple):
    """A rate, its 95% Wilson interval, and the number of steps behind it."""

    value: float
    low: float
    high: float
    steps: int

    def __repr__(self) -> str:
        if not self.steps:
            return "unknown (no step could show it)"
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f}, from {self.steps:,} steps)"


def estimate_slip(demonstrations: Any) -> Estimate:
    """The chance of slipping to each side, from where the moves on grid maps led.

    A move counts only if a slip would show: in a corner it may end where the move itself would.
    """
    slipped = []
    for item in as_demonstrations(None, demonstrations):
        world = item.world
        if not isinstance(world, GridWorld) or item.next_states is None:
            raise ValueError("the slip shows only in demonstrations on a grid, with next_states")
        cells = world.cells(item.states)[:, None]
        ends = cells + MOVES[(item.actions[:, None] + [0, 1, -1]) % len(MOVES)]
        blocked = np.pad(world.walls, 1, constant_values=True)[ends[..., 0] + 1, ends[..., 1] + 1]
        shows = ~(blocked[:, 0] & blocked[:, 1:].any(axis=1))
        meant = np.where(blocked[:, :1], cells[:, 0], ends[:, 0])
        slipped.append((world.cells(item.next_states) != meant).any(axis=1)[shows])
    return _rate(np.concatenate(slipped), scale=0.5)


def estimate_error(demonstrations: Any, weights: Weights) -> Estimate:
    """The share of actions that are not optimal for `weights`, where a mistake was possible."""
    found, mistakes = as_demonstrations(None, demonstrations), []
    best = {w: optimal_actions(w.q_values(weights)) for w in {item.world for item in found}}
    for item in found:
        worse = (item.world.mdp.legal & ~best[item.world])[item.states]
        mistakes.append(worse[np.arange(len(item)), item.actions][worse.any(axis=1)])
    return _rate(np.concatenate(mistakes), scale=1.0)


def _rate(outcomes: np.ndarray, scale: float) -> Estimate:
    if not len(outcomes):
        return Estimate(np.nan, 0.0, scale, 0)
    low, high = share_interval(outcomes)
    return Estimate(scale * float(outcomes.mean()), scale * low, scale * high, len(outcomes))
