"""The marks that a chapter leaves in its outputs' metadata, for the build and the tests to find."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nbformat import NotebookNode

UNMET = "pacbook_unmet"  # the text of a finding that failed, or why code was left out
REPORT_ENDS = "pacbook_report_ends"


def marks_in(cell: "NotebookNode", mark: str) -> list[str]:
    marked = (output.get("metadata", {}) for output in cell.get("outputs", ()))
    return [metadata[mark] for metadata in marked if mark in metadata]


def unmet_in(notebook: "NotebookNode") -> list[str]:
    """The findings that failed in an executed notebook, and why any code was left out."""
    return list(dict.fromkeys(text for cell in notebook.cells for text in marks_in(cell, UNMET)))
