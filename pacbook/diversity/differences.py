"""Is one method more diverse than another? A test over their training runs."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pacbook.diversity.resampling import TAIL

FEWEST_RUNS = 3  # two runs that both collapse to one route would look like certainty


class Difference(NamedTuple):
    """One method's mean over its training runs, less another's.

    Attributes:
        difference: the first's mean less the second's.
        low: the lower end of its 95% interval.
        high: the upper end.
        p_value: of a two-sided test of equal means. Under 0.05, the interval leaves out 0.

    Example:
        >>> one, two = pb.Trajectories([[0, 1, 2]] * 8), pb.Trajectories([[0, 1, 2], [0, 3, 2]] * 4)
        >>> methods = pb.diversity.Comparison({"A": [two] * 3, "B": [one, one, two]}, 1 - np.eye(4))
        >>> methods.difference("A", "B").p_value < 0.05
        False
    """

    difference: float
    low: float
    high: float
    p_value: float


def difference(first: np.ndarray, second: np.ndarray) -> Difference:
    """The more cautious of Welch's t-test and Student's.

    Student's is too bold where the method with fewer runs varies more. Welch's is too bold where a
    few runs agree by chance, as scores near whole numbers often do.
    """
    gap, sizes = float(first.mean() - second.mean()), np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    if variances.max() < 1e-18:
        return Difference(gap, gap, gap, float(abs(gap) < 1e-9))
    shares, freedom = variances / sizes, sizes.sum() - 2
    errors = np.sqrt([shares.sum(), variances @ (sizes - 1) / freedom * (1 / sizes).sum()])
    freedoms = np.array([shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum(), freedom])
    margin = float((special.stdtrit(freedoms, 1 - TAIL) * errors).max())
    p_value = float(2 * special.stdtr(freedoms, -abs(gap) / errors).max())
    return Difference(gap, gap - margin, gap + margin, p_value)
