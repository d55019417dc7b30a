"""One frame's result by the default method. Its masks and pictures are made when asked for."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.format import Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import WHITE, largest_channel, to_planes
from niidmsl_cli.imaging.runs import find_runs, painted
from niidmsl_cli.masks.decision import agreeing
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.runtime.deferred import Deferred, ready
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.rendering import Rendering
from niidmsl_cli.solver import Mixture


class Masks:
    """What was decided about a frame, within the region of interest."""

    def __init__(
        self, runs: np.ndarray, coarse: np.ndarray, probability: np.ndarray, camera: Camera
    ) -> None:
        """`runs` and `coarse` are in the frame's coordinates, and `probability` in the scene's."""
        shape = camera.format.shape
        if camera.roi is not None:
            runs = find_runs(painted(runs, shape) & camera.roi) if len(runs) else runs
            coarse, probability = coarse & camera.region, probability & camera.region
        self.runs, self.coarse, self.probability = runs, coarse, probability
        self.full_size = ready(coarse) if camera.factor == 1 else Deferred(painted, runs, shape)


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: Frame
    scene: int | None
    noise: dict[str, Mixture]
    _places: PlaceNoise
    _masks: Deferred[Masks]
    _rendering: Rendering
    _motion: np.ndarray

    @property
    def runs(self) -> np.ndarray:
        return self._masks().runs

    @property
    def mask(self) -> np.ndarray:
        return self._masks().full_size()

    @property
    def coarse_mask(self) -> np.ndarray:
        return self._masks().coarse

    def with_masks(
        self, runs: np.ndarray, coarse: np.ndarray, probability: np.ndarray, camera: Camera
    ) -> "FrameResult":
        """With what several views have decided, in the frame's coordinates."""
        probability = registration.registered(probability, self._motion)
        return replace(self, _masks=ready(Masks(runs, coarse, probability, camera)))

    def place_weights(self) -> np.ndarray:
        return self._places.weights

    def probability(self) -> np.ndarray:
        factor, (height, width) = self._rendering.factor, self.mask.shape
        coarse = registration.unregistered(self._masks().probability, self._motion)
        return agreeing(cv2.resize(coarse, None, fx=factor, fy=factor)[:height, :width], self.mask)

    def difference(self) -> np.ndarray:
        rendering = self._rendering
        seen = to_planes(self.frame.pixels(rendering.factor), rendering.format)
        for plane, known in zip(seen, cv2.split(self.coarse_background()), strict=True):
            plane -= known
        return seen[: rendering.format.channels]

    def coarse_background(self) -> np.ndarray:
        return registration.unregistered(self._rendering.image, self._motion)

    def background(self) -> Picture:
        rendering = self._rendering
        if self._motion is registration.STILL:
            return rendering.picture
        if rendering.factor == 1:
            return rendering.format.picture(self.coarse_background())
        return detail.unregistered(rendering.picture, self._motion, rendering.factor)

    def background_image(self) -> np.ndarray:
        return registration.unregistered(
            self._rendering.rgb(), self._motion, self._rendering.factor
        )

    def background_values(self) -> np.ndarray:
        format, factor = self._rendering.format, self._rendering.factor
        planes = self._rendering.enlarged()
        shown = np.stack([registration.unregistered(one, self._motion, factor) for one in planes])
        values = format.values(shown)
        # The model stops at white, so only the frame can tell how bright a hot pixel is.
        is_beyond = (shown > WHITE - 0.5) & (self.mask == 0)
        seen = self.frame.pixels().transpose(2, 0, 1)
        return np.maximum(values, seen, out=values, where=is_beyond)

    def residual(self) -> np.ndarray:
        format = self._rendering.format
        if self._rendering.factor > 1:
            return detail.residual(self.frame.picture(), self.background(), format)
        known = self.background_image()[:, :, : format.channels]
        return largest_channel(cv2.absdiff(format.display(self.frame.pixels()), known))
