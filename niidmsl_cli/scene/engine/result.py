"""One frame's result by the default method. Its masks and pictures are made when asked for."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import WHITE, largest_channel, to_planes
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.imaging.runs import find_runs, painted
from niidmsl_cli.masks.decision import agreeing
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.runtime.deferred import Deferred, ready
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.rendering import Rendering
from niidmsl_cli.solver import Mixture


class Masks:
    """What was decided about a frame, within the region of interest."""

    def __init__(
        self, runs: np.ndarray, coarse: np.ndarray, probability: np.ndarray, setup: ViewSetup
    ) -> None:
        """`runs` and `coarse` are in the frame's coordinates, and `probability` in the scene's."""
        shape = setup.format.shape
        if setup.roi is not None:
            runs = find_runs(painted(runs, shape) & setup.roi) if len(runs) else runs
            coarse, probability = coarse & setup.region, probability & setup.region
        self.runs, self.coarse, self.probability = runs, coarse, probability
        self.full_size = ready(coarse) if setup.factor == 1 else Deferred(painted, runs, shape)


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: Frame
    scene: int | None
    noise: dict[str, Mixture]
    _places: PlaceNoise
    _masks: Deferred[Masks]
    _rendering: Rendering
    _pose: Pose
    _nudges: Pose = STILL

    @property
    def aim(self) -> Pose:
        return self._pose.after(self._nudges)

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
        self, runs: np.ndarray, coarse: np.ndarray, probability: np.ndarray, setup: ViewSetup
    ) -> FrameResult:
        """With what several views have decided, in the frame's coordinates."""
        probability = self._pose.to_scene(probability)
        return replace(self, _masks=ready(Masks(runs, coarse, probability, setup)))

    def place_weights(self) -> np.ndarray:
        return self._places.weights

    def probability(self) -> np.ndarray:
        factor, (height, width) = self._rendering.factor, self.mask.shape
        coarse = self._pose.to_frame(self._masks().probability)
        return agreeing(cv2.resize(coarse, None, fx=factor, fy=factor)[:height, :width], self.mask)

    def difference(self) -> np.ndarray:
        rendering = self._rendering
        seen = to_planes(self.frame.pixels(rendering.factor), rendering.format)
        for plane, known in zip(seen, cv2.split(self.coarse_background()), strict=True):
            plane -= known
        return seen[: rendering.format.channels]

    def coarse_background(self) -> np.ndarray:
        return self._pose.to_frame(self._rendering.image)

    def background(self) -> Picture:
        rendering = self._rendering
        if self._pose.is_still:
            return rendering.picture
        if rendering.factor == 1:
            return rendering.format.picture(self.coarse_background())
        return detail.unregistered(rendering.picture, self._pose, rendering.factor)

    def background_image(self) -> np.ndarray:
        return self._pose.to_frame(self._rendering.rgb(), self._rendering.factor)

    def background_values(self) -> np.ndarray:
        format, factor = self._rendering.format, self._rendering.factor
        planes = self._rendering.enlarged()
        shown = np.stack([self._pose.to_frame(one, factor) for one in planes])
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
