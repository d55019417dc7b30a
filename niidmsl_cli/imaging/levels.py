"""Which values of deep footage count as black and white.

The aim is that one scene lands on the same 0-255 scale however it was stored: as 8 bits, spread
over 10, 12 or 16 bits, or as a few hundred counts on top of a sensor's pedestal.
"""

import math
from collections.abc import Iterable

import cv2
import numpy as np

USUAL_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# Footage that covers less of its usual range than this would look blank, so it is stretched.
LEAST_COVERAGE = 0.25
# Room on each side of stretched footage for objects in frames that were not looked at.
HEADROOM = 0.1
# Cameras add a round number to every count. Rounder ones are likelier.
PEDESTAL_MULTIPLES = (1000, 100)


def find_levels(images: Iterable[np.ndarray]) -> tuple[float, float]:
    """Black and white for frames (height, width, channels) spread over a clip."""
    low, high, step = _extent(images)
    span = high - low
    if step and span <= 255 * step:
        black = _pedestal(low, high, 255 * step)
        return black, black + 255 * step
    white = next((white for white in USUAL_WHITES if white >= high), math.inf)
    if low >= 0 and span >= LEAST_COVERAGE * white:
        return 0.0, float(white)
    margin = HEADROOM * span or 0.5
    return (low - margin if low < 0 else max(low - margin, 0.0)), high + margin


def _extent(images: Iterable[np.ndarray]) -> tuple[float, float, int]:
    """Least and greatest value, and the step between whole values (0 if there are fractions)."""
    low, high, step, whole = math.inf, -math.inf, 0, True
    origin = None
    for image in images:
        # The median drops hot and dead pixels and columns but keeps a 3x3 object.
        values = cv2.medianBlur(image, 3).ravel()
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        whole = whole and max(-low, high) < 2**31 and bool(np.all(values == np.rint(values)))
        if whole and step != 1:
            origin = int(values[0]) if origin is None else origin
            step = math.gcd(step, int(np.gcd.reduce(values.astype(np.int64) - origin)))
    if whole and step * 2 > high - low:
        step = 1  # Two values say nothing about a step.
    return low, high, step if whole else 0


def _pedestal(low: float, high: float, width: int) -> float:
    """Where a range of `width` that holds `low` to `high` most likely starts."""
    if low >= 0 and high <= width:
        return 0.0
    for multiple in PEDESTAL_MULTIPLES:
        black = low // multiple * multiple
        if black + width >= high:
            return black
    return (low + high - width) // 2
