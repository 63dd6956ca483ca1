"""What was observed, counted by state, and how likely a reward and a tutor make it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from pacbook.irl.model.demonstrations import UNSEEN, Demonstration
from pacbook.irl.model.likelihoods import Boltzmann, EpsilonGreedy, Likelihood, planning_temperature
from pacbook.irl.model.world import World
from pacbook.jit import compiled
from pacbook.mdp.planning import (
    Planner,
    Workspace,
    build_planner,
    load_batch,
    new_workspace,
    pull_back,
    solve,
    tie_width,
)

GREEDY = -1.0  # in place of a tutor's confidence: it is epsilon-greedy, and its lapse is epsilon
_LOGIT_ERROR = 1e-5  # how far the solver may leave confidence x Q from the truth
_LEARNED_SLACK = 1000  # times that, when a hundredth of a nat in all is close enough
_NEGLIGIBLE = -74.0  # exp of less than this vanishes beside any lapse
_Q_VALUES_AT_ONCE = 2_000_000


class Counts(NamedTuple):
    """How often each outcome was observed at each site.

    A site is a state where the actions were seen, and are its outcomes; or a state where they were
    not, and its outcomes are the next states.
    """

    states: np.ndarray  # of each site, numbered on through the worlds
    starts: np.ndarray  # each site's first outcome
    explanations: np.ndarray  # [outcome, action]: the outcome's chance, were the action taken
    times: np.ndarray  # by outcome


class Evidence:
    """Demonstrations, perhaps from different worlds, in the form that compiled code reads."""

    def __init__(self, demonstrations: list[Demonstration]) -> None:
        self.demonstrations = demonstrations
        self.worlds = list(dict.fromkeys(item.world for item in demonstrations))
        self.feature_names = self.worlds[0].feature_names
        self.observations = sum(map(len, demonstrations))
        mdps, features = zip(*((world.mdp, world.features) for world in self.worlds), strict=True)
        self.planner = self.worlds[0].planner if len(mdps) == 1 else build_planner(mdps, features)
        self.firsts = np.cumsum([0] + [mdp.states for mdp in mdps])
        self._size = self.firsts[-1] + self.planner.actions  # of a site's range of keys
        self.counts, self._keys, self.outcomes = self._count()

    @cached_property
    def ranges(self) -> np.ndarray:
        """How far each feature varies; for one that does not, its size, or else 1."""
        table = np.concatenate([world.features[world.mdp.legal] for world in self.worlds])
        spread, size = np.ptp(table, axis=0), np.abs(table).max(axis=0)
        return np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1))

    @cached_property
    def features_met(self) -> np.ndarray:
        return np.sum([item.features_met() for item in self.demonstrations], axis=0)

    def steps_away(self, world: World) -> np.ndarray:
        """The fewest steps to each of a world's states from one that was demonstrated."""
        mdp, moves = world.mdp, world.mdp.transitions.tocoo()
        links = sparse.csr_array(
            (moves.data, (moves.row // mdp.actions, moves.col)), (mdp.states,) * 2
        )
        seen = np.concatenate([item.states for item in self.demonstrations if item.world is world])
        return csgraph.dijkstra(links, indices=np.unique(seen), unweighted=True, min_only=True)

    def workspace(self, rewards: int) -> Workspace:
        return new_workspace(self.planner, len(self.feature_names), rewards)

    def log_likelihoods(
        self, weights: np.ndarray, tutors: np.ndarray | Likelihood, work: Workspace | None = None
    ) -> np.ndarray:
        """For rows of weights, with a likelihood or with rows of (confidence, softness, lapse).

        It is quickest if each row is near the one before.
        """
        numbers = tutors if isinstance(tutors, np.ndarray) else tutor_numbers(tutors)
        out = np.empty(len(weights))
        if numbers is None:
            size, seen = _Q_VALUES_AT_ONCE // len(self.planner.kinds) + 1, self.counts.times > 0
            for first in range(0, len(weights), size):
                rows = weights[first : first + size]
                chances = [world.action_probabilities(rows, tutors) for world in self.worlds]  # type: ignore[arg-type]
                with np.errstate(divide="ignore"):
                    logs = np.log(self.outcome_chances(chances)[:, seen])
                out[first : first + size] = logs @ self.counts.times[seen]
            return out
        numbers = np.broadcast_to(numbers, (len(weights), 3)).copy()
        problems, work = (
            np.empty((len(weights), weights.shape[1] + 2)),
            work or self.workspace(len(weights)),
        )
        problems[:, :-2], (problems[:, -2], problems[:, -1]) = (
            weights,
            solver_settings(*numbers.T[:2]),
        )
        if isinstance(tutors, np.ndarray) and tutors.ndim > 1:
            problems[:, -1] *= max(_LEARNED_SLACK / max(self.observations, 1) ** 0.5, 1)
        size = max(self.planner.chunk, len(work.temperature))
        for part in (slice(first, first + size) for first in range(0, len(weights), size)):
            _fill_log_likelihoods(
                self.planner, work, self.counts, problems[part], numbers[part], out[part]
            )
        return out

    def outcome_chances(self, chances: list[np.ndarray]) -> np.ndarray:
        """From each world's `[draw, state, action]` chances, those of each `[draw, outcome]`."""
        states = self.counts.states.repeat(np.diff(self.counts.starts))
        out = np.empty((len(chances[0]), len(states)))
        for first, table in zip(self.firsts, chances, strict=False):
            here = (states >= first) & (states < first + table.shape[1])
            explanations = self.counts.explanations[here, : table.shape[2]]
            out[:, here] = np.einsum("doa,oa->do", table[:, states[here] - first], explanations)
        if not (out >= 0).all():
            raise ValueError("the likelihood gave a probability that is negative or not a number")
        return out

    def place(self, state: int) -> tuple[int, int | str]:
        """The number of a state's world, and its label there."""
        number = int(self.firsts.searchsorted(state, side="right")) - 1
        return number, self.worlds[number].state_label(state - self.firsts[number])

    def outcome_label(self, state: int, outcome: int) -> str:
        """The action's name, or where an unseen action led."""
        world, (site, index) = (
            self.worlds[self.place(state)[0]],
            divmod(self._keys[outcome], self._size),
        )
        return f"to {world.state_label(index)}" if site % 2 else world.action_names[index]

    def _count(self) -> tuple[Counts, np.ndarray, list[np.ndarray]]:
        """The counts, each outcome's key, and the outcome of each step of each demonstration."""
        firsts, size = dict(zip(self.worlds, self.firsts, strict=False)), self._size

        def keys(world: World, steps: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
            states, actions, landings = steps
            unseen = actions == UNSEEN
            return (2 * (firsts[world] + states) + unseen) * size + np.where(
                unseen, landings, actions
            )

        observed = [
            keys(
                d.world, (d.states, d.actions, d.states if d.next_states is None else d.next_states)
            )
            for d in self.demonstrations
        ]
        sites, possible, explanations = np.unique(np.concatenate(observed) // size), [], []
        for world, first in firsts.items():
            states, unseen = np.divmod(
                sites[(sites >= 2 * first) & (sites < 2 * (first + world.mdp.states))] - 2 * first,
                2,
            )
            steps = _possible_steps(world, states[unseen == 0], states[unseen == 1])
            possible.append(keys(world, steps))
            table = Demonstration(world, *steps).explanations()
            explanations.append(np.pad(table, [(0, 0), (0, self.planner.actions - table.shape[1])]))
        outcomes, rows = np.unique(np.concatenate(possible), return_index=True)
        found = [outcomes.searchsorted(each) for each in observed]
        times = np.bincount(np.concatenate(found), minlength=len(outcomes)).astype(float)
        starts = np.append(outcomes.searchsorted(sites * size), len(outcomes))
        return (
            Counts(sites // 2, starts, np.concatenate(explanations)[rows], times),
            outcomes,
            found,
        )


def _possible_steps(
    world: World, seen: np.ndarray, unseen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each legal action of the `seen` states, and each move from the `unseen` ones."""
    mdp = world.mdp
    rows, actions = np.nonzero(mdp.legal[seen])
    pairs, landings = mdp.transitions[
        (unseen[:, None] * mdp.actions + np.arange(mdp.actions)).ravel()
    ].nonzero()
    states = np.append(seen[rows], unseen[pairs // mdp.actions])
    return states, np.append(actions, np.full(len(pairs), UNSEEN)), np.append(seen[rows], landings)


def tutor_numbers(likelihood: Likelihood) -> np.ndarray | None:
    """Confidence, softness and lapse, if compiled code knows the likelihood: never a subclass."""
    planning_temperature(likelihood)
    if type(likelihood) is Boltzmann:
        return np.array([likelihood.confidence, likelihood.softness, likelihood.lapse], dtype=float)
    return np.array([GREEDY, 0, likelihood.error]) if type(likelihood) is EpsilonGreedy else None


def solver_settings(confidence: np.ndarray, softness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The temperature at which such tutors plan, and the tolerance that their choices need."""
    inverse = (confidence > 0) / np.maximum(confidence, 1e-300)
    return softness * inverse, _LOGIT_ERROR * inverse


@compiled()
def _fill_log_likelihoods(
    planner: Planner,
    work: Workspace,
    counts: Counts,
    problems: np.ndarray,
    tutors: np.ndarray,
    out: np.ndarray,
) -> None:
    batches, scratch = -(-len(problems) // len(work.temperature)), np.empty((2, planner.actions))
    for batch in range(batches):
        load_batch(work, problems, batch, batches)
        solve(planner, work)
        for row in range(batch, len(problems), batches):
            lane = row // batches
            confidence, lapse, tie = tutors[row, 0], tutors[row, 2], tie_width(work, lane)
            out[row] = lane_log_likelihood(counts, work.q, lane, tie, confidence, lapse, scratch)


@compiled(error_model="numpy")
def lane_log_likelihood(
    counts: Counts,
    q: np.ndarray,
    lane: int,
    tie: float,
    confidence: float,
    lapse: float,
    scratch: np.ndarray,
) -> float:
    """The log likelihood of the Q values in one lane. `scratch` is `[2, action]`."""
    actions, total = scratch.shape[1], 0.0
    for site in range(len(counts.states)):
        odds, legal = _softmax(q, counts.states[site], lane, tie, confidence, scratch)
        for outcome in range(counts.starts[site], counts.starts[site + 1]):
            if counts.times[outcome] == 0:
                continue
            chosen, blind = 0.0, 0.0
            for action in range(actions):
                chosen += counts.explanations[outcome, action] * scratch[1, action]
                blind += counts.explanations[outcome, action]
            if confidence == GREEDY and odds < legal:
                chance = (1 - lapse) * chosen / odds + lapse * (blind - chosen) / (legal - odds)
            else:
                chance = (1 - lapse) * chosen / odds + lapse * blind / legal
            if chance > 1e-16 or confidence == GREEDY or lapse > 0:
                total += counts.times[outcome] * np.log(chance)
                continue
            logit = -np.inf  # a hopeless choice, whose chance would underflow
            for action in range(actions):
                if counts.explanations[outcome, action] > 0:
                    share = math.log(counts.explanations[outcome, action] / odds)
                    logit = np.logaddexp(logit, share + confidence * scratch[0, action])
            total += counts.times[outcome] * logit
    return total


@compiled(inline="always")
def _softmax(
    q: np.ndarray, state: int, lane: int, tie: float, confidence: float, out: np.ndarray
) -> tuple[float, float]:
    """Write each action's gap to the best and its odds. Returns their sum and the legal count."""
    actions, best, total, legal = out.shape[1], -np.inf, 0.0, 0.0
    for action in range(actions):
        best = max(best, q[state * actions + action, lane])
    for action in range(actions):
        gap, odds = q[state * actions + action, lane] - best, 0.0
        if gap >= -tie:
            gap, odds = 0.0, 1.0
        elif gap > -np.inf and confidence != GREEDY and confidence * gap > _NEGLIGIBLE:
            odds = math.exp(confidence * gap)
        out[0, action], out[1, action] = gap, odds
        total, legal = total + odds, legal + (gap > -np.inf)
    return total, legal


@compiled(error_model="numpy")
def log_likelihood_and_gradient(
    planner: Planner,
    work: Workspace,
    counts: Counts,
    logits: np.ndarray,
    softness: float,
    lapse: float,
    out: np.ndarray,
) -> float:
    """For a Boltzmann tutor whose weights times its confidence are `logits`.

    `out` gets the gradient in those, then in the softness, then in the lapse.
    """
    for feature in range(len(logits)):
        work.weights[feature, 0] = logits[feature]
    work.temperature[0], work.tolerance[0] = softness, 100 * _LOGIT_ERROR
    solve(planner, work)
    actions, scratch, by_q = planner.actions, np.empty((2, planner.actions)), np.zeros(len(work.q))
    total, by_lapse = 0.0, 0.0
    for site in range(len(counts.states)):
        odds, legal = _softmax(work.q, counts.states[site], 0, 0.0, 1.0, scratch)
        for outcome in range(counts.starts[site], counts.starts[site + 1]):
            if counts.times[outcome] == 0:
                continue
            chosen, blind = 0.0, 0.0
            for action in range(actions):
                chosen += counts.explanations[outcome, action] * scratch[1, action] / odds
                blind += counts.explanations[outcome, action] / legal
            chance = (1 - lapse) * chosen + lapse * blind
            total += counts.times[outcome] * np.log(chance)
            pull = counts.times[outcome] / chance
            by_lapse += pull * (blind - chosen)
            for action in range(actions):
                surplus = (
                    scratch[1, action] / odds * (counts.explanations[outcome, action] - chosen)
                )
                by_q[counts.states[site] * actions + action] += pull * (1 - lapse) * surplus
    pull_back(planner, work, by_q, out[:-1])
    out[-1] = by_lapse
    return total
