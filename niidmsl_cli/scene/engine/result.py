"""One frame's result by the default method. Full-size pictures are made only if asked for."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from niidmsl_cli.masks.decision import agreeing
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.media import Frame, Picture
from niidmsl_cli.scene import detail, registration
from niidmsl_cli.scene.backdrop import Backdrop
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.planes import WHITE, largest_channel, to_planes
from niidmsl_cli.solver import Mixture


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: Frame
    mask: np.ndarray
    coarse_mask: np.ndarray
    scene: int | None
    noise: dict[str, Mixture]
    _places: PlaceNoise
    _probability: np.ndarray  # at working size, in the scene's coordinates
    _backdrop: Backdrop
    _motion: np.ndarray
    _planes: np.ndarray  # the backdrop's image before rounding

    def with_masks(
        self, mask: np.ndarray, coarse: np.ndarray, probability: np.ndarray, camera: Camera
    ) -> "FrameResult":
        """With what several views have decided, in the frame's coordinates."""
        if camera.roi is not None:
            mask, coarse = mask & camera.roi, coarse & camera.region
            probability = probability & camera.region
        probability = registration.registered(probability, self._motion)
        return replace(self, mask=mask, coarse_mask=coarse, _probability=probability)

    def place_weights(self) -> np.ndarray:
        height, width = self.coarse_mask.shape
        weights = self._places.weights[: self._backdrop.format.channels]
        return weights.repeat(2, axis=2).repeat(2, axis=3)[:, :, :height, :width]

    def probability(self) -> np.ndarray:
        factor, (height, width) = self._backdrop.factor, self.mask.shape
        coarse = registration.unregistered(self._probability, self._motion)
        return agreeing(cv2.resize(coarse, None, fx=factor, fy=factor)[:height, :width], self.mask)

    def difference(self) -> np.ndarray:
        backdrop = self._backdrop
        seen = to_planes(self.frame.pixels(backdrop.factor), backdrop.format)
        seen -= registration.unregistered(backdrop.image, self._motion).transpose(2, 0, 1)
        return seen[: backdrop.format.channels]

    def background(self) -> Picture:
        backdrop = self._backdrop
        if self._motion is registration.STILL:
            return backdrop.picture
        if backdrop.factor == 1:
            return backdrop.format.picture(registration.unregistered(backdrop.image, self._motion))
        return detail.unregistered(backdrop.picture, self._motion, backdrop.factor)

    def background_image(self) -> np.ndarray:
        return registration.unregistered(self._backdrop.rgb(), self._motion, self._backdrop.factor)

    def background_values(self) -> np.ndarray:
        format, factor = self._backdrop.format, self._backdrop.factor
        planes = self._backdrop.enlarged(self._planes)
        shown = np.stack([registration.unregistered(one, self._motion, factor) for one in planes])
        values = format.values(shown)
        # The model stops at white, so only the frame can tell how bright a hot pixel is.
        is_beyond = (shown > WHITE - 0.5) & (self.mask == 0)
        seen = self.frame.pixels().transpose(2, 0, 1)
        return np.maximum(values, seen, out=values, where=is_beyond)

    def residual(self) -> np.ndarray:
        format = self._backdrop.format
        known = self.background_image()[:, :, : format.channels]
        return largest_channel(cv2.absdiff(format.display(self.frame.pixels()), known))
