"""Inverse RL as a linear program (Ng and Russell, 2000), with slack for the tutor's mistakes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import xlogy

from pacbook.checks import limit
from pacbook.irl import log_likelihood
from pacbook.irl.asking.every_cell import count_actions
from pacbook.irl.asking.preferences import Preferences
from pacbook.irl.model.demonstrations import Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import EpsilonGreedy
from pacbook.irl.model.world import World
from pacbook.mdp import greedy, optimal_actions
from pacbook.progress import progress

MAX_COMPARISONS = 20_000  # of a distinct observed choice with another action

_MARGINS = np.geomspace(0.3, 0.003, 8)
_BATCH = 2000
_GUESSES = 512
_MODEL = EpsilonGreedy(0.05)
_PLAUSIBLE = 5.0  # of log likelihood: a little more than one mistake
_LEEWAY, _LEEWAY_OF_ONE_SIGHTING = 0.05, 0.5
_NO_DIFFERENCE = 1e-7  # a gap this small, beside the largest total, is rounding
_DIGITS = 8  # rows are rounded, so that the solver picks the same corner on every processor

ByWorld = dict[World, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class LinearFit:
    """The program's answer.

    Attributes:
        weights: scaled so that the largest is 1 or -1, since choices say nothing of the scale.
        mistakes: how many observed actions are not optimal for them.
        observations: how many were observed.
        preferences: the constraints of the other actions.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> pb.irl.asking.linear_program(world, [("A2", "LEFT")] * 3 + [("A2", "RIGHT")]).mistakes
    1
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


class _Attempt(NamedTuple):
    weights: np.ndarray
    policies: ByWorld
    explained: ByWorld  # the counts of the actions that are optimal
    mistakes: int
    fit: float


def linear_program(world: Worlds, demonstrations: Demonstrations) -> LinearFit:
    """The weights under which the observed actions beat the others, with the least slack.

    Under a policy, Q(s, a) = w . mu(s, a), with mu its successor features. So choosing a says that
    w . (mu_tutor(s, a) - mu(s, b)) >= margin - slack, for every action b and any policy after it.
    The program minimises the total slack. The tutor's policy is known only where it was seen, so
    the first round takes that of the best of some fixed guesses. Each later round revises it, adds
    the last weights' policy as a rival, and narrows the margin. The best round's weights are kept.

    The constraints that it returns are loosened where they are in doubt: for a choice that was
    seldom seen, one whose worth depends on unseen states, and one that has other explanations.

    Args:
        world: the world of demonstrations that are lists of pairs, or None.
        demonstrations: one or several, with their actions.

    Returns:
        One reward that fits, and the constraints.

    >>> world = pb.irl.GridWorld.parse("features: a apple, b ball\\na! @ b!")
    >>> fit = pb.irl.asking.linear_program(world, [("A2", "LEFT")])
    >>> bool(fit.weights[0] > fit.weights[1])
    True
    """
    found = as_demonstrations(world, demonstrations)
    counts = count_actions(found)
    size = sum(int((seen > 0).sum(1) @ (w.mdp.legal.sum(1) - 1)) for w, seen in counts.items())
    limit("comparisons of a choice with another action", size, MAX_COMPARISONS, "use infer")
    # Squaring gives the guesses weights of very different sizes, as real rewards have.
    guesses = np.random.default_rng(0).uniform(-1, 1, (_GUESSES, len(found[0].world.feature_names)))
    guesses *= np.abs(guesses) / (guesses**2).max(axis=1, keepdims=True)
    fits = np.round(log_likelihood(None, guesses, found, _MODEL), 6)
    guess = _judge(guesses[fits.argmax()], counts)
    tutor = _totals(guess.policies)
    rivals, attempts = [tutor], []
    for margin in progress(_MARGINS, description="linear program"):
        last = _judge(_least_slack(counts, tutor, rivals, margin), counts)
        attempts.append(last)
        best = max(attempts, key=lambda attempt: (attempt.weights.any(), attempt.fit))
        if not last.mistakes and last.weights.any():
            break
        rivals.append(_totals(last.policies))
        # An observed mistake spoils the tutor's totals, so every other round ignores what was seen.
        seen = {w: np.where(n.any(1), n.argmax(1), last.policies[w]) for w, n in counts.items()}
        leader = guess if guess.fit > best.fit else best
        tutor = _totals(seen if len(attempts) % 2 else leader.policies)
    observations = sum(int(seen.sum()) for seen in counts.values())
    preferences = _preferences(best, guesses[fits > best.fit - _PLAUSIBLE])
    return LinearFit(best.weights, best.mistakes, observations, preferences)


def _totals(policies: ByWorld) -> ByWorld:
    return {world: world.successor_features(policy) for world, policy in policies.items()}


def _imitation(counts: ByWorld) -> ByWorld:
    """The successor features of acting as was seen, and at random where nothing was."""
    odds = {w: np.where(n.any(axis=1, keepdims=True), n, w.mdp.legal) for w, n in counts.items()}
    return _totals({w: n / np.maximum(n.sum(axis=1, keepdims=True), 1) for w, n in odds.items()})


def _gaps(counts: ByWorld, tutor: ByWorld, rival: ByWorld) -> np.ndarray:
    """What each distinct choice gained over each action, as `[choice, action, feature]`.

    A gap has length one, so that a costly mistake counts for no more than any other; or zero.
    """
    actions, parts = max(world.mdp.actions for world in counts), []
    for world, seen in counts.items():
        states, chosen = np.nonzero(seen)
        gaps = tutor[world][states, chosen][:, None] - rival[world][states]
        lengths = np.linalg.norm(gaps, axis=2)
        used = world.mdp.legal[states] & (lengths > _NO_DIFFERENCE * np.abs(tutor[world]).max())
        gaps /= np.where(used, lengths, np.inf)[..., None]
        parts.append(np.pad(gaps, ((0, 0), (0, actions - world.mdp.actions), (0, 0))))
    return np.concatenate(parts).round(_DIGITS) + 0.0


def _times_seen(counts: ByWorld) -> np.ndarray:
    return np.concatenate([seen[seen > 0] for seen in counts.values()])


def _least_slack(
    counts: ByWorld, tutor: ByWorld, rivals: list[ByWorld], margin: float
) -> np.ndarray:
    """Each distinct choice has one slack, which costs as much as the times that it was seen."""
    gaps = np.stack([_gaps(counts, tutor, rival) for rival in [tutor, *rivals]])
    used, features = gaps.any(axis=-1), gaps.shape[-1]
    if not used.any():
        return np.zeros(features)
    _, choices, actions = np.nonzero(used)
    chosen = np.concatenate([np.nonzero(seen)[1] for seen in counts.values()])
    rows, margins, costs = gaps[used], margin * (actions != chosen[choices]), _times_seen(counts)
    matrix = sparse.hstack([rows, sparse.eye_array(len(costs), format="csr")[choices]], "csr")
    # Few rows bind, so a large program starts from a sample and adds the rows that it breaks most.
    active = np.arange(0, len(rows), -(-len(rows) // _BATCH))
    while True:
        solution = linprog(
            np.append(np.zeros(features), costs),
            A_ub=-matrix[active],
            b_ub=-margins[active],
            bounds=[(-1, 1)] * features + [(0, None)] * len(costs),
        ).x
        shortfalls = (margins - matrix @ solution).round(_DIGITS)
        shortfalls[active] = 0
        broken = np.flatnonzero(shortfalls > _NO_DIFFERENCE)
        if not len(broken):
            break
        broken = broken[np.argsort(-shortfalls[broken], kind="stable")]
        active = np.append(active, broken[np.unique(choices[broken], return_index=True)[1]])
    weights = solution[:features].round(_DIGITS) * rows.any(axis=0)
    return (weights / (np.abs(weights).max() or 1)).round(_DIGITS) + 0.0


def _judge(weights: np.ndarray, counts: ByWorld) -> _Attempt:
    """The fit is a log likelihood: counting mistakes would favour zero, where all actions tie."""
    policies, explained, mistakes, fit = {}, {}, 0, 0.0
    for world, seen in counts.items():
        q = world.q_values(weights)
        policies[world], explained[world] = greedy(q), seen * optimal_actions(q)
        mistakes += int(seen.sum() - explained[world].sum())
        fit += xlogy(seen, _MODEL.probabilities(q)).sum()
    return _Attempt(weights, policies, explained, mistakes, round(fit, 6))


def _preferences(attempt: _Attempt, plausible: np.ndarray) -> Preferences:
    """A row is loosened by as much as it would move if the tutor were random where unseen.

    It also lets in all the `plausible` weights, which may explain the choices by other policies.
    """
    counts = attempt.explained
    rows, blind = (_gaps(counts, mu, mu) for mu in (_totals(attempt.policies), _imitation(counts)))
    leeway = _LEEWAY + _LEEWAY_OF_ONE_SIGHTING / _times_seen(counts)[:, None] ** 2
    leeway = leeway + np.linalg.norm(rows - blind, axis=2)
    for weights in plausible:
        leeway = np.maximum(leeway, _LEEWAY - rows @ weights)
    leeway = leeway.round(_DIGITS)
    binding = (np.abs(rows).sum(axis=2) > leeway) & (rows @ attempt.weights > _NO_DIFFERENCE)
    distinct = np.unique(np.column_stack([rows[binding], -leeway[binding]]), axis=0)
    return Preferences(next(iter(counts)).feature_names, distinct[:, :-1], distinct[:, -1])
