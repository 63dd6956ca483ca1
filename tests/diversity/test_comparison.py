import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pacbook as pb

from ..benchmarks import route_cases as cases


@pytest.fixture(scope="module")
def world(corridors):
    (a, b, c), distances = corridors(20, 20, 30)
    agents = {
        "winner": pb.Trajectories([a] * 40 + [b] * 8, wins=[True] * 40 + [False] * 8),
        "loser": pb.Trajectories([a, b, c] * 10, wins=[True, False, False] * 10),
    }
    return agents, distances


def test_wins_are_scored_at_one_sigma_and_too_few_leave_a_blank(world):
    agents, distances = world
    table = pb.compare(agents, distances)
    assert table["scored"].tolist() == ["wins", "wins"]
    assert table["scored episodes"].tolist() == [40, 0] and table.loc["winner", "n"] == 20
    assert table["win rate"].tolist() == pytest.approx([5 / 6, 1 / 3])
    assert table.loc["winner", "entropy"] == pytest.approx(np.log(22))
    assert table.loc["loser", ["TVS", "route score", "route score at n", "coverage"]].isna().all()
    assert 'too few wins to score (10 of 30); scored="all"' in table.loc["loser", "note"]
    assert "return" not in table and "choice" not in table and "training runs" not in table

    table = pb.compare(agents, distances, scored="all")
    assert table.loc["loser", "route score"] == pytest.approx(3, rel=0.01)
    assert table["coverage"].tolist() == pytest.approx([42 / 72, 1])
    sigma = pb.tvs(agents["winner"], distances).sigma
    assert table.attrs["sigma"] == sigma == table.loc["loser", "sigma"]
    assert table.loc["loser", "TVS"] == pb.tvs(agents["loser"], distances, sigma).score


def test_a_few_episodes_that_all_won_are_scored(world):
    table = pb.compare({"mine": world[0]["winner"][:6]}, world[1])
    assert table.loc["mine", ["scored episodes", "route score", "note"]].tolist() == [6, 1, ""]


def test_the_table_shows_intervals_beside_their_figures_and_why_one_is_blank(world):
    agents, distances = world
    table = pb.compare({"<b>": agents["winner"], "loser": agents["loser"]}, distances)
    shown = pb.diversity.readable(table)
    assert shown["route score"].tolist() == ["1.00", "-"]
    assert shown["route score at n"].iloc[0].startswith("1.00 (1.00 to 1.")
    for text in (repr(table), table._repr_html_()):
        assert "too few wins" in text and "best by wins" not in text and "the only one" in text
    assert "<b>" not in table._repr_html_()


def fans(count, seed, routes=4):
    generator, time = np.random.default_rng(seed), np.linspace(0, 1, 30)
    bends = np.resize(np.linspace(-6, 6, routes), count)
    paths = [np.c_[10 * time, bend * np.sin(np.pi * time)] for bend in bends]
    return [path + generator.normal(0, 0.01, path.shape) for path in paths]


@pytest.mark.parametrize("outcome", ["wins", "returns", None])
@pytest.mark.parametrize("scored", ["auto", "all"])
@pytest.mark.parametrize(("stride", "count"), [(1e-4, 200), (1, 9)])
def test_an_idle_or_a_lost_baseline_moves_no_other_row(outcome, scored, stride, count):
    def played(paths, value):
        return pb.Trajectories(paths, **({outcome: np.full(len(paths), value)} if outcome else {}))

    agents = {"four": played(fans(40, 0), 1), "two": played(fans(48, 1, routes=2), 1)}
    walks = np.random.default_rng(2).normal(0, stride, (count, 60, 2)).cumsum(axis=1)
    alone = pb.compare(agents, scored=scored)
    beside = pb.compare({"baseline": played(walks, 0)} | agents, scored=scored)
    assert alone["route score"].tolist() == pytest.approx([4, 2], rel=0.05)
    same = alone.columns.drop(["sigma from", "route sigma from"])
    pd.testing.assert_frame_equal(beside.loc[alone.index, same], alone[same], check_dtype=False)
    rule = "motion" if stride < 1 and outcome != "wins" else outcome or "headway"
    assert f"four, two (best by {rule}" in beside["route sigma from"].iloc[0]


@pytest.mark.parametrize("idle_earns_most", [False, True])
def test_an_idle_body_does_not_set_the_scale_of_gaits(idle_earns_most):
    rng = np.random.default_rng(3)
    settling = np.exp(-np.arange(400) / 10) * np.cos(np.arange(400) / 2)
    paths = {
        "gaits": cases.gaits(rng)[0],
        "idle": [np.outer(settling, rng.normal(0, 0.05, 17)) for _ in range(32)],
    }
    agents = {
        name: pb.Trajectories(each, returns=[rank] * 32 if idle_earns_most else None)
        for rank, (name, each) in enumerate(paths.items())
    }
    table = pb.compare(agents)
    assert table["route score"].tolist() == pytest.approx([4, 1], rel=0.1)
    assert "set by gaits (best by motion)" in table["route sigma from"].iloc[0]


def test_a_short_direct_walk_that_earns_most_is_not_idle():
    wandering = np.random.default_rng(0).normal(0, 30, (24, 200, 2)).cumsum(axis=1)
    agents = {
        "direct": pb.Trajectories(fans(24, 0), returns=np.ones(24)),
        "lost": pb.Trajectories(wandering, returns=np.zeros(24)),
    }
    assert pb.compare(agents).loc["direct", "route score"] == pytest.approx(4, rel=0.05)


def test_a_baselines_short_cuts_are_not_lent_to_other_rows():
    left, right = [0, 1, 2, 3, 4, 5], [0, 6, 7, 8, 9, 5]
    mine = {"mine": pb.Trajectories([left, right] * 10, wins=[True] * 20)}
    lost = {"lost": pb.Trajectories([[0, 1, 2, 7, 8, 3, 8, 7, 2]] * 20, wins=[False] * 20)}
    alone, beside = (pb.compare(agents, scored="all") for agents in (mine, mine | lost))
    assert alone.loc["mine"].equals(
        beside.loc["mine"].replace(r"\(.*", "(the only one scored)", regex=True)
    )


def test_an_agent_with_fewer_episodes_than_n_is_told_how_to_get_an_interval():
    agents = {
        "good": pb.Trajectories(fans(80, 0), returns=np.ones(80)),
        "some": pb.Trajectories(fans(48, 1), returns=np.zeros(48)),
        "few": pb.Trajectories(fans(12, 2), returns=np.zeros(12)),
    }
    table = pb.compare(agents)
    assert table["route score low"].notna().tolist() == [True, True, False]
    assert "size=" in table.loc["few", "note"]
    assert pb.compare(agents, size=6)["route score low"].notna().all()


def test_a_tvs_that_would_be_slow_comes_from_a_sample_or_is_blank(monkeypatch):
    agents = {"many": fans(400, 0), "long": [np.linspace((0, 0), (10, 0), 10_001)] * 8}
    exact = pb.compare({"many": agents["many"]}, sigma=20, size=8).loc["many"]
    monkeypatch.setattr("pacbook.diversity.temporal_vendi._QUICK_SECONDS", 0.001)
    table = pb.compare(agents, sigma=20, size=8)
    assert table["TVS"].isna().all() and table["route score"].round().tolist() == [4, 1]
    assert table.loc["many", "TVS at n"] == pytest.approx(exact["TVS at n"], rel=0.1)
    assert (
        "32 random episodes" in table.loc["many", "note"]
        and "too long" in table.loc["long", "note"]
    )


def test_training_runs_that_each_collapse_score_one_and_pool_to_four(corridors, tmp_path):
    routes, distances = corridors(20, 20, 20, 20)
    agents = {
        "collapses": [pb.Trajectories([route] * 24) for route in routes],
        "varied": [pb.Trajectories(routes[:count] * 12) for count in (3, 4, 4)],
    }
    comparison = pb.diversity.Comparison(agents, distances)
    table = comparison.table
    assert table["training runs"].tolist() == [4, 3] and set(table["n"]) == {12}
    assert table["route score"].tolist() == pytest.approx([1, 11 / 3], rel=0.02)
    assert table.loc["collapses", "route score pooled"] == pytest.approx(4, rel=0.02)
    own = comparison.by_run.loc["varied", "route score at n"]
    ends = table.loc["varied", ["route score low", "route score high"]].tolist()
    assert ends == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())
    gap = comparison.difference("varied", "collapses")
    assert gap.difference == pytest.approx(own.mean() - 1) and gap.low > 0 and gap.p_value < 0.05

    pb.Trajectories.join(agents).save(tmp_path / "runs.csv")
    assert pb.compare(pb.read_trajectories(tmp_path / "runs.csv"), distances).equals(table)


def test_a_training_run_with_too_few_wins_is_left_out_and_named(world):
    agents, distances = world
    comparison = pb.diversity.Comparison({"mine": [*agents.values(), agents["winner"]]}, distances)
    row = comparison.table.loc["mine"]
    assert (row["route score"], row["scored episodes"]) == (1, 80)
    assert row["note"].startswith("1 of its 3 training runs")
    with pytest.raises(ValueError, match=r"needs 3 or more .* mine has 2"):
        comparison.difference("mine", "mine")


def test_repeats_widen_the_interval_of_a_win_rate():
    wins, states = np.repeat([True, False] * 8, 8), [[0, 1]] * 128
    agents = {
        "apart": pb.Trajectories(states, wins=wins),
        "repeated": pb.Trajectories(states, wins=wins, conditions=np.arange(128) // 8),
    }
    table = pb.compare(agents)
    widths = table["win rate high"] - table["win rate low"]
    assert widths["repeated"] > 2.8 * widths["apart"]
    assert np.isnan(table.loc["apart", "choice"]) and table.loc["repeated", "choice"] == 1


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


@pytest.mark.parametrize("reach", [None, np.zeros((3, 3), bool)])
def test_episodes_from_different_layouts_are_not_scored_in_one_maze(reach):
    def played(layouts, wins):
        return pb.Trajectories([[(0, 0), (0, 1)]] * 4, layouts=list(layouts), wins=[wins] * 4)

    for agents in (
        {"mixed": played("abab", True)},
        {"here": played("aaaa", True), "there": played("bbbb", False)},
    ):
        with pytest.raises(ValueError, match="2 layouts"):
            pb.compare(agents, reach, scored="all")
