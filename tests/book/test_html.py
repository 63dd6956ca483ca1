"""The static book builds without a warning, reads with no network, and fits a phone."""

import re
import subprocess
import sys

import pytest

PARTS = {"Many ways or one?": range(1, 5), "What reward?": range(5, 9), "In practice": range(9, 15)}
# What reaches past the right edge of the page, or of the article, without a scroll bar of its own.
OVERFLOWING = """() => {
    const article = document.querySelector("article"), edge = article.getBoundingClientRect().right;
    const equations = [...article.querySelectorAll(".MathJax .mrow")].filter(
        part => !part.closest("table") && part.getBoundingClientRect().right > edge + 1);
    const wide = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
    return [...wide, ...new Set(equations.map(part => part.closest(".MathJax").textContent))];
}"""


@pytest.fixture(scope="module")
def site(checkout, tmp_path_factory):
    pytest.importorskip("myst_nb")
    site = tmp_path_factory.mktemp("html")
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-c", "docs", ".", site]
    subprocess.run(command, cwd=checkout, check=True)
    return site


def test_the_first_page_lists_the_chapters_in_their_parts(site, page):
    page.goto((site / "index.html").as_uri())
    page.get_by_role("heading", name="What reward curves hide").wait_for()
    for part, numbers in PARTS.items():
        titles = page.locator("article .toctree-wrapper", has_text=part).locator("a")
        assert [int(title.split(".")[0]) for title in titles.all_inner_texts()] == list(numbers)


@pytest.mark.parametrize("chapters", ["0[35]_*", pytest.param("*", marks=pytest.mark.long)])
def test_pages_show_their_maths_and_pictures_on_a_phone_offline(site, page, chapters):
    page.set_viewport_size({"width": 390, "height": 840})
    shown, overflowing = set(), {}
    for path in sorted([*site.glob(f"notebooks/{chapters}.html"), *site.glob("docs/*.html")]):
        page.goto(path.as_uri())
        page.wait_for_function("!document.querySelector('.math:not(:has(.MathJax, math))')")
        page.evaluate("window.MathJax?.Hub && new Promise(done => MathJax.Hub.Queue(done))")
        pictures = page.eval_on_selector_all(
            "article img", "all => all.map(each => [each.src, each.naturalWidth, each.alt])"
        )
        assert pictures or path.parent.name == "docs", path.name
        for address, width, alt in pictures:
            assert width and alt and not re.search("[0-9a-f]{16}", alt), (path.name, alt)
            shown.add(address.rpartition(".")[2])
        assert not page.locator(".MathJax_Error, .noError, .merror").count(), path.name
        shown |= {"maths"} if page.locator(".MathJax").count() else set()
        overflowing[path.name] = page.evaluate(OVERFLOWING)
    assert shown == {"png", "gif", "maths"} and page.refused == []
    assert {name: parts for name, parts in overflowing.items() if parts} == {}


def test_the_api_reference_describes_the_calls(site):
    reference = (site / "docs" / "api.html").read_text(encoding="utf-8")
    for name in ("diversity.route_score", "irl.policy_walk", "agents.train", "book.Chapter.claim"):
        assert reference.count(f'id="pacbook.{name}"') == 1
