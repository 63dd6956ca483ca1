"""A pack of floats that compiled code treats as one number, so that rewards are solved in step.

numba vectorises only long inner loops, and a sparse MDP has none. These few operations map to
LLVM's vector instructions, and round as scalar ones do on every processor. Arrays of packs are
C-ordered float64 with shape (n, LANES).
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pacbook.jit import compiled

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_CACHE_LINE = 64
_operation: Callable[..., Any] = intrinsic  # numba's own annotation keeps the first argument


class _PackType(types.Type):
    pass


_PACK = _PackType("Pack")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _PackType) -> None:
        super().__init__(manager, kind, _VECTOR)


def packs(count: int) -> np.ndarray:
    """An array of zero packs, none of which straddles two cache lines."""
    raw = np.zeros(count * LANES + _CACHE_LINE // 8)
    skip = -raw.ctypes.data % _CACHE_LINE // 8
    return raw[skip : skip + count * LANES].reshape(count, LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` as a pack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _PACK(array, index), generate


@_operation
def store(_: Any, array: Any, index: Any, pack: Any) -> Any:
    """`array[index] = pack`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, index, _PACK), generate


@_operation
def spread(_: Any, number: Any) -> Any:
    """A pack with the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pack = ir.Constant(_VECTOR, None)
        for lane in range(LANES):
            pack = builder.insert_element(pack, arguments[0], ir.IntType(32)(lane))
        return pack

    return _PACK(types.float64), generate


@_operation
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left > right else otherwise`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _PACK(_PACK, _PACK, _PACK, _PACK), generate


@_operation
def any_greater(_: Any, left: Any, right: Any) -> Any:
    """Whether `left > right` in some lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_PACK, _PACK), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Callable[..., Any]:
        return lambda left, right: _PACK if left == right == _PACK else None

    @lower_builtin(operation, _PackType, _PackType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@compiled(inline="always")
def widen(bound: Any, pack: Any) -> Any:
    """`max(bound, abs(pack))`, lane by lane."""
    negative = spread(0.0) - pack
    size = if_greater(pack, negative, pack, negative)
    return if_greater(size, bound, size, bound)
