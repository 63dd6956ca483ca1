"""The static book builds without a warning, and reads with no network."""

import subprocess
import sys

import pytest


def test_the_static_book_shows_maths_pictures_and_the_api_offline(checkout, tmp_path, page):
    pytest.importorskip("myst_nb")
    site = tmp_path / "html"
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-c", "docs", ".", site]
    subprocess.run(command, cwd=checkout, check=True)
    page.goto((site / "index.html").as_uri())
    page.get_by_role("heading", name="What reward curves hide").wait_for()
    assert page.locator("article a[href*='notebooks/']").count() == 10
    shown = set()
    for chapter in sorted((site / "notebooks").glob("*.html")):
        page.goto(chapter.as_uri())
        page.wait_for_function("!document.querySelector('.math:not(:has(.MathJax, math))')")
        pictures = page.eval_on_selector_all(
            "article img", "all => all.map(picture => [picture.src, picture.naturalWidth])"
        )
        assert pictures and all(width for _, width in pictures), chapter.name
        assert not page.locator(".MathJax_Error, .noError, .merror").count(), chapter.name
        shown |= {address.rpartition(".")[2] for address, _ in pictures}
        shown |= {"maths"} if page.locator(".MathJax").count() else set()
    assert shown == {"png", "gif", "maths"}
    page.goto((site / "docs" / "api.html").as_uri())
    for name in ("diversity.route_score", "irl.policy_walk", "agents.train"):
        assert page.locator(f"[id='pacbook.{name}']").count() == 1
    assert page.refused == []
