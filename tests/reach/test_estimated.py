import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.reach import index_states, resolve


def test_enough_random_play_recovers_the_models_distances():
    env = gym.make("FrozenLake-v1", desc=["SFFF", "FFFF", "FFFF"])
    runs = pb.rollout(env, lambda _: env.action_space.sample(), 10)
    states = range(12)
    assert (pb.time_to_reach(runs).among(states) == pb.time_to_reach(env).among(states)).all()


def test_one_episodes_end_does_not_lead_to_the_next_ones_start():
    reach = pb.time_to_reach({"a": [["p", "q", "r"]], "b": [["x", "y"]]})
    assert (reach("r", "p"), reach("r", "x")) == (2, 3)
    with pytest.raises(ValueError, match="state 'z' is not in the episodes"):
        reach("p", "z")


@pytest.mark.parametrize(
    ("episodes", "by_moves"),
    [
        ([["a", "b"]], True),
        ([[3, 90, 7]], True),
        ([[3.0, 90.0, 7.0]], True),
        ([[(0, 0), (0, 1), (0, 1), (1, 2)]], True),
        ([[(0.0, 0.0), (0.0, 1.0)]], True),
        ([[0.5, 90.0]], False),
        ([[(0, 0), (0, 0.5)]], False),
        ([[(0, 0), (1, 0), (2, 0), (7, 1), (8, 1), (9, 1), (10, 1)]], False),
        ([[(0, 0), (50, 0), (100, 0)]], False),
        ([[(0, 0)], [(3, 4)]], False),
    ],
)
def test_ids_and_cells_go_by_moves_and_the_rest_are_positions(episodes, by_moves):
    assert (resolve(None, episodes).positions(episodes) is None) == by_moves


def test_positions_keep_their_own_units():
    path = np.array([(0, 0), (3, 1e-6), (6, -1e-6), (6, 8)])
    assert pb.time_to_reach(pb.Trajectories([path]))(path[0], path[-1]) == 10


# A hairpin: the two ends are 59 moves apart, and 3 as the crow flies.
HAIRPIN = [(x, 0) for x in range(29)] + [(28, 1), (28, 2)] + [(x, 3) for x in range(28, -1, -1)]
STRAYS = {
    "leaks": lambda path: [[*path, path[0]]] * 3 + [path],
    "a leak in the only episode": lambda path: [[*path, path[0]]],
    "leaks to other starts": lambda path: [[*path, path[5]], [*path[5:50], path[0]], path],
    "a glitch": lambda path: [path, path, [*path[:4], path[55], *path[5:]]],
    "an extra sample": lambda path: [path, path, [*path[:4], path[55], *path[4:]]],
    "a glitch in a pause": lambda path: [path, [*path[:4], path[55], *path[3:]]],
    "a wild start": lambda path: [path, path, [path[55], *path[1:]]],
    "a wild end": lambda path: [path, path, [*path[:-1], path[4]]],
    "a sentinel": lambda path: [path, path, [*path[:4], -1, *path[5:55], -1, *path[56:]]],
}


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("kind", ["ids", "names", "cells"])
def test_a_stray_sample_is_no_short_cut(stray, kind):
    states = np.array({"ids": range(60), "names": [*map(str, range(60))], "cells": HAIRPIN}[kind])
    states = np.concatenate([states, np.full_like(states[:1], 99)])
    reach = resolve(None, [states[episode] for episode in STRAYS[stray](list(range(60)))])
    assert reach(states[0], states[59]) == pytest.approx(59, abs=1)


@pytest.mark.parametrize(
    ("episodes", "pair", "moves"),
    [
        ([[0, 1, 2], [2, 3, 4]], (0, 4), 4),
        ([[0, 1, 2, 0]], (2, 0), 1),
        ([[0, 1, 2, 3, 4, 9], [0, 5, 6, 7, 8, 9]], (4, 8), 2),
        ([[0, 1, 2, 3, 4, 9], [0, 5, 6, 7, 8, 9]], (1, 5), 2),
        ([[0, 1, 3], [0, 1, 3], [0, 2, 3]], (2, 3), 1),
    ],
)
def test_rare_moves_are_still_moves(episodes, pair, moves):
    assert resolve(None, episodes)(*pair) == moves


@pytest.mark.parametrize("episodes", [[[0.5]], [[(0.5, 2)] * 4] * 2, [[3, 3]], [[(1, 1)]]])
def test_a_single_state_is_at_no_distance(episodes):
    assert index_states(episodes, None).distances().tolist() == [[0]]
