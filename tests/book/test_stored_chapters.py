"""What nbval cannot see: that the stored notebooks were executed, from today's sources."""

import os
import re
import shutil
import subprocess
import sys

import jupytext
import nbformat
import papermill
import pytest

from pacbook.book import parameters, project
from pacbook.book.edits import cells_digest
from pacbook.book.marks import unmet_in

SOURCES = list(project.chapters(project.SHIPPED).values())
each_chapter = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def stored(source):
    return nbformat.read(source.with_suffix(".ipynb"), 4)


@each_chapter
def test_both_sides_of_the_pair_are_what_was_last_built(source):
    notebook = stored(source)
    assert cells_digest(jupytext.read(source)) == cells_digest(notebook), "the pair differs"
    assert cells_digest(notebook) == notebook.metadata.pacbook.cells, "run `make book`"


@each_chapter
def test_outputs_are_stored_and_free_of_errors_and_warnings(source):
    cells = [cell for cell in stored(source).cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]


@each_chapter
def test_every_finding_holds_and_nothing_is_left_out(source):
    assert unmet_in(stored(source)) == []


@each_chapter
def test_figures_and_results_are_those_that_the_chapter_wrote(source, checkout):
    homes = checkout / "figures" / source.stem, checkout / "data" / "results" / source.stem
    present = {path for home in homes for path in home.rglob("*") if path.is_file()}
    assert present == {checkout / name for name in stored(source).metadata.pacbook.files}


@each_chapter
def test_papermill_sees_every_parameter(source):
    seen = papermill.inspect_notebook(source.with_suffix(".ipynb"))
    assert "output" in seen and seen.keys() == parameters.declared_in(source).keys()


def test_the_manuals_commands_give_parameters_that_their_chapters_take(checkout):
    pages = [checkout / "README.md", *(checkout / "docs").glob("*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    commands = re.findall(r"(?:papermill notebooks/|pacbook build )(\d\d)([^`\n]*)", text)
    assert len(commands) > 15
    for number, options in commands:
        (source,) = project.select(checkout, [number])
        values, declared = (
            dict(re.findall(r"-p (\w+) (\S+)", options)),
            parameters.declared_in(source),
        )
        parameters.refuse_unknown(values, declared, source.stem)
        parameters.convert(values, declared, source.stem)


def test_nbval_notices_a_changed_reward(checkout, tmp_path):
    shutil.copytree(checkout / "pacbook", tmp_path / "pacbook")
    shutil.copytree(checkout / "notebooks", tmp_path / "notebooks")
    rules = tmp_path / "pacbook" / "pacman" / "game.py"
    rules.write_bytes(rules.read_bytes().replace(b"food: float = 10", b"food: float = 11"))
    chapter = "notebooks/01_environments.ipynb"
    command = [sys.executable, "-m", "pytest", "-x", "--nbval", "--nbval-current-env", chapter]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 1 and "Cell outputs differ" in run.stdout and "11" in run.stdout
