"""Keep up the full-size texture of a background that is analysed at a smaller size."""

import cv2
import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.masks.small_objects import contrast_limits
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.rendering import Rendering

# The texture is a running mean of about this many pictures, and is known after this many.
PICTURES, LEAST_PICTURES = 10, 3


class FineDetail:
    def __init__(
        self, planes: detail.Detail, setup: ViewSetup, shape: tuple[int, ...], is_new: bool
    ) -> None:
        self._setup = setup
        self._counts = np.full(shape, 0 if is_new else PICTURES, np.float32)
        self._limits: Deferred[np.ndarray] | None = None
        self._half_luma: tuple[Rendering, Deferred[np.ndarray]] | None = None
        self._take(planes)

    def half_luma(self, rendering: Rendering) -> Deferred[np.ndarray]:
        """The background's luma at half size."""
        if not self._half_luma or self._half_luma[0] is not rendering:
            self._half_luma = rendering, Deferred(rendering.half_luma, self._halved)
        return self._half_luma[1]

    def limits(self, noise: PlaceNoise) -> Deferred[np.ndarray]:
        """uint8 at half size: the contrast that a small object needs."""
        if self._limits is None:
            is_unknown = self._counts < LEAST_PICTURES
            self._limits = Deferred(_limits, self._sharpness, noise, is_unknown, self._setup)
        return self._limits

    def forget(self, places: np.ndarray) -> None:
        self._counts[places], self._limits = 0, None

    def rescale(self, factor: float) -> None:
        self._take(tuple(cv2.multiply(plane, (factor,)) for plane in self.planes))

    def learn(self, frame: Frame, pose: Pose, mask: np.ndarray, gain: float, is_due: bool) -> None:
        """When it is due, or some place that is not known yet can be seen."""
        factor = self._setup.factor
        if factor == 1:
            return
        shown = dilated(mask, 2) == 0
        if is_due or (shown & (self._counts < LEAST_PICTURES)).any():
            self._counts = np.minimum(self._counts + shown, PICTURES)
            rates = shown / np.maximum(self._counts, 1)
            picture = detail.registered(frame.picture(), pose, factor)
            self._take(detail.blended(self.planes, picture, rates, gain, factor))

    def release(self) -> None:
        """Free what can be worked out again."""
        self._take(self.planes)

    def _take(self, planes: detail.Detail) -> None:
        self.planes = planes
        self._halved = Deferred(_halved_luma, planes)
        self._sharpness = Deferred(detail.sharpness, planes, self._setup.factor)
        self._limits = self._half_luma = None


def _halved_luma(planes: detail.Detail) -> np.ndarray:
    return shrink(planes[0], 2)


def _limits(
    sharpness: Deferred[np.ndarray], noise: PlaceNoise, is_unknown: np.ndarray, setup: ViewSetup
) -> np.ndarray:
    limits = contrast_limits(sharpness(), noise.deviation)
    limits = cv2.convertScaleAbs(limits, alpha=1 / setup.settings.sensitivity)
    limits[dilated(is_unknown) > 0] = 255  # nothing is found where the texture is not known yet
    times, (height, width) = setup.factor // 2, detail.shapes(*setup.format.shape)[1]
    limits = cv2.resize(limits, None, fx=times, fy=times, interpolation=cv2.INTER_NEAREST)
    return limits[:height, :width]
