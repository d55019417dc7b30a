"""Square dilation, erosion and closing, and means over blobs. A bool image counts as uint8."""

import cv2
import numpy as np

from niidmsl_cli.kernels.arrays import Doubles2, Floats2, Ints2
from niidmsl_cli.kernels.jit import kernel

_SQUARE = np.ones((3, 3), np.uint8)
_STRIDE = 16  # labels that are compared in one vector instruction


def dilated(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.dilate(_numeric(image), _SQUARE, iterations=radius)


def eroded(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.erode(_numeric(image), _SQUARE, iterations=radius)


def closed(image: np.ndarray) -> np.ndarray:
    return eroded(dilated(image))


def blobs_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's label, 0 off the mask, and each label's area."""
    count, labels = cv2.connectedComponents(mask)
    return labels, _sums(labels, count, np.zeros(labels.shape, np.float32))[:, 1]


def label_means(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """The mean value under each label but 0."""
    sums = _sums(labels, count, values)
    return sums[:, 0] / np.maximum(sums[:, 1], 1)


def _sums(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """The total value and the area of each label."""
    sums = np.zeros((count, 2))
    _sum_by_label(labels, np.ascontiguousarray(values, np.float32), sums)
    return sums


@kernel
def _sum_by_label(labels: Ints2, values: Floats2, sums: Doubles2) -> None:
    """A stretch of one label is summed in a register, and a stretch of 0 passed over."""
    flat, amounts, at = labels.ravel(), values.ravel(), 0
    while at < len(flat):
        start, label, total = at, flat[np.uintp(at)], np.float32(0)
        while at + _STRIDE <= len(flat):
            differs, part = np.int32(0), np.float32(0)
            for step in range(_STRIDE):
                differs |= flat[np.uintp(at + step)] ^ label
                part += amounts[np.uintp(at + step)]
            if differs:
                break
            at, total = at + _STRIDE, total + part
        while at < len(flat) and flat[np.uintp(at)] == label:
            at, total = at + 1, total + amounts[np.uintp(at)]
        if label:
            sums[label, 0] += total
            sums[label, 1] += at - start


def _numeric(image: np.ndarray) -> np.ndarray:
    return image.view(np.uint8) if image.dtype == bool else image
