"""Every widget in real JupyterLab. Screenshots are left in pytest's temporary folder."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import jupytext
import pytest

OTHER_WIDGETS = """\
# %%
import gymnasium as gym
import pacbook as pb

pb.book.Chapter("widgets", globals())
env = gym.make("pacbook/Pacman-v0")
agent = pb.train("q_learning", env, episodes=2000)
runs, reach = pb.rollout(env, agent, 128), pb.time_to_reach(env)
world = pb.irl.GridWorld.load("default")
# %%
pb.plots.pacman.scrub(pb.agents.replay(env, agent, 0))
# %%
pb.plots.diversity.explore(runs, reach)
# %%
pb.plots.diversity.browse_modes(pb.diversity.modes(runs, reach), reach.walls)
# %%
pb.plots.irl.explore_rewards(world, [1, -1, -0.2, -0.4, -0.6])
# %%
pb.plots.irl.TutorGame(world)
"""
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # keeps every cell in the page
    "apputils-extension/notification": {"fetchNews": "false"},  # no pop-up over the widgets
}
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture(scope="module")
def lab(checkout, tmp_path_factory):
    """A copy of the chapters, and the address at which JupyterLab serves each."""
    home = tmp_path_factory.mktemp("lab")
    shutil.copytree(checkout / "notebooks", home / "notebooks")
    for plugin, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = {
        "JUPYTER_RUNTIME_DIR": home / "runtime",
        "JUPYTERLAB_SETTINGS_DIR": home / "settings",
        "JUPYTERLAB_WORKSPACES_DIR": home / "workspaces",
    }
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=home, env=environment
    ) as server:
        try:
            info = home / "runtime" / f"jpserver-{server.pid}.json"
            wait_until(lambda: info.exists() and info.read_text().endswith("}"))
            address = json.loads(info.read_text())["url"]
            yield home / "notebooks", f"{address}lab/tree/notebooks/{{}}?reset&token={token}"
        finally:
            server.terminate()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


def run_all(page, address):
    page.goto(address)
    page.wait_for_function(
        f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    assert not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()


def assert_redraws(page, widget, act):
    picture = widget.locator("img.widget-image").element_handle()
    pixels = """async picture => {
        const bytes = await (await fetch(picture.src)).arrayBuffer();
        return new Uint8Array(await crypto.subtle.digest("SHA-1", bytes)).join();
    }"""
    address, before = picture.get_attribute("src"), picture.evaluate(pixels)
    act()
    page.wait_for_function("([p, a]) => p.src != a && p.naturalWidth", arg=[picture, address])
    assert picture.evaluate(pixels) != before


def widget_in(page, call):
    return page.locator(".jp-CodeCell", has_text=call).locator(".jp-OutputArea-output")


def test_chapter_one_runs_pacman_obeys_and_saving_updates_the_source(page, lab, tmp_path):
    notebooks, address = lab
    run_all(page, address.format("01_environments.ipynb"))
    game = widget_in(page, "PlayPacman")
    assert_redraws(page, game, game.get_by_role("button", name="West").click)
    page.screenshot(path=tmp_path / "play.png")

    source = notebooks / "01_environments.py"
    before = source.read_text()
    page.evaluate(
        f"{NOTEBOOK}.model.sharedModel.addCell({{cell_type: 'code', source: 'mine = 1'}})"
    )
    page.evaluate(f"{NOTEBOOK}.context.save()")
    assert source.read_text() == before + "\n# %%\nmine = 1\n"


def test_the_other_widgets_redraw(page, lab, tmp_path):
    notebooks, address = lab
    notebook = jupytext.reads(OTHER_WIDGETS, "py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    jupytext.write(notebook, notebooks / "widgets.ipynb")
    run_all(page, address.format("widgets.ipynb"))
    for call in ("scrub", "diversity.explore", "browse_modes", "explore_rewards"):
        widget = widget_in(page, call)

        def drag(widget=widget):
            track = widget.locator(".noUi-base").first
            middle = {"x": 0.4 * track.bounding_box()["width"], "y": 1}
            widget.locator(".noUi-handle").first.drag_to(track, target_position=middle, force=True)

        assert_redraws(page, widget, drag)
        widget.screenshot(path=tmp_path / f"{call}.png")

    game = widget_in(page, "TutorGame")
    game.locator("select").select_option(label="paint bomb")
    game.get_by_title("D8").click()
    game.get_by_title("D8").get_by_text("●").wait_for()
    assert_redraws(page, game, game.get_by_title("LEFT").click)
    game.screenshot(path=tmp_path / "tutor.png")
