"""A diversity score, and what else its similarity matrix can tell."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pacbook.checks import limit
from pacbook.diversity.spectra import MAX_TRAJECTORIES, spectrum
from pacbook.diversity.vendi import check_order, checked_similarity, effective_number, mean_quality
from pacbook.progress import progress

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

    Attributes:
        score: the effective number of different episodes, from 1 to N.
        measure: the name of the score.

    Example:
        >>> pb.diversity.Diversity(np.eye(2), kinds=np.array([0, 0, 1, 1]))
        Vendi score 2.00 over 4 trajectories (q 2)
    """

    measure = "Vendi score"
    semidefinite = False  # where a subclass can promise it, order 2 needs no eigenvalues

    def __init__(self, distinct: np.ndarray, kinds: np.ndarray, q: float = 2) -> None:
        self.distinct, self.kinds, self.q = distinct, kinds, q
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

    def at_size(self, size: int | None = None, *, draws: int = 100, seed: int = 0) -> AtSize:
        """The expected score of `size` episodes from the same agent; at most, and by default, half.

        It is the mean over subsamples drawn without replacement, since a repeated episode would
        lower the score. Their variance times size / (N - size) estimates the variance of that
        mean, erring high. The upper end also allows for a behaviour too rare to have been seen.
        """
        from scipy.special import stdtrit

        total = len(self)
        size = total // 2 if size is None else size
        if total < 2:
            raise ValueError("an interval needs two episodes or more")
        if not 1 <= size <= total // 2 or draws < 2:
            raise ValueError(
                f"an interval needs 2 or more draws of 1 to half of the {total} episodes, not "
                f"{draws} of {size}"
            )
        scores = self._subsample_scores(size, draws, np.random.default_rng(seed))
        mean = float(scores.mean())
        error = scores.std(ddof=1) * np.sqrt(size / (total - size) + 1 / draws)
        margin = float(stdtrit(min(total, draws) - 1, 0.975) * error)
        unseen = min(3 / total, 0.5)  # the rule of three
        wider = effective_number(np.append(self.eigenvalues * (1 - unseen), unseen), self.q)
        high = mean * max(wider / self.score, 1) + margin
        return AtSize(size, mean, max(mean - margin, 1.0), max(min(high, float(size)), mean))

    def convergence(
        self, sizes: Iterable[int] | None = None, *, draws: int = 20, seed: int = 0
    ) -> "pd.DataFrame":
        """The score of random subsamples, a row for each: `episodes`, `draw` and `score`."""
        import pandas as pd

        if sizes is None:
            sizes = np.unique(np.geomspace(1, len(self), 9).round().astype(int))
        generator, rows = np.random.default_rng(seed), []
        for size in sizes:
            if not 1 <= size <= len(self):
                raise ValueError(f"cannot draw {size} of {len(self)} episodes")
            scores = self._subsample_scores(size, draws if size < len(self) else 1, generator)
            rows += [(size, draw, score) for draw, score in enumerate(scores)]
        return pd.DataFrame(rows, columns=["episodes", "draw", "score"])

    def _subsample_scores(
        self, size: int, draws: int, generator: np.random.Generator
    ) -> np.ndarray:
        scores = []
        for _ in progress(range(draws), description="subsampling"):
            drawn = generator.choice(self.kinds, size, replace=False)
            kinds, counts = np.unique(drawn, return_counts=True)
            sample = self.distinct[np.ix_(kinds, kinds)], counts
            if self.semidefinite and self.q == 2:
                scores.append(_order_two(*sample))
            else:
                scores.append(effective_number(spectrum(*sample), self.q))
        return np.array(scores)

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


def from_similarity(similarity: ArrayLike, q: float = 2) -> Diversity:
    """The Vendi score of your own similarity matrix, with its intervals and profile.

    Args:
        similarity: a symmetric N x N matrix with ones on its diagonal.
        q: the order of the Vendi score, from 0 to infinity.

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
    return Diversity(matrix, np.arange(len(matrix)), q)


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"


def _order_two(matrix: np.ndarray, counts: np.ndarray) -> float:
    return float(counts.sum() ** 2 / (np.einsum("ij,ij,j->i", matrix, matrix, counts) @ counts))
