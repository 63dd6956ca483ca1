"""Moving a finished run into a folder."""

import contextlib
import filecmp
import itertools
import os
import shutil
from base64 import b64encode
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from PIL import Image

from pacbook.book import edits, project
from pacbook.io.files import atomic


class Run:
    """An executed chapter, whose files wait in `staging`."""

    def __init__(self, source: Path, notebook: NotebookNode, staging: Path) -> None:
        self.source, self.notebook, self._staging = source, notebook, staging
        written = (path for path in staging.rglob("*") if path.is_file())
        self.files = sorted(path.relative_to(staging).as_posix() for path in written)
        notebook.metadata.pacbook = nbformat.from_dict(
            edits.record_of(notebook) | {"files": self.files}
        )

    def clashes(self, out: Path) -> list[str]:
        """The files of this run that `out` holds with other content."""
        return [
            name
            for name in self.files
            if (out / name).exists() and not _same(self._staging / name, out / name)
        ]

    def add_beside(self, out: Path) -> Path:
        """Publish in the first of `out`, `out/run-2`, ... where that changes no file.

        Reruns give the same bytes, so this tells runs apart whatever input of theirs differs.
        """
        for folder in itertools.chain([out], (out / f"run-{n}" for n in itertools.count(2))):
            if not self.clashes(folder) and self._reserve(project.notebook_in(folder, self.source)):
                break
        self._write(folder)
        return folder

    def replace_in(self, out: Path) -> None:
        """Publish in `out`, and remove only what the last build there wrote and this didn't."""
        last = edits.recorded_in(project.notebook_in(out, self.source)).get("files", ())
        stale = {out / name for name in last if name not in self.files}
        self._write(out)
        for home in project.homes(out, self.source.stem):
            for path in stale.intersection(home.rglob("*")):
                path.unlink()

    def _reserve(self, target: Path) -> bool:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            target.touch(exist_ok=False)  # fails for all but one of several builds at once
        except FileExistsError:
            return target.read_bytes() == self._text()
        return True

    def _text(self) -> bytes:
        return nbformat.writes(self.notebook).encode() + b"\n"

    def _write(self, out: Path) -> None:
        for name in self.files:
            new, old = self._staging / name, out / name
            if old.exists() and _same(new, old):
                self._show_instead(new, old)
            else:
                with atomic(old) as scratch:
                    shutil.copyfile(new, scratch)
        target = project.notebook_in(out, self.source)
        with atomic(target) as scratch:
            scratch.write_bytes(self._text())
        if (paired := target.with_suffix(".py")).exists():
            os.utime(paired)  # JupyterLab refuses to open a pair whose notebook is the newer file

    def _show_instead(self, new: Path, old: Path) -> None:
        """Another Pillow packs the same pixels into other bytes, which git shows as a change."""
        picture = b64encode(new.read_bytes()).decode()
        for output in (
            output for cell in self.notebook.cells for output in cell.get("outputs", ())
        ):
            if output.get("data", {}).get("image/png") == picture:
                output.data["image/png"] = b64encode(old.read_bytes()).decode()


def _same(new: Path, old: Path) -> bool:
    if new.suffix == ".png":
        with contextlib.suppress(OSError), Image.open(old) as before, Image.open(new) as after:
            return (before.size, before.tobytes()) == (after.size, after.tobytes())
    return filecmp.cmp(new, old, shallow=False)
