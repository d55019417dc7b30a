"""Objects smaller than a working pixel, which shrinking the frame would wash out.

They are looked for in the luma at half size, where any 3x3 object fills one pixel.
"""

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.masks.evidence import Evidence

LEAST_CONTRAST = 36.0  # grey levels
# The limit rises with the sharpness of the place, which jitter and codecs disturb, and its noise.
SHARPNESS_WEIGHT, NOISE_WEIGHT = 2.5, 12.5
# A small object has at most this many pixels of evidence in a square of this side around it.
# Amid more, it is a piece of something that the network has turned down.
MOST_EVIDENCE, SURROUNDINGS = 4, 9


def contrast_limits(sharpness: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The contrast that is needed at each working pixel. Both maps are in grey levels."""
    variation = dilated(np.maximum(SHARPNESS_WEIGHT * sharpness, NOISE_WEIGHT * noise))
    return np.sqrt(variation * variation + LEAST_CONTRAST**2)


def add_small_objects(
    mask: np.ndarray, evidence: Evidence, contrast: np.ndarray, limits: np.ndarray, factor: int
) -> np.ndarray:
    """`mask` with the lone working pixels in which the half-size `contrast` passes its limit."""
    found: np.ndarray = cv2.compare(contrast, limits, cv2.CMP_GT)
    if not cv2.hasNonZero(found):
        return mask
    found = cv2.subtract(shrink(found, factor // 2), dilated(mask, 2))
    if not cv2.hasNonZero(found):
        return mask
    has_evidence = (evidence.significance > 1).view(np.uint8)
    others = cv2.boxFilter(has_evidence, -1, (SURROUNDINGS, SURROUNDINGS), normalize=False)
    return mask | ((found > 0) & (others <= MOST_EVIDENCE)) * np.uint8(255)
