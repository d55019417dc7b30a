"""Enlarge a working-size mask, deciding the pixels along its outline at full size."""

import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded
from niidmsl_cli.imaging.runs import ROW, START, STOP, collected, find_runs, put_run
from niidmsl_cli.kernels.arrays import (
    Bytes2,
    Bytes3,
    Doubles2,
    Floats2,
    Floats3,
    FramePlane,
    Ints1,
    Ints2,
    Shorts2,
)
from niidmsl_cli.kernels.jit import kernel, subroutine

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

# A pixel is on the object past this share of the way from the outside's residual to the inside's.
SPLIT = np.float32(0.4)
# In grey levels: the noise of one pixel, and the contrast that makes it half trusted.
NOISE, CONTRAST = np.float32(6), np.float32(15)
# The most that a pixel's own vote counts, where the enlarged mask's counts from -0.5 to 0.5.
TRUST = 1.0
# Scores are kept in a byte: this far above or below _UNDECIDED, they are certain.
_UNDECIDED, _CERTAIN = 128, 100
# What is worked out once for each working pixel on the outline.
_MIDDLE, _SLOPE, _TRUST = range(3)
_ONE = np.float32(1)


def refine(
    coarse: np.ndarray,
    pair: tuple[np.ndarray, np.ndarray],
    to_yuv: np.ndarray,
    picture: Planes,
    colours: np.ndarray,
    detail: np.ndarray,
    gain: float,
    factor: int,
) -> np.ndarray:
    """The runs of the full-size mask of the YUV `picture`, for an even `factor`.

    At working size, `pair` is the planes of the frame and of its background, and `colours`
    (h, w, 3) the background in YUV. Its luma at full size adds `gain` times `detail`.
    """
    near, inner = find_runs(dilated(coarse)), eroded(coarse)
    levels = np.empty((len(coarse), coarse.shape[1], 3), np.float32)
    contrasts = np.empty(coarse.shape, np.float32)
    _measure_contrasts(find_runs(dilated(coarse, 2)), *pair, to_yuv, contrasts)
    _measure_levels(near, inner, coarse, contrasts, TRUST, levels)
    scores = np.full(picture[0].shape, _UNDECIDED - _CERTAIN, np.uint8)
    background = colours, detail, np.float32(gain)
    _score(near, inner, coarse, levels, *picture, *background, factor, scores)
    # Smoothing would erase what is small or thin.
    arguments = (
        near,
        inner,
        dilated(inner, 2),
        scores,
        factor,
        np.empty((coarse.shape[1] + 2) * factor, np.int32),
    )
    return collected(_trace, 2 * factor * len(near), *arguments)


@kernel
def _measure_contrasts(
    runs: Ints2, frame: Floats3, background: Floats3, to_yuv: Doubles2, contrasts: Floats2
) -> None:
    """The residual summed over Y, U and V."""
    for run in range(len(runs)):
        y = np.uintp(runs[run, ROW])
        for x in range(np.uintp(runs[run, START]), np.uintp(runs[run, STOP])):
            r, g = frame[0, y, x] - background[0, y, x], frame[1, y, x] - background[1, y, x]
            b, total = frame[2, y, x] - background[2, y, x], 0.0
            for plane in range(3):
                total += abs(to_yuv[plane, 0] * r + to_yuv[plane, 1] * g + to_yuv[plane, 2] * b)
            contrasts[y, x] = total


@kernel
def _measure_levels(
    near: Ints2, inner: Bytes2, coarse: Bytes2, contrasts: Floats2, trust: float, levels: Floats3
) -> None:
    """From the residual just outside the mask at each place, and how much higher it is inside."""
    rows, columns = coarse.shape
    for run in range(len(near)):
        row = near[run, ROW]
        for column in range(near[run, START], near[run, STOP]):
            if inner[row, column]:
                continue
            inside, outside = 0.0, 1e3
            left, right = _neighbour(column, False, columns), _neighbour(column, True, columns)
            for y in range(_neighbour(row, False, rows), _neighbour(row, True, rows) + 1):
                for x in range(left, right + 1):
                    contrast, is_on = contrasts[np.uintp(y), np.uintp(x)], coarse[y, x] > 0
                    inside = max(inside, contrast * is_on)
                    outside = min(outside, contrast + 1e3 * is_on)
            rise = inside - outside if inside > outside else 0.0
            levels[row, column, _MIDDLE] = outside + SPLIT * rise
            levels[row, column, _SLOPE] = 1 / (SPLIT * rise + NOISE)
            levels[row, column, _TRUST] = trust * rise / (rise + CONTRAST)


@kernel
def _score(
    near: Ints2,
    inner: Bytes2,
    coarse: Bytes2,
    levels: Floats3,
    luma: FramePlane,
    blue: FramePlane,
    red: FramePlane,
    colours: Bytes3,
    detail: Shorts2,
    gain: np.float32,
    factor: int,
    scores: Bytes2,
) -> None:
    """Each pixel's own vote is added to the mask as bilinear enlargement gives it."""
    (height, width), (rows, columns) = luma.shape, coarse.shape
    first = 0
    pace, unit, half = np.float32(1 / factor), np.float32(1 / 255), np.float32(0.5)
    for y in range(height):
        row, line, chroma = np.uintp(y // factor), np.uintp(y), np.uintp(y // 2)
        while first < len(near) and near[first, ROW] < y // factor:
            first += 1
        down = (np.float32(y % factor) + half) * pace - half
        other = np.uintp(_neighbour(y // factor, down > 0, rows))
        own_share, other_share = (_ONE - abs(down)) * unit, abs(down) * unit
        for run in range(first, len(near)):
            if near[run, ROW] != y // factor:
                break
            for cell in range(near[run, START], near[run, STOP]):
                left, column = cell * factor, np.uintp(cell)
                right = left + factor if left + factor < width else width
                if inner[row, column]:
                    for x in range(left, right):
                        scores[line, np.uintp(x)] = _UNDECIDED + _CERTAIN
                    continue
                before = np.uintp(_neighbour(cell, False, columns))
                after = np.uintp(_neighbour(cell, True, columns))
                here = own_share * coarse[row, column] + other_share * coarse[other, column]
                falls = here - own_share * coarse[row, before] - other_share * coarse[other, before]
                rises = own_share * coarse[row, after] + other_share * coarse[other, after] - here
                middle, slope = levels[row, column, _MIDDLE], levels[row, column, _SLOPE]
                trust, across = levels[row, column, _TRUST], half * pace - half
                for x in range(left, right):
                    smooth = here + across * (falls if across < 0 else rises) - half
                    across += pace
                    at, pair = np.uintp(x), np.uintp(x >> 1)
                    known = colours[row, column, 0] + gain * detail[line, at]
                    residual = abs(luma[line, at] - known)
                    residual += abs(np.float32(blue[chroma, pair]) - colours[row, column, 1])
                    residual += abs(np.float32(red[chroma, pair]) - colours[row, column, 2])
                    vote = (residual - middle) * slope
                    vote = vote if vote < _ONE else _ONE
                    score = trust * (vote if vote > -_ONE else -_ONE) + smooth
                    score = min(max(score, -_ONE), _ONE) * np.float32(_CERTAIN)
                    scores[line, at] = np.int32(score + np.float32(_UNDECIDED + 0.5))


@kernel
def _trace(
    near: Ints2,
    inner: Bytes2,
    thick: Bytes2,
    scores: Bytes2,
    factor: int,
    columns: Ints1,
    runs: Ints2,
) -> int:
    """Where the score is positive, on average over about a working pixel if the object is thick.

    `columns` is room for a row.
    """
    height, width = scores.shape
    count = first = 0
    side = factor + 1
    middle = _UNDECIDED * side * side
    for y in range(height):
        row = np.uintp(y // factor)
        while first < len(near) and near[first, ROW] < y // factor:
            first += 1
        for run in range(first, len(near)):
            if near[run, ROW] != y // factor:
                break
            start, stop = near[run, START] * factor, min(near[run, STOP] * factor, width)
            _sum_windows(scores, y, start, stop, side // 2, columns)
            start = stop = -1
            for cell in range(near[run, START], near[run, STOP]):
                left, right = cell * factor, min((cell + 1) * factor, width)
                if inner[row, np.uintp(cell)]:
                    start, stop = start if start >= 0 else left, right
                    continue
                is_thick = thick[row, np.uintp(cell)]
                for x in range(left, right):
                    total = columns[np.uintp(x + side)] - columns[np.uintp(x)]
                    if total > middle if is_thick else scores[y, np.uintp(x)] > _UNDECIDED:
                        start, stop = start if start >= 0 else x, x + 1
                    elif start >= 0:
                        count, start = put_run(runs, count, y, start, stop), -1
            if start >= 0:
                count = put_run(runs, count, y, start, stop)
    return count


@subroutine
def _sum_windows(
    scores: np.ndarray, y: int, start: int, stop: int, reach: int, sums: np.ndarray
) -> None:
    """From start to stop, the square around x sums to `sums[x + 2 * reach + 1] - sums[x]`.

    The edge of the frame is repeated.
    """
    height, width = scores.shape
    left, right = max(start - reach, 0), min(stop + reach, width)
    for x in range(np.uintp(left), np.uintp(right)):
        sums[x + np.uintp(reach + 1)] = 0
    for line in range(y - reach, y + reach + 1):
        row = np.uintp(min(max(line, 0), height - 1))
        for x in range(np.uintp(left), np.uintp(right)):
            sums[x + np.uintp(reach + 1)] += scores[row, x]
    for at in range(start + 1, left + reach + 1):
        sums[at] = sums[left + reach + 1]
    for at in range(right + reach + 1, stop + 2 * reach + 1):
        sums[at] = sums[right + reach]
    total = sums[start] = 0
    for at in range(np.uintp(start + 1), np.uintp(stop + 2 * reach + 1)):
        total += sums[at]
        sums[at] = total


@subroutine
def _neighbour(index: int, is_next: bool | np.bool_, length: int) -> int:
    """The next index or the one before, or at an end the index itself."""
    return index + (index < length - 1) if is_next else index - (index > 0)
