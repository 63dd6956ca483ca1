"""How a chapter shows its results, and saves them when it is asked to."""

import base64
import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from pacbook.book import parameters, project
from pacbook.io.files import FORMULA, atomic
from pacbook.plots import style

_DPI = 130
_PICTURES = (".png", ".gif")


class Chapter:
    """A running chapter. Create it after the parameters cell, as `Chapter(name, globals())`.

    Files are written only where the parameter `output` names a folder: pictures under
    `figures/<name>/` in it, and the rest under `data/results/<name>/`.

    Attributes:
        at_defaults: whether the parameters are the shipped ones, for which the text was written.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        injected = _check_injected(name, namespace)
        source = project.chapters(project.SHIPPED).get(name)
        shipped = parameters.declared_in(source) if source else {}
        changed = {key for key, (_, default) in shipped.items() if namespace.get(key) != default}
        self.name = name
        self.at_defaults = (changed | (injected - shipped.keys())) <= {"output"}
        self._output = namespace.get("output")
        style.use_style()

    def figure(self, drawing: Any, name: str) -> None:
        """Show a figure or axes, and save it as `name`.png."""
        figure = style.figure_of(drawing)
        title = figure.get_suptitle() or figure.axes[0].get_title()
        self._show(style.png(figure, _DPI), f"{name}.png", title, round(figure.get_figwidth() * 96))

    def gif(self, animation: bytes, name: str) -> None:
        """Show an animation, and save it as `name`.gif."""
        self._show(animation, f"{name}.gif", name.replace("_", " "))

    def table(self, table: pd.DataFrame | pd.Series, name: str, digits: int = 2) -> None:
        """Show a table whole and rounded, and save it as `name`.csv."""
        frame = pd.DataFrame(table)
        self.save(frame, f"{name}.csv")
        layout: dict[str, Any] = {
            "index": _has_labels(frame),
            "float_format": f"{{:z.{digits}f}}".format,
            "na_rep": "–",
        }
        with pd.option_context("display.max_colwidth", None):
            html = frame.to_html(border=0, classes="tex2jax_ignore mathjax_ignore", **layout)
            display({"text/html": html, "text/plain": frame.to_string(**layout)}, raw=True)

    def say(self, markdown: str) -> None:
        """Show a computed sentence."""
        display({"text/markdown": markdown, "text/plain": markdown}, raw=True)

    def save(self, result: Any, filename: str) -> None:
        """Save without showing; the file's suffix says how.

        .png takes a figure, .gif bytes, .csv a table, .json a table or plain values, .npy an
        array, and .npz anything with a `save` method.
        """
        suffix = Path(filename).suffix
        if not self._output:
            if suffix == ".png" and not isinstance(result, bytes):
                style.close(result)
            return
        home = Path(self._output, "figures" if suffix in _PICTURES else "data/results", self.name)
        if not (home / filename).resolve().is_relative_to(home.resolve()):
            raise ValueError(f"{filename!r} would be written outside {home}")
        with atomic(home / filename) as scratch:
            _write(result, scratch)

    def _show(self, picture: bytes, filename: str, title: str, width: int | None = None) -> None:
        self.save(picture, filename)
        kind = f"image/{Path(filename).suffix[1:]}"
        display(
            {kind: base64.b64encode(picture).decode(), "text/plain": f"<{filename}: {title}>"},
            metadata={kind: {"alt": title} | ({"width": width} if width else {})},
            raw=True,
        )


def _check_injected(name: str, namespace: dict[str, Any]) -> set[str]:
    """Check what papermill injected, which it lets through misspelled or ill-typed."""
    for before, cell in itertools.pairwise(namespace.get("In", ())):
        if cell.startswith("# Parameters\n"):
            declared = parameters.parse(before)
            given = {key: namespace[key] for key in parameters.assigned(cell)}
            parameters.refuse_unknown(given, declared, name)
            namespace.update(parameters.convert(given, declared, name))
            return set(given)
    return set()


def _has_labels(frame: pd.DataFrame) -> bool:
    return any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)


def _write(result: Any, path: Path) -> None:
    if isinstance(result, bytes):
        path.write_bytes(result)
    elif path.suffix == ".png":
        path.write_bytes(style.png(result, _DPI))
    elif path.suffix == ".npy":
        np.save(path, result, allow_pickle=False)
    elif path.suffix == ".csv":
        cells = _flat(result).rename(columns=_as_text).map(_as_text)
        cells.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")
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


def _flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    return frame.reset_index(drop=not _has_labels(frame))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _flat(value).to_dict("records")
    return value.to_dict() if isinstance(value, pd.Series) else value.tolist()
