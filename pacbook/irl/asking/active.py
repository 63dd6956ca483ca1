"""Active design: ask where the answer is expected to say most about the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import entr

from pacbook.checks import whole
from pacbook.irl.asking.interviews import Interview, Person
from pacbook.irl.inference.sampling import policy_walk
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.likelihoods import DEFAULT_LIKELIHOOD, Likelihood
from pacbook.irl.model.priors import Prior, Uniform
from pacbook.irl.model.tutor import Tutor
from pacbook.irl.model.world import Weights, World
from pacbook.progress import progress

if TYPE_CHECKING:
    import pandas as pd

MAX_QUESTIONS = 10_000
MAX_CHANCES = 50_000_000  # draws x state-action pairs, over all the maps

_DRAWS = 256
_STALE = 0.1  # draws are replaced when they gave the later answers less than this chance
_LOST = 4.0  # a chain whose log posterior is this far below a known one has missed the mode
_DIGITS = 9  # gains that agree this far tie, so that rounding never picks the question


def information_gain(
    world: World, draws: Weights, likelihood: Likelihood = DEFAULT_LIKELIHOOD
) -> np.ndarray:
    """The bits that one action is expected to reveal about the weights, for each state.

    It is the mutual information H(mean of P(a | s, w)) - mean of H(P(a | s, w)), over `draws`
    from the current belief, such as `posterior.draw(500)`. It is large where each draw is sure of
    the action, and they disagree. Terminal states have 0.
    """
    weights = world.weight_array(draws)
    if weights.ndim != 2 or not len(weights):
        raise ValueError(f"draws are [draw, feature], not an array of shape {weights.shape}")
    return _Forecast([world], weights, likelihood).gains()


@dataclass(frozen=True, eq=False, repr=False)
class Inquiry:
    """The questions that `ask_actively` chose, in order.

    Attributes:
        demonstrations: one of one step for each question; `policy_walk` takes the list.
        maps: which of the worlds each was asked in.
        gains: the bits that each was expected to reveal.
        means: the posterior mean before any answer and after each, as `[answers, feature]`.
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
    likelihood: Likelihood = DEFAULT_LIKELIHOOD,
    prior: Prior = Uniform(),  # noqa: B008
    step: float = 0.1,
    iterations: int | None = None,
    seed: Any = 0,
) -> Inquiry:
    """Ask for one action at a time, in the map and state with the largest `information_gain`.

    The belief is a set of PolicyWalk's draws. Each answer reweights them, and PolicyWalk runs
    again when few of them foresaw the answers.

    Args:
        tutor: who is asked.
        worlds: the map, or the maps, to choose from.
        questions: how many actions to ask for.
        likelihood, prior, step: as for `policy_walk`.
        iterations: the length of each walk, and of its warm-up. Unless given, each walk goes on
            until it has converged.
        seed: the seed of all random choices.
    """
    maps = [worlds] if isinstance(worlds, World) else list(worlds)
    questions = whole("questions", questions, 1, MAX_QUESTIONS)
    rng = np.random.default_rng(seed)
    interview = Interview(tutor, rng)
    for world in maps:
        interview.check(world)
    if all(world.mdp.terminal.all() for world in maps):
        raise ValueError("there is nothing to ask: give a map with a state that is not terminal")
    _check_size(maps, _DRAWS)
    places = [(number, s) for number, world in enumerate(maps) for s in range(world.mdp.states)]
    answers: list[Demonstration] = []

    def believe(old: _Forecast | None) -> _Forecast:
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
        heights = posterior.log_posterior.mean(axis=1)
        found = heights >= heights.max() - _LOST
        levels = posterior.log_posterior[found].ravel()
        if old is not None and levels.max() < old.levels.max() - _LOST:
            return old
        picks = rng.integers(len(levels), size=_DRAWS)
        draws = posterior.samples[found].reshape(len(levels), -1)[picks]
        return _Forecast(maps, draws, likelihood, levels[picks])

    forecast = believe(None)
    chosen, gains, means = [], [], [forecast.mean()]
    for _ in progress(range(questions), description="asking"):
        expected = forecast.gains()
        best = int(np.where(forecast.terminal, -1, expected.round(_DIGITS)).argmax())
        number, state = places[best]
        answers.append(interview.ask(maps[number], [state]))
        if not forecast.absorb(best, answers[-1].actions[0]):
            forecast = believe(forecast)
        chosen.append(number)
        gains.append(expected[best])
        means.append(forecast.mean())
    return Inquiry(answers, np.array(chosen), np.array(gains), np.array(means))


class _Forecast:
    """Weighted draws, and what each would do in the states of all the maps, numbered on."""

    def __init__(
        self, worlds: list[World], draws: np.ndarray, likelihood: Likelihood, levels: Any = 0.0
    ) -> None:
        _check_size(worlds, len(draws))
        self.draws, self.shares = draws, np.full(len(draws), 1 / len(draws))
        self.levels = levels  # each draw's log posterior
        self.foreseen = 1.0  # the chance that the draws gave the answers since they were made
        self.terminal = np.concatenate([world.mdp.terminal for world in worlds])
        actions, first = max(world.mdp.actions for world in worlds), 0
        self.chances = np.zeros((len(draws), len(self.terminal), actions))
        for world in worlds:
            block = self.chances[:, first : first + world.mdp.states, : world.mdp.actions]
            block[:] = likelihood.probabilities(world.q_values(draws))
            first += world.mdp.states
        self.noise = entr(self.chances) @ np.ones(actions)

    def mean(self) -> np.ndarray:
        return self.shares @ self.draws

    def gains(self) -> np.ndarray:
        doubt = entr(np.tensordot(self.shares, self.chances, 1)).sum(axis=1)
        bits = np.maximum(doubt - self.shares @ self.noise, 0) / np.log(2)
        return np.where(self.terminal, 0.0, bits)

    def absorb(self, state: int, action: int) -> bool:
        """Reweight by an answer, and say whether the draws still serve.

        Their effective number would be no guide: an answer that none foresaw leaves it unchanged.
        """
        chances = np.maximum(self.chances[:, state, action], 1e-200)
        foreseen = self.shares @ chances
        self.shares, self.levels = self.shares * chances / foreseen, self.levels + np.log(chances)
        self.foreseen *= foreseen
        return self.foreseen >= _STALE


def _check_size(worlds: list[World], draws: int) -> None:
    pairs = sum(world.mdp.legal.size for world in worlds)
    if draws * pairs > MAX_CHANCES:
        raise ValueError(
            f"{draws:,} draws x {pairs:,} state-action pairs is past the limit of {MAX_CHANCES:,}"
        )
