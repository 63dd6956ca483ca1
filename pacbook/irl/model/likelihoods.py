"""Models of how a tutor chooses among actions, given their optimal values."""

from dataclasses import dataclass

import numpy as np

from pacbook.checks import within
from pacbook.mdp import optimal_actions

MAX_CONFIDENCE = 1e12


@dataclass(frozen=True)
class Boltzmann:
    """P(a | s) = (1 - lapse) x softmax(confidence x Q*(s, .))[a] + lapse / legal actions.

    A softmax alone calls a costly mistake all but impossible, so one slip of the tutor's can drag
    the reward far away. The lapse rate is the share of choices that are made blindly.
    """

    confidence: float
    lapse: float = 0.0

    def __post_init__(self) -> None:
        within("confidence", self.confidence, 0, MAX_CONFIDENCE)
        within("lapse", self.lapse, 0, 1)

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        """The chance of each action, for `q[..., state, action]`."""
        legal = np.isfinite(q)
        with np.errstate(invalid="ignore"):
            odds = np.exp(self.confidence * (q - q.max(axis=-1, keepdims=True)))
        return (1 - self.lapse) * _shares(np.where(legal, odds, 0)) + self.lapse * _shares(legal)


@dataclass(frozen=True)
class EpsilonGreedy:
    """The optimal actions share 1 - error equally, and the others share `error`.

    Where every action is optimal, all are equally likely.
    """

    error: float = 0.05

    def __post_init__(self) -> None:
        within("error", self.error, 0, 1)

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        """The chance of each action, for `q[..., state, action]`."""
        best = optimal_actions(q)
        worse = np.isfinite(q) & ~best
        error = self.error * worse.any(axis=-1, keepdims=True)
        return (1 - error) * _shares(best) + error * _shares(worse)


Likelihood = Boltzmann | EpsilonGreedy

DEFAULT_LIKELIHOOD = Boltzmann(1000, lapse=0.06)


def _shares(amounts: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to one. Each has a largest entry of 1, or is all zero and stays so."""
    return amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1)
