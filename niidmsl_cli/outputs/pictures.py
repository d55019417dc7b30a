"""The pictures of the background and foreground videos. The same one again costs nothing."""

import cv2
import numpy as np

from niidmsl_cli.imaging.format import NO_COLOUR, Format, Picture
from niidmsl_cli.imaging.runs import copy_runs
from niidmsl_cli.scene.types import Separation

# A background is shown again until it has changed by this many grey levels on average, or by this
# many anywhere. The video's own compression errs by more.
MEAN_CHANGE, LARGEST_CHANGE = 0.5, 6


class Backgrounds:
    def __init__(self) -> None:
        self._shown: tuple[np.ndarray, Picture] | None = None
        self._compared: np.ndarray | None = None

    def __call__(self, separation: Separation) -> Picture:
        coarse = separation.coarse_background()
        if not self._shown or (coarse is not self._compared and _differ(coarse, self._shown[0])):
            self._shown = coarse, separation.background()
        self._compared = coarse
        return self._shown[1]


class Foregrounds:
    """The frame where the mask is on, and black elsewhere. A picture lasts until the next call."""

    def __init__(self, format: Format) -> None:
        self._black = Picture.grey(np.full(format.shape, format.black, np.uint8))
        chroma = (np.full_like(self._black.u, NO_COLOUR) for _ in "uv")
        self._canvas = self._black.y.copy(), *chroma

    def __call__(self, separation: Separation) -> Picture:
        if not len(runs := separation.runs):
            return self._black
        planes = separation.frame.picture().planes(), self._canvas, self._black.planes(), (0, 1, 1)
        for plane, canvas, black, halvings in zip(*planes, strict=True):
            canvas.fill(black[0, 0])
            copy_runs(runs, halvings, plane, canvas)
        return Picture(*self._canvas)


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    if cv2.norm(first, second, cv2.NORM_INF) > LARGEST_CHANGE:
        return True
    return cv2.norm(first, second, cv2.NORM_L1) > MEAN_CHANGE * first.size
