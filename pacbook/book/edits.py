"""What a build records of its source, and what a reader has changed since."""

import hashlib
import json
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from pacbook.book import parameters, project
from pacbook.book.project import BuildError


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def cells_digest(notebook: NotebookNode) -> str:
    """What a reader can edit in a notebook, as a short string."""
    return digest(
        [(c.cell_type, c.source.strip(), c.metadata.get("tags") or []) for c in notebook.cells]
    )


def record_of(notebook: NotebookNode) -> dict[str, object]:
    """What a notebook's results come from. It is stored apart, since saving changes the cells."""
    code = [cell.source.strip() for cell in notebook.cells if cell.cell_type == "code"]
    declared = parameters.parse(parameters.cell_of(notebook))
    return {
        "cells": cells_digest(notebook),
        "code": " ".join(digest(cell)[:8] for cell in code),
        "parameters": {name: parameter.text for name, parameter in declared.items()},
        "examples": {
            path.name: digest(path.read_bytes().splitlines())
            for path in project.examples()
            if any(path.name in cell for cell in code)
        },
    }


def stored(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError) as error:
        raise BuildError(f"{path} is not a readable notebook; mend or delete it") from error


def recorded_in(path: Path) -> NotebookNode:
    """The record of the build that wrote a notebook; empty if none did."""
    return stored(path).metadata.get("pacbook", NotebookNode()) if path.exists() else NotebookNode()


def since_build(notebook: NotebookNode, target: Path) -> list[str]:
    """The edits that part a new run from the one stored at `target`. Prose changes no result."""
    new, old = notebook.metadata.pacbook, recorded_in(target)
    if not target.exists():
        return []
    if "code" not in old:
        return [] if new.cells == old.get("cells") else ["the source is edited"]
    changes = [
        f"{name} = {text}, where the book has {old.parameters.get(name, 'none')}"
        for name, text in new.parameters.items()
        if text != old.parameters.get(name)
    ]
    cells = [str(n) for n, cell in enumerate(new.code.split(), 1) if cell not in old.code.split()]
    if new.code != old.code:
        changes += [f"edited code cells: {', '.join(cells) or 'some are removed or moved'}"]
    return changes + [
        f"data/{name} is edited"
        for name, now in new.examples.items()
        if now != old.examples.get(name)
    ]


def refuse_to_lose(source: Path, target: Path) -> None:
    """Stop if the notebook at `target` holds edits that are nowhere else."""
    kept = (recorded_in(target).get("cells"), cells_digest(jupytext.read(source)))
    if target.exists() and cells_digest(stored(target)) not in kept:
        raise BuildError(
            f"{target} has edits that {source.name} lacks. Run `jupytext --sync` on it to keep "
            "the newer side of the pair, or move the notebook away."
        )
