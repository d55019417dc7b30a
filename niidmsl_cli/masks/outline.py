"""Enlarge a working-size mask, deciding the pixels along its outline at full size."""

import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded
from niidmsl_cli.imaging.runs import ROW, START, STOP, collected, find_runs, put_run
from niidmsl_cli.kernels.arrays import Bytes2, Bytes3, Doubles2, Floats3, FramePlane, Ints2, Shorts2
from niidmsl_cli.kernels.jit import kernel, subroutine

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

# A pixel is on the object past this share of the way from the outside's residual to the inside's.
SPLIT = np.float32(0.4)
# In grey levels: the noise of one pixel, and the contrast that makes it half trusted.
NOISE, CONTRAST = np.float32(6), np.float32(15)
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
    _measure_levels(near, inner, coarse, *pair, to_yuv, levels)
    background = colours, detail, np.float32(gain)
    return collected(
        _decide, 2 * factor * len(near), near, inner, coarse, levels, *picture, *background, factor
    )


@kernel
def _measure_levels(
    near: Ints2,
    inner: Bytes2,
    coarse: Bytes2,
    frame: Floats3,
    background: Floats3,
    to_yuv: Doubles2,
    levels: Floats3,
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
                    contrast = _contrast(frame, background, to_yuv, np.uintp(y), np.uintp(x))
                    if coarse[y, x]:
                        inside = contrast if contrast > inside else inside
                    else:
                        outside = contrast if contrast < outside else outside
            rise = inside - outside if inside > outside else 0.0
            levels[row, column, _MIDDLE] = outside + SPLIT * rise
            levels[row, column, _SLOPE] = 1 / (SPLIT * rise + NOISE)
            levels[row, column, _TRUST] = rise / (rise + CONTRAST)


@subroutine
def _contrast(
    frame: np.ndarray, background: np.ndarray, to_yuv: np.ndarray, y: np.uintp, x: np.uintp
) -> float:
    """The residual summed over Y, U and V."""
    r, g = frame[0, y, x] - background[0, y, x], frame[1, y, x] - background[1, y, x]
    b, total = frame[2, y, x] - background[2, y, x], 0.0
    for channel in range(3):
        total += abs(to_yuv[channel, 0] * r + to_yuv[channel, 1] * g + to_yuv[channel, 2] * b)
    return total


@kernel
def _decide(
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
    runs: Ints2,
) -> int:
    """Each pixel's own vote is added to the mask as bilinear enlargement gives it."""
    (height, width), (rows, columns) = luma.shape, coarse.shape
    count = first = 0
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
            start = stop = -1
            for cell in range(near[run, START], near[run, STOP]):
                left, column = cell * factor, np.uintp(cell)
                right = left + factor if left + factor < width else width
                if inner[row, column]:
                    start, stop = start if start >= 0 else left, right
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
                    if trust * (vote if vote > -_ONE else -_ONE) + smooth > 0:
                        start, stop = start if start >= 0 else x, x + 1
                    elif start >= 0:
                        count, start = put_run(runs, count, y, start, stop), -1
            if start >= 0:
                count = put_run(runs, count, y, start, stop)
    return count


@subroutine
def _neighbour(index: int, is_next: bool | np.bool_, length: int) -> int:
    """The next index or the one before, or at an end the index itself."""
    return index + (index < length - 1) if is_next else index - (index > 0)
