"""One-step maps on which the tutor chooses between two features, asked until we are sure."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from pacbook.checks import within
from pacbook.irl.asking.interviews import Interview, Person, joined
from pacbook.irl.asking.preferences import Preferences, Statement, from_statements
from pacbook.irl.asking.rates import Estimate, estimate_error, estimate_slip
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.gridworld import FEATURES, GridWorld
from pacbook.irl.model.likelihoods import EpsilonGreedy
from pacbook.irl.model.tutor import Tutor
from pacbook.progress import progress
from pacbook.seeds import Seed

if TYPE_CHECKING:
    import pandas as pd

MAX_REPEATS = 10_000

_VERDICTS = (1, 0, -1)  # the first is better, they tie, the second is better


def lottery_map(
    first: str,
    second: str | None = None,
    *,
    forced: bool = False,
    feature_names: Sequence[str] = FEATURES,
    slip: float = 0.1,
) -> GridWorld:
    """A map on which one step chooses between two terminal cells.

    Args:
        first: the feature on the left.
        second: the feature on the right, or None for bare ground.
        forced: whether to leave no way out. A tutor that dislikes both may otherwise stall by
            moving up or down. `first` is then left and right, and `second` above and below.
        feature_names: all the tutor's features.
        slip: the chance of slipping to each side.

    Returns:
        The map, with its start in the middle.

    >>> pb.irl.asking.lottery_map("mud", "bomb", forced=True).shape
    (3, 3)
    """
    for name in (first, second):
        if name is not None and name not in feature_names:
            raise ValueError(f"unknown feature {name!r}: use {', '.join(feature_names)}")
    one, other = ([name == held for name in feature_names] for held in (first, second))
    if not forced:
        features = np.array([one, np.zeros(len(one)), other])[:, None]
        return GridWorld(features, feature_names, terminal=["A1", "A3"], slip=slip, start="A2")
    features = np.zeros((3, 3, len(one)))
    features[::2, 1], features[1, ::2] = one, other
    corners, ends = ["A1", "A3", "C1", "C3"], ["B1", "B3", "A2", "C2"]
    return GridWorld(features, feature_names, walls=corners, terminal=ends, slip=slip, start="B2")


@dataclass(frozen=True, eq=False)
class Question:
    """One lottery map, the tutor's answers on it, and their verdict: 1, 0 or -1 for first."""

    first: str
    second: str | None
    forced: bool
    answers: Demonstration
    verdict: int


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The signs and the order of the weights.

    Attributes:
        feature_names: what was ranked.
        levels: a whole number for each feature, with its weight's sign. Levels are in the order
            of the weights, and equal where those tie.
        questions: each map, with its answers and their verdict.
        confidence: the least chance that all of it is right.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> print(str(pb.irl.asking.ask_lotteries(tutor)).splitlines()[0])
    treasure > 0 > mud > water > mountain > bomb
    """

    feature_names: tuple[str, ...]
    levels: np.ndarray
    questions: list[Question]
    confidence: float

    @property
    def demonstrations(self) -> list[Demonstration]:
        """The answers on each map."""
        return [question.answers for question in self.questions]

    @property
    def observations(self) -> int:
        """How many actions the tutor took."""
        return sum(map(len, self.demonstrations))

    @cached_property
    def slip(self) -> Estimate:
        """The chance of slipping to each side."""
        return estimate_slip(self.demonstrations)

    @cached_property
    def error(self) -> Estimate:
        """The tutor's error rate. On these maps, any weights in the right order act alike."""
        return estimate_error(self.demonstrations, self.levels)

    @property
    def preferences(self) -> Preferences:
        """The ranking as constraints on the weights."""
        return from_statements(self.feature_names, self._chain())

    def table(self) -> "pd.DataFrame":
        """A row for each question: how often each action was taken, and the verdict."""
        import pandas as pd

        rows = []
        for question in self.questions:
            names, actions = question.answers.world.action_names, question.answers.actions
            kind = "sign" if question.second is None else "forced" if question.forced else "open"
            counts = dict(zip(names, np.bincount(actions, minlength=len(names)), strict=True))
            verdict = f"{question.first} {'=><'[question.verdict]} {question.second or 0}"
            rows.append({"map": kind, **counts, "verdict": verdict})
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        names: dict[int | None, str] = dict(enumerate(self.feature_names))
        names[None], chain = "0", self._chain()
        order = names[chain[0][0]] + "".join(f" {how} {names[item]}" for _, how, item in chain)
        return (
            f"{order}\n{self.observations:,} actions on {len(self.questions)} maps, at "
            f"{100 * self.confidence:g}% confidence\nslip {self.slip}\ntutor error {self.error}"
        )

    def _chain(self) -> list[Statement]:
        levels: dict[int | None, int] = {None: 0}
        levels.update(enumerate(self.levels.tolist()))
        order = sorted(levels, key=lambda item: -levels[item])
        return [(a, ">" if levels[a] > levels[b] else "=", b) for a, b in pairwise(order)]


def ask_lotteries(
    tutor: Tutor | Person,
    *,
    confidence: float = 0.95,
    error: float = 0.05,
    slip: float = 0.1,
    seed: Seed = 0,
) -> Ranking:
    """Find each feature's sign, and then sort those of one sign by binary insertion.

    Each map is repeated until one verdict (better, equal, worse) is so much likelier than both
    others that, by Ville's inequality, all the verdicts are right with probability `confidence`.

    Args:
        tutor: who is asked.
        confidence: the least chance that the whole ranking is right.
        error: the largest error rate that the tutor may have. A larger value costs more repeats.
            If the answers show that it is too small, a warning says so.
        slip: the chance of slipping to each side on the lottery maps.
        seed: the seed of a `Tutor`'s choices and of the slips.

    Returns:
        The ranking, with estimates of the slip and of the tutor's error rate.

    >>> tutor = pb.irl.Tutor(pb.irl.GridWorld.load("default"), [1, -1, -0.2, -0.4, -0.6], error=0)
    >>> pb.irl.asking.ask_lotteries(tutor).levels
    array([ 1, -4, -1, -2, -3])
    """
    check_guarantee(confidence, error)
    within("slip", slip, 0, 0.24)  # at 0.25 every move is the same lottery
    interview = Interview(tutor, seed)
    names = interview.feature_names
    most_questions = len(names) + sum(known.bit_length() for known in range(len(names)))
    odds = 2 * most_questions / (1 - confidence)
    questions: list[Question] = []

    def compare(first: str, second: str | None, sign: int) -> int:
        world, chances = _design(names, first, second, sign, slip, error)
        answers, verdict = _repeat(interview, world, chances, odds)
        questions.append(Question(first, second, sign < 0, answers, verdict))
        return verdict

    signs = {name: compare(name, None, 0) for name in names}
    tiers: dict[int, list[list[str]]] = {1: [], -1: []}  # from the weakest weights outward
    for name in progress([name for name in names if signs[name]], description="lotteries"):
        sign = signs[name]
        low, high = 0, len(tiers[sign])
        while low < high:
            middle = (low + high) // 2
            stronger = sign * compare(name, tiers[sign][middle][0], sign)
            if stronger == 0:
                tiers[sign][middle].append(name)
                break
            low, high = (middle + 1, high) if stronger > 0 else (low, middle)
        else:
            tiers[sign].insert(low, [name])
    levels = np.zeros(len(names), dtype=np.int64)
    for sign, ladder in tiers.items():
        for height, tier in enumerate(ladder, 1):
            levels[np.isin(names, tier)] = sign * height
    ranking = Ranking(names, levels, questions, confidence)
    _check_error(ranking, error)
    return ranking


def check_guarantee(confidence: float, error: float) -> None:
    """Near certainty, or near a tutor that errs half the time, no number of repeats would do."""
    within("confidence", confidence, 0.5, 0.999999)
    within("error", error, 0, 0.4)


@lru_cache(maxsize=256)
def _design(
    names: tuple[str, ...], first: str, second: str | None, sign: int, slip: float, error: float
) -> tuple[GridWorld, np.ndarray]:
    """The map for two features of one sign, and the chance of each action under each verdict."""
    world = lottery_map(first, second, forced=sign < 0, feature_names=names, slip=slip)
    weights = np.full((len(_VERDICTS), len(names)), 2 * sign)
    weights[:, names.index(first)] += _VERDICTS
    return world, EpsilonGreedy(error).probabilities(world.q_values(weights))[:, world.start]


def _repeat(
    interview: Interview, world: GridWorld, chances: np.ndarray, odds: float
) -> tuple[Demonstration, int]:
    """Wald's sequential test, between three verdicts."""
    answers, belief, middle = [], np.ones(len(chances)), np.flatnonzero(~world.mdp.terminal)
    for _ in range(MAX_REPEATS):
        answers.append(interview.ask(world, middle))
        belief = belief * chances[:, answers[-1].actions[0]]
        if not belief.any():
            raise ValueError("the tutor made a mistake, but error is 0: allow it some")
        belief /= belief.max()
        if np.sort(belief)[-2] * odds <= 1:
            return joined(answers), _VERDICTS[belief.argmax()]
    raise ValueError(f"the tutor's answers fit no verdict after {MAX_REPEATS:,} repeats")


def _check_error(ranking: Ranking, error: float) -> None:
    from scipy import stats

    seen = ranking.error
    if seen.steps and stats.binom.sf(round(seen.value * seen.steps) - 1, seen.steps, error) < 1e-3:
        message = (
            f"the tutor's error rate is {seen}, so the ranking is less sure than stated: "
            f"raise error from {error:g}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
