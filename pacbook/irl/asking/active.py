"""Active design: ask where the answer is expected to say most about the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr, ndtri
from scipy.stats import qmc

from pacbook.checks import limit, whole
from pacbook.irl import Demonstration, Likelihood, Posterior, Prior, Tutor, World, policy_walk
from pacbook.irl.asking.interviews import Interview, Person
from pacbook.irl.inference.evidence import Evidence
from pacbook.irl.inference.target import TUTOR, tutors_at
from pacbook.irl.model.demonstrations import as_demonstrations
from pacbook.irl.model.likelihoods import softmax_with_lapses
from pacbook.irl.model.world import Weights
from pacbook.progress import progress
from pacbook.seeds import Seed, generator, seed_number

if TYPE_CHECKING:
    import pandas as pd

MAX_QUESTIONS = 10_000
MAX_CHANCES = 50_000_000  # draws x state-action pairs, over all the maps

_DRAWS, _TUTORS = 256, 16
_STALE = 0.1  # draws are replaced when they gave the later answers less than this chance
_DIGITS = 9  # gains that agree this far tie, so that rounding never picks the question


def information_gain(
    world: World, draws: Posterior | Weights, likelihood: Likelihood | None = None, seed: Seed = 0
) -> np.ndarray:
    """The bits that one action is expected to reveal, in each state.

    It is the mutual information H(mean of P(a | s)) - mean of H(P(a | s)) over the draws. It is
    large where each draw is sure of the action, and they disagree.

    Args:
        world: where to ask. It needs the belief's features, but may be a new map.
        draws: the belief: a posterior, of which 256 draws are taken, each with its own model of
            the tutor; or weights as `[draw, feature]`.
        likelihood: a model of the tutor to use instead. Without one, bare weights average over
            the prior's tutors.
        seed: picks the posterior's draws, or the prior's tutors.

    Returns:
        An array over the states, with 0 in terminal ones.

    >>> world = pb.irl.asking.lottery_map("mud", feature_names=["mud"])
    >>> pb.irl.asking.information_gain(world, [[1], [-1]], pb.irl.EpsilonGreedy(0)).round(2)
    array([0., 1., 0.])
    """
    if isinstance(draws, Posterior) and likelihood is None:
        _check_size([world], _DRAWS)
        chances = draws.action_probabilities(world, _DRAWS, seed)
    else:
        given = draws.draw(_DRAWS, seed) if isinstance(draws, Posterior) else draws
        weights = world.weight_array(given)
        if weights.ndim != 2 or not len(weights):
            raise ValueError(f"draws are [draw, feature], not an array of shape {weights.shape}")
        _check_size([world], len(weights))
        if likelihood is None:
            chances = _averaged_over_tutors(world, weights, generator(seed))
        else:
            chances = world.action_probabilities(weights, likelihood)
    return np.where(world.mdp.terminal, 0.0, _Forecast([chances]).gains())


@dataclass(frozen=True, eq=False, repr=False)
class Inquiry:
    """The questions that `ask_actively` chose, in order.

    Attributes:
        demonstrations: one of one step for each question; `infer(None, ...)` takes the list.
        maps: which of the worlds each was asked in.
        gains: the bits that each was expected to reveal.
        means: the posterior mean before any answer and after each, as `[answers, feature]`.

    >>> world = pb.irl.asking.lottery_map("mud", feature_names=["mud"])
    >>> pb.irl.asking.ask_actively(pb.irl.Tutor(world, [1], error=0), world, 1).demonstrations
    [Demonstration(1 steps: A2 LEFT)]
    """

    demonstrations: list[Demonstration]
    maps: np.ndarray
    gains: np.ndarray
    means: np.ndarray

    def table(self) -> "pd.DataFrame":
        """A row for each question, with the posterior mean after its answer."""
        import pandas as pd

        states, actions = zip(*(item[0] for item in self.demonstrations), strict=True)
        asked = {"map": self.maps, "state": states, "expected bits": self.gains, "answer": actions}
        means = pd.DataFrame(self.means[1:], columns=self.demonstrations[0].world.feature_names)
        table = pd.concat([pd.DataFrame(asked), means], axis=1)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="question"))

    def __repr__(self) -> str:
        return repr(self.table().round(2))

    def _repr_html_(self) -> str:
        return self.table().round(2).to_html(max_rows=40)


def ask_actively(
    tutor: Tutor | Person,
    worlds: World | Sequence[World],
    questions: int = 20,
    *,
    likelihood: Likelihood | None = None,
    prior: Prior | None = None,
    step: float | None = None,
    iterations: int | None = None,
    seed: Seed = 0,
) -> Inquiry:
    """Ask for one action at a time, in the map and state with the largest `information_gain`.

    The belief is a set of PolicyWalk's draws. Each answer reweights them, and PolicyWalk runs
    again when few of them foresaw the answers.

    Args:
        tutor: who is asked.
        worlds: the map, or the maps, to choose from.
        questions: how many actions to ask for.
        likelihood: the model of the tutor; unless given, it is learned from the answers.
        prior: the belief before any answer, as for `policy_walk`.
        step: the spacing of a lattice of weights; unless given, they are continuous.
        iterations: the length of each walk, and of its warm-up. Unless given, each walk goes on
            until it has converged.
        seed: the seed of all random choices.

    Returns:
        The questions, their answers, and the posterior mean after each.

    >>> world = pb.irl.asking.lottery_map("mud", feature_names=["mud"])
    >>> inquiry = pb.irl.asking.ask_actively(pb.irl.Tutor(world, [-1], error=0), world, 3)
    >>> np.sign(inquiry.means[-1])
    array([-1.])
    """
    maps = [worlds] if isinstance(worlds, World) else list(worlds)
    questions = whole("questions", questions, 1, MAX_QUESTIONS)
    rng = generator(seed)
    interview = Interview(tutor, rng)
    for world in maps:
        interview.check(world)
    if all(world.mdp.terminal.all() for world in maps):
        raise ValueError("there is nothing to ask: give a map with a state that is not terminal")
    _check_size(maps, _DRAWS)
    places = [(number, s) for number, world in enumerate(maps) for s in range(world.mdp.states)]
    terminal = np.concatenate([world.mdp.terminal for world in maps])
    answers: list[Demonstration] = []

    def believe() -> tuple[np.ndarray, _Forecast]:
        posterior = policy_walk(
            None if answers else maps[0],
            answers,
            likelihood=likelihood,
            prior=prior,
            step=step,
            iterations=iterations,
            warmup=iterations,
            seed=rng,
            warn=iterations is None,
        )
        picks = seed_number(rng)
        chances = [posterior.action_probabilities(world, _DRAWS, picks) for world in maps]
        return posterior.draw(_DRAWS, picks), _Forecast(chances)

    draws, forecast = believe()
    chosen, gains, means = [], [], [draws.mean(axis=0)]
    for _ in progress(range(questions), description="asking"):
        expected = forecast.gains()
        best = int(np.where(terminal, -1, expected.round(_DIGITS)).argmax())
        number, state = places[best]
        answers.append(interview.ask(maps[number], [state]))
        if not forecast.absorb(best, answers[-1].actions[0]):
            draws, forecast = believe()
        chosen.append(number)
        gains.append(expected[best])
        means.append(forecast.shares @ draws)
    return Inquiry(answers, np.array(chosen), np.array(gains), np.array(means))


class _Forecast:
    """What each of some weighted draws would do in the states of all the maps, numbered on."""

    def __init__(self, by_map: list[np.ndarray]) -> None:
        actions = max(each.shape[2] for each in by_map)
        padded = [np.pad(each, ((0, 0), (0, 0), (0, actions - each.shape[2]))) for each in by_map]
        self.chances = np.concatenate(padded, axis=1)
        self.noise = entr(self.chances) @ np.ones(actions)
        self.shares = np.full(len(self.chances), 1 / len(self.chances))
        self.foreseen = 1.0  # the chance that the draws gave the answers since they were made

    def gains(self) -> np.ndarray:
        doubt = entr(np.tensordot(self.shares, self.chances, 1)).sum(axis=1)
        return np.maximum(doubt - self.shares @ self.noise, 0) / np.log(2)

    def absorb(self, state: int, action: int) -> bool:
        """Reweight by an answer, and say whether the draws still serve.

        Their effective number would be no guide: an answer that none foresaw leaves it unchanged.
        """
        chances = np.maximum(self.chances[:, state, action], 1e-200)
        foreseen = self.shares @ chances
        self.shares = self.shares * chances / foreseen
        self.foreseen *= foreseen
        return self.foreseen >= _STALE


def _averaged_over_tutors(
    world: World, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each draw's action chances, averaged over some tutors from the prior."""
    spans, total = weights * Evidence(as_demonstrations(world, [])).ranges, np.zeros(1)
    for scores in ndtri(qmc.LatinHypercube(len(TUTOR), rng=rng).random(_TUTORS)):
        confidence, softness, lapse = tutors_at(np.tile(scores, (len(spans), 1)), spans).T
        q = world.q_values(weights, softness / confidence)
        total = total + softmax_with_lapses(q, confidence[:, None, None], lapse[:, None, None])
    return total / _TUTORS


def _check_size(worlds: list[World], draws: int) -> None:
    pairs = sum(world.mdp.legal.size for world in worlds)
    limit("draws x state-action pairs", draws * pairs, MAX_CHANCES)
