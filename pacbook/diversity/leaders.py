"""The best agents of a comparison. They set its scales, so that a baseline moves no other row."""

from collections.abc import Hashable, Mapping

import numpy as np

from pacbook.reach import Reach, resolve
from pacbook.trajectories import Trajectories

_EPISODES, _MOMENTS = 16, 64  # enough to tell an agent that travels from one that dithers

Agents = Mapping[Hashable, Trajectories]


def leaders(agents: Agents, reach: Reach | None) -> tuple[list[Hashable], str]:
    """The best by wins, ties going by returns and then by headway; and that rule in words."""
    names, rules = list(agents), []
    wins = {name: runs.wins for name, runs in agents.items() if runs.wins is not None}
    if any(outcomes.any() for outcomes in wins.values()):
        names = _level_with_the_best(wins)
        rules.append("wins")
    returns = {name: values for name in names if (values := agents[name].returns) is not None}
    if len(returns) > 1:
        names = _level_with_the_best(returns)
        rules.append("returns")
    if len(names) > 1:
        headways = _headways({name: agents[name] for name in names}, reach)
        ahead = [name for name in names if headways[name] >= max(headways.values()) / 2]
        rules += ["headway"] if ahead != names or not rules else []
        names = ahead
    return names, "best by " + ", then ".join(rules) if len(agents) > 1 else "the only one scored"


def contenders(agents: Agents, best: list[Hashable]) -> list[Hashable]:
    """The best, and any that win at least half as often."""
    rates = {name: runs.wins.mean() for name, runs in agents.items() if runs.wins is not None}
    top = max(rates.values(), default=0)
    return [name for name in agents if name in best or 0 < top / 2 <= rates.get(name, 0)]


def spread_out(runs: Trajectories, most: int) -> Trajectories:
    """Up to `most` of the episodes, evenly spaced."""
    return runs[_evenly(len(runs), most)]


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _level_with_the_best(outcomes: Mapping[Hashable, np.ndarray]) -> list[Hashable]:
    """Within two of the best agent's own standard errors, so an erratic one cannot slip in."""
    known = {name: values[np.isfinite(values)] for name, values in outcomes.items()}
    means = {name: values.mean() for name, values in known.items() if len(values)}
    if not means:
        return list(outcomes)
    best = max(means, key=means.__getitem__)
    least = means[best] - 2 * known[best].std() / np.sqrt(len(known[best]))
    return [name for name, mean in means.items() if mean >= least - 1e-9 * abs(least)]


def _headways(agents: Agents, reach: Reach | None) -> dict[Hashable, float]:
    """A path's extent times its directness (extent / length): the median for each agent."""
    samples = {name: spread_out(runs, _EPISODES) for name, runs in agents.items()}
    pooled = Trajectories.join(list(samples.values()))
    indexed = resolve(reach, pooled).index(pooled)
    found = []
    for codes in np.split(indexed.codes, indexed.offsets[1:-1]):
        moments = codes[_evenly(len(codes), _MOMENTS)]
        apart = indexed.between(moments, moments)
        length = apart.diagonal(1).sum()
        found.append(apart.max() ** 2 / length if length else 0.0)
    parts = np.split(np.array(found), np.cumsum([len(runs) for runs in samples.values()])[:-1])
    return {name: float(np.median(part)) for name, part in zip(samples, parts, strict=True)}
