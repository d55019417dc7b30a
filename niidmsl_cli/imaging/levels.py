"""Which values of deep footage count as black and white.

The aim is that one scene lands on the same 0-255 scale however it was stored: as 8 bits, spread
over 10, 12 or 16 bits, or as a few hundred counts on top of a sensor's pedestal.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import cv2
import numpy as np

from niidmsl_cli.imaging.survey import Survey

Levels = tuple[float, float]

USUAL_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# A picture that covers less of the scale than this would look blank. So footage is stretched out
# of a usual range that it does not cover so far, and values that would squeeze it more are clipped.
LEAST_COVERAGE = 0.25
# A plain scene is not stretched until its noise fills the scale: that spans this many deviations.
LEAST_DEVIATIONS = 32
# Room on each side of stretched footage for objects in frames that were not looked at.
HEADROOM = 0.1
# Cameras add a round number to every count. Rounder ones are likelier.
PEDESTAL_MULTIPLES = (1000, 100)


def find_levels(images: Iterable[np.ndarray]) -> Levels:
    """Black and white for frames (height, width, channels) spread over a clip."""
    values, noise = _scene_values(images)
    low, high, step = float(values.min()), float(values.max()), _step(values)
    span = high - low
    if values.dtype.kind == "f" and {low, high} <= {0, 1}:
        return 0.0, 1.0
    if step and span <= 255 * step:
        black = _pedestal(low, high, 255 * step)
        return black, black + 255 * step
    white = next((white for white in USUAL_WHITES if white >= high), math.inf)
    if low >= 0 and span >= LEAST_COVERAGE * white:
        return 0.0, float(white)
    margin = max(HEADROOM * span, (LEAST_DEVIATIONS * noise - span) / 2) or 0.5
    return (low - margin if low < 0 else max(low - margin, 0.0)), high + margin


def _scene_values(images: Iterable[np.ndarray]) -> tuple[np.ndarray, float]:
    """Values that span the scene and its objects, and the deviation of its noise."""
    frames = [(Survey(image), _extremes(image)) for image in images]
    frames = [(one, ends) for one, ends in frames if ends.min() < ends.max()] or frames
    spans = sorted(one.span for one, _ in frames if one.span)
    if not spans:  # objects on an even ground, at most
        return np.concatenate([ends for _, ends in frames]), 0.0
    lone = int(len(spans) > 3)  # one frame among several may be a flash
    least_span = LEAST_COVERAGE * spans[-1 - lone]
    lit = [one for one, _ in frames if one.span >= least_span]
    low, high = sorted(one.low for one in lit)[lone], sorted(one.high for one in lit)[-1 - lone]
    noise = _noise(lit)
    reach = max(high - low, LEAST_DEVIATIONS * noise) * (1 / LEAST_COVERAGE - 1)
    shown = (ends for one, ends in frames if one in lit or one.has_picture)
    values = np.concatenate([*shown, np.array([low, high], frames[0][1].dtype)])
    return values[(values >= low - reach) & (values <= high + reach)], noise


def _extremes(image: np.ndarray) -> np.ndarray:
    """The least and greatest value of each row and column, so that a few can be set aside."""
    # The median drops hot and dead pixels and columns but keeps a 3x3 object.
    values = cv2.medianBlur(image, 3)
    ends = (end(values, axis).ravel() for end in (np.min, np.max) for axis in (0, 1))
    return np.concatenate(list(ends))


def _noise(frames: Sequence[Survey]) -> float:
    """Texture adds to the differences within a frame, and changes to those between frames."""
    pairs = [(one.values, one.neighbours) for one in frames]
    pairs += [(a.values, b.values) for a, b in pairwise(frames) if a.values.size == b.values.size]
    # The median difference of two Gaussian values is about their deviation.
    return min(float(np.median(np.abs(first - second))) for first, second in pairs)


def _step(values: np.ndarray) -> int:
    """The step between whole values, or 0 if there are fractions."""
    if np.abs(values).max() >= 2**31 or np.any(values != np.rint(values)):
        return 0
    step = int(np.gcd.reduce(values.astype(np.int64) - int(values[0])))
    return 1 if step * 2 > np.ptp(values) else step  # Two values say nothing about a step.


def _pedestal(low: float, high: float, width: int) -> float:
    """Where a range of `width` that holds `low` to `high` most likely starts."""
    if low >= 0 and high <= width:
        return 0.0
    for multiple in PEDESTAL_MULTIPLES:
        black = low // multiple * multiple
        if black + width >= high:
            return black
    return (low + high - width) // 2
