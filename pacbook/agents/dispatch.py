"""Choosing a function by the type of its first argument, in compiled code."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload


def by_type(versions: Mapping[type, Callable[..., Any]]) -> Callable[..., Any]:
    """`functools.singledispatch` for named tuples. A version is compiled only once it is used."""

    def generic(first: Any, *rest: Any) -> Any:
        return versions[type(first)](first, *rest)

    @overload(generic, jit_options={"forceinline": True})
    def when_compiled(first: Any, *rest: Any) -> Callable[..., Any]:
        version = versions[first.instance_class]

        def call(first: Any, *rest: Any) -> Any:
            return version(first, *rest)

        return call

    return generic
