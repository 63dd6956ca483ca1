"""The best agents of a comparison. They set its scales, so that a baseline moves no other row."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from pacbook.reach import Indexed, Reach, resolve
from pacbook.trajectories import Trajectories

_EPISODES, _MOMENTS = 16, 64  # enough to tell an agent that travels from one that dithers
_IDLE = 0.25  # of the liveliest agent's motion
_TRAVEL = 0.1  # a path that keeps this share of its length from its start is going somewhere

Agents = Mapping[Hashable, Trajectories]


class _Motion(NamedTuple):
    swing: float  # the extent, times the square of how closely the path comes round again
    headway: float  # that, or the extent times the directness (extent / length)
    roam: float  # the usual distance from the start
    travel: float  # that, as a share of the path's length


def leaders(agents: Agents, reach: Reach | None) -> tuple[list[Hashable], str]:
    """The best by wins, ties going by returns and then by headway; and that rule in words."""
    names, rules = list(agents), []
    wins = {name: runs.wins for name, runs in agents.items() if runs.wins is not None}
    if any(outcomes.any() for outcomes in wins.values()):
        names = _level_with_the_best(wins)
        rules.append("wins")
    if len(names) > 1:
        motions = _motions({name: agents[name] for name in names}, reach)
        moving = names if rules else _not_idle(motions)
        rules += ["motion"] if moving != names else []
        names = moving
    returns = {name: values for name in names if (values := agents[name].returns) is not None}
    if len(returns) > 1:
        names = _level_with_the_best(returns)
        rules.append("returns")
    if len(names) > 1:
        headways = {name: motions[name].headway for name in names}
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


def _not_idle(motions: Mapping[Hashable, _Motion]) -> list[Hashable]:
    """Doing nothing earns the most where moving costs, but its twitches set no useful scale."""
    most = _Motion(*np.max(list(motions.values()), axis=0))
    return [
        name
        for name, own in motions.items()
        if own.headway >= _IDLE * (most.swing if own.travel > _TRAVEL else most.headway)
        or own.roam >= _IDLE * most.roam
    ]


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


def _motions(agents: Agents, reach: Reach | None) -> dict[Hashable, _Motion]:
    """The medians over each agent's episodes."""
    samples = {name: spread_out(runs, _EPISODES) for name, runs in agents.items()}
    pooled = Trajectories.join(list(samples.values()))
    indexed = resolve(reach, pooled).index(pooled)
    found = [_motion(indexed, codes) for codes in np.split(indexed.codes, indexed.offsets[1:-1])]
    parts = np.split(np.array(found), np.cumsum([len(runs) for runs in samples.values()])[:-1])
    return {name: _Motion(*np.median(p, axis=0)) for name, p in zip(samples, parts, strict=True)}


def _motion(indexed: Indexed, codes: np.ndarray) -> _Motion:
    moments = codes[_evenly(len(codes), _MOMENTS)]
    apart = indexed.between(moments, moments)
    extent, length = apart.max(), apart.diagonal(1).sum()
    if not length:
        return _Motion(0, 0, 0, 0)
    # A gait gets nowhere either, but unlike dithering it comes round again at a fixed lag.
    by_lag = np.array([apart.diagonal(lag).mean() for lag in range(1, len(apart) // 2 + 1)])
    swing = extent * np.max(1 - by_lag / np.maximum.accumulate(by_lag)) ** 2
    walked = indexed.paired(codes[:-1], codes[1:]).sum()
    roam = float(np.median(apart[0]))
    return _Motion(swing, max(swing, extent**2 / length), roam, roam / walked)
