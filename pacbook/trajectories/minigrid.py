"""Recognising a MiniGrid env, and telling its layouts apart."""

import hashlib
import sys
from typing import Any


def is_minigrid(env: object) -> bool:
    """Whether this unwrapped env is one of MiniGrid's, without importing MiniGrid."""
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env, module.MiniGridEnv)


def layout_of(env: Any) -> str:
    """A name for the grid's walls and lava as they stand: all that its distances depend on."""
    marks = {"wall": "%", "lava": "~"}
    cells = "".join(marks.get(thing.type, " ") if thing else " " for thing in env.grid.grid)
    digest = hashlib.sha256(cells.encode()).hexdigest()[:10]
    return f"{env.grid.width}x{env.grid.height}-{digest}"
