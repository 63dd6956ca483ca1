from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.mdp.toytext import read_model


@pytest.fixture(autouse=True, params=["kept table", "search"])
def method(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr("pacbook.reach.graphs.KEPT_TABLE_NODES", 0)


def make(name, **options):
    """The newest version that this Gymnasium has."""
    return gym.make(max(key for key in gym.registry if key.startswith(f"{name}-v")), **options)


def test_holes_are_entered_but_never_crossed():
    env = make("FrozenLake", desc=["SHF", "FHF", "FFG"], is_slippery=False)
    reach = pb.time_to_reach(gym.wrappers.RecordEpisodeStatistics(env))
    assert (reach(0, 1), reach(2, 1), reach(0, 8)) == (1, 1, 4)
    table = reach.among(range(9))
    # The goal cuts the right-hand column off, and no hole leads to another.
    assert table[0, 2] == table[1, 4] == table.max() == 5


def test_the_cliff_is_no_short_cut_to_the_start():
    reach = pb.time_to_reach(make("CliffWalking"))
    cells = np.column_stack(np.divmod(np.arange(37), 12))
    assert (reach.among(range(37)) == np.abs(cells[:, None] - cells).sum(axis=2)).all()
    assert reach(36, 47) == 13


def test_taxi_counts_driving_and_the_pick_up():
    env = make("Taxi")
    state, reach = env.unwrapped.encode, pb.time_to_reach(env)
    assert reach(state(0, 1, 0, 1), state(0, 2, 0, 1)) == 5
    assert reach(state(0, 0, 0, 1), state(0, 4, 1, 1)) == 10
    assert reach(state(0, 0, 0, 1), state(0, 0, 0, 2)) == reach.among(range(500)).max()
    assert read_model(env).terminal.sum() == 4


def test_a_fickle_passenger_is_not_in_the_table():
    with pytest.raises(ValueError, match="fickle passenger"):
        read_model(make("Taxi", fickle_passenger=True))


def test_a_move_of_probability_zero_is_no_move():
    table = {s: {0: [(1.0, min(s + 1, 3), 0, False), (0.0, 3, 0, False)]} for s in range(4)}
    assert pb.time_to_reach(table)(0, 3) == 3


def test_a_state_that_episodes_both_end_in_and_cross_is_not_terminal():
    table = {0: {0: [(1, 1, 2, False)]}, 1: {0: [(0.5, 0, 4, True), (0.5, 1, 0, False)]}}
    model = read_model(SimpleNamespace(P=table, initial_state_distrib=[1, 0]))
    assert not model.terminal.any()
    assert model.continuing.toarray().tolist() == [[0, 1], [0, 0.5]]
    assert model.rewards.tolist() == [[2], [2]]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.5, 0, 0, False), (0.4, 1, 0, False)], "sum to 0.9, not 1"),
        ([], "sum to 0, not 1"),
        ([(1.5, 0, 0, False), (-0.5, 1, 0, False)], "negative"),
        ([(1, 2, 0, False)], "outside states 0 to 1"),
        ([(1, 0, np.nan, False)], "reward"),
        ([(1, 0)], "must list"),
    ],
)
def test_a_bad_table_names_the_state_and_the_action(outcomes, message):
    with pytest.raises(ValueError, match=rf"P\[1\]\[0\] .*{message}"):
        read_model({0: {0: [(1, 1, 0, False)]}, 1: {0: outcomes}})
