"""From a path to its route: the same way, without the pace, the noise and the wild samples.

A route depends on its own path alone. The compiled steps read distances from `path`, which is
either the points themselves or, where `tabled`, the table of distances among the path's states.
They fill arrays that they are given, and avoid `min` and `max`: both would be slow to compile.
"""

import math
from typing import NamedTuple

import numpy as np

from pacbook.jit import compiled

STATIONS = 32  # points that stand for a route, at equal distances along it

_SHARES = np.linspace(0, 1, STATIONS)
_JUMP = 2.5  # a step this many times as long as most of its neighbours is a jump
_NEIGHBOURS = 12
_LONGEST_BURST = 3  # of wild samples in a row
_FEWEST_TO_JUDGE = 7  # samples; the corners of a sparser path cannot be told from faults
_FEWEST_TO_SMOOTH = 10
_HEADWAY = 1 / 8  # of a path's extent: smaller to-and-fro is not travel
_LAPS = (2.5, 4.0)  # from the first to the second, laps fade from a sequence into a cycle
_CYCLE_COORDINATES = 32
_CYCLE_NOISE = 4  # a centre and a cycle of n samples keep this many times noise / sqrt(n)


class Trace(NamedTuple):
    """A route's stations, its diameter, the noise left in it, and the cycle that it repeats."""

    stations: np.ndarray
    extent: float
    noise: float = 0.0
    cycle: np.ndarray = np.empty(0)


def trace_states(table: np.ndarray) -> Trace:
    """The route of a path with this table of distances. Stations are indices into the path."""
    kept, _, places, extent = _paced(table, True, _sound(table, True))
    return Trace(kept[np.rint(places).astype(np.intp)], extent)


def trace_positions(points: np.ndarray) -> Trace:
    """The route through Euclidean points, which unlike other states can be averaged."""
    points, noise = points[_sound(points, False)], 0.0
    if len(points) >= _FEWEST_TO_SMOOTH and not _all_unlike(points):
        points, noise = _smoothed(points)
    kept, walked, places, extent = _paced(points, False, np.arange(len(points)))
    points, before = points[kept], places.astype(np.intp)
    after = np.minimum(before + 1, len(kept) - 1)
    stations = points[before] + (places - before)[:, None] * (points[after] - points[before])
    if walked[-1] <= 2 * _LAPS[0] * extent:
        return Trace(stations, extent, noise)
    return _folded(Trace(stations, extent, noise), points, walked)


def _all_unlike(points: np.ndarray) -> bool:
    """Whether most samples have a direction of their own, as the embeddings of sentences do.

    Such a sequence looks just like noise, but averaging it would leave nothing.
    """
    if 2 * points.shape[1] < len(points):
        return False
    return _dimensions(points - points.mean(axis=0)) > len(points) / 2


def _dimensions(offsets: np.ndarray) -> float:
    """The effective number of directions that these vectors span."""
    offsets = offsets / (abs(offsets).max() or 1)
    products = offsets @ offsets.T if len(offsets) < offsets.shape[1] else offsets.T @ offsets
    return float(products.trace() ** 2 / np.square(products).sum()) if products.any() else 1.0


def _sound(path: np.ndarray, tabled: bool) -> np.ndarray:
    kept = np.empty(len(path), np.intp)
    return kept[: _keep_sound(path, tabled, kept, np.empty(len(path)))]


def _paced(
    path: np.ndarray, tabled: bool, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The samples that gain ground, the way to each, the stations' places, and the extent."""
    walked = np.zeros(len(kept))
    count, extent = _keep_headway(path, tabled, kept, walked)
    places = np.interp(_SHARES * walked[count - 1], walked[:count], np.arange(count))
    return kept[:count], walked[:count], places, extent


def _folded(trace: Trace, points: np.ndarray, walked: np.ndarray) -> Trace:
    """A gait's many laps as their drifting centre and their cycle, whatever their number or phase.

    The cycle is the mean of offset x (direction of offset + direction of travel), a matrix in
    units of length. Its symmetric part is the laps' shape, and the rest their sense of rotation.
    """
    steps, lengths = np.diff(points, axis=0), np.diff(walked)
    middles, along = points[:-1] + steps / 2, (walked[:-1] + lengths / 2) / walked[-1]
    weights = lengths * np.sin(np.pi * along) ** 2  # tapered, or a part of a lap would show
    weights /= weights.sum()
    dimensions = _dimensions((middles - weights @ middles) * np.sqrt(weights)[:, None])
    # A lap is about twice the extent, times the root of the number of dimensions that it spans.
    laps = walked[-1] / (2 * trace.extent * np.sqrt(dimensions))
    fading = float(np.interp(laps, _LAPS, (0, 1)))
    if not fading:
        return trace
    windows = weights * np.exp(-0.5 * ((_SHARES[:, None] - along) * 6) ** 2)
    centres = windows @ middles / windows.sum(axis=1, keepdims=True)
    offsets = middles - centres[np.rint(along * (STATIONS - 1)).astype(np.intp)]
    headings = _unit(offsets) + _unit(steps)
    if points.shape[1] > _CYCLE_COORDINATES:
        shadow = np.random.default_rng(0).normal(size=(points.shape[1], _CYCLE_COORDINATES))
        offsets, headings = np.stack([offsets, headings]) @ shadow / np.sqrt(_CYCLE_COORDINATES)
    return trace._replace(
        stations=trace.stations + fading * (centres - trace.stations),
        noise=trace.noise * (1 - fading * max(1 - _CYCLE_NOISE / math.sqrt(len(points)), 0)),
        cycle=fading * ((offsets.T * weights) @ headings).ravel(),
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


@compiled()
def _apart(path: np.ndarray, tabled: bool, first: int, second: int) -> float:
    if tabled:
        return path[first, second]
    total = 0.0
    for axis in range(path.shape[1]):
        difference = path[first, axis] - path[second, axis]
        total += difference * difference
    return math.sqrt(total)


@compiled()
def _keep_sound(path: np.ndarray, tabled: bool, kept: np.ndarray, steps: np.ndarray) -> int:
    """List and count the samples that are no wait, no step taken back at once, and not wild.

    Wild samples lie between a jump away and a jump back, or beyond a jump at either end.
    """
    count, just_undone = 0, False
    for sample in range(len(path)):
        step = _apart(path, tabled, kept[count - 1], sample) if count else np.inf
        if step > 0:
            # Only one step is undone: the whole way back out of a dead end is part of a route.
            may_undo = count > 1 and len(path) > 3 and not just_undone
            just_undone = may_undo and _apart(path, tabled, kept[count - 2], sample) == 0
            kept[count], steps[count] = sample, step
            count += -1 if just_undone else 1
    if count < _FEWEST_TO_JUDGE:
        return count
    sound, at, others = 1, 1, _NEIGHBOURS if count > _NEIGHBOURS + 1 else count - 2
    while at < count:
        first = at - others // 2 if at > others // 2 else 1
        first = first if first + others < count else count - others - 1
        shorter, wild = 0, 0
        for other in range(first, first + others + 1):
            shorter += _JUMP * steps[other] < steps[at]
        if 3 * shorter >= 2 * others:
            shortest, back = steps[at], at + 1
            while back < count and back <= at + _LONGEST_BURST:
                bridge = _apart(path, tabled, kept[at - 1], kept[back])
                if bridge < shortest and bridge < steps[back]:
                    wild, shortest = back - at, bridge
                back += 1
            if not wild and at == 1 and steps[1] > _JUMP * steps[2]:
                sound = 0
            if at == count - 1 and steps[at] > _JUMP * steps[at - 1]:
                break
        kept[sound] = kept[at + wild]
        sound, at = sound + 1, at + wild + 1
    return sound


@compiled()
def _keep_headway(
    path: np.ndarray, tabled: bool, kept: np.ndarray, walked: np.ndarray
) -> tuple[int, float]:
    """Move the samples that gain ground to the front of `kept`; their count, and the extent.

    A sample gains ground if it is the farthest yet from the last milestone, and does not fall
    back toward the one before. Jitter on the spot soon stops setting such records.
    """
    extent, end = 0.0, kept[0]
    for _ in range(3):  # hopping to the farthest sample finds the diameter, or very nearly
        start = end
        for sample in kept:
            distance = _apart(path, tabled, start, sample)
            if distance > extent:
                extent, end = distance, sample
    milestone, earlier, final = kept[0], kept[0], kept[-1]
    count, record, behind = 1, 0.0, 0.0
    for sample in kept:
        distance = _apart(path, tabled, milestone, sample)
        passed = distance > _HEADWAY * extent
        gains = distance > record and (passed or _apart(path, tabled, earlier, sample) >= behind)
        if gains or sample == final:
            step = _apart(path, tabled, kept[count - 1], sample)
            kept[count if step else count - 1], record = sample, distance
            if step:
                walked[count] = walked[count - 1] + step
                count += 1
        if passed:
            earlier, milestone, behind, record = milestone, sample, distance, 0.0
    return count, extent


@compiled()
def _smoothed(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The moving average with the least estimated error (Mallows' Cp), and the noise left in it.

    Noise makes successive bends oppose each other, where a curve makes them agree. Uneven
    sampling does so too, but never turns a step back, so that caps the estimate.
    """
    count, axes = points.shape
    opposed = turned_back = 0.0
    for at in range(count - 3):
        onward = 0.0
        for axis in range(axes):
            before = points[at + 1, axis] - points[at, axis]
            step = points[at + 2, axis] - points[at + 1, axis]
            after = points[at + 3, axis] - points[at + 2, axis]
            opposed -= (step - before) * (after - step)
            onward += before * step
        turned_back += max(-onward, 0.0)
    variance = min(opposed / 4, 4 * turned_back) / (count - 3)
    if variance <= 0:
        return points, 0.0
    sums = np.zeros((count + 1, axes))
    for at in range(count):
        for axis in range(axes):
            sums[at + 1, axis] = sums[at, axis] + (points[at, axis] - points[0, axis])
    best, least, left, half = points, 2 * variance * count, variance, 1
    while half < 8 * count:
        means, risk, shares = np.empty((count, axes)), 0.0, 0.0
        for at in range(count):
            # A lopsided window would pull the ends in, so it narrows toward them.
            span = min(half, min(at, count - 1 - at) + (half + 3) // 4)
            first, last = max(at - span, 0), min(at + span + 1, count)
            share = 1 / (last - first)
            shares += share
            for axis in range(axes):
                means[at, axis] = points[0, axis] + (sums[last, axis] - sums[first, axis]) * share
                risk += (means[at, axis] - points[at, axis]) ** 2
        risk += 2 * variance * shares
        if risk > 1.1 * least:
            break
        if risk < least:
            best, least, left = means, risk, variance * shares / count
        half *= 2
    return best, np.sqrt(left)
