"""How a chapter shows its results, and saves them when it is asked to."""

import base64
import itertools
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display

from pacbook.book import parameters, project, tables
from pacbook.book.marks import UNMET
from pacbook.book.skipping import Skipper, UnmetNeed
from pacbook.io.files import atomic
from pacbook.plots import style

_DPI = 130
_PICTURES = (".png", ".gif", ".pdf")


class Saveable(Protocol):
    def save(self, path: Path, /) -> object: ...


Evidence = bool | np.bool_ | float | Iterable[object] | None
Result: TypeAlias = style.Drawing | bytes | pd.DataFrame | pd.Series | Mapping | list | Saveable


class Chapter:
    """A running chapter, which shows results and says only what this run bears out.

    Create it after the parameters cell. Files are written only where the parameter `output` names
    a folder: pictures under `figures/<name>/` in it, and the rest under `data/results/<name>/`.

    Args:
        name: the chapter's file name, without its suffix.
        namespace: the notebook's `globals()`.

    Attributes:
        given: the names of the parameters that a command set.
        output: the folder for files, or None.

    Example:
        >>> book = pb.book.Chapter("15_mine", {"output": ""})
        >>> book.name
        '15_mine'
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.name = name
        self.given = _check_injected(name, namespace)
        self.output = Path(namespace["output"]).expanduser() if namespace.get("output") else None
        style.use_style()
        if shell := get_ipython():
            Skipper(shell, _report_left_out)

    def claim(self, holds: Evidence, text: str, otherwise: str = "") -> None:
        """Show a finding where this run bears it out, and else say that it does not hold.

        Args:
            holds: a truth value, or several that must all be true. NaN and none at all are false.
            text: the finding, in Markdown.
            otherwise: what to say in its place where it fails.
        """
        if _is_true(holds):
            _markdown(text)
        elif otherwise:
            _markdown(f"**The usual finding does not hold here.** {otherwise}", unmet=text)
        else:
            struck = f"<del>{' '.join(text.split())}</del>"
            _markdown(f"**This does not hold here:** {struck}", unmet=text)

    def needs(self, holds: Evidence, why: str) -> None:
        """Unless `holds`, leave out the rest of this cell, and later code that needs its results.

        Args:
            holds: whether the section makes sense at these parameters; read as in `claim`.
            why: a sentence that tells the reader what the section needs.
        """
        if not _is_true(holds):
            raise UnmetNeed(why)

    def say(self, markdown: str) -> None:
        """Show a computed sentence that is true at any parameters."""
        _markdown(markdown)

    def figure(
        self,
        drawing: style.Drawing,
        name: str,
        title: str = "",
        *,
        finding: tuple[Evidence, str] | None = None,
        alt: str = "",
    ) -> None:
        """Title a figure, show it, and save it as `name`.png.

        Args:
            drawing: a figure or its axes.
            name: the file's name, without a suffix.
            title: what is drawn, in words that are true at any parameters. By default the
                figure keeps the title that it has.
            finding: `(holds, text)`, as for `claim`. Where it holds, the text is the title.
            alt: a description for those who cannot see the picture; by default the title.
        """
        figure, unmet = style.figure_of(drawing), None
        if finding and _is_true(finding[0]):
            title = finding[1]
        elif finding:
            unmet = finding[1]
        style.entitle(figure, title)
        title = title or figure.get_suptitle() or figure.axes[0].get_title() or name
        width = round(figure.get_figwidth() * 96)
        self._show(style.png(figure, _DPI), f"{name}.png", title, alt, width, unmet)

    def gif(self, animation: bytes, name: str, alt: str = "") -> None:
        """Show an animation, described by `alt`, and save it as `name`.gif."""
        self._show(animation, f"{name}.gif", name.replace("_", " "), alt)

    def table(self, table: pd.DataFrame | pd.Series, name: str, digits: int = 2) -> None:
        """Show a table whole and rounded, and save it as `name`.csv."""
        self.save(table, f"{name}.csv")
        display(tables.shown(pd.DataFrame(table), digits), raw=True)

    def save(self, result: Result, filename: str, title: str = "") -> None:
        """Save without showing; the file's suffix says how.

        .png takes a figure and its `title`, .gif bytes, .csv a table, .json a table or plain
        values, .npy an array, and .npz anything with a `save` method.
        """
        suffix = Path(filename).suffix
        if suffix == ".png" and isinstance(result, style.Drawing):
            style.entitle(result, title)
            style.close(result)
        if not self.output:
            return
        pictures, results = project.homes(self.output, self.name)
        home = pictures if suffix in _PICTURES else results
        if not (home / filename).resolve().is_relative_to(home.resolve()):
            raise ValueError(f"{filename!r} would be written outside {home}")
        with atomic(home / filename) as scratch:
            _write(result, scratch)

    def _show(
        self,
        picture: bytes,
        filename: str,
        title: str,
        alt: str = "",
        width: int | None = None,
        unmet: str | None = None,
    ) -> None:
        self.save(picture, filename)
        kind = f"image/{Path(filename).suffix[1:]}"
        looks = {"alt": alt or title} | ({"width": width} if width else {})
        display(
            {kind: base64.b64encode(picture).decode(), "text/plain": f"<{filename}: {title}>"},
            metadata={kind: looks} | _mark(unmet),
            raw=True,
        )


def _is_true(evidence: Any) -> bool:
    if isinstance(evidence, Iterable) and not isinstance(evidence, str):
        parts = np.ravel(evidence) if isinstance(evidence, np.ndarray | pd.DataFrame) else evidence
        truths = [*map(_is_true, parts.values() if isinstance(parts, Mapping) else parts)]
        return bool(truths) and all(truths)
    return not pd.isna(evidence) and bool(evidence)


def _markdown(text: str, unmet: str | None = None) -> None:
    display({"text/markdown": text, "text/plain": text}, metadata=_mark(unmet), raw=True)


def _mark(unmet: str | None) -> dict[str, str]:
    return {} if unmet is None else {UNMET: unmet}


def _report_left_out(why: str) -> None:
    style.plt.close("all")  # or a half-drawn figure would show
    _markdown(f"**Left out.** {why}", unmet=why)


def _check_injected(name: str, namespace: dict[str, Any]) -> set[str]:
    """Check what papermill injected, which it lets through misspelled or ill-typed."""
    for before, cell in itertools.pairwise(namespace.get("In", ())):
        if cell.startswith("# Parameters\n") and re.search(r"^output\b", before, re.MULTILINE):
            declared = parameters.parse(before)
            given = {key: namespace[key] for key in parameters.assigned(cell)}
            parameters.refuse_unknown(given, declared, name)
            namespace.update(parameters.convert(given, declared, name))
            return set(given)
    return set()


def _write(result: Any, path: Path) -> None:
    if isinstance(result, bytes):
        path.write_bytes(result)
    elif path.suffix == ".png":
        path.write_bytes(style.png(result, _DPI))
    elif path.suffix == ".npy":
        np.save(path, result, allow_pickle=False)
    elif path.suffix == ".csv":
        path.write_bytes(tables.csv(result).encode())
    elif path.suffix == ".json":
        text = json.dumps(result, default=_plain, ensure_ascii=False)
        # Rounded, so that the last bits of a sum do not change a file between processors.
        rounded = json.loads(
            text,
            parse_float=lambda word: float(f"{float(word):.6g}"),
            parse_constant=lambda word: None if word == "NaN" else word,
        )
        path.write_bytes(json.dumps(rounded, ensure_ascii=False).encode() + b"\n")
    else:
        result.save(path)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return tables.flat(value).to_dict("records")
    return value.to_dict() if isinstance(value, pd.Series) else value.tolist()
