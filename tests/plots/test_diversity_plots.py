import numpy as np
import pandas as pd
import pytest

import pacbook as pb
from pacbook.intervals import share_interval
from pacbook.plots import diversity as plots
from pacbook.plots.style import png
from pacbook.trajectories import Trajectories

WALLS = np.zeros((9, 7), dtype=bool)
WALLS[1:-1, 1:-1] = True  # a ring
LOW = [(x, 0) for x in range(9)] + [(8, y) for y in range(1, 7)]
HIGH = [(0, y) for y in range(7)] + [(x, 6) for x in range(1, 9)]
MIXED = Trajectories(
    [LOW, HIGH, LOW, LOW] * 4, wins=np.array([1, 0, 1, 1] * 4), returns=np.arange(16.0)
)


@pytest.fixture(scope="module")
def comparison():
    return pb.diversity.Comparison({"mixed": MIXED, r"$\one$": MIXED[MIXED.wins]}, WALLS)


@pytest.fixture(scope="module")
def found():
    return pb.diversity.modes(MIXED, WALLS)


def test_a_matrix_is_drawn_in_the_order_given():
    result = pb.tvs([LOW, HIGH, LOW], WALLS)
    drawn = plots.similarity(result, order=[0, 2, 1]).images[0].get_array()
    assert drawn[0, 1] == pytest.approx(1)
    assert drawn[0, 2] == result.similarity[0, 1] < 0.9


def test_a_matrix_by_mode_has_a_framed_block_for_each(found):
    ax = plots.similarity(found)
    assert np.allclose(ax.images[0].get_array()[:12, :12], 1)
    assert [patch.get_bbox().bounds for patch in ax.patches] == [
        (-0.5, -0.5, 12, 12),
        (11.5, 11.5, 4, 4),
    ]
    assert ax.get_xlim() == (-0.5, 15.5) and ax.get_ylim() == (15.5, -0.5)


def test_occupancy_is_visits_an_episode_at_the_right_cell():
    visits = plots.occupancy(MIXED, WALLS).images[-1].get_array().T
    assert (visits[0, 0], visits[5, 0], visits[0, 5]) == (1, 0.75, 0.25)
    assert visits.mask[3, 3]


def test_arrows_tell_a_route_from_its_reverse():
    there, back = plots.routes({"there": LOW[:9], "back": LOW[8::-1]}, WALLS).axes[:2]
    assert (there.collections[-1].U == 1).all() and (back.collections[-1].U == -1).all()


def test_overlaid_episodes_do_not_hide_each_other():
    together = max(plots.overlay([LOW] * 5, WALLS).axes, key=lambda ax: len(ax.collections))
    assert len({strand.get_segments()[0][0, 1] for strand in together.collections}) == 5


def test_an_episode_that_never_moves_is_drawn():
    assert png(plots.overlay([[(0, 0)], [(0, 0), (0, 0)]], WALLS), 30).startswith(b"\x89PNG")


def test_modes_show_a_win_rate_only_where_there_is_one(found):
    titles = [ax.get_title() for ax in plots.modes(found, WALLS).axes[:2]]
    assert titles == ["Mode 1: 75% of episodes, wins 100%", "Mode 2: 25% of episodes, wins 0%"]
    bare = pb.diversity.modes([LOW], WALLS)
    assert plots.modes(bare, WALLS).axes[0].get_title() == "Mode 1: 100% of episodes"


def test_maze_plots_refuse_what_is_not_on_the_maze():
    with pytest.raises(ValueError, match="needs a grid's walls"):
        plots.occupancy([[0, 1]], None)
    with pytest.raises(ValueError, match="episode 1"):
        plots.overlay([LOW, [(0, 0), (-1, 0)]], WALLS)


def test_bars_are_the_tables_numbers(comparison):
    figure = plots.beside_occupancy(comparison)
    for ax, column in zip(figure.axes, ["TVS", "route score", "coverage", "entropy"], strict=True):
        assert [bar.get_width() for bar in ax.patches] == list(comparison.table[column])
    control = plots.scores(comparison).axes[0].lines[0].get_xdata()
    assert list(control) == list(comparison.table["lengths only"])


def test_quality_and_diversity_both_have_their_intervals(comparison):
    row = comparison.table.loc["mixed"]
    across, up = plots.quality_diversity(comparison).axes[1].collections[:2]
    assert list(across.get_segments()[0][:, 0]) == [row["route score low"], row["route score high"]]
    assert tuple(up.get_segments()[0][:, 1]) == share_interval(MIXED.wins)


def test_without_wins_or_returns_quality_is_length():
    bare = pb.diversity.Comparison({"many": [LOW, HIGH] * 4, "one": [LOW]}, WALLS)
    ax = plots.quality_diversity(bare).axes[0]
    assert ax.get_ylabel() == "mean length"
    assert ax.lines[1].get_markerfacecolor() == "white"
    with pytest.raises(ValueError, match="no 'return'"):
        plots.quality_diversity(bare, "return")


def test_a_sweep_and_a_frontier_follow_the_setting():
    swept = pb.diversity.Comparison({0.1: MIXED[MIXED.wins], 0.5: MIXED}, WALLS)
    quality, scores = plots.sweep(swept, "noise").axes
    assert quality.lines[0].get_xydata().tolist() == [[0.1, 1], [0.5, 0.75]]
    assert list(scores.lines[1].get_ydata()) == list(swept.table["route score at n"])
    joined = plots.frontier(swept, {0.5: 5, 0.1: 1}, "mine").axes[1]
    assert list(joined.lines[-1].get_ydata()) == [0.75, 1]
    assert [note.get_text() for note in joined.texts] == ["5", "1"]


def test_intervals_that_miss_are_counted_and_marked():
    table = pd.DataFrame({"case": "a", "low": [3, 0, 1, 1], "high": [4, 3, 3, 4], "truth": 2})
    ax = plots.intervals(table).axes[0]
    *hits, miss = map(tuple, ax.collections[0].get_colors())
    assert ax.get_title() == "a: 75%" and len(set(hits)) == 1 and miss not in hits


def test_each_score_goes_to_its_own_panel():
    scores = pd.DataFrame({"TVS": [1, 2], "route score": [3, 4]})
    counts = plots.known_counts(scores.assign(routes=[1, 2], lengths="equal", walk="steady"))
    varied = plots.sensitivity(scores.assign(agent="a", setting="band", value=[0.1, 1]))
    for figure in (counts, varied):
        assert [list(ax.lines[-1].get_ydata()) for ax in figure.axes] == [[1, 2], [3, 4]]


def test_curves_end_at_the_score_and_names_stay_text(comparison):
    results = comparison.scores["route score"]
    growth, orders = plots.convergence(results), plots.profile(results)
    assert growth.lines[0].get_ydata()[[0, -1]] == pytest.approx([1, results["mixed"].score])
    assert orders.lines[0].get_ydata()[0] == 2
    others = plots.similarities(results), plots.scores(comparison)
    for drawing in (growth, orders, *others, plots.quality_diversity(comparison)):
        assert png(drawing, 30).startswith(b"\x89PNG")  # \one is no TeX, and would raise


def test_every_control_of_the_explorer_changes_the_picture():
    panel, picture = plots.explore([LOW, HIGH, LOW[:8], HIGH[:9]], WALLS).children
    for control, value in zip(panel.children, (0.1, 1.0, np.inf, 3), strict=True):
        before, control.value = picture.value, value
        assert picture.value != before


def test_the_mode_browser_keeps_its_sliders_in_range(found):
    named = {"mixed": found, "single": pb.diversity.modes([HIGH], WALLS)}
    panel, picture = plots.browse_modes(named, WALLS).children
    agent, mode, member = panel.children
    member.value = 12
    before, mode.value = picture.value, 2
    assert member.value == member.max == 4 and picture.value != before
    agent.value = "single"
    assert (mode.value, member.value) == (1, 1)
