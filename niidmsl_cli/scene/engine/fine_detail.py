"""Keep up the full-size texture of a background that is analysed at a smaller size."""

import cv2
import numpy as np

from niidmsl_cli.masks import specks
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.media import Frame
from niidmsl_cli.scene import detail
from niidmsl_cli.scene.engine.camera import Camera

# The texture is a running mean of about this many pictures.
PICTURES = 10


class FineDetail:
    def __init__(
        self, planes: detail.Detail, camera: Camera, shape: tuple[int, ...], is_new: bool
    ) -> None:
        self.planes, self._camera = planes, camera
        self._sightings = np.full(shape, 0 if is_new else PICTURES, np.float32)
        self._limits: np.ndarray | None = None

    def limits(self, noise: PlaceNoise) -> np.ndarray:
        """The contrast that a speck needs. None is found where the texture is not known yet."""
        if self._limits is None:
            sharpness = detail.sharpness(self.planes, self._camera.factor)
            limits = specks.speck_limits(sharpness, noise.deviation)
            limits[dilated(self._sightings < 3) > 0] = np.inf
            self._limits = limits / np.float32(self._camera.settings.sensitivity)
        return self._limits

    def forget(self, places: np.ndarray) -> None:
        self._sightings[places], self._limits = 0, None

    def rescale(self, factor: float) -> None:
        self.planes = tuple(cv2.multiply(plane, (factor,)) for plane in self.planes)

    def learn(
        self, frame: Frame, motion: np.ndarray, mask: np.ndarray, gain: float, is_due: bool
    ) -> None:
        """When it is due, or some place that is not known yet can be seen."""
        factor = self._camera.factor
        if factor == 1:
            return
        shown = dilated(mask, 2) == 0
        if is_due or (shown & (self._sightings < 3)).any():
            self._sightings = np.minimum(self._sightings + shown, PICTURES)
            rates = shown / np.maximum(self._sightings, 1)
            picture = detail.registered(frame.picture(), motion, factor)
            self.planes = detail.blended(self.planes, picture, rates, gain, factor)
            self._limits = None
