import pytest
from IPython.core.interactiveshell import InteractiveShell

import pacbook as pb
from pacbook.book import chapter


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs cells in a fresh shell with a `book`, and gives what they said and showed."""
    said = []
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell(user_ns={"pb": pb, "said": said})
    monkeypatch.setattr(chapter, "get_ipython", lambda: shell)
    monkeypatch.setattr(chapter, "display", lambda bundle, **_: said.append(bundle["text/plain"]))

    def run(*cells):
        said.clear()
        for cell in ("book = pb.book.Chapter('77_trial', globals())", *cells):
            outcome = shell.run_cell(cell)
            outcome.raise_error()
            said.extend([] if outcome.result is None else [outcome.result])
        return said.copy()

    with pb.plots.style.plt.rc_context():
        yield run


SECTION = (
    "seed = 7\nbook.needs(ghosts, 'No ghost.')\nspeed = 6 / ghosts\n[seed for seed in 'ab']",
    "def twice():\n    return 2 * speed",
    "before = 1\nfast = twice()\nbook.say('fast')",
    "fast",
    "seed + before",
)


def test_an_unmet_need_leaves_out_what_depends_on_it_and_nothing_else(run):
    met = [["a", "b"], "fast", 6, 8]
    assert run("ghosts = 2", *SECTION) == met
    assert run("ghosts = 0", *SECTION) == ["**Left out.** No ghost."] * 3 + [8]
    assert run("ghosts = 2", *SECTION) == met


@pytest.mark.parametrize(("cell", "error"), [("sped", NameError), ("1 / 0", ZeroDivisionError)])
def test_other_errors_still_show(run, cell, error):
    with pytest.raises(error):
        run("ghosts = 0", SECTION[0], cell)


@pytest.mark.filterwarnings("error:AST transformer")
def test_a_readers_slip_is_reported_as_it_is(run):
    with pytest.raises(SyntaxError):
        run("ghosts = 0", SECTION[0], "return 1")
