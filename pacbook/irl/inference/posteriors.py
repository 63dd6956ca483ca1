"""Beliefs about the reward after the demonstrations, sampled or exact."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pacbook.checks import whole, within
from pacbook.io.files import PathLike, load_archive, save_archive
from pacbook.irl.inference.criticism import Fit, check_fit, find_open_directions
from pacbook.irl.inference.evidence import Evidence, solver_settings
from pacbook.irl.inference.risk import best_policy, cautious_policy, value_losses, without_constant
from pacbook.irl.inference.target import TUTOR, Target
from pacbook.irl.model.demonstrations import Demonstrations, Worlds, as_demonstrations
from pacbook.irl.model.likelihoods import Boltzmann, EpsilonGreedy, Likelihood, softmax_with_lapses
from pacbook.irl.model.priors import lattice
from pacbook.irl.model.world import State, World
from pacbook.seeds import Seed, generator

if TYPE_CHECKING:
    import pandas as pd

SAME_PROBABILITY = 1e-6  # log posteriors this close tie, so that rounding never picks the MAP
CONVERGED_RHAT, CONVERGED_ESS = 1.05, 100
_KIND, _VERSION = "posterior", 2
_DRAWS, _CHANCES_AT_ONCE = 512, 2_000_000
_TAIL_DRAWS = 2000  # so that the worst 5% are a hundred


@dataclass(frozen=True)
class Problem:
    """What a posterior is about. Format 1 has the fields without defaults."""

    feature_names: list[str]
    observations: int
    met: list[int]  # how often each feature was present
    likelihood: str
    prior: str
    values: list[float]
    continuous: bool = False
    ranges: list[float] | None = None
    normalised: bool = False
    power: float = 1.0  # at which a lattice resolves the posterior
    particles: int = 1  # whose draws follow one another in each chain


def describe_problem(target: Target, power: float = 1.0, particles: int = 1) -> Problem:
    evidence, prior = target.evidence, target.prior
    bounds = () if prior is None or prior.constraints is None else prior.constraints[1]
    restriction = f" under {len(bounds)} constraints" if len(bounds) else ""
    return Problem(
        list(evidence.feature_names),
        evidence.observations,
        evidence.features_met.tolist(),
        "learned" if target.learned else repr(target.likelihood),
        "any direction" if prior is None else repr(prior) + restriction,
        (lattice(0.1) if target.lattice is None else target.lattice.values).tolist(),
        target.lattice is None,
        target.units.tolist(),
        target.normalised,
        power,
        particles,
    )


def check_possible(log_posterior: float) -> None:
    if log_posterior == -np.inf:
        raise ValueError(
            "found no weights under which the demonstrations are possible: allow the tutor some "
            "error, or loosen the prior's constraints"
        )


class Posterior(ABC):
    """What sampled and exact posteriors share. Arrays over features follow `feature_names`.

    Attributes:
        feature_names: the world's.
        likelihood: the model of the tutor, or None if the tutor was learned.
        step: the lattice's spacing, or None if the weights are continuous.
        values, ranges: a feature's `marginals` are at the weights `values / ranges[feature]`.
        log_posterior: of each draw or lattice point, up to a constant.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea, r rain\\nr! . @ . t!")
        >>> posterior = pb.irl.infer(world, [("A3", "RIGHT")] * 20)
        >>> world.action_names[posterior.predict(world)[world.start].argmax()]
        'RIGHT'
    """

    def __init__(
        self, problem: Problem, log_posterior: np.ndarray, target: Target | None = None
    ) -> None:
        check_possible(log_posterior.max())
        self.problem, self.log_posterior, self._target = problem, log_posterior, target
        self.feature_names = tuple(problem.feature_names)
        self.likelihood = (
            _read_likelihood(problem.likelihood) if target is None else target.likelihood
        )
        self.values = np.array(problem.values)
        self.ranges = np.array(problem.ranges or np.ones(len(self.feature_names)))
        self.step = None if problem.continuous else round(problem.values[1] - problem.values[0], 12)

    @property
    @abstractmethod
    def marginals(self) -> np.ndarray:
        """The probability of the cell around each of `values`, as `[feature, value]`."""

    @abstractmethod
    def verdict(self) -> str:
        """How far the computation can be trusted, in a sentence."""

    @abstractmethod
    def _pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random rows of weights, each followed by its tutor's numbers if those were learned."""

    @abstractmethod
    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        """The weights at flat indices of `log_posterior`."""

    @abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """The constructor's arguments, to be saved."""

    @property
    def _blur(self) -> float:
        """The width of a point's cell, where a lattice stands for continuous weights."""
        return self.step or 0.0

    @property
    def mean(self) -> np.ndarray:
        """The mean of each weight. Its optimal policy has the best expected value."""
        return self.marginals @ self.values / self.ranges

    @property
    def std(self) -> np.ndarray:
        """The standard deviation of each weight."""
        gaps = self.values - (self.mean * self.ranges)[:, None]
        return (
            np.sqrt(np.maximum((self.marginals * gaps**2).sum(axis=1), self._blur**2 / 12))
            / self.ranges
        )

    @cached_property
    def map(self) -> np.ndarray:
        """The most probable weights found. Among equals, those nearest the mean."""
        top = self.log_posterior >= self.log_posterior.max() - SAME_PROBABILITY
        candidates = self._weights_at(np.flatnonzero(top))
        return candidates[
            (((candidates - self.mean) * self.ranges) ** 2).sum(axis=1).round(9).argmin()
        ]

    def interval(self, level: float = 0.9) -> np.ndarray:
        """Equal-tailed credible intervals as `[feature, (low, high)]`, ends included.

        On a lattice an interval takes in whole cells, and so often holds more than `level`.
        """
        within("level", level, 0, 1)
        below, tail = self.marginals.cumsum(axis=1), (1 - level) / 2
        low, high = (below > tail + 1e-12).argmax(1), (below >= 1 - tail - 1e-12).argmax(1)
        ends = self.values[np.column_stack([np.minimum(low, high), np.maximum(low, high)])]
        return (ends + np.array([-0.5, 0.5]) * self._blur).clip(-1, 1) / self.ranges[:, None]

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """A row for each feature. "times met" counts the observations that had the feature."""
        import pandas as pd

        low, high = self.interval(level).T
        columns = {"mean": self.mean, "std": self.std, "MAP": self.map}
        columns |= {f"{50 - 50 * level:.3g}%": low, f"{50 + 50 * level:.3g}%": high}
        columns["times met"] = np.array(self.problem.met)
        return pd.DataFrame(columns, index=pd.Index(self.feature_names, name="feature"))

    def draw(self, count: int, seed: Seed = 0) -> np.ndarray:
        """Random weight vectors from the posterior, as `[draw, feature]`."""
        return self._pick(whole("count", count, 0), generator(seed))[:, : len(self.feature_names)]

    @cached_property
    def tutor(self) -> "pd.DataFrame":
        """The median and 90% interval of the tutor's confidence, softness and lapse (`Boltzmann`).

        They are the given numbers, if a `Boltzmann` was given. For another likelihood it is empty.
        """
        import pandas as pd

        draws = self._pick(4000, generator(0))[:, len(self.feature_names) :]
        if isinstance(self.likelihood, Boltzmann):
            draws = np.array([[getattr(self.likelihood, name) for name in TUTOR]])
        levels = np.quantile(draws, [0.5, 0.05, 0.95], axis=0).T
        return pd.DataFrame(
            levels, pd.Index(TUTOR[: len(levels)], name="tutor"), ["median", "5%", "95%"]
        )

    def action_probabilities(self, world: World, draws: int = 256, seed: Seed = 0) -> np.ndarray:
        """The chance of each `[draw, state, action]`, for the draws of `draw(draws, seed)`."""
        return self._chances(world, self._pick(whole("draws", draws, 1), generator(seed)))

    def predict(self, world: World) -> np.ndarray:
        """The chance of each of this tutor's next choices, as `[state, action]`, in any world."""
        totals = [self._chances(world, rows).sum(axis=0) for rows in self._batches([world])]
        return np.sum(totals, axis=0) / _DRAWS

    def policy(self, world: World, risk: float = 0.0, *, start: State | None = None) -> np.ndarray:
        """The policy with the best mean value over the worst 1 - `risk` of the posterior.

        Args:
            world: where to act; any with these features.
            risk: 0 is best on average. 0.95 is best in the worst 5% of cases, and so avoids what
                the demonstrations leave in doubt.
            start: where the value is taken. Unless given, the world's own start; or if it has
                none, the mean over all states that are not terminal.

        Returns:
            The chance of each `[state, action]`, since hedging may call for a random choice.
        """
        self._check_features(world)
        if risk == 0:
            return best_policy(world, self.mean)
        draws = without_constant(world, self.draw(_TAIL_DRAWS), np.array(self.problem.met))
        return cautious_policy(world, draws, risk, start)

    def loss_bound(
        self, world: World, policy: ArrayLike, level: float = 0.95, *, start: State | None = None
    ) -> float:
        """The most value that a policy loses against the best one, with probability `level`.

        Args:
            world, start: as for `policy`.
            policy: an action for each state, or the chance of each `[state, action]`.
            level: the share of the posterior for which the bound holds.

        Returns:
            The bound, in the units of this posterior's weights.
        """
        self._check_features(world)
        within("level", level, 0, 1)
        losses = value_losses(world, self.draw(_TAIL_DRAWS), policy, start)
        return float(np.quantile(losses, level, method="higher"))

    def score(self, demonstrations: Demonstrations, world: Worlds = None) -> float:
        """The mean log2 of the chance that `predict` gives each choice. Higher is better."""
        found = as_demonstrations(self._own_world(world), demonstrations, anywhere=world is None)
        if not any(map(len, found)):
            raise ValueError("there are no choices to score")
        found = list(filter(len, found))
        return float(np.average(self.scores(found), weights=list(map(len, found))))

    def scores(self, demonstrations: Demonstrations, world: Worlds = None) -> np.ndarray:
        """As `score`, for each demonstration."""
        evidence = Evidence(
            as_demonstrations(self._own_world(world), demonstrations, anywhere=world is None)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            bits = np.log2(
                evidence.outcome_chances([self.predict(w)[None] for w in evidence.worlds])[0]
            )
            return np.array(
                [bits[steps].sum() / np.float64(len(steps)) for steps in evidence.outcomes]
            )

    @cached_property
    def fit(self) -> Fit | None:
        """The check behind `fits`, with the states that fit worst. A format 1 file has none."""
        if self._target is None:
            return None
        evidence = self._target.nearby
        chances = [
            evidence.outcome_chances([self._chances(world, rows) for world in evidence.worlds])
            for rows in self._batches(evidence.worlds)
        ]
        return check_fit(self._target.evidence, np.concatenate(chances), generator(0))

    @property
    def fits(self) -> bool | None:
        """Whether the model could have made these choices. If not, its intervals mean little."""
        return None if self.fit is None else self.fit.passes

    @cached_property
    def open_directions(self) -> "pd.DataFrame":
        """A named row for each change of the weights that these demonstrations could not reveal."""
        import pandas as pd

        found = {} if self._target is None else find_open_directions(self._target.evidence)
        return pd.DataFrame.from_dict(found, orient="index", columns=self.feature_names)

    def save(self, path: PathLike) -> None:
        """Write the whole posterior as one versioned .npz file, for `load_posterior`."""
        details = asdict(self.problem) | {"open_directions": self.open_directions.to_dict("split")}
        if self.fit is not None:
            details["fit"] = [self.fit.p_value, self.fit.states.to_dict("split")]
        arrays = {name: array for name, array in self._arrays().items() if array is not None}
        save_archive(
            path, _KIND, _VERSION, details, {"log_posterior": self.log_posterior, **arrays}
        )

    def __repr__(self) -> str:
        return "\n".join([self._rounded().to_string(max_rows=60), *self._remarks()])

    def _repr_html_(self) -> str:
        remarks = "<br>".join(map(html.escape, self._remarks()))
        return f"{self._rounded().to_html(max_rows=60)}<p>{remarks}</p>"

    def _rounded(self) -> "pd.DataFrame":
        table, digits = (
            self.summary(),
            2 + np.ceil(np.log10(self.ranges).round(9)).clip(0).astype(int),
        )
        weights = table.columns[:5]
        table[weights] = [
            row.round(n) for row, n in zip(table[weights].to_numpy(), digits, strict=True)
        ]
        return table.round({"R-hat": 2, "ESS": 0}) + 0  # adding zero turns -0.0 into 0.0

    def _remarks(self) -> list[str]:
        remarks = [self.verdict(), *([] if self.fit is None else [str(self.fit)])]
        if self.problem.likelihood == "learned":
            numbers = [
                f"{name} {_short(middle)} ({_short(low)} to {_short(high)})"
                for name, middle, low, high in self.tutor.itertuples()
            ]
            remarks.append(f"The tutor: {', '.join(numbers)}.")
        names = ["the scale of the weights"] * self.problem.normalised + list(
            self.open_directions.index
        )
        more = f"; and {len(names) - 5} more" * (len(names) > 5)
        return remarks + [f"The choices leave open: {'; '.join(names[:5])}{more}."] * bool(names)

    def _own_world(self, world: Worlds) -> Worlds:
        worlds = [] if self._target is None else self._target.evidence.worlds
        return worlds[0] if world is None and len(worlds) == 1 else world

    def _batches(self, worlds: list[World]) -> list[np.ndarray]:
        size = _DRAWS * sum(world.mdp.legal.size for world in worlds)
        return np.array_split(
            self._pick(_DRAWS, generator(0)), min(size // _CHANCES_AT_ONCE + 1, _DRAWS)
        )

    def _check_features(self, world: World) -> None:
        if world.feature_names != self.feature_names:
            raise ValueError(
                f"the posterior's features are {self.feature_names}, "
                f"but the world's are {world.feature_names}"
            )

    def _chances(self, world: World, rows: np.ndarray) -> np.ndarray:
        self._check_features(world)
        weights, tutors = np.split(rows, [len(self.feature_names)], axis=1)
        if self.likelihood is not None:
            return world.action_probabilities(weights, self.likelihood)
        if not tutors.size:
            raise ValueError(
                f"a file cannot hold the code of {self.problem.likelihood}: set the loaded "
                "posterior's .likelihood to it"
            )
        confidence, softness, lapse = tutors.T
        q = world.q_values(weights, solver_settings(confidence, softness)[0])
        return softmax_with_lapses(q, confidence[:, None, None], lapse[:, None, None])


class SampledPosterior(Posterior):
    """A posterior as draws from several chains. It has all that a `Posterior` has.

    Attributes:
        samples: the weights, as `[chain, draw, feature]`.
        tutors: each draw's confidence, softness and lapse in the same way, if they were learned.
        acceptance_rate: the share of proposals that were accepted.

    Example:
        >>> pb.irl.infer(pb.irl.GridWorld.load(), [], iterations=500, warn=False).samples.shape
        (4, 500, 5)
    """

    def __init__(
        self,
        problem: Problem,
        samples: np.ndarray,
        log_posterior: np.ndarray,
        acceptance_rate: float,
        tutors: np.ndarray | None = None,
        target: Target | None = None,
    ) -> None:
        super().__init__(problem, log_posterior, target)
        self.samples, self.tutors, self.acceptance_rate = samples, tutors, float(acceptance_rate)
        self.rerun: Callable[[], SampledPosterior] | None = None

    @property
    def _blur(self) -> float:
        return 0.0 if self.tutors is None else super()._blur

    @cached_property
    def _points(self) -> np.ndarray:
        """The samples as indices of `values`, which sort quickly and tie exactly."""
        step = self.values[1] - self.values[0]
        return np.rint((self.samples * self.ranges - self.values[0]) / step).astype(np.int16)

    @cached_property
    def marginals(self) -> np.ndarray:
        """The share of the draws in the cell around each of `values`, as `[feature, value]`."""
        counts = [np.bincount(each.ravel(), minlength=len(self.values)) for each in self._points.T]
        return np.array(counts) / self.log_posterior.size

    @property
    def mean(self) -> np.ndarray:
        """The mean of each weight. Its optimal policy has the best expected value."""
        return super().mean if self.step else self.samples.mean(axis=(0, 1))

    @property
    def std(self) -> np.ndarray:
        """The standard deviation of each weight."""
        return super().std if self.step else self.samples.std(axis=(0, 1))

    def interval(self, level: float = 0.9) -> np.ndarray:
        """Equal-tailed credible intervals as `[feature, (low, high)]`, ends included."""
        ends = super().interval(level)
        return (
            ends
            if self.step
            else np.quantile(self.samples, [0.5 - level / 2, 0.5 + level / 2], (0, 1)).T
        )

    @cached_property
    def _diagnosed(self) -> np.ndarray:
        """The weights and then the tutors. Where the largest weight is always 1, the direction."""
        weights = self._points if self.step else self.samples * self.ranges
        if self.problem.normalised:
            weights = self.samples * self.ranges
            weights = (weights / np.linalg.norm(weights, axis=2, keepdims=True)).round(12)
        return weights if self.tutors is None else np.concatenate([weights, self.tutors], axis=2)

    @cached_property
    def _rhats(self) -> np.ndarray:
        chains, half = self._diagnosed, self.samples.shape[1] // 2
        if self.problem.particles > 1:  # in order of time, so that a drift shared by all shows
            times = np.arange(chains.shape[1]) * self.problem.particles % chains.shape[1]
            chains = np.dstack([chains, self.log_posterior])[:, times.argsort(kind="stable")]
        # Chains that began apart and then all stay on one value agree; ArviZ gives NaN for that.
        agreed = (np.ptp(chains, axis=(0, 1)) == 0) & (len(chains) > 1) & (half > 1)
        if len(chains) == 1:
            chains = chains[0, : 2 * half].reshape(2, half, chains.shape[2])
        return np.where(agreed, 1.0, _diagnostic("rhat", chains))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return _diagnostic("ess", self._diagnosed)

    @property
    def rhat(self) -> np.ndarray:
        """ArviZ's rank-normalised split R-hat. A single chain's halves count as two chains."""
        return self._rhats[: len(self.feature_names)]

    @property
    def ess(self) -> np.ndarray:
        """ArviZ's bulk effective sample size, over all chains."""
        return self._sizes[: len(self.feature_names)]

    @property
    def least_ess(self) -> float:
        """The smallest effective sample size of any weight, or of the tutor's numbers.

        Each particle counts for one sample even if it never moves, so that much is taken off.
        """
        idle = (self.problem.particles > 1) * self.problem.particles * len(self.samples)
        return float(np.maximum(self._sizes.min() - idle, 0))

    @property
    def converged(self) -> bool:
        """Whether every chain moved, with R-hat under 1.05 and 100 effective samples throughout."""
        return self._moved and self.meets(CONVERGED_RHAT, CONVERGED_ESS)

    @property
    def _moved(self) -> bool:
        # A single feature's direction is just its sign, which may well be certain.
        only_sign = self.problem.normalised and len(self.feature_names) == 1
        return bool(
            np.ptp(self._diagnosed if only_sign else self.samples, axis=1).any(axis=1).all()
        )

    def meets(self, rhat: float, ess: float) -> bool:
        """Whether weights and tutor have R-hats under `rhat`, and `ess` effective samples."""
        possible = np.isfinite(self.log_posterior).all()
        return bool(possible and self.least_ess >= ess and self._rhats.max() < rhat)

    def refine(self) -> "SampledPosterior":
        """A new and longer run on the same problem, for when this one has not converged."""
        if self.rerun is None:
            raise ValueError("a loaded posterior has no demonstrations to be refined on")
        return self.rerun()

    def verdict(self) -> str:
        """Whether the chains converged, and the figures behind that, in a sentence."""
        chains, draws = self.log_posterior.shape
        size = f"{chains} x {draws:,} draws, {self.acceptance_rate:.0%} accepted"
        if not self._moved:
            advice = (
                "The lattice may be too coarse: leave out step=." if self.step else "Try .refine()."
            )
            return f"The sampler has not converged ({size}): a chain never moved. {advice}"
        facts = (
            f"{size}, R-hat at most {self._rhats.max():.2f}, "
            f"at least {self.least_ess:,.0f} effective samples"
        )
        if self.converged:
            return f"Converged: {facts}."
        return f"The sampler has not converged ({facts}). Try .refine(), or more iterations."

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """A row for each feature. "times met" counts the observations that had the feature."""
        return super().summary(level).assign(**{"R-hat": self.rhat, "ESS": self.ess})

    def to_arviz(self) -> dict[str, dict[str, np.ndarray]]:
        """The groups that `arviz_base.from_dict` reads: a `[chain, draw]` variable a feature."""
        weights = dict(zip(self.feature_names, np.moveaxis(self.samples, 2, 0), strict=True))
        tutors: Any = [] if self.tutors is None else np.moveaxis(self.tutors, 2, 0)
        named = {f"tutor {name}": each for name, each in zip(TUTOR, tutors, strict=False)}
        return {"posterior": named | weights, "sample_stats": {"lp": self.log_posterior}}

    def _pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        places = np.divmod(rng.integers(self.log_posterior.size, size=count), self.samples.shape[1])
        return np.hstack([each[places] for each in (self.samples, self.tutors) if each is not None])

    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        return self.samples.reshape(-1, self.samples.shape[2])[places]

    def _arrays(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "acceptance_rate": self.acceptance_rate,
            "tutors": self.tutors,
        }


class ExactPosterior(Posterior):
    """A posterior as the probability of every point of a lattice; see `Posterior`.

    Its intervals take in the whole cells of their ends, and its `std` is at least that of a cell.

    Attributes:
        paired: if the tutor was learned, draws of the weights, each followed by a tutor's numbers.

    Example:
        >>> world, model = pb.irl.GridWorld.parse("features: t tea\\n. t!"), pb.irl.Boltzmann(0)
        >>> pb.irl.exact_posterior(world, [], likelihood=model, step=0.5).probabilities
        array([0.2, 0.2, 0.2, 0.2, 0.2])
    """

    def __init__(
        self,
        problem: Problem,
        log_posterior: np.ndarray,
        paired: np.ndarray | None = None,
        target: Target | None = None,
    ) -> None:
        super().__init__(problem, log_posterior, target)
        self.paired = paired

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Of every point, with one axis of `values` for each feature."""
        odds = np.exp(self.log_posterior - self.log_posterior.max())
        return odds / odds.sum()

    @cached_property
    def marginals(self) -> np.ndarray:
        """The probability of each of `values`, as `[feature, value]`."""
        axes = list(range(self.probabilities.ndim))
        return np.array([np.einsum(self.probabilities, axes, [axis]) for axis in axes])

    def verdict(self) -> str:
        """The size of the lattice, and whether it is fine enough, in a sentence."""
        coarse = " The choices say more than this lattice can hold: use infer." * (
            self.problem.power < 1
        )
        return f"Exact: all {self.log_posterior.size:,} lattice points.{coarse}"

    def _pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.paired is not None:
            return rng.choice(self.paired, count)
        chances = self.probabilities.ravel()
        return self._weights_at(rng.choice(len(chances), count, p=chances))

    def _weights_at(self, places: np.ndarray) -> np.ndarray:
        points = np.column_stack(np.unravel_index(places, self.log_posterior.shape))
        return self.values[points] / self.ranges

    def _arrays(self) -> dict[str, Any]:
        return {"paired": self.paired}


def load_posterior(path: PathLike) -> Posterior:
    """Open a posterior that its `save` wrote.

    Args:
        path: the .npz file, of format 1 or 2.

    Returns:
        The posterior, sampled or exact.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pb.irl.infer(pb.irl.GridWorld.load(), []).save(f"{folder}/prior.npz")
        ...     pb.irl.load_posterior(f"{folder}/prior.npz").feature_names[0]
        'treasure'
    """
    import pandas as pd

    details, arrays = load_archive(path, _KIND, _VERSION)
    fit, directions = details.pop("fit", None), details.pop("open_directions", None)
    kind: Any = SampledPosterior if "samples" in arrays else ExactPosterior
    posterior = kind(Problem(**details), **arrays)
    if fit is not None:
        posterior.fit, posterior.open_directions = (
            Fit(fit[0], pd.DataFrame(**fit[1])),
            pd.DataFrame(**directions),
        )
    return posterior


def _read_likelihood(text: str) -> Likelihood | None:
    """One of pacbook's own likelihoods, from its repr."""
    kind = {"Boltzmann": Boltzmann, "EpsilonGreedy": EpsilonGreedy}.get(text.partition("(")[0])
    numbers = re.findall(r"(\w+)=(?:np\.\w+\()?([\d.e+-]+)", text)
    return None if kind is None else kind(**{name: float(number) for name, number in numbers})


def _short(number: float) -> str:
    return f"{number:.2f}" if number < 10 else f"{float(f'{number:.2g}'):,.0f}"


def _diagnostic(name: str, chains: np.ndarray) -> np.ndarray:
    from arviz_stats.base import array_stats

    if chains.shape[1] < 4:
        return np.full(chains.shape[2], np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return getattr(array_stats, name)(chains, chain_axis=0, draw_axis=1)
