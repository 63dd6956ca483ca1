"""Building chapters: what runs with which values, and where its outputs go."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jupytext
import nbformat
from nbformat import NotebookNode
from PIL import Image

from pacbook.book import parameters, project
from pacbook.book.execution import execute
from pacbook.book.project import BuildError
from pacbook.io.files import atomic
from pacbook.parallel import run_jobs


class Outcome(NamedTuple):
    notebook: Path
    seconds: float
    failure: str | None


def build(
    wanted: Sequence[str], values: Mapping[str, Any], out: Path | None, cell_seconds: int
) -> Iterator[Outcome]:
    """Build chapters side by side. One that fails leaves all its earlier outputs as they were."""
    root = project.find_root(Path.cwd())
    sources = project.select(root, wanted)
    changes = _changes(sources, values)
    out = _destination(root, out, changes)
    for source in sources:
        _refuse_to_lose_edits(source, _notebook_path(out, source))
    if out == root:
        project.write_missing(root)
    jobs = [(source, changes[source.stem], out, cell_seconds) for source in sources]
    yield from run_jobs(_build_chapter, jobs, description="chapters", prefer="processes")


def _changes(sources: Sequence[Path], values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For each chapter, the given values that it takes and that differ from its defaults."""
    if "output" in values:
        raise BuildError("give the output folder with --out")
    declared = {source.stem: parameters.declared_in(source) for source in sources}
    known = dict.fromkeys(name for names in declared.values() for name in names)
    parameters.refuse_unknown(values, known, sources[0].stem if len(sources) == 1 else "the book")
    return {
        chapter: {
            name: value
            for name, value in parameters.convert(values, names, chapter).items()
            if value != names[name].default
        }
        for chapter, names in declared.items()
    }


def _destination(root: Path, out: Path | None, changes: dict[str, dict[str, Any]]) -> Path:
    changed = {name: value for values in changes.values() for name, value in values.items()}
    if out is None:
        return root / "_build" / f"run-{_digest(changed)[:8]}" if changed else root
    if changed and (out / project.PAIRING).exists():
        raise BuildError(f"{out} holds the book at its default parameters; choose another --out")
    return out.resolve()


def _notebook_path(out: Path, source: Path) -> Path:
    return out / "notebooks" / f"{source.stem}.ipynb"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def cells_digest(notebook: NotebookNode) -> str:
    """What a reader can edit in a notebook, as a short string."""
    return _digest(
        [(c.cell_type, c.source.strip(), c.metadata.get("tags") or []) for c in notebook.cells]
    )


def _stored(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, 4)
    except (ValueError, nbformat.ValidationError) as error:
        raise BuildError(f"{path} is not a readable notebook; mend or delete it") from error


def _refuse_to_lose_edits(source: Path, target: Path) -> None:
    if not target.exists():
        return
    stored = _stored(target)
    as_built = stored.metadata.get("pacbook", {}).get("cells")
    if cells_digest(stored) not in (as_built, cells_digest(jupytext.read(source))):
        raise BuildError(
            f"{target} has edits that {source.name} lacks. Run `jupytext --sync` on it to keep "
            "the newer side of the pair, or move the notebook away."
        )


def _build_chapter(source: Path, values: dict[str, Any], out: Path, cell_seconds: int) -> Outcome:
    started, target = time.perf_counter(), _notebook_path(out, source)
    failure = None
    with tempfile.TemporaryDirectory() as staging:
        if "output" in parameters.declared_in(source):
            values = {**values, "output": staging}
        try:
            notebook = execute(source, values, cell_seconds)
            _refuse_to_lose_edits(source, target)  # again: it may have been saved meanwhile
            _publish(notebook, Path(staging), out, target)
        except BuildError as error:
            failure = str(error)
    return Outcome(target, time.perf_counter() - started, failure)


def _publish(notebook: NotebookNode, staging: Path, out: Path, target: Path) -> None:
    """Move a finished run into place, and remove only what the last build wrote and this didn't."""
    files = sorted(p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file())
    last = _stored(target).metadata.get("pacbook", {}).get("files", ()) if target.exists() else ()
    _keep_same_pictures(notebook, staging, out)
    for name in files:
        with atomic(out / name) as scratch:
            shutil.copyfile(staging / name, scratch)
    for home in (out / "figures" / target.stem, out / "data" / "results" / target.stem):
        for path in home.rglob("*"):
            if path.relative_to(out).as_posix() in set(last).difference(files):
                path.unlink()
    notebook.metadata.pacbook = {"cells": cells_digest(notebook), "files": files}
    with atomic(target) as scratch:
        scratch.write_bytes(nbformat.writes(notebook).encode() + b"\n")
    if (paired := target.with_suffix(".py")).exists():
        os.utime(paired)  # JupyterLab refuses to open a pair whose notebook is the newer file


def _keep_same_pictures(notebook: NotebookNode, staging: Path, out: Path) -> None:
    """Another Pillow packs the same pixels into other bytes, which git would show as a change."""
    kept = {}
    for new in staging.rglob("*.png"):
        old = out / new.relative_to(staging)
        with contextlib.suppress(OSError), Image.open(old) as before, Image.open(new) as after:
            if (before.size, before.tobytes()) == (after.size, after.tobytes()):
                kept[b64encode(new.read_bytes()).decode()] = b64encode(old.read_bytes()).decode()
                shutil.copyfile(old, new)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if (picture := output.get("data", {}).get("image/png")) in kept:
            output.data["image/png"] = kept[picture]
