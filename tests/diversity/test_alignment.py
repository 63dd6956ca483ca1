"""The kernel against sums over alignments, exact arithmetic and recorded answers."""

import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import pacbook as pb
from pacbook.diversity import alignment, kernels, space

LINE = abs(np.arange(6.0)[:, None] - np.arange(6))


def alignments(rows, columns):
    if (rows, columns) == (1, 1):
        yield [(0, 0)]
    elif rows and columns:
        for before in ((rows - 1, columns - 1), (rows - 1, columns), (rows, columns - 1)):
            for path in alignments(*before):
                yield [*path, (rows - 1, columns - 1)]


def brute_force(a, b, sigma, band):
    half_width = math.ceil(band * max(len(a), len(b)))
    return sum(
        math.exp(-sum(LINE[a[i], b[j]] for i, j in path) / sigma)
        for path in alignments(len(a), len(b))
        if all(abs(i - j) <= half_width for i, j in path)
    )


def in_decimals(a, b, sigma, band):
    """The raw recursion, in numbers whose exponent cannot overflow."""
    half_width = math.ceil(band * max(len(a), len(b)))
    kappa = [Decimal(-distance / sigma).exp() for distance in range(6)]
    above = {-1: Decimal(1)}
    for i, state in enumerate(a):
        row = {}
        for j in range(max(i - half_width, 0), min(i + half_width + 1, len(b))):
            paths = above.get(j - 1, 0) + above.get(j, 0) + row.get(j - 1, 0)
            row[j] = kappa[abs(state - b[j])] * paths
        above = row
    return above.get(len(b) - 1, Decimal(0))


def normalised(kernel, episodes, *settings):
    raw = [[Decimal(kernel(a, b, *settings)) for b in episodes] for a in episodes]
    own = [raw[i][i].sqrt() for i in range(len(raw))]
    return np.minimum((np.array(raw) / np.outer(own, own)).astype(float), 1)


@given(
    st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from([0.3, 2, 50]),
    st.sampled_from([0, 0.2, 0.5, 1]),
)
def test_the_kernel_is_the_sum_over_alignments(episodes, sigma, band):
    expected = normalised(brute_force, episodes, sigma, band)
    assert pb.tvs(episodes, LINE, sigma, band).similarity == pytest.approx(expected, abs=1e-12)


def test_recorded_answers_are_matched(reference):
    for case in json.loads((reference / "tvs_cases.json").read_text()):
        maze = pb.pacman.Maze.load(reference / "layouts" / f"{case['layout']}.lay")
        sigma = None if case["sigma_is_calibrated"] else case["sigma"]
        result = pb.tvs(case["trajectories"], pb.time_to_reach(maze), sigma, case["band"])
        assert result.sigma == pytest.approx(case["sigma"], abs=1e-8)
        assert result.similarity == pytest.approx(np.array(case["similarity"]), abs=1e-8)
        assert result.score == pytest.approx(case["tvs"], abs=1e-8)


@pytest.mark.parametrize("sigma", [0.05, 3, 5000])
def test_three_thousand_steps_neither_overflow_nor_underflow(sigma):
    walk = np.random.default_rng(0).integers(6, size=3000).tolist()
    episodes = [walk, walk[:1500] + walk[1499:]]
    expected = normalised(in_decimals, episodes, sigma, 0.005)
    assert expected[0, 1] > 0.1
    assert pb.tvs(episodes, LINE, sigma, 0.005).similarity == pytest.approx(expected, abs=1e-9)


def test_long_constant_trajectories_without_a_band_give_delannoy_numbers():
    def paths(m, n):
        return sum(math.comb(m - 1, k) * math.comb(n - 1, k) * 2**k for k in range(min(m, n)))

    log = math.log(paths(3000, 2950)) - math.log(paths(3000, 3000) * paths(2950, 2950)) / 2
    result = pb.tvs([[0] * 3000, [0] * 2950], LINE, band=1)
    assert result.similarity[0, 1] == pytest.approx(math.exp(log), rel=1e-8)


def test_a_pair_gets_one_value_whatever_lanes_and_tiles_it_falls_in(monkeypatch):
    generator = np.random.default_rng(1)
    episodes = [generator.integers(6, size=generator.integers(1, 30)) for _ in range(100)]
    monkeypatch.setattr(kernels, "_CELLS_PER_JOB", 200_000)
    together = pb.tvs(episodes, LINE, 20).similarity
    for i, j in generator.integers(100, size=(300, 2)):
        assert together[i, j] == pb.tvs([episodes[i], episodes[j]], LINE, 20).similarity[0, 1]


def walks(count, steps, dimensions):
    generator = np.random.default_rng(2)
    return [generator.normal(size=(steps + i, dimensions)).cumsum(axis=0) for i in range(count)]


def as_a_matrix(episodes, metric="euclidean"):
    points = np.concatenate(episodes)
    indices = np.split(np.arange(len(points)), np.cumsum([len(e) for e in episodes])[:-1])
    return indices, cdist(points, points, metric)


@pytest.mark.parametrize(("dimensions", "band"), [(1, 0.2), (2, 0.2), (17, 1)])
@pytest.mark.parametrize("sigma", [1e-9, 0.02, 3, 300, 1e5])
def test_continuous_states_need_no_table(dimensions, band, sigma):
    episodes = [episode + 1e3 for episode in walks(20, 20, dimensions)]
    episodes += [episodes[0] + sigma / 100]
    expected = pb.tvs(*as_a_matrix(episodes), sigma, band).similarity
    assert expected[0, -1] > 0.1
    found = pb.tvs(episodes, "euclidean", sigma, band).similarity
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("dimensions", [2, 17])
@pytest.mark.parametrize("steps", [30, 600])
@pytest.mark.parametrize("drift", [1, 63])
def test_single_precision_moves_no_similarity_by_a_millionth(dimensions, steps, drift, monkeypatch):
    span = drift / steps**0.5
    route, *noises = (walk[:steps] for walk in walks(9, steps, dimensions))
    episodes = [1e6 + route + noise / span / steps for noise in noises]
    sigma = np.linalg.norm(np.ptp(np.concatenate(episodes), axis=0)) / span
    exact = pb.tvs(episodes, "euclidean", sigma).similarity
    monkeypatch.setattr(kernels, "_SINGLE_VISITS", 0)
    error = abs(pb.tvs(episodes, "euclidean", sigma).similarity - exact).max()
    assert 0 < error < 1e-6 and exact.min() < 0.9 and np.median(exact) > 0.01


@pytest.mark.parametrize("entries", [100, 5000, 30_000])
@pytest.mark.parametrize("band", [0.1, 1])
def test_blocks_of_distances_give_what_one_table_does(entries, band, monkeypatch):
    episodes = [walk.round() for walk in walks(40, 15, 2)]
    expected = pb.tvs(episodes, "cityblock", band=band)
    monkeypatch.setattr(kernels, "_TABLE_ENTRIES", entries)
    monkeypatch.setattr(kernels, "_STRIP", 7)
    monkeypatch.setattr(space, "_EXACT_MEDIAN_POINTS", 0)
    found = pb.tvs(episodes, "cityblock", band=band)
    assert found.sigma == expected.sigma and (found.similarity == expected.similarity).all()


def test_repeats_are_aligned_once(monkeypatch):
    monkeypatch.setattr(alignment, "MAX_TRAJECTORIES", 2)
    assert pb.tvs([[0, 1, 2], [5, 4, 3]] * 20_000, LINE, 0.01).score == pytest.approx(2)
