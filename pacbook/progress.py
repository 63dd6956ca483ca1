"""Progress bars that appear for long work, and only where someone is watching."""

import sys
from collections.abc import Iterable
from typing import Any, TextIO

from tqdm import tqdm

_QUIET_SECONDS = 1.0


def progress(
    items: Iterable[Any] | None = None, *, description: str, total: float | None = None
) -> tqdm:
    """A tqdm bar, over `items` or moved by `update`, that shows after a second of work."""
    stream = watched_stream()
    bar = tqdm(
        items,
        description,
        total,
        leave=False,
        file=stream,
        delay=_QUIET_SECONDS,
        disable=not stream,
    )
    if bar.pos and stream:  # inside another bar: a notebook would print a line for each redraw
        bar.close()
    return bar


def watched_stream() -> TextIO | None:
    """Where a person would see a passing message, or None in a batch run."""
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    if kernel is None:
        return sys.stderr if sys.stderr and sys.stderr.isatty() else None
    # papermill and nbval refuse input requests, and a message there would make reruns differ.
    # JupyterLab paints stderr red.
    return sys.stdout if kernel.get_parent().get("content", {}).get("allow_stdin") else None
