import threading

import numpy as np
import pytest

import pacbook as pb
from pacbook import irl

plots = pb.plots.irl
ROW = "features: a apple, b ball\n. @ ."


def test_a_slider_redraws_the_policy(world, true):
    panel, picture = plots.explore_rewards(world, true).children
    before = picture.value
    panel.children[2].value = -0.8
    assert picture.value != before


def paint(game, brush, *cell):
    game.brush.value = brush
    game.cells[cell].click()


def test_painting_and_moving_teach_the_posterior():
    game = plots.TutorGame(irl.GridWorld.parse(ROW))
    assert game.posterior.converged
    before = game.picture.value
    paint(game, 1, 2, 0)
    paint(game, "make it terminal", 2, 0)
    paint(game, "paint a wall", 1, 0)
    assert not game.world.walls.any()  # the tutor stands there
    for _ in range(4):
        game.moves["RIGHT"].click()
    assert [list(demo) for demo in game.demonstrations] == [[("A2", "RIGHT")]] * 4
    assert game.posterior.converged and game.posterior.mean == pytest.approx([0, 0.75], abs=0.2)
    assert game.picture.value != before and game.status.value.startswith("Moves: 4. Converged")
    game.undo.click()
    assert len(game.demonstrations) == 3
    game.forget.click()
    assert game.posterior.mean == pytest.approx([0, 0], abs=0.15)


def test_undo_takes_back_every_kind_of_click_and_painting_keeps_the_start():
    game = plots.TutorGame(irl.GridWorld.parse(ROW))

    def seen():
        return game.code(), [button.description for button in game.cells.values()]

    clicks = [
        game.moves["LEFT"].click,
        lambda: paint(game, 0, 2, 0),
        lambda: paint(game, "place the tutor", 2, 0),
        lambda: paint(game, "paint a wall", 0, 0),
        game.forget.click,
    ]
    history, starts = [], []
    for click in clicks:
        history.append(seen())
        click()
        starts.append(game.world.start)
        assert seen() != history[-1]
    assert starts == [1, 1, 2, 2, 2]
    for before in [*reversed(history), history[0]]:
        game.undo.click()
        assert seen() == before
    assert game.posterior.converged


@pytest.mark.parametrize(("amount", "name"), [(1, "avocado"), (2.5, 'a "b", <i>')])
def test_the_games_code_makes_it_again(amount, name):
    features = np.array([[[amount, 0]], [[0, 0]], [[0, 1]]])
    game = plots.TutorGame(irl.GridWorld(features, ["apple", name], terminal=["A1"], slip=0.05))
    game.moves["RIGHT"].click()
    paint(game, 0, 2, 0)
    game.moves["LEFT"].click()
    paint(game, "paint a wall", 2, 0)
    made = {}
    exec(game.code(), made)
    assert made["world"].same_as(game.world) and made["world"].start == game.world.start == 1
    for again, move in zip(made["demonstrations"], game.demonstrations, strict=True):
        assert list(again) == list(move) and again.world.same_as(move.world)
    assert np.array_equal(made["posterior"].samples, game.posterior.samples)
    assert "<i>" not in game.children[-1].children[0].value


def test_an_unconverged_posterior_is_refined_and_not_shown_as_settled(monkeypatch):
    reached, go_on = threading.Event(), threading.Event()
    refine = irl.SampledPosterior.refine

    def slowly(posterior):
        reached.set()
        go_on.wait(60)
        return refine(posterior)

    def briefly(world, moves, **_):
        return irl.infer(world, moves, iterations=20, warn=False)

    monkeypatch.setattr("pacbook.plots.irl.widgets.infer", briefly)
    monkeypatch.setattr(irl.SampledPosterior, "refine", slowly)
    game = plots.TutorGame(irl.GridWorld.parse(ROW))
    assert reached.wait(60) and "Inferring" in game.status.value
    assert "pacbook-working" in game.picture._dom_classes
    go_on.set()
    assert game.posterior.samples.shape[1] > 20 and not game.picture._dom_classes
    assert game.status.value.startswith("Moves: 0. Converged") == game.posterior.converged
