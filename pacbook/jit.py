"""The one way in which pacbook compiles a function."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and releasing the GIL. Import callees by name.

    numba notices only edits to a function's own file. Its cache files are named after the
    function, so a digest of the callees' files in that name keeps stale code from loading.
    """

    def decorate(function: Function) -> Function:
        sources = b"".join(path.read_bytes() for path in sorted(_callee_files(function)))
        function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:8]
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))

    return decorate


def _callee_files(function: Callable[..., Any]) -> set[Path]:
    """Files of the compiled functions that this one's module imports, and of theirs in turn."""
    imported = {
        value.py_func.__module__: value.py_func
        for value in function.__globals__.values()
        if is_jitted(value) and value.py_func.__module__ != function.__module__
    }
    files = {Path(inspect.getfile(callee)) for callee in imported.values()}
    return files.union(*map(_callee_files, imported.values()))
