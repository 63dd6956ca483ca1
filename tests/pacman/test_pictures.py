import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb


def test_buttons_play_a_game_of_their_own(drawn):
    env = drawn("%%%%%", "%P .%", "%%%%%")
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


def test_the_bars_are_the_action_values():
    env = gym.make("pacbook/Pacman-v0")
    replay = pb.agents.replay(env, pb.train("expectimax", env))
    bars = pb.plots.pacman.decision(replay, 4).axes[1].patches
    assert [bar.get_width() for bar in bars] == np.nan_to_num(replay.values[4]).tolist()
