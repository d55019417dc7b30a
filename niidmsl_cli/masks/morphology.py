"""Square dilation, erosion and closing. A bool image counts as uint8, and gives uint8."""

import cv2
import numpy as np

_SQUARE = np.ones((3, 3), np.uint8)


def dilated(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.dilate(_numeric(image), _SQUARE, iterations=radius)


def eroded(image: np.ndarray, radius: int = 1) -> np.ndarray:
    return cv2.erode(_numeric(image), _SQUARE, iterations=radius)


def closed(image: np.ndarray) -> np.ndarray:
    return eroded(dilated(image))


def _numeric(image: np.ndarray) -> np.ndarray:
    return image.view(np.uint8) if image.dtype == bool else image
