"""Progress bars that appear for long work, and only where someone is watching."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_QUIET_SECONDS = 1.0


def progress(
    items: Iterable[Any] | None = None, *, description: str, total: float | None = None
) -> tqdm:
    """A tqdm bar, over `items` or moved by `update`, that shows after a second of work."""
    return tqdm(
        items,
        desc=description,
        total=total,
        delay=_QUIET_SECONDS,
        leave=False,
        disable=not _watched(),
    )


def _watched() -> bool:
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    if kernel is None:
        return sys.stderr.isatty()
    # papermill and nbval refuse input requests. A bar there would make reruns differ.
    return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
