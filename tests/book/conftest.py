import os
import shutil

import pytest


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
