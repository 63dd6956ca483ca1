import numpy as np
import pytest

import pacbook as pb

from ..benchmarks import route_accuracy
from ..benchmarks import route_cases as cases


def test_modes_are_the_known_routes(corridors):
    (a, b, c), distances = corridors(20, 25, 30)
    runs = pb.Trajectories([c, a, b, np.repeat(a, 2), b, a], wins=[0, 1, 1, 1, 0, 1])
    modes = pb.diversity.modes(runs, distances)
    assert modes.labels.tolist() == [3, 1, 2, 1, 2, 1]
    assert modes.labels[modes.order].tolist() == [1, 1, 1, 2, 2, 3]
    assert modes.table["win rate"].tolist() == [1, 0.5, 0]
    assert modes.labels[modes.table["typical"]].tolist() == [1, 2, 3]
    assert len(pb.diversity.modes([a], distances)) == 1


def purity(labels, found):
    """The share of episodes in their mode's commonest class, or the reverse if that is lower."""
    counts = np.zeros((int(labels.max()) + 1, found.max() + 1))
    np.add.at(counts, (labels.astype(int), found), 1)
    return min(counts.max(axis=0).sum(), counts.max(axis=1).sum()) / len(labels)


@pytest.mark.parametrize("each", [3, 8])
def test_close_lanes_are_modes_though_not_routes(each):
    rng = np.random.default_rng(100)
    paths, labels = cases.lanes(rng, each=each)
    found = pb.diversity.modes(cases.disguised(paths, rng))
    assert len(found) == 24 and purity(labels, found.labels) == 1 and found.result.score < 4
    assert found.effective == pytest.approx(24) and found.firmness > 0.7


def test_lanes_between_rows_of_posts_are_modes():
    walls = np.zeros((60, 47), bool)
    walls[2:-2:2, 1::2] = True
    lanes = [
        [(0, y) for y in range(23, lane, 1 if lane > 23 else -1)] + [(x, lane) for x in range(60)]
        for lane in range(0, 47, 2)
    ]
    assert len(pb.diversity.modes(lanes * 4, walls)) == len(pb.diversity.modes(lanes * 4)) == 24


@pytest.mark.parametrize("case", [cases.road, cases.crossing])
def test_ragged_tracks_in_unequal_lanes_are_grouped(case):
    paths, labels = case(np.random.default_rng(100))
    assert purity(labels, pb.diversity.modes(paths).labels) > 0.95


def test_no_gaps_means_one_mode():
    rng = np.random.default_rng(100)
    fans = [(n, d, draw) for n in (30, 120) for d in (1, 2, 6) for draw in ("uniform", "normal")]
    found = [pb.diversity.modes(cases.fan(rng, *fan)[0]) for fan in fans]
    assert sum(len(modes) > 1 for modes in found) <= 1
    assert min(modes.result.score for modes in found) > 1.2
    assert np.isnan(found[0].firmness) and repr(found[0]).startswith("1 mode (no gaps)")


def test_modes_need_no_sigma_and_no_order():
    rng = np.random.default_rng(0)
    paths = cases.road(rng, count=250)[0]
    found, shuffle = pb.diversity.modes(paths), rng.permutation(250)
    assert (pb.diversity.modes(paths, sigma=5).labels == found.labels).all()
    assert (
        purity(found.labels[shuffle], pb.diversity.modes([paths[k] for k in shuffle]).labels) == 1
    )


def test_alike_cuts_at_a_similarity():
    lanes = [[(0, y), (10, y)] for y in (0.0, 1.0, 5.0)]
    counts = [len(pb.diversity.modes(lanes, sigma=1, alike=alike)) for alike in (0.36, 0.37)]
    assert counts == [2, 3]  # the first two have the similarity 1 / e
    with pytest.raises(ValueError, match="alike"):
        pb.diversity.modes(lanes, alike=0)


def test_firmness_is_the_silhouette():
    found = pb.diversity.modes([[(0, y), (10, y)] for y in (0.0, 1.0, 5.0, 5.0)])
    assert found.table["firmness"].tolist() == pytest.approx([(4 / 5 + 3 / 4) / 2, 1], rel=1e-4)


def test_a_similarity_matrix_of_your_own_has_modes():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [30, 20, 10])
    points = 2 + rng.normal(size=(3, 64))[labels] + rng.normal(0, 0.3, (60, 64))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    found = pb.diversity.modes_of_similarity(points @ points.T)
    assert (found.labels == labels + 1).all() and found.runs is None
    assert len(pb.diversity.modes_of_similarity(points @ points.T, alike=0.5)) == 1


def test_handwritten_shapes_are_counted_and_grouped(reference):
    sets = route_accuracy.handwriting(reference, 5)
    trials = route_accuracy.errors(sets, ["route score", "modes"]).groupby("method")
    assert trials["count error"].mean().max() < 0.15 and trials["Rand index"].mean().max() > 0.92
