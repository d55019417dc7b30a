"""Something that arrives as the scene changes, and so is part of the new background.

A lamp comes on and someone stands there, or most of the view is covered at once. No mask shows
that, but the pictures before and after share their texture everywhere else.
"""

import math

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded
from niidmsl_cli.imaging.planes import CLIPPED
from niidmsl_cli.scene.recognition import DARKNESS
from niidmsl_cli.tracking.records import Box
from niidmsl_cli.tracking.view import View

COMPARED_PIXELS = 20_000  # about; the pictures are reduced to this
WINDOW = 7  # the side of the squares that are compared
NOISE = 1.0  # grey levels, in the reduced pictures
SAME, OTHER = 0.8, 0.35  # correlations
# Shares of the picture: that which must have kept its texture, and the least object.
LEAST_KEPT, LEAST_OBJECT = 0.02, 0.01


def find_intruder(before: View, after: View) -> tuple[Box, int] | None:
    """Its box and area, if both show one view and a solid part of it has been replaced."""
    height, width = before.pixels.shape[:2]
    step = max(round(math.sqrt(height * width / COMPARED_PIXELS)), 1)
    old, new = (_grey(view.pixels, step) for view in (before, after))
    old_light, new_light = (np.log(one + DARKNESS) for one in (old, new))
    old_detail, new_detail = (one - _mean(one) for one in (old_light, new_light))
    old_energy, new_energy = _mean(old_detail**2), _mean(new_detail**2)
    correlation = _mean(old_detail * new_detail) / np.sqrt(old_energy * new_energy + 1e-12)
    noise = (NOISE / (np.minimum(_mean(old), _mean(new)) + DARKNESS)) ** 2
    # Straight edges, such as those of a black border, are alike in many views.
    corners = cv2.cornerMinEigenVal(old_detail, WINDOW, ksize=3) > noise / 16
    if eroded(((correlation > SAME) & corners).view(np.uint8)).mean() < LEAST_KEPT:
        return None
    could_show = (np.maximum(old_energy, new_energy) > 4 * noise) & (np.maximum(old, new) < CLIPPED)
    replaced = ((correlation < OTHER) & could_show).view(np.uint8)
    solid = dilated(eroded(replaced, WINDOW // 2), WINDOW // 2)
    *_, statistics, centres = cv2.connectedComponentsWithStats(solid)
    regions = statistics[1:]
    if not len(regions) or regions[:, cv2.CC_STAT_AREA].max() < LEAST_OBJECT * solid.size:
        return None
    largest = regions[:, cv2.CC_STAT_AREA].argmax()
    *sides, area = regions[largest].tolist()
    if _has_shifted(old_detail, new_detail, *centres[1 + largest].round().astype(int)):
        return None
    scale = step * before.factor
    return Box(*(scale * side for side in sides)), scale**2 * area


def _has_shifted(old: np.ndarray, new: np.ndarray, x: int, y: int) -> bool:
    """Whether the texture at a point is still close by, as it is when the camera zooms."""
    patch = cv2.getRectSubPix(old, (2 * WINDOW, 2 * WINDOW), (float(x), float(y)))
    around = cv2.getRectSubPix(new, (4 * WINDOW, 4 * WINDOW), (float(x), float(y)))
    return bool(cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED).max() > SAME)


def _grey(pixels: np.ndarray, step: int) -> np.ndarray:
    height, width = (max(side // step, 1) for side in pixels.shape[:2])
    grey = pixels.mean(axis=2, dtype=np.float32)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _mean(image: np.ndarray) -> np.ndarray:
    return cv2.blur(image, (WINDOW, WINDOW))
