"""Changing the size of an image of shape (height, width) or (height, width, channels)."""

import cv2
import numpy as np


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Average when shrinking, interpolate when enlarging."""
    if image.shape[:2] == (height, width):
        return image
    shrinking = width * height < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    resized = cv2.resize(image, (width, height), interpolation=method)
    return resized.reshape(height, width, *image.shape[2:])


def pad_to_multiple(image: np.ndarray, multiple: int) -> np.ndarray:
    """Repeat the last row and column until both sides are a multiple."""
    below, right = -image.shape[0] % multiple, -image.shape[1] % multiple
    if not (below or right):
        return image
    padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return padded.reshape(*padded.shape[:2], *image.shape[2:])


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each block of `factor` x `factor` pixels, counted from the top left."""
    image = pad_to_multiple(image, factor)
    # OpenCV halves with vector instructions, six times as fast as it averages larger blocks.
    while factor % 2 == 0:
        image = resize(image, image.shape[1] // 2, image.shape[0] // 2)
        factor //= 2
    if factor == 1:
        return image
    means = cv2.blur(image, (factor, factor)).reshape(image.shape)
    return np.ascontiguousarray(means[factor // 2 :: factor, factor // 2 :: factor])
