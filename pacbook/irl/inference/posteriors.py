"""Beliefs about the reward after the demonstrations, sampled or exact."""

import html
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pacbook.checks import whole, within
from pacbook.io.files import PathLike, load_archive, save_archive
from pacbook.irl.model.demonstrations import Demonstration
from pacbook.irl.model.likelihoods import Likelihood
from pacbook.irl.model.priors import LatticePrior, Prior

if TYPE_CHECKING:
    import pandas as pd

SAME_PROBABILITY = 1e-6  # log posteriors this close tie, so that rounding never picks the MAP
CONVERGED_RHAT, CONVERGED_ESS = 1.05, 100
_KIND, _VERSION = "posterior", 1


@dataclass(frozen=True)
class Problem:
    """What a posterior is about. `met` counts how often each feature was present."""

    feature_names: list[str]
    observations: int
    met: list[int]
    likelihood: str
    prior: str
    values: list[float]


def describe_problem(
    found: list[Demonstration], likelihood: Likelihood, prior: Prior, on_lattice: LatticePrior
) -> Problem:
    met = np.sum([item.features_met() for item in found], axis=0)
    restriction = f" under {len(on_lattice.bounds)} constraints" if len(on_lattice.bounds) else ""
    return Problem(
        list(found[0].world.feature_names),
        sum(map(len, found)),
        met.tolist(),
        repr(likelihood),
        repr(prior) + restriction,
        on_lattice.values.tolist(),
    )


def check_possible(log_posterior: float) -> None:
    if log_posterior == -np.inf:
        raise ValueError(
            "found no weights under which the demonstrations are possible: allow the tutor some "
            "error, or loosen the prior's constraints"
        )


class Posterior(ABC):
    """What sampled and exact posteriors share. Arrays over features follow `feature_names`."""

    def __init__(self, problem: Problem, log_posterior: np.ndarray) -> None:
        check_possible(log_posterior.max())
        self.problem = problem
        self.feature_names = tuple(problem.feature_names)
        self.values = np.array(problem.values)
        self.log_posterior = log_posterior

    @property
    @abstractmethod
    def marginals(self) -> np.ndarray:
        """The probability of each of the lattice's `values`, as `[feature, value]`."""

    @abstractmethod
    def verdict(self) -> str:
        """How far the numbers can be trusted, in a sentence."""

    @abstractmethod
    def draw(self, count: int, seed: Any = 0) -> np.ndarray:
        """Random weight vectors from the posterior, as `[draw, feature]`."""

    @abstractmethod
    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        """The weights at flat indices of `log_posterior`."""

    def _extras(self) -> dict[str, Any]:
        return {}

    @property
    def mean(self) -> np.ndarray:
        return self.marginals @ self.values

    @property
    def std(self) -> np.ndarray:
        return np.sqrt((self.marginals * (self.values - self.mean[:, None]) ** 2).sum(axis=1))

    @cached_property
    def map(self) -> np.ndarray:
        """The most probable weights. Among equals, those nearest the mean."""
        top = self.log_posterior >= self.log_posterior.max() - SAME_PROBABILITY
        candidates = self._weights_at(np.flatnonzero(top))
        return candidates[((candidates - self.mean) ** 2).sum(axis=1).round(9).argmin()]

    def interval(self, level: float = 0.9) -> np.ndarray:
        """Equal-tailed credible intervals as `[feature, (low, high)]`, ends included.

        The ends are lattice values, so an interval holds at least `level`, and often a little more.
        """
        within("level", level, 0, 1)
        below, tail = self.marginals.cumsum(axis=1), (1 - level) / 2
        low, high = (below > tail + 1e-12).argmax(1), (below >= 1 - tail - 1e-12).argmax(1)
        return self.values[np.column_stack([np.minimum(low, high), np.maximum(low, high)])]

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """A row for each feature. "times met" counts the observations that had the feature."""
        import pandas as pd

        low, high = self.interval(level).T
        columns = {"mean": self.mean, "std": self.std, "MAP": self.map}
        columns |= {f"{50 - 50 * level:.3g}%": low, f"{50 + 50 * level:.3g}%": high}
        columns["times met"] = np.array(self.problem.met)
        return pd.DataFrame(columns, index=pd.Index(self.feature_names, name="feature"))

    def save(self, path: PathLike) -> None:
        """Write the whole posterior as one versioned .npz file, for `load_posterior`."""
        arrays = {"log_posterior": self.log_posterior, **self._extras()}
        save_archive(path, _KIND, _VERSION, asdict(self.problem), arrays)

    def __repr__(self) -> str:
        return f"{self._rounded().to_string()}\n{self.verdict()}"

    def _repr_html_(self) -> str:
        return f"{self._rounded().to_html()}<p>{html.escape(self.verdict())}</p>"

    def _rounded(self) -> "pd.DataFrame":
        return self.summary().round(2).round({"ESS": 0}) + 0  # adding zero turns -0.0 into 0.0


class SampledPosterior(Posterior):
    """PolicyWalk's draws: `samples[chain, draw, feature]`, each with its `log_posterior`."""

    def __init__(
        self,
        problem: Problem,
        samples: np.ndarray,
        log_posterior: np.ndarray,
        acceptance_rate: float,
    ) -> None:
        super().__init__(problem, log_posterior)
        self.samples = samples
        self.acceptance_rate = float(acceptance_rate)

    @cached_property
    def _points(self) -> np.ndarray:
        """The samples as indices of `values`, which sort quickly and tie exactly."""
        step = self.values[1] - self.values[0]
        return np.rint((self.samples - self.values[0]) / step).astype(np.int16)

    @cached_property
    def marginals(self) -> np.ndarray:
        counts = [np.bincount(each.ravel(), minlength=len(self.values)) for each in self._points.T]
        return np.array(counts) / self.log_posterior.size

    @cached_property
    def rhat(self) -> np.ndarray:
        """ArviZ's rank-normalised split R-hat. A single chain's halves count as two chains."""
        chains, half = self._points, self.samples.shape[1] // 2
        if len(chains) == 1:
            chains = chains[0, : 2 * half].reshape(2, half, chains.shape[2])
        # Chains that began apart and then all stay on one value agree; ArviZ gives NaN for that.
        agreed = (self.marginals.max(axis=1) == 1) & (len(self.samples) > 1) & (half > 1)
        return np.where(agreed, 1.0, _diagnostic("rhat", chains))

    @cached_property
    def ess(self) -> np.ndarray:
        """ArviZ's bulk effective sample size, over all chains."""
        return _diagnostic("ess", self._points)

    @property
    def converged(self) -> bool:
        """Whether every weight has R-hat under 1.05 and at least 100 effective samples."""
        return self.meets(CONVERGED_RHAT, CONVERGED_ESS)

    def meets(self, rhat: float, ess: float) -> bool:
        """Whether every weight has an R-hat under `rhat`, and at least `ess` effective samples."""
        possible = np.isfinite(self.log_posterior).all()
        return bool(possible and (self.ess >= ess).all() and (self.rhat < rhat).all())

    def verdict(self) -> str:
        chains, draws = self.log_posterior.shape
        facts = (
            f"{chains} x {draws:,} draws, {self.acceptance_rate:.0%} accepted, R-hat at most "
            f"{self.rhat.max():.2f}, at least {self.ess.min():,.0f} effective samples"
        )
        if self.converged:
            return f"Converged: {facts}."
        return f"PolicyWalk has not converged ({facts}). Give it more iterations or warmup."

    def draw(self, count: int, seed: Any = 0) -> np.ndarray:
        rng = np.random.default_rng(seed)
        return self._weights_at(
            rng.integers(self.log_posterior.size, size=whole("count", count, 0))
        )

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        return super().summary(level).assign(**{"R-hat": self.rhat, "ESS": self.ess})

    def to_arviz(self) -> dict[str, dict[str, np.ndarray]]:
        """The groups that `arviz_base.from_dict` reads: a `[chain, draw]` variable a feature."""
        weights = dict(zip(self.feature_names, np.moveaxis(self.samples, 2, 0), strict=True))
        return {"posterior": weights, "sample_stats": {"lp": self.log_posterior}}

    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        return self.samples.reshape(-1, self.samples.shape[2])[places]

    def _extras(self) -> dict[str, Any]:
        return {"samples": self.samples, "acceptance_rate": self.acceptance_rate}


class ExactPosterior(Posterior):
    """Every lattice point's `probabilities`, with one axis of `values` for each feature."""

    @cached_property
    def probabilities(self) -> np.ndarray:
        odds = np.exp(self.log_posterior - self.log_posterior.max())
        return odds / odds.sum()

    @cached_property
    def marginals(self) -> np.ndarray:
        axes = list(range(self.probabilities.ndim))
        return np.array([np.einsum(self.probabilities, axes, [axis]) for axis in axes])

    def verdict(self) -> str:
        return f"Exact: all {self.log_posterior.size:,} lattice points."

    def draw(self, count: int, seed: Any = 0) -> np.ndarray:
        rng, chances = np.random.default_rng(seed), self.probabilities.ravel()
        return self._weights_at(rng.choice(len(chances), whole("count", count, 0), p=chances))

    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        return self.values[np.column_stack(np.unravel_index(places, self.log_posterior.shape))]


def load_posterior(path: PathLike) -> Posterior:
    """A posterior as its `save` wrote it."""
    details, arrays = load_archive(path, _KIND, _VERSION)
    kind: Any = SampledPosterior if "samples" in arrays else ExactPosterior
    return kind(Problem(**details), **arrays)


def _diagnostic(name: str, chains: np.ndarray) -> np.ndarray:
    from arviz_stats.base import array_stats

    if chains.shape[1] < 4:
        return np.full(chains.shape[2], np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return getattr(array_stats, name)(chains, chain_axis=0, draw_axis=1)
