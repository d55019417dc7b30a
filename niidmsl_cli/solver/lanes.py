"""Explicit SIMD for the kernels: a value that holds LANES floats in registers.

LLVM vectorises an inner loop by itself but keeps its running sums in memory, which makes the
small matrix products of a sweep several times slower. It splits these wide values into whatever
registers the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, extending
from numba.core.extending import models, register_model

LANES = 64

# Callers leave out an intrinsic's first parameter, which Numba's annotations do not say.
intrinsic: Any = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    panel = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(panel.data, _VECTOR.as_pointer()), [arguments[1]])


def _shuffle(builder: Any, vector: Any, order: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(order)), list(order))
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic
def load(_: Any, panel: Any, row: Any) -> Any:
    """One row of a C-contiguous float32 array of shape (rows, LANES)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return _lanes(types.float32[:, ::1], types.intp), build


@intrinsic
def store(_: Any, panel: Any, row: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(types.float32[:, ::1], types.intp, _lanes), build


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), build


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, lane by lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, arguments)

    return _lanes(_lanes, _lanes, _lanes), build


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The sum over the lanes of left * right."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.fmul(*arguments, flags=["contract"])
        while (half := vector.type.count // 2) > 0:
            low = _shuffle(builder, vector, range(half))
            high = _shuffle(builder, vector, range(half, 2 * half))
            vector = builder.fadd(low, high, flags=["contract"])
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(_lanes, _lanes), build


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """The bits of a float32, as an int32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], _INDEX)

    return types.int32(types.float32), build
