"""Convolution in 16-bit fixed point, on some tiles of an image only.

An image is a flat array of words. A word holds two int16 values, which the processor multiplies by
two weights and adds in one step: twice the rate of float32, with the same result on any machine.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.extending import models, register_model

from niidmsl_cli.kernels.jit import has_wide_vectors, intrinsic, subroutine
from niidmsl_cli.kernels.simd import INT16, INT32, address, repeated, shuffled

# Values have this many binary places, and weights this many.
VALUE_BITS, WEIGHT_BITS = 9, 12
# Results are clipped here, so that the sum of two still fits in 16 bits.
LARGEST = 2**14 - 1
# This many output channels of this many pixels are summed at once, all in registers.
CHANNELS, PIXELS = 16, 8 if has_wide_vectors() else 4
WORDS = CHANNELS // 2

_SUM, _PAIRS = ir.VectorType(INT32, CHANNELS), ir.VectorType(INT16, 2 * CHANNELS)
_VALUES = ir.VectorType(INT16, CHANNELS)
_WORD_ARRAY = types.int32[::1]


class _SumsType(types.Type):
    pass


_sums = _SumsType("ConvolutionSums")


@register_model(_SumsType)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(_SUM, PIXELS))


def _address(context: Any, builder: Any, words: Any, index: Any, kind: Any) -> Any:
    return address(context, builder, _WORD_ARRAY, words, index, kind)


def _positions(builder: Any, first: Any, step: Any) -> list[Any]:
    return [builder.add(first, builder.mul(step, step.type(pixel))) for pixel in range(PIXELS)]


@intrinsic
def _start(_: Any, weights: Any, index: Any) -> Any:
    """Every pixel's sums begin at the biases."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biases = builder.load(_address(context, builder, arguments[0], arguments[1], _SUM), align=4)
        return cgutils.pack_array(builder, [biases] * PIXELS)

    return _sums(_WORD_ARRAY, types.intp), build


@intrinsic
def _add_tap(_: Any, sums: Any, source: Any, at: Any, step: Any, weights: Any, index: Any) -> Any:
    """Add one word of each pixel, times a pair of weights for each channel."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, source, at, step, weights, index = arguments
        wide = ir.VectorType(INT32, 2 * CHANNELS)
        factors = builder.load(_address(context, builder, weights, index, _PAIRS), align=4)
        for pixel, position in enumerate(_positions(builder, at, step)):
            word = builder.load(_address(context, builder, source, position, INT32))
            pairs = builder.bitcast(repeated(builder, word, CHANNELS), _PAIRS)
            products = builder.mul(builder.sext(pairs, wide), builder.sext(factors, wide))
            halves = (shuffled(builder, products, range(half, 2 * CHANNELS, 2)) for half in (0, 1))
            total = builder.add(builder.extract_value(sums, pixel), builder.add(*halves))
            sums = builder.insert_value(sums, total, pixel)
        return sums

    position = types.intp
    return _sums(_sums, _WORD_ARRAY, position, position, _WORD_ARRAY, position), build


@intrinsic
def _store(_: Any, sums: Any, least: Any, target: Any, at: Any, step: Any, count: Any) -> Any:
    """Write the first `count` pixels, clipped below at `least`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, least, target, at, step, count = arguments
        limits = (">", repeated(builder, least, CHANNELS)), ("<", _SUM([LARGEST] * CHANNELS))
        for pixel, position in enumerate(_positions(builder, at, step)):
            with builder.if_then(builder.icmp_signed(">", count, count.type(pixel)), likely=True):
                value = builder.extract_value(sums, pixel)
                value = builder.ashr(value, _SUM([WEIGHT_BITS] * CHANNELS))
                for side, limit in limits:
                    value = builder.select(builder.icmp_signed(side, value, limit), value, limit)
                pointer = _address(context, builder, target, position, _VALUES)
                builder.store(builder.trunc(value, _VALUES), pointer, align=4)

    position = types.intp
    return types.void(_sums, types.int32, _WORD_ARRAY, position, position, position), build


def _updating(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """An intrinsic that combines CHANNELS values at `source` into those at `target`."""

    def update(_: Any, words: Any, source: Any, target: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            pointers = [
                _address(context, builder, arguments[0], at, _VALUES) for at in arguments[1:]
            ]
            result = operation(builder, *(builder.load(one, align=4) for one in pointers))
            builder.store(result, pointers[1], align=4)

        return types.void(_WORD_ARRAY, types.intp, types.intp), build

    return intrinsic(update)


_add = _updating(lambda builder, a, b: builder.add(a, b))
_keep_larger = _updating(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
_clear = _updating(lambda builder, a, b: _VALUES(None))


def packed(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """The words that `convolve` reads, from real weights (outputs, taps, 2) and biases."""
    spare = -len(biases) % CHANNELS
    fixed = np.rint(np.pad(weights, [(0, spare), (0, 0), (0, 0)]) * 2**WEIGHT_BITS)
    if not np.abs(fixed).max() < 2**15:
        raise ValueError("a weight is too large for fixed point")
    # The half makes the final shift round to nearest.
    starts = np.rint((np.pad(biases, (0, spare)) * 2**VALUE_BITS + 0.5) * 2**WEIGHT_BITS)
    words = np.column_stack([starts, fixed.astype(np.int16, order="C").view(np.int32)[..., 0]])
    return words.astype(np.int32).reshape(-1, CHANNELS, words.shape[1]).swapaxes(1, 2).ravel()


@subroutine
def convolve(
    words: np.ndarray,
    source: int,
    step: int,
    taps: np.ndarray,
    weights: np.ndarray,
    least: int,
    target: int,
    depth: int,
    count: int,
) -> None:
    """Make `count` pixels of a row, each of `depth` words, from the word `target` on.

    Pixel n reads at `source + n * step` plus each of the `taps`. Reading goes on for up to PIXELS
    steps too far, so `words` needs that much room at its end.
    """
    for x in range(0, count, PIXELS):
        index = 0
        for word in range(0, depth, WORDS):
            sums = _start(weights, index)
            for tap in taps:
                index += CHANNELS
                sums = _add_tap(sums, words, source + x * step + tap, step, weights, index)
            index += CHANNELS
            _store(sums, least, words, target + x * depth + word, depth, count - x)


@subroutine
def add_enlarged(words: np.ndarray, source: int, target: int, depth: int, count: int) -> None:
    """Add each pixel from `source` on to two of the `count` from `target` on."""
    for x in range(count):
        for word in range(0, depth, WORDS):
            _add(words, source + x // 2 * depth + word, target + x * depth + word)


@subroutine
def keep_larger(words: np.ndarray, source: int, target: int, length: int) -> None:
    for word in range(0, length, WORDS):
        _keep_larger(words, source + word, target + word)


@subroutine
def clear(words: np.ndarray, target: int, length: int) -> None:
    for word in range(target, target + length, WORDS):
        _clear(words, word, word)
