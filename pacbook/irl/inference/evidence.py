"""The likelihood of demonstrations, in the form that compiled code evaluates."""

import math
from typing import Any, NamedTuple

import numpy as np

from pacbook.irl.inference.lanes import LANES
from pacbook.irl.inference.planner import (
    EXACT,
    Planner,
    Workspace,
    advantage,
    load_batch,
    new_workspace,
    solve,
)
from pacbook.irl.model.demonstrations import Demonstration, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import DEFAULT_LIKELIHOOD, Boltzmann, EpsilonGreedy, Likelihood
from pacbook.irl.model.world import Weights, joint_planner
from pacbook.jit import compiled
from pacbook.progress import progress

_NEGLIGIBLE = -37.0  # exp of less than this vanishes beside 1
_LOGIT_ERROR = 1e-5  # how far a solver's residual may move confidence x Q, relative to the values


class Evidence(NamedTuple):
    """How often each action was seen in each state, and the model that explains it."""

    planner: Planner
    states: np.ndarray  # the distinct demonstrated states
    counts: np.ndarray  # by pair
    softmax: bool
    confidence: float
    error: float  # the lapse rate, or epsilon
    tolerance: float

    def workspace(self) -> Workspace:
        return new_workspace(self.planner, self.tolerance)

    def log_likelihoods(self, weights: np.ndarray) -> np.ndarray:
        """For checked `[row, feature]` weights; quickest if each row is near the one before."""
        out = np.empty(len(weights))
        _fill_log_likelihoods(self, self.workspace(), np.array(weights, order="C"), out)
        return out


def gather(demonstrations: list[Demonstration], likelihood: Likelihood) -> Evidence:
    """The evidence of demonstrations, which may come from different worlds."""
    if not isinstance(likelihood, Boltzmann | EpsilonGreedy):
        raise TypeError(f"likelihood is a Boltzmann(...) or an EpsilonGreedy(...): {likelihood!r}")
    worlds = list(dict.fromkeys(item.world for item in demonstrations))
    planner = worlds[0].planner if len(worlds) == 1 else joint_planner(worlds)
    firsts = dict(zip(worlds, np.cumsum([0] + [w.mdp.states for w in worlds]), strict=False))
    states = np.concatenate([firsts[item.world] + item.states for item in demonstrations])
    ranks = [
        item.world.mdp.legal[item.states].cumsum(axis=1)[np.arange(len(item)), item.actions] - 1
        for item in demonstrations
    ]
    pairs = planner.pair_starts[states] + np.concatenate(ranks)
    seen = planner, np.unique(states), np.bincount(pairs, minlength=len(planner.kinds)) * 1.0
    if isinstance(likelihood, EpsilonGreedy):
        return Evidence(*seen, False, 0.0, float(likelihood.error), EXACT)
    discount = max(world.mdp.discount for world in worlds)
    tolerance = max(_LOGIT_ERROR * (1 - discount) / max(likelihood.confidence, 1), EXACT)
    return Evidence(*seen, True, float(likelihood.confidence), float(likelihood.lapse), tolerance)


def log_likelihood(
    world: Worlds,
    weights: Weights,
    demonstrations: Any,
    likelihood: Likelihood = DEFAULT_LIKELIHOOD,
) -> Any:
    """The log probability of the demonstrated actions, under one weight vector or many."""
    found = as_demonstrations(world, demonstrations)
    evidence, array = gather(found, likelihood), found[0].world.weight_array(weights)
    rows, chunk = array.reshape(-1, array.shape[-1]), LANES * evidence.planner.batches_per_chunk
    out = np.empty(len(rows))
    for first in progress(range(0, len(rows), chunk), description="likelihood"):
        out[first : first + chunk] = evidence.log_likelihoods(rows[first : first + chunk])
    return out.reshape(array.shape[:-1]) if array.ndim > 1 else float(out[0])


@compiled(_nrt=False)
def _fill_log_likelihoods(
    evidence: Evidence, work: Workspace, weights: np.ndarray, out: np.ndarray
) -> None:
    batches = (len(weights) + LANES - 1) // LANES
    for batch in range(batches):
        load_batch(work, weights, batch, batches)
        solve(evidence.planner, work)
        for row in range(batch, len(weights), batches):
            out[row] = lane_log_likelihood(evidence, work, row // batches)


@compiled(_nrt=False, error_model="numpy")
def lane_log_likelihood(evidence: Evidence, work: Workspace, lane: int) -> float:
    """The log likelihood of the weights that one lane has just solved."""
    planner, error, total = evidence.planner, evidence.error, 0.0
    for state in evidence.states:
        first, last = planner.pair_starts[state], planner.pair_starts[state + 1]
        legal, odds = float(last - first), 0.0
        for pair in range(first, last):
            gap = advantage(planner, work, state, pair, lane)
            if gap == 0:
                odds += 1
            elif evidence.softmax and evidence.confidence * gap > _NEGLIGIBLE:
                odds += math.exp(evidence.confidence * gap)
        for pair in range(first, last):
            if evidence.counts[pair] == 0:
                continue
            gap = advantage(planner, work, state, pair, lane)
            logit = evidence.confidence * gap
            if not evidence.softmax:
                best = (1 - error if odds < legal else 1) / odds
                log_chance = math.log(best if gap == 0 else error / (legal - odds))
            elif error == 0:
                log_chance = logit - math.log(odds)
            else:
                share = 1.0 if gap == 0 else math.exp(logit) if logit > 2 * _NEGLIGIBLE else 0.0
                log_chance = math.log((1 - error) * share / odds + error / legal)
            total += evidence.counts[pair] * log_chance
    return total
