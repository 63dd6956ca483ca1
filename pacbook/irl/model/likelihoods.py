"""Models of how a tutor chooses among actions, given their optimal values."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from pacbook.checks import within
from pacbook.mdp import optimal_actions


@runtime_checkable
class Likelihood(Protocol):
    """A model of a tutor's choices. Any object with this one method is a likelihood.

    Example:
        >>> class Careless:
        ...     def probabilities(self, q):
        ...         return pb.irl.Boltzmann(0).probabilities(q)
        >>> world = pb.irl.GridWorld.load()
        >>> round(pb.irl.log_likelihood(world, np.ones(5), [("D7", "UP")], Careless()), 3)
        -1.386
    """

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        """The chance of each action, for `q[..., state, action]`. Illegal actions have Q = -inf."""


@dataclass(frozen=True)
class Boltzmann:
    """P(a | s) = (1 - lapse) x softmax(confidence x Q(s, .))[a] + lapse / legal actions.

    With no `likelihood=`, inference learns these three numbers along with the reward.

    Args:
        confidence: how sharply the tutor tells values apart.
        lapse: the share of choices that are made blindly. A softmax alone calls a costly mistake
            all but impossible, so that one slip could drag the reward far away.
        softness: how far its plans allow for its own noise: V is t x log sum of exp(Q / t), with
            t = softness / confidence. At 0 it plans perfectly; 1 is the maximum-entropy tutor.

    Example:
        >>> pb.irl.Boltzmann(np.log(3)).probabilities(np.array([[1.0, 0.0]]))
        array([[0.75, 0.25]])
    """

    confidence: float
    lapse: float = 0.0
    softness: float = 0.0

    def __post_init__(self) -> None:
        within("confidence", self.confidence, 0, 1e12)
        within("lapse", self.lapse, 0, 1)
        within("softness", self.softness, 0, 1)

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        """The chance of each action, for `q[..., state, action]`."""
        return softmax_with_lapses(q, self.confidence, self.lapse)


@dataclass(frozen=True)
class EpsilonGreedy:
    """The optimal actions share 1 - error equally, and the others share `error`.

    Where every action is optimal, all are equally likely.

    Args:
        error: the chance of taking a worse action.

    Example:
        >>> pb.irl.EpsilonGreedy(0.1).probabilities(np.array([[1.0, 1.0, 0.0]]))
        array([[0.45, 0.45, 0.1 ]])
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


DEFAULT_LIKELIHOOD = Boltzmann(1000, lapse=0.06)  # exact, apart from rare blunders


def planning_temperature(likelihood: Likelihood) -> float:
    """The temperature of the values that a likelihood is to be given."""
    if not isinstance(likelihood, Likelihood) or isinstance(likelihood, type):
        raise TypeError(
            "a likelihood is a Boltzmann(...), an EpsilonGreedy(...) or an object with their "
            f"method probabilities(q), not {likelihood!r}"
        )
    soft = isinstance(likelihood, Boltzmann) and likelihood.confidence > 0
    return likelihood.softness / likelihood.confidence if soft else 0.0  # type: ignore[attr-defined]


def softmax_with_lapses(
    q: np.ndarray, confidence: float | np.ndarray, lapse: float | np.ndarray
) -> np.ndarray:
    """`Boltzmann`'s chances, for numbers that may differ along the first axes of `q`."""
    legal = np.isfinite(q)
    with np.errstate(invalid="ignore"):
        odds = np.exp(confidence * (q - q.max(axis=-1, keepdims=True)))
    return (1 - lapse) * _shares(np.where(legal, odds, 0)) + lapse * _shares(legal)


def _shares(amounts: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to one. Each has a largest entry of 1, or is all zero and stays so."""
    return amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1)
