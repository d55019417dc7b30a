"""Enlarge a working-size mask, deciding the pixels along its outline at full size."""

import numpy as np

from niidmsl_cli.jit import kernel

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]

# A pixel is on the object past this share of the way from the outside's residual to the inside's.
SPLIT = np.float32(0.4)
# In grey levels: the noise of one pixel, and the contrast that makes it half trusted.
NOISE, CONTRAST = np.float32(6), np.float32(15)
# The weight of the smoothly enlarged mask, beside the pixel's own vote.
SMOOTHNESS = np.float32(1.0)


@kernel
def refine(
    coarse: np.ndarray,
    contrast: np.ndarray,
    picture: Planes,
    colours: np.ndarray,
    detail: np.ndarray,
    gain: float,
    factor: int,
) -> np.ndarray:
    """The full-size mask of the YUV `picture`, for an even `factor`.

    At working size, `colours` (h, w, 3) is the background in YUV and `contrast` the residual summed
    over Y, U and V. The background's luma at full size adds `gain` times `detail`.
    """
    luma, blue, red = picture
    height, width = luma.shape
    rows, columns = coarse.shape
    mask = np.zeros((height, width), np.uint8)
    near = np.empty(columns + 2, np.int32)
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            near[column + 1] = coarse[above, column] + coarse[row, column] + coarse[below, column]
        near[0], near[-1] = near[1], near[-2]
        for column in range(columns):
            votes = near[column] + near[column + 1] + near[column + 2]
            if votes == 0:
                continue
            top, left = row * factor, column * factor
            bottom, right = min(top + factor, height), min(left + factor, width)
            if votes == 9 * 255:
                for y in range(top, bottom):
                    for x in range(left, right):
                        mask[y, x] = 255
                continue
            outside, rise = _levels(coarse, contrast, row, column)
            trust = rise / (rise + CONTRAST)
            for y in range(top, bottom):
                for x in range(left, right):
                    known = colours[row, column, 0] + gain * detail[y, x]
                    residual = abs(luma[y, x] - known)
                    residual += abs(np.float32(blue[y // 2, x // 2]) - colours[row, column, 1])
                    residual += abs(np.float32(red[y // 2, x // 2]) - colours[row, column, 2])
                    vote = (residual - outside - SPLIT * rise) / (SPLIT * rise + NOISE)
                    smooth = _sample(coarse, (y + 0.5) / factor - 0.5, (x + 0.5) / factor - 0.5)
                    if trust * min(max(vote, -1), 1) + SMOOTHNESS * (smooth - 0.5) > 0:
                        mask[y, x] = 255
    return mask


@kernel
def _levels(coarse: np.ndarray, contrast: np.ndarray, row: int, column: int) -> tuple[float, float]:
    """The residual just outside the mask at a cell, and how much higher it is inside."""
    inside, outside = 0.0, 1e3
    for y in range(max(row - 1, 0), min(row + 2, coarse.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, coarse.shape[1])):
            if coarse[y, x]:
                inside = max(inside, contrast[y, x])
            else:
                outside = min(outside, contrast[y, x])
    return outside, max(inside - outside, 0.0)


@kernel
def _sample(mask: np.ndarray, y: float, x: float) -> float:
    """Bilinear, from 0 to 1."""
    y, x = max(y, 0.0), max(x, 0.0)
    top, left = int(y), int(x)
    bottom, right = min(top + 1, mask.shape[0] - 1), min(left + 1, mask.shape[1] - 1)
    upper = mask[top, left] * (left + 1 - x) + mask[top, right] * (x - left)
    lower = mask[bottom, left] * (left + 1 - x) + mask[bottom, right] * (x - left)
    return (upper * (top + 1 - y) + lower * (y - top)) / 255
