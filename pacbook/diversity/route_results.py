"""What `route_score` returns."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pacbook.checks import limit
from pacbook.diversity.results import Diversity
from pacbook.diversity.spectra import MAX_TRAJECTORIES, spectrum
from pacbook.diversity.vendi import effective_number, mean_quality
from pacbook.intervals import mean_interval

if TYPE_CHECKING:
    import pandas as pd

_MULTIPLES = 2.0 ** np.arange(-5, 3.1, 0.25)  # of sigma


def route_similarity(distances: np.ndarray, sigma: float) -> np.ndarray:
    """exp(-(D / sigma)^4). Its flat top is what makes small wobbles free."""
    powers = np.divide(distances, sigma, dtype=float)
    np.minimum(powers, 4, out=powers)  # exp(-256) is nothing, and underflow is slow
    np.square(np.square(powers, out=powers), out=powers)
    return np.exp(np.negative(powers, out=powers), out=powers)


class RouteScore(Diversity):
    """An effective number of routes, with all that a `Diversity` offers.

    Attributes:
        sigma: the resolution, as a distance in `unit`.
        sigma_source: where sigma came from, in words.
        unit: what the distance counts.
        distances: among the distinct routes, of which episode i takes `kinds[i]`.
        estimated: whether there were too many routes for an exact score. An estimate also has a
            95% interval, `low` to `high`.
        lengths_only: always 1, since lengths do not count.

    Example:
        >>> lanes = [[(0, y), (10, y)] for y in (0.0, 0.5, 5.0, 5.5)]
        >>> pb.route_score(lanes).by_sigma([0.1, 2, 50]).round(1)
           sigma  route score
        0    0.1          4.0
        1    2.0          2.0
        2   50.0          1.0
    """

    measure = "route score"
    semidefinite = True  # order 2 is the same before the repair as after, so it needs none
    lengths_only = 1.0
    estimated = False

    def __init__(
        self,
        distances: np.ndarray,
        kinds: np.ndarray,
        q: float,
        conditions: np.ndarray | None,
        sigma: float,
        sigma_source: str,
        unit: str,
    ) -> None:
        self.distances, self.sigma, self.sigma_source, self.unit = (
            distances,
            sigma,
            sigma_source,
            unit,
        )
        super().__init__(route_similarity(distances, sigma), kinds, q, conditions)

    @cached_property
    def similarity(self) -> np.ndarray:
        """The N x N matrix K, made semidefinite at the same order-2 score."""
        limit("trajectories in a similarity matrix", len(self), MAX_TRAJECTORIES)
        return self._repaired[np.ix_(self.kinds, self.kinds)]

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """The N eigenvalues of `similarity` / N, largest first."""
        shares = spectrum(self._repaired, np.bincount(self.kinds))
        return np.pad(shares, (0, len(self) - len(shares)))

    @cached_property
    def _repaired(self) -> np.ndarray:
        return _semidefinite(self.distinct, np.bincount(self.kinds))

    def _score_of(self, episodes: np.ndarray) -> float:
        if self.q == 2:
            return super()._score_of(episodes)
        kinds, counts = np.unique(self.kinds[episodes], return_counts=True)
        matrix = _semidefinite(self.distinct[np.ix_(kinds, kinds)], counts)
        return effective_number(spectrum(matrix, counts), self.q)

    def by_sigma(self, sigmas: Iterable[float] | None = None) -> "pd.DataFrame":
        """The count at each resolution. A true number of routes shows as a plateau.

        Args:
            sigmas: distances; by default from a 32nd of this result's sigma to 8 times it.

        Returns:
            A row for each, with the columns `sigma` and `route score`.
        """
        import pandas as pd

        widths = self.sigma * _MULTIPLES if sigmas is None else np.array([*sigmas], float)
        if not (widths > 0).all():
            raise ValueError(f"sigmas must be positive distances, not {widths.min()}")
        return pd.DataFrame({"sigma": widths, self.measure: map(self._score_at, widths)})

    def _score_at(self, sigma: float) -> float:
        return RouteScore(self.distances, self.kinds, self.q, None, sigma, "given", self.unit).score

    def _settings(self) -> dict[str, float | str]:
        return {"sigma": f"{self.sigma:.3g} {self.unit}, {self.sigma_source}", "q": self.q}


class EstimatedRouteScore(RouteScore):
    """The order-2 score of `total` episodes, from the distances of random batches of pairs.

    1 / score is the mean squared similarity of all pairs, which the batches estimate without bias.
    `at_size`, `convergence` and `choice` draw on the `sample` of episodes.
    """

    estimated = True

    def __init__(self, sample: RouteScore, pairs: list[np.ndarray], total: int) -> None:
        vars(self).update(vars(sample))
        self._pairs, self._total = pairs, total
        inverses = self._inverses(self.sigma)
        least, most = mean_interval(inverses)
        self.score, self.low, self.high = 1 / np.clip([inverses.mean(), most, least], 1 / total, 1)

    def _inverses(self, sigma: float) -> np.ndarray:
        means = np.array([np.square(route_similarity(part, sigma)).mean() for part in self._pairs])
        return means + (1 - means) / self._total

    def _score_at(self, sigma: float) -> float:
        return float(1 / self._inverses(sigma).mean())

    @cached_property
    def similarity(self) -> np.ndarray:
        raise ValueError(f"{self._total:,} routes are too many for a matrix; score a sample")

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        raise ValueError(f"{self._total:,} routes are too many for eigenvalues; score a sample")

    def quality_weighted(self, quality: ArrayLike) -> float:
        return self.score * mean_quality(quality, self._total)

    def __repr__(self) -> str:
        return (
            f"Estimated {self.measure} {self.score:.2f} ({self.low:.2f} to {self.high:.2f}) over "
            f"{self._total:,} trajectories (sigma {self._settings()['sigma']}, q 2)"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>"


def _semidefinite(matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Without negative eigenvalues, with ones on the diagonal, and with the same sum of squares.

    Dropping the negative ones alone would make everything less alike, the more so the larger the
    sample. Raising the others to a power a little over 1 makes up for that.
    """
    from scipy.optimize import brentq

    values, vectors = np.linalg.eigh(matrix * np.sqrt(np.outer(counts, counts)))
    if values[0] > -1e-12 * values[-1]:
        return matrix
    vectors, values = vectors[:, values > 0], values[values > 0] / values[-1]

    def rebuilt(power: float) -> np.ndarray:
        points = vectors * values ** (power / 2)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points @ points.T

    def excess(power: float) -> float:
        return float(counts @ (np.square(rebuilt(power)) - np.square(matrix)) @ counts)

    repaired = rebuilt(brentq(excess, 1, 4, xtol=1e-10) if excess(1) < 0 < excess(4) else 1)
    np.fill_diagonal(repaired, 1)
    return repaired
