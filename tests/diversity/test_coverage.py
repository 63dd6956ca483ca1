import runpy

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.diversity import most_diverse, overlap


def arcs(counts, seed=0, noise=0.004):
    """For each height, so many arcs from (0, 0) to (1, 0), each noisy and at a pace of its own."""
    rng, paths = np.random.default_rng(seed), []
    for height, count in counts.items():
        for _ in range(count):
            x = np.linspace(0, 1, rng.integers(40, 90)) ** rng.uniform(0.7, 1.5)
            paths.append(np.c_[x, height * np.sin(np.pi * x)] + rng.normal(0, noise, (len(x), 2)))
    return paths


SHOWN = {0.6: 30, 0.2: 15, -0.6: 5}


@pytest.mark.parametrize("unit", [1, 1000])
def test_dropped_and_invented_modes_are_named(unit):
    shown, own = arcs(SHOWN), arcs({0.6: 4, -0.2: 6, 0.2: 10}, seed=1, noise=0.01)
    found = overlap([unit * path for path in own], [unit * path for path in shown])
    assert (found.recall, found.precision) == (0.9, 0.7)
    assert found.table["status"].tolist() == ["kept", "kept", "dropped", "invented"]
    assert found.table["reference episodes"].tolist() == [30, 15, 5, 0]
    assert found.table["episodes"].tolist() == [4, 10, 0, 6]
    assert found.labels.tolist() == [1] * 4 + [4] * 6 + [2] * 10
    assert found.covered.tolist() == [True] * 45 + [False] * 5
    assert found.reference_labels[found.table["typical"][3]] == 3
    assert found.labels[found.table["typical"][4]] == 4
    assert repr(found).startswith("recall 0.90, precision 0.70")


def test_a_set_covers_itself_and_a_lost_policy_covers_nothing():
    shown = arcs(SHOWN)
    same, lost = overlap(shown, shown), overlap([50 * path for path in arcs({1: 80})], shown)
    assert (same.recall, same.precision, lost.recall, lost.precision) == (1, 1, 0, 0)
    assert same.sigma == lost.sigma == pb.route_score(shown).sigma


def test_close_lanes_are_told_apart_unless_a_sigma_says_otherwise():
    shown = arcs({0.05: 20, -0.05: 20}, noise=0.001)
    one, averaged = arcs({0.05: 9}, 1, 0.001), arcs({0: 9}, 1, 0.001)
    assert overlap(one, shown).table["status"].tolist() == ["kept", "dropped"]
    assert overlap(averaged, shown).precision == overlap(averaged, shown).recall == 0
    assert overlap(one, shown, sigma=0.2).recall == overlap(averaged, shown, sigma=0.2).recall == 1


def test_one_path_does_not_cover_a_fan():
    heights = np.linspace(0, 10, 101)
    found = overlap([[(0, 5.0), (10, 5.0)]], [[(0, y), (10, y)] for y in heights], sigma=1)
    assert found.covered.tolist() == (np.exp(-((heights - 5) ** 4)) >= 0.5).tolist()
    assert found.table["status"].tolist() == ["thinned"]


def test_routes_in_a_maze_and_their_plot():
    walls = np.zeros((9, 9), bool)
    walls[1:-1, 1:-1] = True
    low = [(x, 0) for x in range(9)] + [(8, y) for y in range(1, 9)]
    found = overlap([low[:1] * 5 + low], [low] * 3 + [[cell[::-1] for cell in low]], walls)
    assert (found.recall, found.precision) == (0.75, 1)
    titles = [ax.get_title() for ax in pb.plots.diversity.overlap(found, walls).axes]
    assert titles == ["Mode 1: kept\n75% → 100%", "Mode 2: dropped\n25% → 0%"]


def test_the_plot_has_room_for_a_small_dropped_mode():
    found = overlap(arcs({0.6: 4, 0.2: 4}, 1), arcs(SHOWN))
    figure = pb.plots.diversity.overlap(found, most=2)
    assert [ax.get_title()[:12] for ax in figure.axes] == ["Mode 1: kept", "Mode 3: drop"]
    assert "1 smaller" in figure.get_supxlabel()


def test_an_error_names_the_episode_in_its_own_set():
    with pytest.raises(ValueError, match="episode 1 of the runs"):
        overlap([[(0, 0)], [(7, 7)]], [[(0, 0)]] * 5, np.zeros((2, 2), bool))


def test_episodes_from_two_layouts_are_refused():
    pytest.importorskip("minigrid")
    env = gym.make("MiniGrid-FourRooms-v0")
    one, other = (pb.rollout(env, lambda _: 2, 2, s, same_start=True, max_steps=3) for s in (0, 1))
    with pytest.raises(ValueError, match="layout"):
        overlap(one, other)


def test_every_rare_mode_comes_before_a_common_one_repeats():
    counts = {0.5: 300, -0.5: 40, 0: 2, 0.9: 1, -0.65: 1}
    paths, kinds = arcs(counts), np.repeat(range(5), list(counts.values()))
    chosen = most_diverse(paths, count=12)
    assert (kinds[chosen[0]], sorted(kinds[chosen[:5]])) == (0, [0, 1, 2, 3, 4])
    assert len(set(chosen)) == 12
    assert most_diverse(paths, count=3).tolist() == chosen[:3].tolist()


def test_a_close_rare_lane_comes_before_the_far_side_of_a_wide_mode():
    heights = [*np.linspace(0, 0.9, 60), 6.0, 6.0, 6.0, 6.4, 6.4, 6.4]
    chosen = most_diverse([[(0, y), (10, y)] for y in heights], count=3)
    assert sorted(np.digitize(np.take(heights, chosen), [3, 6.2])) == [0, 1, 2]


def test_copies_come_last_and_no_row_twice():
    paths = [[(0, y), (10, y)] for y in (0.0, 0.0, 0.0, 4.0)]
    assert most_diverse(paths, count=9).tolist() == [0, 3, 1, 2]
    with pytest.raises(ValueError, match="count must be a whole number"):
        most_diverse(paths, count=0)


def test_real_handwriting(reference, checkout):
    trials = runpy.run_path(checkout / "tests/benchmarks/overlap_on_real_paths.py")
    paths, shapes = trials["labelled"](reference / "real/handwriting.csv.gz")
    results = [trials["handwriting_trial"](paths, shapes, seed) for seed in range(3)]
    assert np.mean([result["reference judged rightly"] for result in results]) > 0.9
    assert min(result["shapes among 10 chosen"] for result in results) >= 9
