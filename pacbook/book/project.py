"""Where the chapters and their example files are: as shipped, and in a reader's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pacbook.io.files import atomic

_IN_WHEEL = Path(__file__).with_name("shipped")
SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).resolve().parents[2]
PAIRING = Path("notebooks", "jupytext.toml")
REPORT = "report.html"
# These take many minutes and need extras, so they are built only when named.
_ON_REQUEST = ("10_benchmarks", "14_deep_agents")
# The quick chapters come last, so that the cores finish together.
# The first two compile different code, which the others then load.
_BUILD_ORDER = ("06", "02", "12", "08", "07", "05", "04", "03", "13", "09", "11", "01")


class BuildError(Exception):
    """A fault that the reader can mend, shown without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def example(name: str) -> Path:
    """The path of an example file from data/, wherever the notebook runs.

    Args:
        name: the file's name; data/README.md describes each.

    Returns:
        Its path in the checkout, or in the installed package.

    Example:
        >>> pb.book.example("runs.csv").is_file()
        True
    """
    path = SHIPPED / "data" / name
    if not path.is_file():
        known = ", ".join(file.name for file in examples())
        raise FileNotFoundError(f"there is no example {name!r}; the examples are {known}")
    return path


def examples() -> list[Path]:
    return sorted(path for path in (SHIPPED / "data").iterdir() if path.is_file())


def find_root(start: Path) -> Path:
    """The book that `start` lies in, or `start` itself, where one can be written."""
    return next((folder for folder in (start, *start.parents) if _holds_book(folder)), start)


def _holds_book(folder: Path) -> bool:
    return (folder / PAIRING).is_file() and bool(_sources(folder))


def _sources(root: Path) -> dict[str, Path]:
    return {path.stem: path for path in (root / "notebooks").glob("[0-9][0-9]_*.py")}


def chapters(root: Path) -> dict[str, Path]:
    """Each chapter's source: the reader's copy where there is one, else the shipped one."""
    return dict(sorted((_sources(SHIPPED) | _sources(root)).items()))


def select(root: Path, wanted: Sequence[str]) -> list[Path]:
    """Sources of the chapters named by number, name or path; by default those of `make book`."""
    known = chapters(root)
    if not wanted:
        usual = [source for name, source in known.items() if name not in _ON_REQUEST]
        rank = {number: place for place, number in enumerate(_BUILD_ORDER)}
        return sorted(usual, key=lambda source: rank.get(source.stem[:2], -1))
    chosen = []
    for word in wanted:
        stem = Path(word).stem.lower()
        found = [name for name in known if stem.zfill(2) in (name.lower(), *name.split("_", 1))]
        if not found:
            raise BuildError(f"there is no chapter {word!r}; the chapters are {', '.join(known)}")
        chosen += found
    return [known[name] for name in dict.fromkeys(chosen)]


def notebook_in(out: Path, source: Path) -> Path:
    return out / "notebooks" / f"{source.stem}.ipynb"


def homes(out: Path, chapter: str) -> tuple[Path, Path]:
    """The folders of a chapter's pictures, and of its other results."""
    return out / "figures" / chapter, out / "data" / "results" / chapter


def write_missing(root: Path) -> None:
    """Copy in the chapters and examples that `root` lacks. What is there stays as it is."""
    for shipped in (SHIPPED / PAIRING, *_sources(SHIPPED).values(), *examples()):
        target = root / shipped.relative_to(SHIPPED)
        if not target.exists():
            with atomic(target) as scratch:
                shutil.copyfile(shipped, scratch)
