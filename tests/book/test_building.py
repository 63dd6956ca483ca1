"""`pacbook build`, on a small chapter of its own in a scratch book."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jupytext
import nbformat
import papermill
import pytest

from pacbook.book import project
from pacbook.book.cli import main

CHAPTER = """\
# %%
import time
from typing import Optional

import ipywidgets

import pacbook as pb

# %% tags=["parameters"]
count: int = 4  # how many
width: Optional[float] = None
side: str = "left"  # one of: left, right
quick: bool = True
output: str = ""

# %%
book = pb.book.Chapter("77_trial", globals())
book.save({"count": count, "width": width, "quick": quick}, "v.json")
book.save(b"GIF89a", "first.gif")

# %%
time.sleep(width or 0)
print(12 // count)

# %% tags=["nbval-ignore-output"]
ipywidgets.IntSlider()
"""
SOURCE, NOTEBOOK = Path("notebooks/77_trial.py"), Path("notebooks/77_trial.ipynb")
VALUES = Path("data/results/77_trial/v.json")


def snapshot(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "_build" not in path.parts
    }


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    (folder / "notebooks").mkdir()
    (folder / SOURCE).write_text(CHAPTER)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["build", "77"]) == 0
    return folder


@pytest.fixture
def book(built, tmp_path, monkeypatch):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_second_build_changes_no_byte_even_from_a_subfolder(book, monkeypatch):
    before = snapshot(book)
    assert json.loads(VALUES.read_text())["count"] == 4
    monkeypatch.chdir("notebooks")
    assert main(["build", "trial", "-p", "count", "4"]) == 0
    assert snapshot(book) == before


def test_a_picture_is_replaced_only_if_its_pixels_changed(book, monkeypatch):
    drawing = """
# %%
import io, os
from PIL import Image
shade, level = map(int, os.environ["PICTURE"].split())
Image.new("L", (50, 50), shade).save(png := io.BytesIO(), "png", compress_level=level)
book._show(png.getvalue(), "flat.png", "flat")
"""
    SOURCE.write_text(CHAPTER + drawing)
    books = []
    for picture in ("0 0", "0 9", "1 0"):
        monkeypatch.setenv("PICTURE", picture)
        assert main(["build", "77", "--replace"]) == 0
        books.append(snapshot(book))
    assert books[0] == books[1] != books[2]


def test_a_parameterised_build_converts_values_and_leaves_the_book_alone(book):
    Path("p.yaml").write_bytes(b"\xef\xbb\xbfcount: 2\r\nwidth: 0\r\n")
    before = snapshot(book)
    assert main(["build", "77", "-f", "p.yaml", "-p", "count", "3", "-p", "quick", "false"]) == 0
    assert snapshot(book) == before
    (run,) = Path("_build").iterdir()
    values = json.loads((run / VALUES).read_text())
    assert values == {"count": 3, "width": 0, "quick": False}
    assert "count = 3" in (run / NOTEBOOK).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("77 -p cuont 3", "no parameter 'cuont'; did you mean 'count'"),
        ("77 -p count many", "'count' cannot be 'many'"),
        ("77 -p count 2.5", "'count' cannot be '2.5'"),
        ("77 -p side up", "'left' or 'right'"),
        ("77 -p count 3 --out .", "choose another --out"),
        ("77 -p output there", "--out"),
        ("77 -f notebooks/jupytext.toml", "name: value"),
        ("77 -f absent.yaml", "absent.yaml"),
        ("78", "no chapter '78'"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(book, capsys, arguments, message):
    before = snapshot(book)
    assert main(["build", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert snapshot(book) == before and not Path("_build").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(600)", "it ran past the time limit"),
        ("os._exit(1)", "the kernel died"),
    ],
)
def test_a_failure_names_its_cell_and_keeps_earlier_outputs(book, capsys, fault, cause):
    SOURCE.write_text(
        '# %% tags=["parameters"]\noutput: str = ""\n'
        "# %%\nimport os, time\nos.makedirs(output + '/figures/77_trial')\n"
        "open(output + '/figures/77_trial/first.gif', 'w').close()\n"
        f"# %%\n{fault}\n# %%\nprint('not reached')\n"
    )
    before = snapshot(book)
    assert main(["build", "77", "--timeout", "4" if "sleep" in fault else "60"]) == 1
    assert f"77_trial failed in code cell 3: {cause}" in capsys.readouterr().err
    assert snapshot(book) == before


def test_a_rebuild_keeps_the_readers_edits_and_files_and_drops_its_own_stale_ones(book):
    edited = CHAPTER.replace("first.gif", "second.gif")
    SOURCE.write_text(edited)
    shipped = min(Path("notebooks").glob("0*.py"))
    shipped.write_text("# mine\n")
    Path("figures/77_trial/mine.png").write_text("mine")
    assert main(["build", "77", "--replace"]) == 0
    assert (SOURCE.read_text(), shipped.read_text()) == (edited, "# mine\n")
    assert {p.name for p in Path("figures/77_trial").iterdir()} == {"mine.png", "second.gif"}


def test_edits_made_only_in_the_notebook_are_not_overwritten(book, capsys):
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells[-1].source = "my_work = 1"
    nbformat.write(notebook, NOTEBOOK)
    assert main(["build", "77"]) == 2
    assert "has edits that 77_trial.py lacks" in capsys.readouterr().err
    assert "my_work" in NOTEBOOK.read_text()


def test_plain_papermill_writes_no_results_and_is_paired_with_nothing(book):
    before = snapshot(book)
    papermill.execute_notebook(NOTEBOOK, "out.ipynb", {"count": 3}, progress_bar=False)
    assert "jupytext" not in jupytext.read("out.ipynb").metadata
    Path("out.ipynb").unlink()
    assert snapshot(book) == before


def test_plain_papermill_refuses_a_misspelled_parameter(book):
    with pytest.raises(papermill.PapermillExecutionError, match="did you mean 'count'"):
        papermill.execute_notebook(NOTEBOOK, None, {"cuont": 3}, progress_bar=False)


def test_the_default_build_is_every_chapter_but_10_and_14_with_the_quickest_last(tmp_path):
    numbers = [source.stem[:2] for source in project.select(tmp_path, [])]
    assert set(numbers) == {name[:2] for name in project.chapters(tmp_path)} - {"10", "14"}
    assert numbers[-1] == "01"


def test_an_edited_source_replaces_the_book_only_when_asked(book, capsys):
    edited = CHAPTER.replace("count: int = 4", "count = max([2 * 3], key=abs)")
    SOURCE.write_text(edited + "\n# %%\nbook.claim(count == 4, 'There are four.')\n")
    before = snapshot(book)
    assert main(["build", "77"]) == 0
    assert snapshot(book) == before
    said = capsys.readouterr().out
    assert "count = max([2 * 3], key=abs), where the book has 4" in said
    assert "differ from the book's: v.json\n" in said and "77 --replace" in said
    assert "not in this run: There are four." in said
    (run,) = Path("_build").iterdir()
    assert json.loads((run / VALUES).read_text())["count"] == 6


def test_runs_on_other_inputs_stand_side_by_side(book):
    SOURCE.write_text(
        '# %% tags=["parameters"]\ndata: str = ""\noutput: str = ""\n'
        "# %%\nimport pathlib\npathlib.Path(output).mkdir()\ntext = open(data).read()\n"
        "for name in (text, 'both'):\n    pathlib.Path(output, name).write_text(text)\n"
    )
    folders = []
    for content in ("first", "second", "first"):
        Path("mine.csv").write_text(content)
        assert main(["build", "77", "-p", "data", "mine.csv", "--out", "report"]) == 0
        folders.append(snapshot(Path("report")))
    assert folders[0].items() < folders[1].items() and folders[1] == folders[2]
    assert Path("report/both").read_text() == "first"
    assert Path("report/run-2/both").read_text() == "second"


@pytest.mark.skipif(os.name != "posix", reason="Windows has other signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_build_leaves_no_kernel_nor_its_workers(book, stop):
    psutil = pytest.importorskip("psutil")
    for number in (77, 78):
        Path(f"notebooks/{number}_trial.py").write_text(
            "# %%\nimport ctypes, subprocess\nsubprocess.Popen(['sleep', '90'])\n"
            f"open('{number}.started', 'w').close()\n"
            "ctypes.PyDLL(None).sleep(90)  # holds the GIL, as compiled code may\n"
        )
    command = [sys.executable, "-c", "from pacbook.book.cli import main; exit(main())"]
    with subprocess.Popen([*command, "build", "77", "78"]) as build:
        while not Path("77.started").exists():
            assert build.poll() is None
            time.sleep(0.1)
        started = psutil.Process(build.pid).children(recursive=True)
        build.send_signal(getattr(signal, stop))
        assert build.wait(30) != 0
    _, left = psutil.wait_procs(started, timeout=5)
    assert len(started) >= 2 and [p for p in left if p.status() != psutil.STATUS_ZOMBIE] == []
