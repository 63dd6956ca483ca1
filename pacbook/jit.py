"""The one way in which pacbook compiles a function."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

from pacbook.progress import watched_stream

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and releasing the GIL. Import callees and constants by name.

    numba notices only edits to a function's own file. Its cache files are named after the
    function, so a digest of what that file imports, put in the name, keeps stale code from loading.
    """

    def decorate(function: Function) -> Function:
        seen = [
            _fingerprint(value, function.__module__)
            for name, value in function.__globals__.items()
            if not name.startswith("__")
        ]
        function.__qualname__ += "_" + hashlib.sha256(b"|".join(seen)).hexdigest()[:8]
        dispatcher = numba.njit(nogil=True, **options)(function)
        if is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
            with contextlib.suppress(RuntimeError):  # a read-only install has nowhere to cache
                dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate


def _fingerprint(value: Any, module: str) -> bytes:
    """What compiled code would freeze of a global. A callee's name holds its own digest."""
    if is_jitted(value) and (callee := value.py_func).__module__ != module:
        return callee.__qualname__.encode() + Path(inspect.getfile(callee)).read_bytes()
    if isinstance(value, tuple):
        return b",".join(_fingerprint(part, module) for part in value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | str | np.generic) else b""


class _CompileNotice(event.Listener):
    """Says once why nothing seems to happen."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        module = str(compiling.data["dispatcher"].py_func.__module__)
        if not self.said and module.startswith("pacbook.") and (stream := watched_stream()):
            self.said = True
            print("pacbook: compiling for this machine; later runs skip this wait", file=stream)

    def on_end(self, compiling: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
