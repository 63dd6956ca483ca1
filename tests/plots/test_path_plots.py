import numpy as np
import pytest

import pacbook as pb


@pytest.mark.parametrize(
    ("states", "labels"),
    [
        ([3, 1, 2], ("step", "state")),
        ([[0.5], [0.25]], ("step", "state")),
        (["$\\hall$", "attic"], ("step", "state")),
        ([(0.5, 1, 9), (2, 3, 9)], ("coordinate 0", "coordinate 1")),
    ],
)
def test_any_kind_of_state_is_drawn(states, labels):
    figure = pb.plots.data.bundles({name: [states] for name in ("$\\a$", "b", "c", "d")})
    figure.canvas.draw()
    shown = [ax for ax in figure.axes if ax.get_visible()]
    assert len(shown) == 4
    assert (shown[0].get_xlabel(), shown[0].get_ylabel()) == labels
    assert len(shown[0].lines[0].get_xdata()) == len(states)


def test_cells_stay_inside_their_squares():
    cells = [(0, 0), (0, 1), (1, 1)]
    ax = pb.plots.data.bundle([cells] * 100, np.zeros((2, 2), bool))
    paths = [line.get_xydata() for line in ax.lines if len(line.get_xdata()) == 3]
    assert len(paths) == 40
    assert (np.rint(paths) == cells).all()
