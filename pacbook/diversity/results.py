"""A diversity score, and what else its similarity matrix can tell."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from pacbook.checks import limit, whole
from pacbook.diversity.choice import Choice, choice, has_repeats
from pacbook.diversity.resampling import TAIL, members
from pacbook.diversity.spectra import MAX_TRAJECTORIES, spectrum
from pacbook.diversity.vendi import check_order, checked_similarity, effective_number, mean_quality
from pacbook.progress import progress
from pacbook.seeds import Seed, generator

if TYPE_CHECKING:
    import pandas as pd

ORDERS = (0, 0.25, 0.5, 1, 2, 4, 8, np.inf)


class AtSize(NamedTuple):
    """The score that a sample of `size` episodes has on average, with a 95% interval."""

    size: int
    score: float
    low: float
    high: float


class Diversity:
    """An effective number of different episodes, and what else their similarities can tell.

    `tvs`, `route_score` and `from_similarity` return one.

    Args:
        distinct: the similarity matrix among the distinct episodes.
        kinds: each episode's row in that matrix, so that repeats take no room.
        q: the order of the Vendi score.
        conditions: what the world decided for each episode, if that was recorded.

    Attributes:
        score: the effective number of different episodes, from 1 to N.
        measure: the name of the score.

    Example:
        >>> pb.diversity.Diversity(np.eye(2), kinds=np.array([0, 0, 1, 1]))
        Vendi score 2.00 over 4 trajectories (q 2)
    """

    measure = "Vendi score"
    semidefinite = False  # where a subclass can promise it, order 2 needs no eigenvalues

    def __init__(
        self,
        distinct: np.ndarray,
        kinds: np.ndarray,
        q: float = 2,
        conditions: np.ndarray | None = None,
    ) -> None:
        self.distinct, self.kinds, self.q, self.conditions = distinct, kinds, q, conditions
        self.score = (
            _order_two(distinct, np.bincount(kinds))
            if self.semidefinite and q == 2
            else effective_number(self.eigenvalues, q)
        )

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """The N eigenvalues of K / N, largest first, clamped at zero and summing to one."""
        shares = spectrum(self.distinct, np.bincount(self.kinds))
        return np.pad(shares, (0, len(self) - len(shares)))

    @cached_property
    def similarity(self) -> np.ndarray:
        """The N x N matrix K, in the order of the trajectories."""
        limit("trajectories in a similarity matrix", len(self), MAX_TRAJECTORIES)
        return self.distinct[np.ix_(self.kinds, self.kinds)]

    def profile(self, orders: Iterable[float] = ORDERS) -> dict[float, float]:
        """The score at each order. Low orders count rare behaviour, and high ones only common."""
        orders = list(orders)
        for q in orders:
            check_order(q)
        return {q: effective_number(self.eigenvalues, q) for q in orders}

    def quality_weighted(self, quality: ArrayLike) -> float:
        """The score times the mean of `quality`, a number of at least zero for each trajectory."""
        return self.score * mean_quality(quality, len(self))

    def at_size(self, size: int | None = None, *, draws: int = 100, seed: Seed = 0) -> AtSize:
        """The expected score of `size` episodes from the same agent, by default half of them.

        It is the mean over subsamples drawn without replacement, since a repeated episode would
        lower the score. The interval comes from subsamples of whole conditions, as their repeats
        are not independent. Its upper end also allows for a behaviour too rare to have been seen.
        """
        total = len(self)
        if total < 2:
            raise ValueError("an interval needs two episodes or more")
        size = total // 2 if size is None else whole("size", size, 1, total)
        random, groups = generator(seed), self._independent_groups()
        scores = spread = self._subsample_scores(size, whole("draws", draws, 2), random)
        taken = int(np.clip(round(size * len(groups) / total), 1, len(groups) // 2))
        if (taken, len(groups)) != (size, total):
            picks = (random.choice(len(groups), taken, replace=False) for _ in range(draws))
            samples = (np.concatenate([groups[group] for group in pick]) for pick in picks)
            spread = np.array([self._score_of(random.permutation(rows)[:size]) for rows in samples])
        mean = float(scores.mean())
        # It is 1 / score that errs alike at any size, hence the square.
        error = spread.std(ddof=1) * max(mean / spread.mean(), 1) ** 2
        error *= np.sqrt(taken / (len(groups) - taken) + 1 / draws)
        margin = float(stdtrit(min(len(groups), draws) - 1, 1 - TAIL) * error)
        unseen = min(3 / len(groups), 0.5)  # the rule of three
        high = mean * max(_with_newcomer(self.score, unseen, self.q) / self.score, 1) + margin
        return AtSize(size, mean, max(mean - margin, 1.0), max(min(high, float(size)), mean))

    def choice(self) -> Choice:
        """How many ways the agent takes within one condition, with a 95% interval.

        It is the order-2 score that endless repeats would give, so it does not grow with them.
        """
        if self.conditions is None or not has_repeats(self.conditions):
            raise ValueError(
                "choice needs conditions that were played more than once: use "
                "pb.rollout(..., repeats=8), or give the file a condition column"
            )
        return choice(self.distinct, self.kinds, self.conditions)

    def convergence(
        self, sizes: Iterable[int] | None = None, *, draws: int = 20, seed: Seed = 0
    ) -> "pd.DataFrame":
        """The score of random subsamples, a row for each: `episodes`, `draw` and `score`."""
        import pandas as pd

        if sizes is None:
            sizes = np.unique(np.geomspace(1, len(self), 9).round().astype(int))
        random, rows = generator(seed), []
        for size in sizes:
            whole("size", size, 1, len(self))
            scores = self._subsample_scores(size, draws if size < len(self) else 1, random)
            rows += [(size, draw, score) for draw, score in enumerate(scores)]
        return pd.DataFrame(rows, columns=["episodes", "draw", "score"])

    def _independent_groups(self) -> list[np.ndarray]:
        """Whole conditions. Where there is only one, its episodes are independent."""
        groups = [] if self.conditions is None else members(self.conditions)
        return groups if len(groups) > 1 else list(np.arange(len(self))[:, None])

    def _subsample_scores(self, size: int, draws: int, random: np.random.Generator) -> np.ndarray:
        rounds = progress(range(draws), description="subsampling")
        return np.array([self._score_of(random.choice(len(self), size, False)) for _ in rounds])

    def _score_of(self, episodes: np.ndarray) -> float:
        kinds, counts = np.unique(self.kinds[episodes], return_counts=True)
        matrix = self.distinct[kinds[:, None], kinds]
        if self.semidefinite and self.q == 2:
            return _order_two(matrix, counts)
        return effective_number(spectrum(matrix, counts), self.q)

    def _figures(self) -> dict[str, float]:
        return {self.measure: self.score}

    def _settings(self) -> dict[str, float | str]:
        return {"q": self.q}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name} {_short(value)}" for name, value in self._settings().items())
        return f"{self.measure} {self.score:.2f} over {len(self):,} trajectories ({settings})"

    def _repr_html_(self) -> str:
        import pandas as pd

        row = self._figures() | {"trajectories": len(self)} | self._settings()
        return pd.DataFrame([row]).to_html(index=False, float_format=_short)


def from_similarity(
    similarity: ArrayLike, q: float = 2, conditions: ArrayLike | None = None
) -> Diversity:
    """The Vendi score of your own similarity matrix, with its intervals and profile.

    Args:
        similarity: a symmetric N x N matrix with ones on its diagonal.
        q: the order of the Vendi score, from 0 to infinity.
        conditions: a label for each item, such as its prompt, for `choice` and the intervals.

    Returns:
        The same kind of result as `tvs` and `route_score` give.

    Example:
        >>> labels = np.arange(40) % 4
        >>> result = pb.diversity.from_similarity(labels[:, None] == labels)
        >>> round(result.score, 2), result.at_size().size
        (4.0, 20)
    """
    check_order(q)
    matrix = checked_similarity(similarity)
    labels = None if conditions is None else np.asarray(conditions)
    if labels is not None and labels.shape != (len(matrix),):
        raise ValueError(f"conditions needs {len(matrix)} labels, one an item, not {labels.shape}")
    return Diversity(matrix, np.arange(len(matrix)), q, labels)


def _with_newcomer(score: float, share: float, q: float) -> float:
    """The score once a wholly different behaviour takes this share."""
    q = 1.0001 if abs(q - 1) < 1e-4 else min(q, 1e6)
    known = q * np.log(1 - share) + (1 - q) * np.log(score)
    return float(np.exp(np.logaddexp(known, q * np.log(share)) / (1 - q)))


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"


def _order_two(matrix: np.ndarray, counts: np.ndarray) -> float:
    return float(counts.sum() ** 2 / (np.einsum("ij,ij,j->i", matrix, matrix, counts) @ counts))
