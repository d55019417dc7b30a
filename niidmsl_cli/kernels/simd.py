"""Explicit SIMD for kernels: vectors of float32 that take the usual arithmetic operators.

LLVM vectorises a simple loop by itself, but it keeps running sums in memory and gives up on a loop
that touches many arrays. It splits these vectors into whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, extending
from numba.core.extending import models

from niidmsl_cli.kernels.jit import intrinsic, subroutine

# The length of the vectors that images are read in, and of the rows of the solver's panels.
LANES, PANEL_LANES = 16, 64

_LARGEST_EXPONENT = 40

INT16, INT32 = ir.IntType(16), ir.IntType(32)
_PANEL = types.float32[:, ::1]


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector{lanes}")
        self.lanes = lanes


@extending.register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


_VECTOR, _ROW = Vector(LANES), Vector(PANEL_LANES)


def shuffled(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(order))(order))


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.VectorType(value.type, lanes)(ir.Undefined)
    return shuffled(builder, builder.insert_element(blank, value, INT32(0)), [0] * lanes)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any) -> Any:
    """A pointer to a `target` at a flat index of a contiguous array of this Numba `kind`."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def _define(function: Any, build: Callable[..., Any], operands: int = 2) -> None:
    """Teach Numba a function of vectors. One operand of two may be a number."""

    def result(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.return_type.lanes
        vectors = [
            value
            if isinstance(kind, Vector)
            else repeated(builder, context.cast(builder, value, kind, types.float32), lanes)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    typer = (lambda a, b: result(a, b)) if operands == 2 else (lambda a: result(a))
    extending.type_callable(function)(lambda context: typer)
    mixed = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
    for kinds in mixed if operands == 2 else [(Vector,)]:
        extending.lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract", "nsz"])


def _choice(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _is_greater(builder: Any, a: Any, b: Any) -> Any:
    """1 where it is so, and 0 elsewhere."""
    return builder.uitofp(builder.fcmp_ordered(">", a, b), a.type)


def _unary(name: str) -> Callable[..., Any]:
    return lambda builder, a: _call(builder, f"{name}.v{a.type.count}f32", a.type, [a])


def maximum(first: Any, second: Any) -> Any:
    """Lane by lane, in kernels only."""


def minimum(first: Any, second: Any) -> Any:
    """Lane by lane, in kernels only."""


for _operator, _name in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _operator), _arithmetic(_name))
    _define(getattr(operator, f"i{_operator}"), _arithmetic(_name))
_define(operator.gt, _is_greater)
_define(maximum, _choice(">"))
_define(minimum, _choice("<"))
_define(abs, _unary("fabs"), 1)
_define(math.sqrt, _unary("sqrt"), 1)


@subroutine
def decay(t: Any, squarings: int) -> Any:
    """exp(-t) as (1 - t / n) ** n, where n is 2 ** squarings. It stops short of the denormals."""
    steps = 1 << squarings
    result = maximum(1 - t * (1 / steps), math.exp(-_LARGEST_EXPONENT / steps))
    for _ in range(squarings):
        result *= result
    return result


def _counting(builder: Any, first: Any) -> Any:
    """int32 lanes that count up from a 64-bit number."""
    steps = ir.VectorType(INT32, LANES)(list(range(LANES)))
    return builder.add(repeated(builder, builder.trunc(first, INT32), LANES), steps)


def _lanes_between(builder: Any, first: Any, stop: Any) -> Any:
    """The lanes n for which 0 <= first + n < stop."""
    limit = repeated(builder, builder.trunc(stop, INT32), LANES)
    return builder.icmp_unsigned("<", _counting(builder, first), limit)


def _masked(operation: str, kind: Any) -> str:
    return f"masked.{operation}.v{LANES}{'i16' if kind.element == INT16 else 'f32'}.p0"


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """LANES values from a flat index of a contiguous float32 or int16 array; 0 beyond its ends."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, first = ir.VectorType(context.get_value_type(array.dtype), LANES), arguments[1]
        pointer = address(context, builder, array, arguments[0], first, kind)
        size = context.make_array(array)(context, builder, arguments[0]).nitems
        is_safe = builder.and_(
            builder.icmp_signed(">=", first, first.type(0)),
            builder.icmp_signed("<=", first, builder.sub(size, size.type(LANES))),
        )
        result = cgutils.alloca_once(builder, kind)
        with builder.if_else(is_safe, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=2), result)
            with part:
                operands = [pointer, INT32(2), _lanes_between(builder, first, size), kind(None)]
                builder.store(_call(builder, _masked("load", kind), kind, operands), result)
        values = builder.load(result)
        is_whole = array.dtype == types.int16
        return builder.sitofp(values, context.get_value_type(_VECTOR)) if is_whole else values

    return _VECTOR(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any, count: Any) -> Any:
    """Write the first `count` lanes at a flat index of a contiguous float32 or int16 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, first, vector, count = arguments
        if array.dtype == types.int16:
            nearest = _call(builder, f"rint.v{LANES}f32", vector.type, [vector])
            whole = builder.fptosi(nearest, ir.VectorType(INT32, LANES))
            vector = builder.trunc(whole, ir.VectorType(INT16, LANES))
        pointer = address(context, builder, array, target, first, vector.type)
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
            with whole:
                builder.store(vector, pointer, align=2)
            with part:
                chosen = _lanes_between(builder, count.type(0), count)
                operands = [vector, pointer, INT32(2), chosen]
                _call(builder, _masked("store", vector.type), ir.VoidType(), operands)

    return types.void(array, types.intp, _VECTOR, types.intp), build


@intrinsic
def where_inside(_: Any, first: Any, stop: Any, inside: Any, outside: Any) -> Any:
    """Lane n is from `inside` if 0 <= first + n < stop, and otherwise from `outside`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(_lanes_between(builder, *arguments[:2]), *arguments[2:])

    return _VECTOR(types.intp, types.intp, _VECTOR, _VECTOR), build


@intrinsic
def doubled(_: Any, values: Any) -> Any:
    """The first half of the lanes, each twice."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return shuffled(builder, arguments[0], (lane // 2 for lane in range(LANES)))

    return _VECTOR(_VECTOR), build


@intrinsic
def alternate(_: Any, first: Any, second: Any) -> Any:
    """The even lanes of both vectors, and the odd ones."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        orders = (ir.VectorType(INT32, LANES)(list(range(n, 2 * LANES, 2))) for n in (0, 1))
        halves = [builder.shuffle_vector(*arguments, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_VECTOR, 2)(_VECTOR, _VECTOR), build


def _filler(vector: Vector) -> Any:
    def fill(_: Any, number: Any) -> Any:
        """The same number in every lane."""

        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return repeated(builder, arguments[0], vector.lanes)

        return vector(types.float32), build

    return intrinsic(fill)


fill, fill_row = _filler(_VECTOR), _filler(_ROW)


def _row_address(context: Any, builder: Any, panel: Any, row: Any) -> Any:
    first = builder.mul(row, row.type(PANEL_LANES))
    return address(context, builder, _PANEL, panel, first, context.get_value_type(_ROW))


@intrinsic
def load_row(_: Any, panel: Any, row: Any) -> Any:
    """One row of a contiguous float32 array of shape (rows, PANEL_LANES)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, *arguments), align=4)

    return _ROW(_PANEL, types.intp), build


@intrinsic
def store_row(_: Any, panel: Any, row: Any, values: Any) -> Any:
    """The reverse of `load_row`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, *arguments[:2]), align=4)

    return types.void(_PANEL, types.intp, _ROW), build


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum over the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (half := vector.type.count // 2) > 0:
            halves = (shuffled(builder, vector, range(first, first + half)) for first in (0, half))
            vector = builder.fadd(*halves, flags=["contract"])
        return builder.extract_element(vector, INT32(0))

    return types.float32(values), build


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """The bits of a float32, as an int32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], INT32)

    return types.int32(types.float32), build
