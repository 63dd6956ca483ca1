"""Chromium, and JupyterLab in it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import jupytext
import pytest

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # keeps every cell in the page
    "apputils-extension/notification": {"fetchNews": "false"},  # no pop-up over the widgets
}
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture
def page():
    """A page in Chromium that may reach only this machine. Refused addresses go in `.refused`."""
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        page.set_default_timeout(60_000)
        page.refused = []
        page.route(
            lambda url: not url.startswith(("file:", "http://127.0.0.1:")),
            lambda route: (page.refused.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()


@pytest.fixture(scope="session")
def lab_server(checkout, tmp_path_factory):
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


@pytest.fixture
def lab(page, lab_server):
    lab = Lab(page, *lab_server)
    yield lab
    page.evaluate(f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.shutdown()")


class Lab:
    """A reader at JupyterLab. `notebooks` is the folder that holds their copy of the chapters."""

    def __init__(self, page, notebooks, address):
        self.page, self.notebooks, self._address = page, notebooks, address

    def open(self, name):
        self.page.goto(self._address.format(f"{name}.ipynb"))
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            f"window.jupyterapp && {NOTEBOOK}?.sessionContext?.kernelDisplayStatus == 'idle'"
        )

    def notebook(self, script):
        """Run JavaScript on the open notebook's panel."""
        return self.page.evaluate(f"async () => {{ await {NOTEBOOK}.{script} }}")

    def run_all(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        self.assert_no_errors()

    def assert_no_errors(self):
        red = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert red.all_inner_texts() == []

    def run(self, source):
        """Open and run a new notebook, given in the percent format."""
        notebook, name = jupytext.reads(source, "py:percent"), f"trial-{secrets.token_hex(4)}"
        notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        jupytext.write(notebook, self.notebooks / f"{name}.ipynb")
        self.open(name)
        self.run_all()

    def widget(self, code):
        """The output of the cell that holds `code`."""
        return self.page.locator(".jp-CodeCell", has_text=code).locator(".jp-OutputArea-output")

    def drag(self, widget, share, slider=0):
        """Move a widget's slider to `share` of its length."""
        track = widget.locator(".noUi-base").nth(slider)
        place = {"x": share * track.bounding_box()["width"], "y": 1}
        track.locator(".noUi-handle").first.drag_to(track, target_position=place, force=True)

    def assert_redraws(self, widget, act):
        picture = widget.locator("img.widget-image").first.element_handle()
        pixels = """async picture => {
            const bytes = await (await fetch(picture.src)).arrayBuffer();
            return new Uint8Array(await crypto.subtle.digest("SHA-1", bytes)).join();
        }"""
        address, before = picture.get_attribute("src"), picture.evaluate(pixels)
        act()
        changed = "([picture, address]) => picture.src != address && picture.naturalWidth"
        self.page.wait_for_function(changed, arg=[picture, address])
        assert picture.evaluate(pixels) != before
