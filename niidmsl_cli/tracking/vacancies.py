"""Where a part of the background has gone, though no mask shows it.

The network often knows a ghost by its outline and leaves it out, so this looks at the pixels.
"""

import math
from collections.abc import Iterator
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import closed, label_means
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.scene.smears import first_smeared_row
from niidmsl_cli.tracking.belief import LARGE_SIZE
from niidmsl_cli.tracking.records import Moment
from niidmsl_cli.tracking.view import View

LOOK_SECONDS = 0.5
CONTRAST = 16  # grey levels
STEADY_SHARE = 0.95  # of a region's pixels, which must be as they were at the last look


class Vacancies:
    def __init__(self) -> None:
        self._looked_at = -math.inf
        self._before: tuple[np.ndarray, Moment] | None = None
        self._matched_at = np.zeros(1, np.float32)  # when each pixel last showed the background

    def find(self, view: View, now: float) -> Iterator[tuple[np.ndarray, Moment, float]]:
        """Large, still, unmarked regions that differ from the background.

        Each has its runs, a moment at which it was so already, and when it last did not differ.
        """
        if now - self._looked_at < LOOK_SECONDS:
            return
        before, self._before, self._looked_at = self._before, (view.pixels, view.moment), now
        differs = closed(_differs(view.pixels, view.ground).view(np.uint8))
        middle = view.pixels.shape[2] // 2
        differs[first_smeared_row(view.pixels[..., middle], view.ground[..., middle]) :] = 0
        self._matched_at = np.where(differs, self._matched_at, np.float32(now))
        if not before or cv2.countNonZero(differs) < LARGE_SIZE**2:
            return
        count, labels, sides, _ = cv2.connectedComponentsWithStats(differs)
        is_steady = label_means(labels, count, ~_differs(view.pixels, before[0])) >= STEADY_SHARE
        is_unmarked = label_means(labels, count, view.separation.coarse_mask) == 0
        is_large = sides[:, cv2.CC_STAT_AREA] >= LARGE_SIZE**2
        for label in np.flatnonzero((is_steady & is_unmarked & is_large)[1:]) + 1:
            inside = labels == label
            runs = find_runs(inside.view(np.uint8)) * np.int32(view.factor)
            yield runs, before[1], float(np.median(self._matched_at[inside]))


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, cv2.split(cv2.absdiff(first, second))) > CONTRAST
