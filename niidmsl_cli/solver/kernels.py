"""The loops that touch every entry.

The model is symmetric in its two factors, so the kernels speak of an inner factor, whose vectors
lie across the lanes of a tile, and an outer one, which is looped over. A symmetric matrix is
packed as its lower triangle, row by row: `pairs` = rank (rank + 1) / 2 numbers.

    posterior   mean (rank), covariance (pairs)
    sums        right-hand side (rank), precision matrix without the prior (pairs)
    features    mean (rank), second moment (pairs), covariance (pairs)
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.kernels.arrays import Doubles1, Doubles2, Floats2, Floats3, Longs1
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.kernels.simd import PANEL_LANES, fill_row, float_bits, load_row, store_row, total

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]

# A squared residual is binned by its exponent and top four mantissa bits: 16 bins an octave from
# 2^-48 to 2^32, with the first and last open-ended. Bin 0 takes the missing entries.
_BIN_SHIFT = 19
_BIN_OFFSET = (127 - 48) * 16
BINS = 80 * 16
_bin_bits = ((np.arange(BINS) + _BIN_OFFSET) << _BIN_SHIFT) + (1 << (_BIN_SHIFT - 1))
BIN_CENTRES = _bin_bits.astype(np.int32).view(np.float32).astype(np.float64)

# Outer vectors handled at a time: they stay in the first-level cache, and no float32 sum is long.
_BLOCK = 32
# Sums are accurate to float32, so a pivot below this share of its diagonal entry is rounding.
# Its coordinate is held at zero, and the earlier ones explain the data.
_LEAST_PIVOT = 1e-5


class Tiles(NamedTuple):
    """A run of tiles of the data, with the inner factor's posterior for them."""

    values: Floats3  # (tiles, outer, PANEL_LANES)
    gain: float  # brings the values to the solver's scale
    size: int  # lanes in use, over all the tiles
    view_of: Longs1  # (outer,) the view that each outer vector meets here
    posterior: Floats3  # (tiles, rank + pairs, PANEL_LANES)


@subroutine
def bin_of(square: np.float32) -> np.int32:
    index = np.int32((float_bits(square) >> _BIN_SHIFT) - _BIN_OFFSET)
    index = index if index > 1 else np.int32(1)
    index = index if index < BINS - 1 else np.int32(BINS - 1)
    return index if square == square else np.int32(0)


@subroutine
def pair(a: int, b: int) -> int:
    return a * (a + 1) // 2 + b if a >= b else b * (b + 1) // 2 + a


@kernel
def solve(sums: Doubles2, prior: Doubles1, size: int, posterior: Floats2, totals: Doubles2) -> None:
    """Eq. 28 and 30 for a tile: turn `sums` (destroyed) into `posterior`, lane by lane.

    Adds to `totals` (3, rank), over the first `size` lanes: squared means, variances, log pivots.
    """
    rank, width = len(prior), sums.shape[1]
    whole = np.empty((rank, width))
    ratio = np.empty((rank, width))
    for a in range(rank):
        diagonal = sums[rank + pair(a, a)]
        for lane in range(width):
            diagonal[lane] += prior[a]
            whole[a, lane] = diagonal[lane]

    # The sweep operator leaves the solution in place of the right-hand side, and minus the
    # inverse in place of the matrix.
    for k in range(rank):
        pivot = sums[rank + pair(k, k)]
        for lane in range(width):
            sound = pivot[lane] > _LEAST_PIVOT * whole[k, lane]
            pivot[lane] = 1.0 / (pivot[lane] if sound else whole[k, lane])
        for lane in range(size):
            totals[2, k] -= math.log(pivot[lane])
        for a in range(rank):
            column = sums[rank + pair(a, k)]
            for lane in range(width):
                ratio[a, lane] = column[lane] * pivot[lane] if a != k else -pivot[lane]
        for a in range(rank):
            if a == k:
                continue
            for b in range(-1, a + 1):  # the right-hand side, then the matrix
                target = np.uintp(a if b < 0 else rank + pair(a, b))
                source = np.uintp(k if b < 0 else rank + pair(b, k))
                if b != k:
                    for lane in range(width):
                        sums[target, lane] -= ratio[a, lane] * sums[source, lane]
        for lane in range(width):
            sums[k, lane] *= pivot[lane]
        for a in range(rank):
            column = sums[rank + pair(a, k)]
            for lane in range(width):
                column[lane] = ratio[a, lane]

    for row in range(len(sums)):
        sign = 1.0 if row < rank else -1.0
        for lane in range(width):
            posterior[row, lane] = sign * sums[row, lane]
    for a in range(rank):
        for lane in range(size):
            totals[0, a] += sums[a, lane] ** 2
            totals[1, a] -= sums[rank + pair(a, a), lane]


@subroutine
def _panel(shape: tuple[int, int]) -> Singles:
    """Scratch rows that start on a cache line."""
    size = shape[0] * shape[1]
    memory = np.empty(size + 16, np.float32)
    skip = -(np.intp(memory.ctypes.data) // 4) % 16
    return memory[skip : skip + size].reshape(shape)


@subroutine
def _partner(posterior: Singles, rank: int, partner: Singles) -> None:
    """What multiplies the outer features in E[(x - L R)^2]: mean, covariance, mean mean^T."""
    pairs = len(posterior) - rank
    for a in range(rank):
        store_row(partner, a, load_row(posterior, a))
        for b in range(a + 1):
            row = rank + pair(a, b)
            copies = 1 if a == b else 2
            store_row(partner, row, load_row(posterior, row) * copies)
            store_row(
                partner, row + pairs, load_row(posterior, a) * load_row(posterior, b) * copies
            )


@subroutine
def _multiply(numbers: Singles, panel: Singles, product: Singles) -> None:
    """product = numbers @ panel, three rows at a time so that they share the loads."""
    last = len(numbers) - 1
    for a in range(0, len(numbers), 3):
        b, c = min(a + 1, last), min(a + 2, last)
        first = second = third = fill_row(0.0)
        for k in range(numbers.shape[1]):
            row = load_row(panel, k)
            first += numbers[a, k] * row
            second += numbers[b, k] * row
            third += numbers[c, k] * row
        store_row(product, a, first)
        store_row(product, b, second)
        store_row(product, c, third)


@kernel
def sweep(
    tiles: Tiles, features: Floats2, table: Floats2, prior: Doubles1, update: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """Weigh each entry by `table` (views, BINS) and, if `update`, refit the inner factor in place.

    Returns the histogram (views, BINS, [count, sum]) of the expected squared residuals before the
    update, the outer factor's sums (outer, rank + pairs) after it, and the totals of `solve`.
    """
    rank, outer, terms = len(prior), len(features), tiles.posterior.shape[1]
    histogram = np.zeros((len(table), BINS, 2))
    outer_sums = np.zeros((outer, terms))
    totals = np.zeros((3, rank))

    weights, weighted = _panel((outer, PANEL_LANES)), _panel((outer, PANEL_LANES))
    partner, partial = _panel((features.shape[1], PANEL_LANES)), _panel((terms, PANEL_LANES))
    predicted, squares = _panel((_BLOCK, PANEL_LANES)), _panel((_BLOCK, PANEL_LANES))
    bins = np.empty((_BLOCK, PANEL_LANES), np.uint32)
    sums = np.empty((terms, PANEL_LANES))
    gain, zero = np.float32(tiles.gain), fill_row(0.0)

    for tile in range(len(tiles.values)):
        values, posterior = tiles.values[tile], tiles.posterior[tile]
        size = min(PANEL_LANES, tiles.size - tile * PANEL_LANES)
        _partner(posterior, rank, partner)
        sums.fill(0.0)
        for first in range(0, outer, _BLOCK):
            count = min(_BLOCK, outer - first)
            block = features[first : first + count]
            _multiply(block[:, :rank], partner[:rank], predicted)
            _multiply(block[:, rank:], partner[rank:], squares)
            for j in range(count):
                row = np.uintp(first + j)
                for lane in range(PANEL_LANES):
                    value = values[row, lane] * gain
                    residual = value - predicted[j, lane]
                    square = residual * residual + abs(squares[j, lane])
                    squares[j, lane] = square
                    bins[j, lane] = bin_of(square)
                    weighted[row, lane] = value if value == value else np.float32(0.0)
            for j in range(count):
                row = np.uintp(first + j)
                view = np.uintp(tiles.view_of[row])
                store_row(weights, first + j, zero)
                for lane in range(size):
                    index = bins[j, lane]
                    weights[row, lane] = table[view, index]
                    histogram[view, index, 0] += 1.0
                    histogram[view, index, 1] += squares[j, lane]
            for j in range(first, first + count):
                store_row(weighted, j, load_row(weights, j) * load_row(weighted, j))
            _multiply(block.T[:rank], weighted[first:], partial)
            _multiply(block.T[rank:terms], weights[first:], partial[rank:])
            for k in range(terms):
                for lane in range(PANEL_LANES):
                    sums[k, lane] += partial[k, lane]

        if update:
            solve(sums, prior, size, posterior, totals)

        for a in range(rank):
            store_row(partial, a, load_row(posterior, a))
            for b in range(a + 1):
                k = rank + pair(a, b)
                moment = load_row(posterior, a) * load_row(posterior, b) + load_row(posterior, k)
                store_row(partial, k, moment)
        for j in range(outer):
            entries = load_row(weighted, j)
            for k in range(rank):
                outer_sums[j, k] += total(entries * load_row(partial, k))
            entries = load_row(weights, j)
            for k in range(rank, terms):
                outer_sums[j, k] += total(entries * load_row(partial, k))
    return histogram, outer_sums, totals
