"""Pacman's widgets in real JupyterLab."""

WIDGETS = """\
# %%
import gymnasium as gym
import pacbook as pb

pb.book.Chapter("widgets", globals())
env = gym.make("pacbook/Pacman-v0", layout="tiny", ghosts=0)
# %%
pb.plots.pacman.PlayPacman(env)
# %%
pb.plots.pacman.scrub(pb.agents.replay(env, pb.train("heuristic", env)))
"""


def test_a_game_is_played_to_its_end_and_a_replay_is_scrubbed(lab):
    lab.run(WIDGETS)
    game = lab.widget("PlayPacman")
    for name in ("West", "South", "South", "West", "West", "North"):
        lab.assert_redraws(game, game.get_by_role("button", name=name).click)
    game.locator("button:disabled", has_text="West").wait_for()
    lab.assert_redraws(game, game.get_by_role("button", name="New game").click)
    game.locator("button:enabled", has_text="West").wait_for()

    replay = lab.widget("scrub")
    lab.assert_redraws(replay, lambda: lab.drag(replay, 0.9))
    lab.assert_no_errors()
