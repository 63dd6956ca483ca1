"""A reader in real JupyterLab: reading, editing, saving and rerunning, and a widget at work."""

import nbformat

from pacbook.book import edits
from pacbook.book.marks import unmet_in

SLOW_WIDGET = """\
# %%
import time
import ipywidgets
from pacbook.plots import live, style
from pacbook.progress import progress

def draw(level):
    for _ in progress(range(6), description="counting"):
        time.sleep(0.25)
    ax = style.axes()
    ax.bar(0, level + 1)
    return ax
# %%
live.live(draw, level=ipywidgets.IntSlider())
"""


def test_a_reader_edits_saves_restarts_and_reruns(lab):
    source = lab.notebooks / "01_environments.py"
    before, record = source.read_text(), edits.recorded_in(source.with_suffix(".ipynb"))
    files = {path for path in lab.notebooks.parent.glob("**/*") if path.suffix in (".png", ".csv")}
    lab.open("01_environments")
    lab.notebook("context.save()")
    assert source.read_text() == before

    changes = {"ghosts: int = 2": "ghosts: int = 1 - 1", "episodes: int = 1000": "episodes = 2 * 5"}
    for old, new in changes.items():
        lab.notebook(
            "content.widgets.map(cell => cell.model.sharedModel)"
            f".forEach(cell => cell.setSource(cell.getSource().replace({old!r}, {new!r})))"
        )
        assert old in before
        before = before.replace(old, new)
    lab.notebook("context.save()")
    assert source.read_text() == before
    lab.notebook("sessionContext.restartKernel()")
    lab.wait_for_kernel()
    lab.run_all()
    lab.notebook("context.save()")

    saved = nbformat.read(source.with_suffix(".ipynb"), 4)
    assert all(cell.execution_count for cell in saved.cells if cell.cell_type == "code")
    assert unmet_in(saved), "with no ghosts, some finding must fail"
    assert saved.metadata.pacbook == record, "or a build could not tell that this is an edit"
    assert {p for p in lab.notebooks.parent.glob("**/*") if p.suffix in (".png", ".csv")} == files


def test_a_slow_widget_says_that_it_is_working_and_prints_no_bars(lab):
    lab.run(SLOW_WIDGET)
    widget = lab.widget("live.live")
    assert widget.count() == 1
    says = "output => getComputedStyle(output, '::after').content"

    def drag():
        lab.drag(widget, 0.5)
        widget.locator(".pacbook-working").wait_for()
        assert "Working" in widget.evaluate(says)

    lab.assert_redraws(widget, drag)
    widget.locator(".pacbook-working").wait_for(state="detached")
    assert widget.count() == 1 and "Working" not in widget.evaluate(says)
