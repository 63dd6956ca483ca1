"""Building chapters: what runs with which values, and where its outputs go."""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import joblib
from nbformat import NotebookNode

from pacbook.book import edits, parameters, project, publishing
from pacbook.book.execution import execute
from pacbook.book.marks import unmet_in
from pacbook.book.project import BuildError
from pacbook.parallel import run_jobs

Values = Mapping[str, object]


class Outcome(NamedTuple):
    """A built chapter: its notebook or report, and what the reader should know of the run."""

    path: Path
    seconds: float
    notes: list[str]


def build(
    wanted: Sequence[str], values: Values, out: Path | None, cell_seconds: int, replace: bool
) -> Iterator[Outcome | BuildError]:
    """Build chapters side by side. One that fails leaves all its earlier outputs as they were."""
    root = project.find_root(Path.cwd())
    sources = project.select(root, wanted)
    given, changed = _values_by_chapter(sources, values)
    out = _destination(root, out, changed)
    in_book = not changed and (out == root or (out / project.PAIRING).exists())
    if in_book or replace:
        for source in sources:
            edits.refuse_to_lose(source, project.notebook_in(out, source))
    if out == root:
        project.write_missing(root)
    cores = math.ceil(2 * joblib.cpu_count() / len(sources))  # twice a share, as some end early
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as staging:
        jobs = [
            (source, {} if in_book else given[source], Path(staging), cell_seconds, cores)
            for source in sources
        ]
        runs = run_jobs(_run, jobs, description="chapters", prefer="threads")
        for source, (notebook, seconds) in zip(sources, runs, strict=True):
            if isinstance(notebook, BuildError):
                yield notebook
                continue
            run = publishing.Run(source, notebook, Path(staging, source.stem))
            try:
                folder, notes = _place(run, out, in_book, replace)
            except BuildError as error:
                yield error
                continue
            if project.REPORT in run.files:
                yield Outcome(folder / project.REPORT, seconds, notes)
            else:
                notes += [f"not in this run: {text}" for text in unmet_in(notebook)]
                yield Outcome(project.notebook_in(folder, source), seconds, notes)


def _values_by_chapter(
    sources: Sequence[Path], values: Values
) -> tuple[dict[Path, Values], Values]:
    """The values that each chapter takes, and all those that differ from a chapter's own."""
    if "output" in values:
        raise BuildError("give the output folder with --out")
    declared = {source: parameters.declared_in(source) for source in sources}
    known = dict.fromkeys(name for names in declared.values() for name in names)
    parameters.refuse_unknown(values, known, sources[0].stem if len(sources) == 1 else "the book")
    given: dict[Path, Values] = {
        source: parameters.convert(values, names, source.stem) for source, names in declared.items()
    }
    changed = {
        name: value
        for source in sources
        for name, value in given[source].items()
        if value != declared[source][name].default
    }
    return given, changed


def _destination(root: Path, out: Path | None, changed: Values) -> Path:
    if out is None:
        return _scratch(root, changed) if changed else root
    out = out.expanduser().resolve()
    if changed and (out / project.PAIRING).exists():
        raise BuildError(f"{out} holds the book at its default parameters; choose another --out")
    if out.exists() and not out.is_dir():
        raise BuildError(f"--out takes a folder, and {out} is a file")
    return out


def _scratch(root: Path, inputs: object) -> Path:
    return root / "_build" / f"run-{edits.digest(inputs)[:8]}"


def _run(
    source: Path, values: Values, staging: Path, cell_seconds: int, cores: int
) -> tuple[NotebookNode | BuildError, float]:
    started = time.perf_counter()
    if "output" in parameters.declared_in(source):
        values = {**values, "output": str(staging / source.stem)}
    try:
        return execute(source, values, cell_seconds, cores), time.perf_counter() - started
    except BuildError as error:
        return error, 0


def _place(run: publishing.Run, out: Path, in_book: bool, replace: bool) -> tuple[Path, list[str]]:
    """Publish a run where it costs no other run a file. Gives the folder, and why if not `out`."""
    target = project.notebook_in(out, run.source)
    if in_book or replace:
        edits.refuse_to_lose(run.source, target)  # again: it may have been saved meanwhile
        differences = [] if replace else edits.since_build(run.notebook, target)
        if not (replace or target.exists()) and run.clashes(out):
            differences = [f"{target.name} is missing, so nothing says what made its figures"]
        if not differences:
            run.replace_in(out)
            return out, []
        clashes = [Path(name).name for name in run.clashes(out)]
        return run.add_beside(_scratch(out, run.notebook.metadata.pacbook.cells)), [
            *differences,
            f"results that differ from the book's: {', '.join(clashes) or 'none'}",
            f"the book is as it was; `pacbook build {target.stem[:2]} --replace` puts this in it",
        ]
    folder = run.add_beside(out)
    return folder, [] if folder == out else [f"{out} keeps an earlier run; --replace overwrites it"]
