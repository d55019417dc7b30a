"""Frames as float32 planes (3, h, w) on the 0-255 display scale, and backgrounds made of them."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.kernels.arrays import Doubles1, Floats2, Floats3, Floats4, FrameValues
from niidmsl_cli.kernels.jit import kernel

BLACK, WHITE = np.float32(0), np.float32(255)
CLIPPED = 250  # a value this high may stand for any higher one
_BLOCK = 1024  # pixels composed at a time, so that they stay in the first-level cache


def to_planes(pixels: np.ndarray, format: Format) -> np.ndarray:
    """From interleaved pixels (h, w, 1 or 3) at the input's depth."""
    out = np.empty((3, *pixels.shape[:2]), np.float32)
    flat = np.ascontiguousarray(pixels).reshape(-1)
    flat.flags.writeable = False  # one compiled kernel, whoever owns the frame
    _spread(flat, float(format.levels[0]), format.display_gain, out.reshape(3, -1))
    return out


def stacked(image_of: Callable[[Any], np.ndarray], items: Sequence[Any] | np.ndarray) -> np.ndarray:
    """The items' images in one array, without holding each of them twice as `np.stack` does."""
    first = image_of(items[0])
    result = np.empty((len(items), *first.shape), first.dtype)
    result[0] = first
    for index in range(1, len(items)):
        result[index] = image_of(items[index])
    return result


def resized(planes: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.stack([cv2.resize(plane, (width, height)) for plane in planes])


def local_mean(planes: np.ndarray, weights: np.ndarray, reach: float) -> np.ndarray:
    """Each plane's weighted mean within about `reach` pixels; 0 far from any weight."""
    weights = weights.astype(np.float32)
    total = cv2.GaussianBlur(weights, (0, 0), reach) + 0.02
    return np.stack([cv2.GaussianBlur(plane * weights, (0, 0), reach) for plane in planes]) / total


@kernel
def to_image(planes: Floats3) -> np.ndarray:
    """Interleaved uint8 (h, w, 3) from planes within 0-255."""
    image = np.empty((planes.shape[1], planes.shape[2], 3), np.uint8)
    source, target, half = planes.reshape(3, -1), image.reshape(-1), np.float32(0.5)
    for i in range(source.shape[1]):
        target[3 * i] = np.int32(source[0, i] + half)
        target[3 * i + 1] = np.int32(source[1, i] + half)
        target[3 * i + 2] = np.int32(source[2, i] + half)
    return image


@kernel
def compose(basis: Floats4, coefficients: Doubles1) -> np.ndarray:
    """The background from `basis` (rank, 3, h, w) and `coefficients` (rank,)."""
    out = np.empty(basis.shape[1:], np.float32)
    rank, size = len(basis), out[0].size
    components, planes = basis.reshape(rank, 3, size), out.reshape(3, size)
    for channel in range(3):
        for start in range(0, size, _BLOCK):
            block = planes[channel, start : start + _BLOCK]
            block[:] = 0
            for k in range(rank):
                weight, component = np.float32(coefficients[k]), components[k, channel, start:]
                for i in range(len(block)):
                    block[i] += weight * component[i]
            for i in range(len(block)):
                block[i] = min(max(block[i], BLACK), WHITE)
    return out


@kernel
def largest_difference(first: Floats3, second: Floats3) -> np.ndarray:
    """(h, w): the largest absolute difference over the planes."""
    result = np.empty(first.shape[1:], np.float32)
    a, b, out = first.reshape(3, -1), second.reshape(3, -1), result.reshape(-1)
    for i in range(len(out)):
        out[i] = max(abs(a[0, i] - b[0, i]), max(abs(a[1, i] - b[1, i]), abs(a[2, i] - b[2, i])))
    return result


@kernel
def _spread(pixels: FrameValues, low: float, gain: float, planes: Floats2) -> None:
    size, offset, scale = planes.shape[1], np.float32(low), np.float32(gain)
    for channel in range(3):
        plane, source = planes[channel], pixels[channel:]
        if len(pixels) == size:
            for i in range(size):
                plane[i] = min(max((np.float32(pixels[i]) - offset) * scale, BLACK), WHITE)
        else:
            for i in range(size):
                plane[i] = min(max((np.float32(source[3 * i]) - offset) * scale, BLACK), WHITE)


def to_grey(pixels: np.ndarray, format: Format) -> np.ndarray:
    """uint8 (h, w) from interleaved pixels."""
    shown = format.display(pixels)
    return shown[:, :, 0] if shown.shape[2] == 1 else cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY)


def shrunk_roi(roi: np.ndarray | None, factor: int) -> np.ndarray | None:
    """255 at every working pixel that touches the region of interest."""
    return None if roi is None else (shrink(roi.astype(np.float32), factor) > 0) * np.uint8(255)


def largest_channel(image: np.ndarray) -> np.ndarray:
    """(h, w) from interleaved (h, w, channels)."""
    return reduce(cv2.max, cv2.split(image))
