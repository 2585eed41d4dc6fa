"""A numba type of unsigned 32-bit lanes, which LLVM maps onto the vector registers of any processor.

numba vectorises loops only over arrays in memory. The set and edit kernels carry state from step to step, and are
several times faster when that state stays in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from hypertaxa.compiled import instruction_sets

# It has four times AVX2's room in registers, so a kernel can take more lanes at a time.
HAS_AVX512 = "+avx512f" in instruction_sets()

_WORD = ir.IntType(32)

Lanes = Any
intrinsic: Any = extending.intrinsic  # Its own annotation keeps the first argument, which callers do not pass.


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, ir.VectorType(_WORD, numba_type.count))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    table = signature.args[0]
    data = context.make_array(table)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, ir.VectorType(ir.IntType(table.dtype.bitwidth), count).as_pointer())
    return builder.gep(rows, [arguments[1]])


def load_of(count: int) -> Any:
    """`load(table, row)`, which reads a row of a contiguous array of unsigned integers that is `count` wide."""

    @intrinsic
    def load(typing: Any, table: Any, row: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = builder.load(_row_pointer(context, builder, signature, arguments, count), align=1)
            return builder.zext(values, ir.VectorType(_WORD, count))

        return _LanesType(count)(table, types.int64), emit

    return load


def splat_of(count: int) -> Any:
    """`splat(value)`, which puts the same integer in each of `count` lanes."""

    @intrinsic
    def splat(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            zeros = ir.Constant(ir.VectorType(_WORD, count), None)
            first = builder.insert_element(zeros, builder.trunc(arguments[0], _WORD), _WORD(0))
            return builder.shuffle_vector(first, zeros, zeros)

        return _LanesType(count)(types.int64), emit

    return splat


@intrinsic
def store(typing: Any, table: Any, row: Any, value: Any) -> Any:
    """Write a row of a contiguous 32-bit array that is as wide as `value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments, value.count), align=1)

    return types.void(table, types.int64, value), emit


@intrinsic
def where_top_bit(typing: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """Per lane, `chosen` if the highest bit of `test` is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.Constant(arguments[0].type, None)
        return builder.select(builder.icmp_signed("<", arguments[0], zeros), *arguments[1:])

    return test(test, test, test), emit


@intrinsic
def signed_min(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments), *arguments)

    return first(first, first), emit


def _define(python_operator: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda context, builder, signature, arguments: instruction(builder, *arguments)

    @overload(python_operator)
    def choose(left: Any, right: Any) -> Any:
        def on_lanes(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_lanes if isinstance(left, _LanesType) and left == right else None


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
