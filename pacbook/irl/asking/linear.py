"""Inverse RL as a linear program (Ng and Russell, 2000), with slack for the tutor's mistakes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import xlogy

from pacbook.irl.asking.preferences import Preferences
from pacbook.irl.asking.votes import count_actions
from pacbook.irl.demonstrations import Worlds, as_demonstrations
from pacbook.irl.likelihoods import EpsilonGreedy
from pacbook.irl.world import World
from pacbook.mdp import greedy, optimal_actions
from pacbook.progress import progress

MAX_CONSTRAINTS = 50_000

_MARGINS = (0.3, 0.2, 0.1, 0.03, 0.01, 0.001)
_LEEWAY, _LEEWAY_OF_ONE_SIGHTING = 0.05, 0.5
_NO_DIFFERENCE = 1e-7  # a gap this small, beside the largest, is rounding
_DIGITS = 9  # rows are rounded, so that the solver picks the same corner on every processor


@dataclass(frozen=True, eq=False, repr=False)
class LinearFit:
    """The program's answer.

    Attributes:
        weights: scaled so that the largest is 1 or -1, since choices say nothing of the scale.
        mistakes: how many observed actions are not optimal for them.
        observations: how many were observed.
        preferences: the constraints of the other actions.
    """

    weights: np.ndarray
    mistakes: int
    observations: int
    preferences: Preferences

    def __repr__(self) -> str:
        pairs = zip(self.preferences.feature_names, self.weights, strict=True)
        return (
            f"{', '.join(f'{name} {weight:z.2f}' for name, weight in pairs)}\n{self.mistakes:,} of "
            f"{self.observations:,} actions put down to mistakes, "
            f"{len(self.preferences):,} constraints from the rest"
        )


class _Program(NamedTuple):
    rows: np.ndarray  # of unit length: what a choice gained over another action, by feature
    choices: np.ndarray  # the distinct observed choice that each row belongs to
    counts: np.ndarray  # how often each choice was seen


class _Attempt(NamedTuple):
    weights: np.ndarray
    policies: dict[World, np.ndarray]
    explained: dict[World, np.ndarray]  # the counts of the optimal actions
    mistakes: int
    fit: float


def linear_program(world: Worlds, demonstrations: Any) -> LinearFit:
    """The weights under which the observed actions beat the others, with the least slack.

    While a policy holds, Q(s, a) = w . mu(s, a), with mu its successor features. So choosing a
    over b says w . (mu(s, a) - mu(s, b)) >= margin - slack, and the program minimises the total
    slack. The tutor's policy is known only where it was seen. The first program therefore imitates
    it, and each later one takes the optimal policy of the last weights, with a narrower margin.
    The weights that explain the choices best are kept.

    The returned constraints rest on that estimated policy, and a choice that was seen once may be
    a mistake. Each is loosened by 0.05 + 0.5 / (times seen)^2, for a row of length one.
    """
    counts = count_actions(as_demonstrations(world, demonstrations))
    names = next(iter(counts)).feature_names
    size = sum(int((seen > 0).sum(1) @ (w.mdp.legal.sum(1) - 1)) for w, seen in counts.items())
    if size > MAX_CONSTRAINTS:
        raise ValueError(f"{size:,} constraints are past the limit of {MAX_CONSTRAINTS:,}")
    policies = {w: _imitation(w, seen) for w, seen in counts.items()}
    attempts: list[_Attempt] = []
    for margin in progress(_MARGINS, description="linear program"):
        attempts.append(_judge(_least_slack(_constraints(counts, policies), margin), counts))
        policies = attempts[-1].policies
        if not attempts[-1].mistakes and attempts[-1].weights.any():
            break
    best = max(attempts, key=lambda attempt: attempt.fit)
    program = _constraints(best.explained, best.policies)
    leeway = _LEEWAY + _LEEWAY_OF_ONE_SIGHTING / program.counts[program.choices] ** 2
    distinct = np.unique(np.column_stack([program.rows, -leeway]), axis=0)
    preferences = Preferences(names, distinct[:, :-1], distinct[:, -1])
    observations = sum(int(seen.sum()) for seen in counts.values())
    return LinearFit(best.weights, best.mistakes, observations, preferences)


def _judge(weights: np.ndarray, counts: dict[World, np.ndarray]) -> _Attempt:
    """The fit is a log likelihood: counting mistakes would favour zero, where all actions tie."""
    policies, explained, mistakes, fit = {}, {}, 0, 0.0
    for world, seen in counts.items():
        q = world.q_values(weights)
        policies[world], explained[world] = greedy(q), seen * optimal_actions(q)
        mistakes += int(seen.sum() - explained[world].sum())
        fit += xlogy(seen, EpsilonGreedy().probabilities(q)).sum()
    return _Attempt(weights, policies, explained, mistakes, round(fit, 6))


def _imitation(world: World, seen: np.ndarray) -> np.ndarray:
    """The observed shares of the actions, and equal shares where none was seen."""
    shares = np.where(seen.any(axis=1, keepdims=True), seen, world.mdp.legal)
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)


def _constraints(counts: dict[World, np.ndarray], policies: dict[World, np.ndarray]) -> _Program:
    parts, first = [], 0
    for world, seen in counts.items():
        states, actions = np.nonzero(seen)
        totals = world.successor_features(policies[world])
        gaps = totals[states, actions][:, None] - totals[states]
        lengths = np.linalg.norm(gaps, axis=2)
        used = world.mdp.legal[states] & (lengths > _NO_DIFFERENCE * np.abs(totals).max())
        rows = (gaps[used] / lengths[used, None]).round(_DIGITS) + 0.0
        parts.append((rows, first + np.nonzero(used)[0], seen[states, actions]))
        first += len(states)
    return _Program(*map(np.concatenate, zip(*parts, strict=True)))


def _least_slack(program: _Program, margin: float) -> np.ndarray:
    (size, features), choices = program.rows.shape, len(program.counts)
    if not size:
        return np.zeros(features)
    slack = sparse.coo_array((np.ones(size), (np.arange(size), program.choices)), (size, choices))
    result = linprog(
        np.append(np.zeros(features), program.counts),
        A_ub=-sparse.hstack([program.rows, slack]),
        b_ub=np.full(size, -margin),
        bounds=[(-1, 1)] * features + [(0, None)] * choices,
    )
    weights = result.x[:features].round(_DIGITS) * program.rows.any(axis=0)
    return weights / (np.abs(weights).max() or 1) + 0.0
