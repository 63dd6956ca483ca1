import numpy as np
import pytest

import pacbook as pb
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
def found():
    return pb.diversity.modes(MIXED, WALLS)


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


@pytest.mark.parametrize("walls", [WALLS, None])
def test_the_mode_browser_starts_each_mode_at_its_typical_member(found, walls):
    named = {"mixed": found, "single": pb.diversity.modes([HIGH], WALLS)}
    panel, picture = plots.browse_modes(named, walls).children
    agent, mode, member = panel.children
    member.value = 3
    before, mode.value = picture.value, 2
    assert (member.value, member.max) == (1, 4) and picture.value != before
    member.value = 4
    agent.value = "single"
    assert (mode.value, mode.max, member.value, member.max) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("episodes", "label"),
    [
        ([[0.5, 1.5], [0.5, -3]], "step"),
        ([["$\\hall$", "attic"], ["$\\hall$"]], "step"),
        ([[(0.5, 1)], [(2, 3), (4, 4)]], "coordinate 0"),
        ([[(0.5, 1, 2)]], "principal component 1"),
    ],
)
def test_modes_of_any_kind_of_state_are_drawn(episodes, label):
    found = pb.diversity.modes(episodes)
    assert plots.by_mode(found).get_xlabel() == label
    assert png(plots.modes(found), 30).startswith(b"\x89PNG")


def test_the_projection_shows_where_paths_differ_and_not_a_wild_sample():
    paths = np.zeros((20, 30, 6))
    paths[..., 4], paths[::2, :, 5], paths[0, 9, 0] = np.linspace(0, 3, 30), 1, 1e6
    ax = plots.by_mode(pb.diversity.modes(paths))
    assert 3 < np.ptp(ax.get_xlim()) < 3.6 and 1 < np.ptp(ax.get_ylim()) < 1.3
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 2


def test_the_sigma_curve_passes_through_the_score(found):
    curve, dot = plots.by_sigma({"mine": found.result}).lines
    assert dot.get_xydata()[0].tolist() in curve.get_xydata().tolist()
    assert curve.get_ydata()[0] == pytest.approx(1 / (0.75**2 + 0.25**2))


def test_a_matrix_has_no_paths_to_draw():
    with pytest.raises(ValueError, match="no paths"):
        plots.modes(pb.diversity.modes_of_similarity(np.eye(2)))
