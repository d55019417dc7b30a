"""In rain or snow, a small bright blob counts only once it has been seen in two frames running.

A drop that the frame's edge cuts off looks like any small object, so no single frame can tell.
"""

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import blobs_of, dilated, label_means
from niidmsl_cli.masks.evidence import BLUR_REACH, CELL, SHADOW_REACH, STRONG, Evidence

# The largest area of a drop, in pixels.
DROP_AREA = 500
# It is raining while the clutter is at least this. Earlier clutter fades by this factor a frame.
RAIN_CLUTTER, CLUTTER_FADING = 4, 0.9


def clutter(mask: np.ndarray, evidence: Evidence) -> int:
    """The number of cells that have strong evidence and lie far from any object."""
    strong = evidence.cells > STRONG
    if not strong.any():
        return 0
    near = dilated(mask[::CELL, ::CELL] > 0, SHADOW_REACH // CELL)
    return int(np.count_nonzero(strong > near))


def without_drops(mask: np.ndarray, previous: np.ndarray, evidence: Evidence) -> np.ndarray:
    """`previous` is the mask of the frame before, with its drops."""
    if not cv2.hasNonZero(mask):
        return mask
    labels, areas = blobs_of(mask)
    is_kept = areas > DROP_AREA
    if is_kept.all():
        return mask
    is_kept |= label_means(labels, len(areas), evidence.residual) < 0  # drops shine
    is_kept[labels[dilated(previous, BLUR_REACH) > 0]] = True
    return mask * is_kept.take(labels)
