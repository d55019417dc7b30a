"""Filters on images laid out flat, row after row, so that even a small one vectorises.

Values within the filter's reach of the image's edge are meaningless: pad the image first.
"""

import numpy as np

from niidmsl_cli.jit import kernel

# Kernels pass constants as np.int64, or Numba would compile the callee again for each value.
Whole = int | np.int64


@kernel
def box_mean(image: np.ndarray, width: Whole, radius: Whole) -> np.ndarray:
    return _window(_window(image, 1, radius, False), width, radius, False)


@kernel
def box_max(image: np.ndarray, width: Whole, radius: Whole) -> np.ndarray:
    return _window(_window(image, 1, radius, True), width, radius, True)


@kernel
def roughness(image: np.ndarray, width: Whole) -> np.ndarray:
    """The local mean of each value's distance from the mean of its neighbours."""
    distance = box_mean(image, width, np.int64(2))
    for i in range(len(image)):
        distance[i] = abs(image[i] - distance[i])
    return box_mean(distance, width, np.int64(1))


@kernel
def padded_crop(image: np.ndarray, box: np.ndarray, margin: Whole) -> np.ndarray:
    """The (top, left, bottom, right) box and a margin, flat; the image's edge is repeated."""
    top, left, bottom, right = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
    height, width = image.shape
    first, last = max(left, 0), min(right, width)
    crop = np.empty((bottom - top, right - left), np.float32)
    for y in range(top, bottom):
        source = image[min(max(y, 0), height - 1), first:last]
        row = crop[y - top]
        inside = row[first - left :]
        for x in range(len(source)):
            inside[x] = source[x]
        for x in range(first - left):
            row[x] = source[0]
        for x in range(last - left, len(row)):
            row[x] = source[-1]
    return crop.reshape(-1)


@kernel
def _window(image: np.ndarray, stride: Whole, radius: Whole, largest: bool) -> np.ndarray:
    result = image.copy()
    reach = radius * stride
    count = len(image) - 2 * reach
    middle = result[reach:]
    for step in range(1, radius + 1):
        before, after = image[reach - step * stride :], image[reach + step * stride :]
        if largest:
            for i in range(count):
                middle[i] = max(middle[i], max(before[i], after[i]))
        else:
            share = np.float32(1 / (2 * radius + 1) if step == radius else 1)
            for i in range(count):
                middle[i] = (middle[i] + before[i] + after[i]) * share
    return result
