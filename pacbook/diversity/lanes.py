"""A number for each of several pairs at once, which compiled code keeps in vector registers.

The compiler cannot vectorise the alignment recursion by itself without going through memory at
every step. `Lanes` add, subtract and multiply like numbers, and LLVM fits them to any processor.
Nothing here checks bounds, and arrays must be contiguous.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from pacbook.jit import compiled

LANES = 16

Lanes = Any
intrinsic: Any = extending.intrinsic  # its annotations count an argument that callers do not pass
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, number: types.Float) -> None:
        self.vector = ir.VectorType(
            ir.DoubleType() if number.bitwidth == 64 else ir.FloatType(), LANES
        )
        super().__init__(f"Lanes({number})")


_DOUBLES = _Lanes(types.float64)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, _Lanes) and a == b else None)
    lower_builtin(symbol, _Lanes, _Lanes)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _data(context: Any, builder: Any, signature: Any, values: Any, argument: int = 0) -> Any:
    return context.make_array(signature.args[argument])(context, builder, values[argument]).data


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _Lanes(signature.args[0].dtype).vector.as_pointer()
    return builder.gep(
        builder.bitcast(_data(context, builder, signature, values), pointer), values[1:2]
    )


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """`array.flat[place * LANES + lane]`."""
    return _Lanes(array.dtype)(array, types.intp), lambda *call: call[1].load(
        _address(*call), align=4
    )


@intrinsic
def store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, value), write


@intrinsic
def gather(_: Any, array: Any, start: Any, columns: Any, place: Any) -> Any:
    """`array.flat[start + columns[place * LANES + lane]]`."""

    def collect(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.gep(_data(context, builder, signature, values), values[1:2])
        offset = builder.mul(values[3], values[3].type(LANES))
        run = builder.gep(_data(context, builder, signature, values, 2), [offset])
        found = _DOUBLES.vector(None)
        for lane in map(_INDEX, range(LANES)):
            value = builder.load(builder.gep(row, [builder.load(builder.gep(run, [lane]))]))
            found = builder.insert_element(found, value, lane)
        return found

    return _DOUBLES(array, types.intp, columns, types.intp), collect


@intrinsic
def every(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def spread(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(signature.return_type.vector(None), values[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _Lanes(number)(number), spread


@intrinsic
def _capped_root(_: Any, value: Any, cap: Any) -> Any:
    def compute(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}{value.vector.element.intrinsic_name}"
        kind = ir.FunctionType(value.vector, [value.vector])
        root = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values[:1])
        return builder.select(builder.fcmp_ordered("<", root, values[1]), root, values[1])

    return value(value, cap), compute


@intrinsic
def _doubles(_: Any, value: Any) -> Any:
    return _DOUBLES(value), lambda _, builder, __, values: builder.fpext(values[0], _DOUBLES.vector)


@compiled(forceinline=True)
def decay(square: Lanes, cap: np.floating, series: tuple[np.floating, ...]) -> Lanes:
    """1 + x (series[-1] + x (series[-2] + ...)) in doubles, where x = min(sqrt(square), cap)."""
    x, total = _capped_root(square, every(cap)), every(series[0])
    for coefficient in series[1:]:
        total = total * x + every(coefficient)
    return every(1.0) + _doubles(total * x)
