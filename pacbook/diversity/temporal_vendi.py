"""The Temporal Vendi Score, as published."""

from functools import cached_property

import numpy as np

from pacbook.checks import within
from pacbook.diversity.alignment import MAX_LENGTH, distinct_sequences, similarities
from pacbook.diversity.kernels import local_kernel
from pacbook.diversity.results import Diversity
from pacbook.diversity.space import Space
from pacbook.diversity.spectra import spectrum
from pacbook.diversity.vendi import check_order, effective_number
from pacbook.reach import ReachSource
from pacbook.trajectories import Episodes, Trajectories

_QUICK_SECONDS = 20  # on one core, by the rough costs below
_SECONDS_A_CELL, _SECONDS_AN_AXIS, _SECONDS_CUBED = 2.5e-10, 2e-11, 7e-11


class TemporalVendi(Diversity):
    """What `tvs` returns: a `Diversity`, with the settings that gave it and its control.

    Attributes:
        sigma: the width of the local kernel.
        band: how far apart in time two states could align, as a share of the longer length.

    Example:
        >>> pb.tvs([[0, 1, 2], [0, 1, 1, 1, 1, 2]], reach=None, sigma=5)
        TVS 2.00 over 2 trajectories (sigma 5, band 0.2, q 2)
    """

    measure = "TVS"

    def __init__(self, space: Space, sigma: float, band: float, q: float) -> None:
        self.sigma, self.band = sigma, band
        self._lengths = np.diff(space.indexed.offsets)
        distinct, kinds = distinct_sequences(space.sequences)
        super().__init__(
            similarities(distinct, local_kernel(space.indexed, sigma), band),
            kinds,
            q,
            space.runs.conditions,
        )

    @cached_property
    def lengths_only(self) -> float:
        """The control: the score that is left when every state is replaced by the same one."""
        lengths, counts = np.unique(self._lengths, return_counts=True)
        blank = Space([np.zeros(length, dtype=int) for length in lengths], np.zeros((1, 1)))
        matrix = similarities(blank.sequences, local_kernel(blank.indexed, self.sigma), self.band)
        return effective_number(spectrum(matrix, counts), self.q)

    def _settings(self) -> dict[str, float | str]:
        return {"sigma": self.sigma, "band": self.band, "q": self.q}

    def _figures(self) -> dict[str, float]:
        return {self.measure: self.score, "lengths only": self.lengths_only}


def tvs(
    trajectories: Episodes,
    reach: ReachSource | None = None,
    sigma: float | None = None,
    band: float = 0.2,
    q: float = 2,
) -> TemporalVendi:
    """The Temporal Vendi Score of exactly these trajectories.

    States are alike by kappa = exp(-d / sigma), and trajectories by the normalised global
    alignment kernel (Cuturi). The score also rises with differences of length alone: see the
    result's `lengths_only`, and `route_score`.

    Args:
        trajectories: a `Trajectories`, or a list of sequences of states.
        reach: the distance d, from `time_to_reach`, or anything that it takes. None estimates it
            from these trajectories.
        sigma: by default, median length x median positive distance among visited states / ln 2.
        band: states align only within ceil(band x the longer length) steps; 1 is no band.
        q: the order of the Vendi score, from 0 to infinity.

    Returns:
        The `.score`, with its similarity matrix, intervals and control.

    Example:
        >>> paths = [[0, 1, 2], [0, 1, 2], [0, 3, 2], [0, 3, 2]]
        >>> round(pb.tvs(paths, 1 - np.eye(4), sigma=0.1).score, 2)
        2.0
    """
    check_settings(sigma, band, q)
    space = Space(trajectories, reach)
    return TemporalVendi(space, published_sigma(space) if sigma is None else float(sigma), band, q)


def check_settings(sigma: float | None, band: float, q: float) -> None:
    check_order(q)
    within("band", band, 0, 1)
    if sigma is not None and not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")


def affordable(runs: Trajectories, band: float) -> int:
    """How many of these episodes `tvs` can score without a long wait. It goes by sizes alone."""
    lengths = np.array(list({states.tobytes(): len(states) for states in runs}.values()))
    if lengths.max() > MAX_LENGTH:
        return 0
    cell = _SECONDS_A_CELL + _SECONDS_AN_AXIS * runs.states[0][0].size
    aligning = lengths.sum() ** 2 / 2 * (1 - (1 - band) ** 2) * cell
    seconds = aligning + float(len(lengths)) ** 3 * _SECONDS_CUBED
    if seconds <= _QUICK_SECONDS:
        return len(runs)
    return int(len(lengths) * np.sqrt(_QUICK_SECONDS / seconds))


def published_sigma(space: Space) -> float:
    """Median length x median positive distance among the distinct visited states / ln 2."""
    return float(np.median(np.diff(space.indexed.offsets)) * space.median_distance / np.log(2))
