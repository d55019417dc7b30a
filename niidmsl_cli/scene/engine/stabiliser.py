"""Follow a camera that shakes or has been moved, for as long as it shows one scene."""

import cv2
import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import to_grey
from niidmsl_cli.imaging.registration import STILL
from niidmsl_cli.scene.engine.background import Background, Observation
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import MANY


class Stabiliser:
    """Registration costs time and sharpness, so it is off until it explains something."""

    def __init__(self, background: Background, camera: Camera) -> None:
        self.background, self._camera = background, camera
        self.is_on = False
        self.rested = 0  # frames for which the camera has kept its present position
        self.moves = 0
        self._motion = self._resting_at = STILL
        self._landmarks: tuple[Scene, registration.Landmarks] | None = None

    def observe(self, frame: Frame) -> Observation:
        """A frame in which the landmarks are lost keeps the last motion."""
        if self.is_on or self.background.scene.shakes:
            motion = self._find(frame, expected=True)
            self._motion = self._motion if motion is None else motion
            step = self._motion - self._resting_at + STILL
            self.rested += 1
            if registration.shift(step, self.background.shape) > registration.LEAST_SHIFT:
                self._resting_at, self.rested, self.moves = self._motion, 0, self.moves + 1
        return self.background.observe(frame, self._motion)

    def try_motion(self, seen: Observation) -> Observation:
        """The frame registered, if a motion of the camera explains much of what differs."""
        motion = self._find(seen.frame, expected=False) if seen.motion is STILL else None
        if motion is None or motion is STILL:
            return seen
        moved = self.background.observe(seen.frame, motion)
        left, before = (cv2.norm(one.evidence.residual, cv2.NORM_L1) for one in (moved, seen))
        if left > (1 - MANY) * before:
            return seen
        self.is_on, self._motion, self._resting_at, self.rested = True, motion, motion, 0
        return moved

    def is_far(self) -> bool:
        """A picture that drifts from its first frames on is a pan too, and no scene."""
        times = 4 if self.background.is_warming_up else 1
        return self._motion is not STILL and registration.is_far(
            self._motion, self.background.shape, times
        )

    def _find(self, frame: Frame, expected: bool) -> np.ndarray | None:
        scene, format, factor = self.background.scene, self._camera.format, self._camera.factor
        if not self._landmarks or self._landmarks[0] is not scene:
            grey = cv2.cvtColor(self.background.typical_image(), cv2.COLOR_RGB2GRAY)
            self._landmarks = scene, registration.Landmarks(grey)
        return self._landmarks[1].motion(to_grey(frame.pixels(factor), format), expected)
