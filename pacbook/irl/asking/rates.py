"""How often moves slip, and how often the tutor errs."""

from typing import NamedTuple

import numpy as np

from pacbook.intervals import share_interval
from pacbook.irl.model.demonstrations import UNSEEN, Demonstrations, as_demonstrations
from pacbook.irl.model.gridworld import MOVES, GridWorld
from pacbook.irl.model.world import Weights
from pacbook.mdp import optimal_actions


class Estimate(NamedTuple):
    """A rate with its 95% Wilson interval.

    Attributes:
        value: the rate, or NaN if no step could show it.
        low: the interval's lower end.
        high: its upper end.
        steps: how many steps could show it.

    >>> pb.irl.asking.Estimate(0.1, 0.05, 0.17, 100)
    0.100 (0.050 to 0.170, from 100 steps)
    """

    value: float
    low: float
    high: float
    steps: int

    def __repr__(self) -> str:
        if not self.steps:
            return "unknown (no step could show it)"
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f}, from {self.steps:,} steps)"


def estimate_slip(demonstrations: Demonstrations) -> Estimate:
    """The chance of slipping to each side, from where the moves on grid maps led.

    A move counts only if a slip would show: in a corner it may end where the move itself would.

    Args:
        demonstrations: one or several, on grid maps, with their actions and `next_states`.

    Returns:
        The rate and its interval.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> round(pb.irl.asking.estimate_slip(tutor.demonstrate(steps=2000)).value, 1)
    0.1
    """
    slipped = []
    for item in as_demonstrations(None, demonstrations):
        world = item.world
        if not isinstance(world, GridWorld) or item.next_states is None:
            raise ValueError("the slip shows only in demonstrations on a grid, with next_states")
        cells = world.cells(item.states)[:, None]
        ends = cells + MOVES[(item.actions[:, None] + [0, 1, -1]) % len(MOVES)]
        blocked = np.pad(world.walls, 1, constant_values=True)[ends[..., 0] + 1, ends[..., 1] + 1]
        shows = ~(blocked[:, 0] & blocked[:, 1:].any(axis=1)) & (item.actions != UNSEEN)
        meant = np.where(blocked[:, :1], cells[:, 0], ends[:, 0])
        slipped.append((world.cells(item.next_states) != meant).any(axis=1)[shows])
    return _rate(np.concatenate(slipped), scale=0.5)


def estimate_error(demonstrations: Demonstrations, weights: Weights) -> Estimate:
    """The share of actions that are not optimal for `weights`, where a mistake was possible.

    Args:
        demonstrations: one or several, each with its own world. Unseen actions are left out.
        weights: the tutor's reward.

    Returns:
        The rate and its interval.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> pb.irl.asking.estimate_error(tutor.demonstrate(), tutor.weights).value
    0.0
    """
    found, mistakes = as_demonstrations(None, demonstrations), []
    best = {w: optimal_actions(w.q_values(weights)) for w in {item.world for item in found}}
    for item in found:
        worse = (item.world.mdp.legal & ~best[item.world])[item.states]
        seen = item.actions != UNSEEN
        mistakes.append(worse[np.arange(len(item)), item.actions][worse.any(axis=1) & seen])
    return _rate(np.concatenate(mistakes), scale=1.0)


def _rate(outcomes: np.ndarray, scale: float) -> Estimate:
    if not len(outcomes):
        return Estimate(np.nan, 0.0, scale, 0)
    low, high = share_interval(outcomes)
    return Estimate(scale * float(outcomes.mean()), scale * low, scale * high, len(outcomes))
