"""Choosing a function by the type of its first argument, in compiled code."""

from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


def by_type(versions: Mapping[type, Callable[..., Any]]) -> Callable[..., Any]:
    """`functools.singledispatch` for named tuples. A version is compiled only once it is used.

    `numba.extending.overload` would compile it again for each kind of caller.
    """

    @intrinsic
    def generic(typing: Any, first: Any, *rest: Any) -> Any:
        version = numba.typeof(versions[first.instance_class])
        signature = version.get_call_type(typing, (first, *rest), {})

        def call(context: Any, builder: Any, _: Any, given: Any) -> Any:
            arguments = [given[0], *cgutils.unpack_tuple(builder, given[1])]
            return context.get_function(version, signature)(builder, arguments)

        return signature.return_type(first, numba.types.StarArgTuple(rest)), call

    return generic
