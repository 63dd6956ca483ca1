import re

import numpy as np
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
    return pb.diversity.Comparison(
        {"mixed": MIXED, r"$\one$": MIXED[MIXED.wins]}, WALLS, scored="all"
    )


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


def test_bars_are_the_tables_numbers(comparison):
    figure = plots.beside_occupancy(comparison.table)
    for ax, column in zip(figure.axes, ["TVS", "route score", "coverage", "entropy"], strict=True):
        assert [bar.get_width() for bar in ax.patches] == list(comparison.table[column])
    control = plots.scores(comparison).axes[0].lines[1].get_xdata()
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
    swept = pb.diversity.Comparison({0.1: MIXED[MIXED.wins], 0.5: MIXED}, WALLS, scored="wins")
    quality, scores = plots.sweep(swept, "noise").axes
    assert quality.lines[0].get_xydata().tolist() == [[0.1, 1], [0.5, 0.75]]
    assert list(scores.lines[1].get_ydata()) == list(swept.table["route score at n"])
    joined = plots.frontier(swept, {0.5: 5, 0.1: 1}, "mine").axes[1]
    assert list(joined.lines[-1].get_ydata()) == [0.75, 1]
    assert [note.get_text() for note in joined.texts] == ["5", "1"]


def test_curves_end_at_the_score_and_names_stay_text(comparison):
    results = comparison.scores["route score"]
    growth, orders = plots.convergence(results), plots.profile(results)
    assert growth.lines[0].get_ydata()[[0, -1]] == pytest.approx([1, results["mixed"].score])
    assert orders.lines[0].get_ydata()[0] == 2
    others = plots.similarities(results), plots.scores(comparison)
    for drawing in (growth, orders, *others, plots.quality_diversity(comparison)):
        assert png(drawing, 30).startswith(b"\x89PNG")  # \one is no TeX, and would raise


def test_a_blank_row_says_why_and_an_endless_interval_is_an_arrow():
    lone = Trajectories([LOW, HIGH] * 4, conditions=np.arange(8) // 2)
    table = pb.compare({"lost": MIXED, "varied": lone}, WALLS)
    for ax in (*plots.scores(table).axes, plots.choice_and_luck(table)):
        assert ax.texts[0].get_text() == "too few wins"
    assert ax.collections[-1].get_offsets()[0, 1] == 1
    key = plots.quality_diversity(table).legends[0].get_texts()
    assert [text.get_text() for text in key] == ["lost\n(not scored)", "varied"]
    nobody = pb.compare({0.5: MIXED}, WALLS)
    for figure in plots.scores(nobody), plots.quality_diversity(nobody), plots.sweep(nobody, "x"):
        assert png(figure, 20).startswith(b"\x89PNG")


@pytest.mark.parametrize("plot", [plots.scores, plots.quality_diversity])
def test_long_names_do_not_overprint(plot):
    table = pb.compare({"a": [LOW, HIGH] * 4}, WALLS).iloc[[0] * 14]
    table.index = [f"ppo_{i}_" + "entropy_0.01_lr_3e-4_" * 3 for i in range(14)]
    figure = plot(table)
    figure.draw_without_rendering()
    texts = figure.legends[0].get_texts() + figure.axes[0].get_yticklabels() * (
        plot is plots.scores
    )
    boxes = [text.get_window_extent() for text in texts] + [ax.bbox for ax in figure.axes]
    assert all(box.count_overlaps(boxes) == 1 and figure.bbox.contains(*box.p1) for box in boxes)
    assert min(ax.get_position().size.prod() for ax in figure.axes) > 0.12


def test_every_control_of_the_explorer_changes_the_picture_and_its_calls_give_its_numbers():
    runs = [LOW, HIGH, LOW[:8], HIGH[:9]]
    panel, picture, call = plots.explore(runs, WALLS, band=0.33, q=3).children
    assert call.value.count("band=0.33, q=3)") == 2
    for control, value in zip(panel.children, (0.1, 1.0, np.inf, 3), strict=True):
        before, control.value = picture.value, value
        assert picture.value != before
        for code, number in re.findall(r"(pb\..*\))  # ([\d.]+)", call.value):
            names = {"pb": pb, "np": np, "runs": runs, "reach": WALLS}
            assert f"{eval(code, names).score:.2f}" == number
    assert call.value.count("(runs[:3], reach") == call.value.count("band=1, q=np.inf)") == 2
