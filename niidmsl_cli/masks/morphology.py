"""Square dilation, erosion and closing, and means over blobs. A bool image counts as uint8."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel

_SQUARE = np.ones((3, 3), np.uint8)


def dilated(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.dilate(_numeric(image), _SQUARE, iterations=radius)


def eroded(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.erode(_numeric(image), _SQUARE, iterations=radius)


def closed(image: np.ndarray) -> np.ndarray:
    return eroded(dilated(image))


def blobs_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's label, 0 off the mask, and each label's area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    return labels, stats[:, cv2.CC_STAT_AREA]


@kernel
def label_means(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """The mean value under each label but 0."""
    sums, sizes = np.zeros(count), np.full(count, 1e-9)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                sums[labels[y, x]] += values[y, x]
                sizes[labels[y, x]] += 1
    for label in range(count):
        sums[label] /= sizes[label]
    return sums


def _numeric(image: np.ndarray) -> np.ndarray:
    return image.view(np.uint8) if image.dtype == bool else image
