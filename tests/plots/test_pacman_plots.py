import gymnasium as gym
import numpy as np
import pytest
from PIL import ImageDraw

import pacbook as pb


def test_buttons_play_a_game_of_their_own():
    env = gym.make("pacbook/Pacman-v0", layout=pb.pacman.Maze.parse("%%%%%\n%P .%\n%%%%%"))
    widget = pb.plots.pacman.PlayPacman(env)
    start = widget.picture.value
    for _ in range(3):
        widget.buttons["East"].click()
    assert widget.env.scene.outcome == "won" and widget.buttons["East"].disabled
    assert widget.picture.value != start and env.unwrapped.position == (1, 1)
    widget.buttons["New game"].click()
    assert widget.picture.value == start and not widget.buttons["East"].disabled


@pytest.mark.parametrize("method", ["random", "expectimax"])
def test_the_slider_redraws(method):
    env = gym.make("pacbook/Pacman-v0")
    controls, picture = pb.plots.pacman.scrub(pb.agents.replay(env, pb.train(method, env))).children
    before = picture.value
    controls.children[0].value = controls.children[0].max
    assert picture.value != before


def test_a_tiny_game_has_a_whole_status_line(monkeypatch):
    written, text = [], ImageDraw.ImageDraw.text

    def note(pen, place, words, colour, font, anchor):
        written.append((words, pen.textbbox(place, words, font, anchor)))
        text(pen, place, words, colour, font, anchor)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", note)
    pb.plots.pacman.PlayPacman(gym.make("pacbook/Pacman-v0", layout="tiny")).move(3)
    (status, left), (caption, right) = written[-2:]
    assert (status, caption) == ("score 9   step 1", "reward +9") and left[2] < right[0]


def test_the_bars_are_the_action_values():
    env = gym.make("pacbook/Pacman-v0")
    replay = pb.agents.replay(env, pb.train("expectimax", env))
    bars = pb.plots.pacman.decision(replay, 4).axes[1].patches
    assert [bar.get_width() for bar in bars] == np.nan_to_num(replay.values[4]).tolist()
