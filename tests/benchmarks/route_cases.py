"""Paths with a known number of routes. Each case takes a generator, and gives paths and labels."""

import numpy as np
from scipy.stats import special_ortho_group


def along(corners, shares):
    """The points at these shares of the way along a polyline."""
    corners = np.asarray(corners, float)
    walked = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    return np.stack([np.interp(shares * walked[-1], walked, axis) for axis in corners.T], axis=1)


def arc(height, shares):
    return np.stack([shares, height * np.sin(np.pi * shares)], axis=1)


def disguised(paths, rng, dimensions=5):
    """The same paths, turned and moved in more dimensions and another unit."""
    dimensions = max(dimensions, paths[0].shape[1])
    turn = special_ortho_group.rvs(dimensions, random_state=rng)[: paths[0].shape[1]]
    unit, origin = 10 ** rng.uniform(-6, 6), rng.normal(0, 1000, dimensions)
    return [unit * (path @ turn + origin) for path in paths]


def arcs(rng, routes=1, each=12, points=60, noise=0.005, still=0, still_noise=1e-6, jitter=(0, 0)):
    heights = np.repeat(0.3 * (np.arange(routes) - (routes - 1) / 2), each) + 0.05
    shares = np.r_[np.zeros(jitter[0]), np.linspace(0, 1, points), np.ones(jitter[1])]
    paths = [arc(height, shares) + rng.normal(0, noise, (len(shares), 2)) for height in heights]
    extra = rng.normal(0, still_noise, (len(paths), len(shares), still))
    return list(np.dstack([paths, extra])), np.repeat(range(routes), each)


def line(rng):
    straight = arc(0, np.linspace(0, 1, 50))
    return [straight + rng.normal(0, 0.001, (50, 2)) for _ in range(16)], np.zeros(16)


def pixels(rng, size=300):
    clean = size * arc(0.3, np.linspace(0, 1, 80))
    return [clean.astype(int) + rng.integers(-2, 3, (80, 2)) for _ in range(16)], np.zeros(16)


def sampling_rates(rng):
    corner = [(0, 0), (1, 1), (2, 0)]
    return [along(corner, np.linspace(0, 1, points)) for points in (3, 99) * 8], np.zeros(16)


def uneven_pace(rng):
    times = [np.r_[0, np.sort(rng.random(rng.integers(20, 200))), 1] for _ in range(24)]
    labels = np.arange(24) % 2
    return [
        arc(0.3 * k, t ** rng.uniform(0.6, 2)) for k, t in zip(labels, times, strict=True)
    ], labels


def settling(rng):
    """A controller closes a fixed share of the distance in each step."""
    paths = [arc(0.2, 1 - rng.uniform(0.55, 0.95) ** np.arange(120)) for _ in range(16)]
    return [path + rng.normal(0, 0.002, path.shape) for path in paths], np.zeros(16)


def idle(rng, dimensions=2, steps=100):
    return list(rng.normal(3, 0.01, (16, steps, dimensions))), np.zeros(16)


def gaits(rng, steps=400, noise=0.05):
    """Four cycles in 17 dimensions, each walked at its own pace from its own phase."""
    labels, shapes = np.repeat(range(4), 8), rng.normal(size=(4, 4, 17)) * [[1], [1], [0.4], [0.4]]
    paths = []
    for label in labels:
        phase = rng.uniform(0, 7) + rng.uniform(0.2, 0.4) * np.arange(steps)
        waves = np.stack([np.sin(phase), np.cos(phase), np.sin(2 * phase), np.cos(2 * phase)], 1)
        paths.append(waves @ shapes[label] + rng.normal(0, noise, (steps, 17)))
    return paths, labels


def wild(rng, points=60, burst=1):
    paths, labels = arcs(rng, 2, points=points)
    for row, at in zip(range(0, 24, 4), (0, 1, points // 2, -2, -1, points // 3), strict=True):
        count = burst if at > 1 else 1
        angle, size = rng.uniform(0, 7, count), 10 ** rng.uniform(0, 3)
        paths[row][at + np.arange(count)] += size * np.stack([np.cos(angle), np.sin(angle)], 1)
    return paths, labels


def leaks(rng):
    paths, labels = arcs(rng, 2, jitter=(0, 5))
    return [np.r_[p, paths[0][:1]] if rng.random() < 0.4 else p for p in paths], labels


def lanes(rng, count=24, each=8, gap=0.02, noise=0.002):
    """They fan out from one start, keep to a lane each, and meet at one goal."""
    labels = np.repeat(range(count), each)
    paths = []
    for y in gap * (labels - count / 2):
        way = along([(0, 0), (0.1, y), (0.9, y), (1, 0)], np.linspace(0, 1, rng.integers(50, 90)))
        paths.append(way + rng.normal(0, noise, way.shape) + (0, rng.normal(0, noise / 2)))
    return paths, labels


def road(rng, count=400, ragged=0.08, gap=0.025, changers=0.02):
    """Four lanes each way, unequally used. Tracks start and end anywhere near the ends."""
    labels = rng.choice(8, count, p=np.array([8, 5, 3, 1, 1, 4, 6, 7]) / 35)
    paths = []
    for lane in labels:
        x = np.linspace(ragged * rng.random(), 1 - ragged * rng.random(), rng.integers(12, 40))
        y = lane + (lane > 3) + rng.normal(0, 0.1) + rng.normal(0, 0.08, len(x))
        if rng.random() < changers:
            y += (1 if lane % 4 < 2 else -1) * np.clip((x - rng.random()) * 5, 0, 1)
        paths.append(np.stack([x, gap * y + 0.2 * x**2], axis=1)[:: 1 if lane < 4 else -1])
    return paths, labels


def crossing(rng, count=400, strays=0.02):
    """From each of four arms: left, right, and straight on in two lanes. A few tracks stray."""
    ways = [[(y, -1), (y, 1)] for y in (0.06, 0.16)]
    ways += [[(0.16, -1), (0.16, -0.25), (0.25, -0.16), (1, -0.16)]]
    ways += [[(0.06, -1), (0.06, -0.15), (-0.15, 0.06), (-1, 0.06)]]
    shares = rng.uniform(1, 6, 16)
    labels, paths = rng.choice(16, count, p=shares / shares.sum()), []
    for row, label in enumerate(labels):
        times = np.linspace(0.06 * rng.random(), 1 - 0.06 * rng.random(), rng.integers(8, 24))
        corners = ways[label % 4] @ np.linalg.matrix_power([[0, 1], [-1, 0]], label // 4)
        if rng.random() < strays:
            corners, labels[row] = rng.uniform(-1, 1, (3, 2)), 16 + row
        paths.append(
            along(corners, times)
            + rng.normal(0, 0.01, 2 * len(times) + 2).reshape(-1, 2)[1:]
            + rng.normal(0, 0.01, 2)
        )
    return paths, labels


def fan(rng, count=100, directions=1, draw="uniform"):
    """A continuum of routes, with no gap."""
    times = np.linspace(0, 1, 40)
    waves = np.sin(np.pi * times[:, None] * np.arange(1, directions + 1)) / np.sqrt(directions)
    heights = rng.uniform(-0.3, 0.3, (count, directions))
    heights = heights if draw == "uniform" else rng.normal(0, 0.1, heights.shape)
    return [np.stack([times, waves @ h], axis=1) for h in heights], np.zeros(count)
