"""What a tutor's choices say about its weights, as linear constraints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pacbook.irl.model.priors import SLACK, Prior, Uniform

Relation = Literal[">", ">=", "="]
Statement = tuple[int | None, Relation, int | None]  # features by number; None is bare ground

_STRICT = 1e-6  # far below any lattice step, and far above the prior's slack
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Preferences:
    """The weights with `matrix @ w >= at_least`. `a & b` holds the constraints of both.

    Attributes:
        feature_names: what the columns stand for.
        matrix: a row for each constraint.
        at_least: a bound for each constraint.

    >>> wary = pb.irl.asking.Preferences(("mud", "bomb"), np.array([[1, -1]]), np.zeros(1))
    >>> wary, wary.allows([-0.2, -1])
    (mud ≥ bomb, True)
    """

    feature_names: tuple[str, ...]
    matrix: np.ndarray
    at_least: np.ndarray

    def allows(self, weights: ArrayLike) -> bool | np.ndarray:
        """Whether one weight vector, or each of many, meets every constraint."""
        array = np.asarray(weights, dtype=float)
        if array.shape[-1:] != (len(self.feature_names),):
            raise ValueError(f"give a weight for each of {self.feature_names}, not {array.shape}")
        met = (array @ self.matrix.T >= self.at_least - SLACK).all(axis=-1)
        return met if met.ndim else bool(met)

    def restrict(self, prior: Prior = Uniform()) -> Prior:  # noqa: B008
        """`prior`, kept to the weights that are allowed, for `infer` and `policy_walk`."""
        return prior.restricted(self.matrix, self.at_least)

    def __and__(self, other: "Preferences") -> "Preferences":
        if other.feature_names != self.feature_names:
            raise ValueError(f"{self.feature_names} and {other.feature_names} are other features")
        matrix = np.vstack([self.matrix, other.matrix])
        return Preferences(self.feature_names, matrix, np.append(self.at_least, other.at_least))

    def __len__(self) -> int:
        return len(self.matrix)

    def __repr__(self) -> str:
        lines = list(map(self._statement, self.matrix[:_SHOWN], self.at_least))
        more = [f"and {len(self) - _SHOWN:,} more"] * (len(self) > _SHOWN)
        return "\n".join(lines + more) or "no preferences"

    def _statement(self, row: np.ndarray, bound: float) -> str:
        def side(amounts: np.ndarray, constant: float) -> str:
            terms = [
                name if amount == 1 else f"{amount:.2f} {name}"
                for amount, name in zip(amounts.round(2), self.feature_names, strict=True)
                if amount > 0
            ]
            return " + ".join(terms + [f"{constant:.2f}"] * (round(constant, 2) > 0)) or "0"

        relation = ">" if bound == _STRICT else "≥"
        return f"{side(row, -float(bound))} {relation} {side(-row, float(bound))}"


def from_statements(names: Sequence[str], statements: Iterable[Statement]) -> Preferences:
    """The constraints of statements such as `(2, ">", None)`: the third weight is positive."""
    rows, bounds = [], []
    for first, relation, second in statements:
        row = (np.arange(len(names)) == first) * 1.0 - (np.arange(len(names)) == second)
        rows += [row, -row] if relation == "=" else [row]
        bounds += [0.0, 0.0] if relation == "=" else [_STRICT * (relation == ">")]
    return Preferences(tuple(names), np.reshape(rows, (-1, len(names))), np.array(bounds))
