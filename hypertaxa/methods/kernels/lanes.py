"""A numba type of sixteen unsigned 32-bit lanes, which LLVM maps onto the vector registers of any processor.

numba vectorises loops only over arrays in memory. The set and edit kernels carry state from step to step, and are
several times faster when that state stays in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

LANES = 16
_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(_WORD, LANES)

Lanes = Any
intrinsic: Any = extending.intrinsic  # Its own annotation keeps the first argument, which callers do not pass.


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = signature.args[0]
    data = context.make_array(table)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, ir.VectorType(ir.IntType(table.dtype.bitwidth), LANES).as_pointer())
    return builder.gep(rows, [arguments[1]])


@intrinsic
def load(typing: Any, table: Any, row: Any) -> Any:
    """Read a row of a contiguous array of unsigned integers that is LANES wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(_row_pointer(context, builder, signature, arguments), align=1), _VECTOR)

    return _lanes(table, types.int64), emit


@intrinsic
def store(typing: Any, table: Any, row: Any, value: Any) -> Any:
    """Write a row of a contiguous 32-bit array that is LANES wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=1)

    return types.void(table, types.int64, _lanes), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same integer in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(_VECTOR, None)
        first = builder.insert_element(zeros, builder.trunc(arguments[0], _WORD), _WORD(0))
        return builder.shuffle_vector(first, zeros, zeros)

    return _lanes(types.int64), emit


@intrinsic
def where_top_bit(typing: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """Per lane, `chosen` if the highest bit of `test` is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", arguments[0], ir.Constant(_VECTOR, None)), *arguments[1:])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def signed_min(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments), *arguments)

    return _lanes(_lanes, _lanes), emit


def _define(python_operator: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: instruction(builder, *arguments)

    @overload(python_operator)
    def choose(left: Any, right: Any) -> Any:
        def on_lanes(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_lanes if left == right == _lanes else None


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
