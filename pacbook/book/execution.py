"""Executing one chapter through papermill, into a notebook that reruns reproduce byte for byte."""

import logging
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import jupytext
import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from pacbook.book.kernels import watched_kernels
from pacbook.book.marks import REPORT_ENDS, marks_in
from pacbook.book.project import BuildError

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_WIDGET = "application/vnd.jupyter.widget-view+json"
_WIDGET_NOTE = "Run this chapter in JupyterLab to use the widget."


def execute(
    source: Path, values: Mapping[str, object], cell_seconds: int, cores: int | None = None
) -> NotebookNode:
    """Run a copy of a chapter's .py file in the caller's folder."""
    notebook = jupytext.read(source)
    notebook.metadata = nbformat.from_dict(_METADATA)
    # Its warnings are about parameters, which are checked already, and faults, which are raised.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    started: list[NotebookNode] = []
    with tempfile.TemporaryDirectory() as folder, watched_kernels(cores) as manager:
        copy = Path(folder, f"{source.stem}.ipynb")
        nbformat.write(notebook, copy)
        try:
            executed = papermill.execute_notebook(
                copy,
                None,
                parameters=dict(values),
                kernel_manager_class=manager,
                execution_timeout=cell_seconds,
                on_cell_execute=lambda cell, cell_index: started.append(cell),
                progress_bar=sys.stderr.isatty() and {"desc": source.stem, "leave": False},
                extra_arguments=["--log-level=CRITICAL"],
            )
        except (papermill.PapermillExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise BuildError(_describe(source, started, error)) from None
    return _reproducible(executed, {k: v for k, v in values.items() if k != "output"})


def _describe(source: Path, started: list[NotebookNode], error: Exception) -> str:
    ran = [cell for cell in started if not _injected(cell)]
    if isinstance(error, papermill.PapermillExecutionError):
        if error.ename == BuildError.__name__:
            return error.evalue
        cause = f"{error.ename}: {error.evalue}"
    elif isinstance(error, CellTimeoutError):
        cause = "it ran past the time limit (see --timeout)"
    else:
        cause = "the kernel died"
    code = "\n".join(f"    {line}" for line in ran[-1].source.splitlines())
    return f"{source.stem} failed in code cell {len(ran)}: {cause}\n{code}"


def _injected(cell: NotebookNode) -> bool:
    return "injected-parameters" in cell.metadata.get("tags", ())


def _reproducible(notebook: NotebookNode, shown: Mapping[str, object]) -> NotebookNode:
    """Drop the times, paths, random ids and widget state of a run, and what follows a report."""
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = [cell for cell in notebook.cells if shown or not _injected(cell)]
    ends = [n for n, cell in enumerate(notebook.cells, 1) if marks_in(cell, REPORT_ENDS)]
    notebook.cells = notebook.cells[: min(ends, default=None)]
    count = 0
    for number, cell in enumerate(notebook.cells):
        if _injected(cell):
            cell.source = papermill.translators.translate_parameters("python3", "python", shown)
        tags = cell.metadata.get("tags")
        cell.update(id=f"cell-{number}", metadata={"tags": tags} if tags else {})
        if cell.cell_type == "code":
            count += 1
            cell.execution_count = count
            cell.outputs = _settled(cell.outputs, count)
    return notebook


def _settled(outputs: list[NotebookNode], count: int) -> list[NotebookNode]:
    settled: list[NotebookNode] = []
    for output in outputs:
        if _WIDGET in output.get("data", ()):
            output.data = {"text/plain": _WIDGET_NOTE, "text/markdown": f"*{_WIDGET_NOTE}*"}
        if "execution_count" in output:
            output.execution_count = count
        # Where printed text is split into messages depends on timing.
        if settled and "name" in output and output.name == settled[-1].get("name"):
            settled[-1].text += output.text
        else:
            settled.append(output)
    return settled
