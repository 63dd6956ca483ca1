import numpy as np
import pytest

import pacbook as pb


@pytest.fixture(scope="module")
def world(corridors):
    (a, b, c), distances = corridors(20, 20, 30)
    agents = {
        "winner": pb.Trajectories([a] * 40 + [b] * 8, wins=[True] * 40 + [False] * 8),
        "loser": pb.Trajectories([a, b, c] * 10, wins=[True, False, False] * 10),
    }
    return agents, distances


def test_wins_are_scored_where_there_are_enough_at_one_sigma(world):
    agents, distances = world
    table = pb.compare(agents, distances)
    assert table["scored"].tolist() == ["wins", "all"]
    assert table["scored episodes"].tolist() == [40, 30] and set(table["n"]) == {15}
    assert table["win rate"].tolist() == pytest.approx([5 / 6, 1 / 3])
    assert table["route score"].tolist() == pytest.approx([1, 3], rel=0.01)
    assert table["coverage"].tolist() == pytest.approx([22 / 72, 1])
    assert table.loc["winner", "entropy"] == pytest.approx(np.log(22))
    pooled = [*agents["winner"].states[:40], *agents["loser"].states]
    sigma = pb.tvs(pooled, distances).sigma
    assert table.attrs["sigma"] == sigma
    assert table.loc["loser", "TVS"] == pb.tvs(agents["loser"], distances, sigma).score
    assert "return" not in table


def test_the_choice_of_episodes_can_be_forced(world):
    assert pb.compare(*world, scored="wins")["scored episodes"].tolist() == [40, 10]
    assert pb.compare(*world, scored="all")["scored episodes"].tolist() == [48, 30]
    with pytest.raises(ValueError, match="mine has no recorded wins"):
        pb.compare({"mine": [[0, 1]]}, world[1], scored="wins")


def test_a_score_that_grows_with_the_sample_is_flagged():
    agents = {"varied": [[state] for state in range(40)], "same": [[0]] * 40, "lone": [[0]]}
    table = pb.compare(agents, 1 - np.eye(40), sigma=0.1, route_sigma=0.1)
    assert table["still rising"].tolist()[:2] == ["both", "neither"]
    assert table.loc["varied", "TVS at n"] == pytest.approx(20)
    assert np.isnan(table.loc["lone", "TVS at n"])


def test_one_set_that_names_its_agents_is_split(world):
    agents, distances = world
    assert pb.compare(pb.Trajectories.join(agents), distances).equals(pb.compare(*world))


def test_a_bad_state_is_placed_by_its_agents_own_numbers():
    with pytest.raises(ValueError, match="episode 1 of second, step 2"):
        pb.compare({"first": [[0]] * 5, "second": [[0], [0, 1, 7]]}, 1 - np.eye(2))
