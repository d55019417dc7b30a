"""In rain or snow, a small bright blob counts only once it has been seen in two frames running.

A drop that the frame's edge cuts off looks like any small object, so no single frame can tell.
"""

import cv2
import numpy as np

from niidmsl_cli.masks.evidence import BLUR_REACH, CELL, SHADOW_REACH, STRONG, Evidence
from niidmsl_cli.masks.morphology import blobs_of, dilated, label_means

# The largest area of a drop, in pixels.
DROP_AREA = 500


class FlickerFilter:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        # Cells of strong evidence far from any object: the latest count, or a fading earlier one.
        self._clutter = 0.0

    def steady(self, mask: np.ndarray, evidence: Evidence) -> np.ndarray:
        previous, self._previous = self._previous, mask
        self._clutter *= 0.9
        if (strong := evidence.cells > STRONG).any():
            near = dilated(mask[::CELL, ::CELL] > 0, SHADOW_REACH // CELL)
            self._clutter = max(self._clutter, float(np.count_nonzero(strong > near)))
        if self._clutter < CELL or previous is None or not cv2.hasNonZero(mask):
            return mask
        labels, areas = blobs_of(mask)
        is_kept = areas > DROP_AREA
        if is_kept.all():
            return mask
        is_kept |= label_means(labels, len(areas), evidence.residual) < 0  # drops shine
        is_kept[labels[dilated(previous, BLUR_REACH) > 0]] = True
        return mask * is_kept.take(labels)
