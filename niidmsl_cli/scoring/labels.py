"""What the grey values of a mask mean."""

import cv2
import numpy as np

CDNET_SHADOW, CDNET_OUTSIDE, CDNET_UNKNOWN = 50, 85, 170

# Indexed by 2 * (truth is foreground) + (mask is on); the last one marks unscored pixels.
ERROR_COLOURS = np.array(
    [(0, 0, 0), (230, 60, 50), (50, 130, 255), (255, 255, 255), (90, 90, 90)], np.uint8
)


def grey(image: np.ndarray) -> np.ndarray:
    """One value per pixel: the brightest channel, so that a red mask is as good as a white one."""
    if image.shape[2] == 1:
        return image[..., 0]
    first, second, third = cv2.split(image)
    return cv2.max(cv2.max(first, second), third)


def binary(values: np.ndarray) -> np.ndarray:
    """On in the upper half of the range, which is 0-1, 0-255 or 0-65535."""
    peak = values.max()
    if peak <= 1:
        return values > (0.5 if values.dtype.kind == "f" else 0)
    return values > (127 if peak <= 255 else 32767)


def cdnet_unscored(values: np.ndarray) -> np.ndarray | None:
    """The pixels that CDnet's labels leave out, or None if this mask does not use those labels.

    Anti-aliased outlines hit 50, 85 and 170 by accident, but only as a few greys among many.
    """
    greys = np.count_nonzero((values > 0) & (values < 255))
    if not greys:
        return None
    unscored = (values == CDNET_OUTSIDE) | (values == CDNET_UNKNOWN)
    labelled = np.count_nonzero(unscored) + np.count_nonzero(values == CDNET_SHADOW)
    return unscored if 2 * labelled > greys else None


def paint_errors(mask: np.ndarray, foreground: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """RGB picture: hits white, false alarms red, misses blue, unscored pixels grey."""
    return ERROR_COLOURS[np.where(scored, 2 * foreground + (mask != 0), len(ERROR_COLOURS) - 1)]
