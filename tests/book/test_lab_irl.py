"""The reward sliders and the tutor game, in JupyterLab."""

WIDGETS = """\
# %%
import pacbook as pb

world = pb.irl.GridWorld.parse("features: T treasure, B bomb\\nT! . .\\n. @ .")
# %%
pb.plots.irl.explore_rewards(world, [1, -1])
# %%
game = pb.plots.irl.TutorGame(world)
game
# %%
game.posterior  # so that any compiling is over
"""
INTO_CODE = "print('taken:', game.world.start, game.demonstrations, game.posterior.converged)"


def test_sliders_redraw_and_the_game_paints_infers_undoes_and_goes_into_code(lab, tmp_path):
    lab.run(WIDGETS)
    sliders, game = lab.widget("explore_rewards"), lab.widget("TutorGame")
    lab.assert_redraws(sliders, lambda: lab.drag(sliders, 0.2))

    assert "Moves: 0. Converged" in game.inner_text()
    game.locator("select").select_option(label="paint bomb")
    bomb = game.get_by_title("A3").get_by_text("●")
    game.get_by_title("A3").click()
    bomb.wait_for()
    game.get_by_role("button", name="undo").click()
    bomb.wait_for(state="detached")
    game.get_by_title("A3").click()

    def move_and_wait():
        game.get_by_title("LEFT").click()
        game.locator(".pacbook-working").wait_for()
        game.get_by_text("Moves: 1. Converged").wait_for()

    lab.assert_redraws(game, move_and_wait)
    game.locator(".pacbook-working").wait_for(state="detached")
    game.get_by_title("UP").click()
    game.get_by_text("Moves: 2.").wait_for()
    game.get_by_role("button", name="undo").click()
    game.get_by_title("A1").get_by_text("☺").wait_for()
    game.get_by_text("This game as Python").click()
    game.get_by_text("[('A2', 'LEFT')]").wait_for()

    lab.notebook(f'model.sharedModel.addCell({{cell_type: "code", source: "{INTO_CODE}"}})')
    lab.page.locator(".jp-CodeCell", has_text="taken:").locator(".cm-content").click()
    lab.page.keyboard.press("Control+Enter")
    lab.page.get_by_text("taken: 2 [Demonstration(1 steps: A2 LEFT)] True").wait_for()
    game.screenshot(path=tmp_path / "tutor.png")
    lab.assert_no_errors()
