"""Checks of a posterior: whether it could have made the choices, and what they cannot reveal."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg
from scipy.special import xlogy

from pacbook.irl.inference.evidence import Evidence

if TYPE_CHECKING:
    import pandas as pd

_ALARM = 0.05
_NOTHING = 1e-7  # an effect this small, of a weight of 1 over its feature's range, is rounding


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior predictive check: do the observed choices look like the model's own?

    Attributes:
        p_value: how often choices simulated from the posterior, in the same states, are at least
            as far from the model (by their deviance) as the observed ones.
        states: a row for each state, worst first: the choice there that was most often made beyond
            expectation, its observed and expected shares, and the state's excess deviance.

    Example:
        >>> world = pb.irl.GridWorld.parse("features: t tea\\n. . t!")
        >>> torn = [("A1", "LEFT"), ("A1", "RIGHT")] * 50
        >>> fit = pb.irl.infer(world, torn).fit
        >>> fit.passes, fit.states["state"].tolist()
        (False, ['A1'])
    """

    p_value: float
    states: "pd.DataFrame"

    @property
    def passes(self) -> bool:
        """Whether the p-value is at least 0.05."""
        return self.p_value >= _ALARM

    def __str__(self) -> str:
        if self.passes:
            return f"The model fits the choices (p = {self.p_value:.2f})."
        several = self.states["map"].nunique() > 1
        worst = [
            f"{row['state']}{several * f' of map {row.map_number}'} ({row['choice']} "
            f"{row['observed']:.0%} of {row['choices']:,} times, expected {row['expected']:.0%})"
            for _, row in self.states.head(3).assign(map_number=self.states["map"]).iterrows()
        ]
        return (
            f"The model does NOT fit the choices (p = {self.p_value:.2f}), so do not trust its "
            f"intervals. Worst at {', '.join(worst)}."
        )


def check_fit(evidence: Evidence, chances: np.ndarray, rng: np.random.Generator) -> Fit:
    """The check, from each posterior draw's chance of each outcome, as `[draw, outcome]`."""
    import pandas as pd

    counts, rows, excess = evidence.counts, [], np.zeros(len(chances))
    for site, state in enumerate(counts.states):
        first, last = counts.starts[site : site + 2]
        observed, shares = counts.times[first:last], chances[:, first:last] + 1e-300
        shares, total = shares / shares.sum(axis=1, keepdims=True), int(observed.sum())
        simulated = rng.multinomial(total, shares)
        real, fake = (2 * xlogy(n, n / (total * shares)).sum(axis=1) for n in (observed, simulated))
        excess += real - fake
        expected = shares.mean(axis=0)
        odd = int(xlogy(observed, observed / (total * expected)).round(9).argmax())
        found = evidence.outcome_label(state, first + odd), observed[odd] / total, expected[odd]
        rows.append((*evidence.place(state), total, *found, round((real - fake).mean(), 6)))
    columns = ["map", "state", "choices", "choice", "observed", "expected", "excess deviance"]
    table = pd.DataFrame(rows, columns=columns).sort_values(
        columns[-1], ascending=False, kind="stable"
    )
    return Fit(float((excess <= 1e-9).mean()), table.reset_index(drop=True))


def find_open_directions(evidence: Evidence) -> dict[str, np.ndarray]:
    """Named changes of the weights that alter no choice in any state that the tutor could reach."""
    names, ranges, effects, tables = evidence.feature_names, evidence.ranges, [], []
    for world in evidence.worlds:
        legal = world.mdp.legal & np.isfinite(evidence.steps_away(world))[:, None]
        shares = world.mdp.legal / np.maximum(world.mdp.legal.sum(axis=1, keepdims=True), 1)
        totals = world.successor_features(shares) / ranges
        effects.append((totals - np.einsum("sa,saf->sf", shares, totals)[:, None])[legal])
        tables.append(world.features[legal] / ranges)
    effect, table = np.concatenate(effects), np.concatenate(tables)
    alone = np.abs(effect).max(axis=0, initial=0) < _NOTHING
    found = {
        f"the weight of {names[f]}": np.eye(1, len(names), int(f))[0] for f in np.flatnonzero(alone)
    }
    if alone.all():
        return {name: direction / ranges for name, direction in found.items()}
    _, sizes, axes = linalg.svd(np.vstack([effect, np.diag(alone * 1.0)]), full_matrices=False)
    null = axes[sizes < _NOTHING]
    constant = np.linalg.lstsq(table @ null.T, np.ones(len(table)), rcond=_NOTHING)[0] @ null
    if np.allclose(table @ constant, 1):
        found["a constant added to every reward"] = constant
        null = linalg.null_space((null @ constant)[None]).T @ null
    # Each of the rest is given one feature of its own, so that few are named in it.
    own = linalg.qr(null, pivoting=True)[2][: len(null)]
    for direction in np.linalg.solve(null[:, own], null):
        involved = [names[f] for f in np.flatnonzero(np.abs(direction) > 1e-6)]
        shown = ", ".join(involved[:4]) + ", ..." * (len(involved) > 4)
        name = f"a trade between {shown}"
        found[f"{name} ({len(found) + 1})" if name in found else name] = direction
    return {name: direction.round(9) / ranges + 0 for name, direction in found.items()}
