"""How one region looked in the frame and in the background, and what its place shows later."""

from functools import cached_property

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded
from niidmsl_cli.imaging.runs import ROW, START, STOP, painted
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.recognition import DARKNESS
from niidmsl_cli.tracking.regions import box_of
from niidmsl_cli.tracking.view import View

MARGIN = ghosts.REACH  # working pixels around a region
CLOSER = 0.5  # a place shows the object, or the ground, if it is this much closer to that one
SAME_EDGES = 0.8  # the correlation of gradients above which only the light has changed
LONGEST_SIDE = 96  # a larger outline is judged on a smaller copy


class Patch:
    """Its images have the working size."""

    def __init__(self, view: View, runs: np.ndarray) -> None:
        cells = runs // np.int32(view.factor)
        cells[:, STOP] = -(-runs[:, STOP] // view.factor)
        top, left = np.maximum(cells[:, [ROW, START]].min(axis=0) - MARGIN, 0).tolist()
        bottom, right = (cells[:, [ROW, STOP]].max(axis=0) + MARGIN).tolist()
        self.window = np.s_[top : bottom + 1, left:right]
        self._appearance, self._ground = (
            image[self.window].astype(np.float32) for image in (view.pixels, view.ground)
        )
        corner = np.array([top, left, left, 0], np.int32)
        self.inside = painted(cells - corner, self._appearance.shape[:2]) > 0
        self._pose = view.pose
        self.box = box_of(
            [runs[:, START].min(), runs[:, ROW].min(), runs[:, STOP].max(), runs[:, ROW].max() + 1]
        )

    @cached_property
    def ghost_score(self) -> float:
        """Above 0 if the region's outline is the background's, and below if it is the frame's."""
        inside, *pictures = self._reduced
        blobs = ghosts.judge(inside, *map(ghosts.edges, pictures))
        return float(blobs.ghost[blobs.area.argmax()])

    @cached_property
    def sharpness(self) -> float:
        """The gradient of the difference from the background along the outline."""
        inside, appearance, ground = self._reduced
        outline = dilated(inside) > eroded(inside, ghosts.BAND)
        return float(ghosts.edges(appearance - ground)[outline].sum() / max(outline.sum(), 1))

    @property
    def is_scenery(self) -> bool:
        """Whether it has the background's own edges, in another light or out of focus."""
        return self._correlation(self._gradients, _gradients(self._ground)) > SAME_EDGES

    def likeness(self, view: View) -> float:
        """From -1 to 1: how well the place has kept its edges, whatever the light."""
        seen = self._seen(view)
        return 0.0 if seen is None else self._correlation(self._gradients, _gradients(seen))

    def shows_object(self, view: View) -> bool | None:
        """False if the place shows the ground, and None if it shows neither."""
        if (seen := self._seen(view)) is None:
            return None
        around = ~self.inside
        seen *= (self._appearance[around].sum() + 1) / (seen[around].sum() + 1)
        to_object, to_ground = (
            float(np.abs(seen - image)[self.inside].mean())
            for image in (self._appearance, self._ground)
        )
        if to_object < CLOSER * to_ground or self.likeness(view) > SAME_EDGES:
            return True
        return False if to_ground < CLOSER * to_object else None

    @cached_property
    def _reduced(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mask, and the planes of both pictures."""
        step = -(-max(self.inside.shape) // LONGEST_SIDE)
        appearance, ground = (
            np.ascontiguousarray(image[::step, ::step].transpose(2, 0, 1))
            for image in (self._appearance, self._ground)
        )
        return self.inside[::step, ::step].astype(np.uint8), appearance, ground

    @cached_property
    def _gradients(self) -> np.ndarray:
        return _gradients(self._appearance)

    @cached_property
    def _reach(self) -> np.ndarray:
        return dilated(self.inside.view(np.uint8)).astype(np.float32)

    def _correlation(self, first: np.ndarray, second: np.ndarray) -> float:
        first, second = first * self._reach, second * self._reach
        sizes = np.sqrt(np.vdot(first, first) * np.vdot(second, second))
        return float(np.vdot(first, second) / (sizes + 1e-9))

    def _seen(self, view: View) -> np.ndarray | None:
        """The same place in a later frame, unless that is out of view."""
        (rows, columns), (height, width), factor = self.window, self.inside.shape, view.factor
        x, y = columns.start + (width - 1) / 2, rows.start + (height - 1) / 2
        dx, dy = view.shift_since(self._pose, factor * x, factor * y)
        x, y = x + dx / factor, y + dy / factor
        if not (0 <= x < view.pixels.shape[1] and 0 <= y < view.pixels.shape[0]):
            return None
        seen = cv2.getRectSubPix(view.pixels, (width, height), (x, y), patchType=cv2.CV_32F)
        return seen.reshape(self._appearance.shape)


def _gradients(image: np.ndarray) -> np.ndarray:
    """(2, h, w), of the logarithm of brightness."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.shape[2] == 3 else image[..., 0]
    light = np.log(grey + np.float32(DARKNESS))
    return np.stack([cv2.Sobel(light, -1, *order, ksize=5) for order in ((1, 0), (0, 1))])
