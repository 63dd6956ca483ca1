"""A diversity score, and what else its similarity matrix can tell."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pacbook.diversity.alignment import MAX_TRAJECTORIES, similarities
from pacbook.diversity.space import LocalKernel
from pacbook.diversity.spectra import spectrum
from pacbook.diversity.vendi import check_order, effective_number, mean_quality
from pacbook.progress import progress

if TYPE_CHECKING:
    import pandas as pd

TVS, ROUTES = "TVS", "route score"
ORDERS = (0, 0.25, 0.5, 1, 2, 4, 8, np.inf)


class AtSize(NamedTuple):
    """The score that a sample of `size` episodes has on average, with a 95% interval."""

    size: int
    score: float
    low: float
    high: float


class Diversity:
    """What `tvs` and `route_score` return.

    Attributes:
        score: the effective number of different trajectories, from 1 to N.
        sigma: the width of the local kernel.
    """

    def __init__(
        self,
        measure: str,
        distinct: np.ndarray,
        kinds: np.ndarray,
        lengths: np.ndarray,
        sigma: float,
        band: float,
        q: float,
    ) -> None:
        self.measure, self.sigma, self.band, self.q = measure, sigma, band, q
        # Repeats share a row: trajectory i is row kinds[i] of the matrix among the distinct ones.
        self._distinct, self._kinds, self._lengths = distinct, kinds, lengths
        # A semidefinite matrix, as the routes' is, gives its order-2 score without eigenvalues.
        self._direct = measure == ROUTES and q == 2
        self.score = (
            _order_two(distinct, np.bincount(kinds))
            if self._direct
            else effective_number(self.eigenvalues, q)
        )

    def __len__(self) -> int:
        return len(self._kinds)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """The N eigenvalues of K / N, largest first, clamped at zero and summing to one."""
        shares = spectrum(self._distinct, np.bincount(self._kinds))
        return np.pad(shares, (0, len(self) - len(shares)))

    @cached_property
    def similarity(self) -> np.ndarray:
        """The N x N matrix K, in the order of the trajectories."""
        if len(self) > MAX_TRAJECTORIES:
            raise ValueError(
                f"a matrix of {len(self):,} trajectories is past the limit of {MAX_TRAJECTORIES:,}"
            )
        return self._distinct[np.ix_(self._kinds, self._kinds)]

    @cached_property
    def lengths_only(self) -> float:
        """The control: the score that is left when every state is replaced by the same one."""
        lengths, counts = np.unique(self._lengths, return_counts=True)
        blank = [np.zeros(length, dtype=np.int32) for length in lengths]
        matrix = similarities(blank, LocalKernel(self.sigma, np.ones((1, 1))), self.band)
        return effective_number(spectrum(matrix, counts), self.q)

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
            drawn = generator.choice(self._kinds, size, replace=False)
            kinds, counts = np.unique(drawn, return_counts=True)
            sample = self._distinct[np.ix_(kinds, kinds)], counts
            scores.append(
                _order_two(*sample) if self._direct else effective_number(spectrum(*sample), self.q)
            )
        return np.array(scores)

    def __repr__(self) -> str:
        return (
            f"{self.measure} {self.score:.2f} over {len(self):,} trajectories "
            f"(sigma {self.sigma:.4g}, band {self.band:g}, q {self.q:g})"
        )

    def _repr_html_(self) -> str:
        import pandas as pd

        row = {self.measure: self.score, "lengths only": self.lengths_only}
        row |= {"trajectories": len(self), "sigma": self.sigma, "band": self.band, "q": self.q}
        return pd.DataFrame([row]).to_html(index=False, float_format="{:.4g}".format)


def _order_two(matrix: np.ndarray, counts: np.ndarray) -> float:
    return float(counts.sum() ** 2 / (np.einsum("ij,ij,j->i", matrix, matrix, counts) @ counts))
