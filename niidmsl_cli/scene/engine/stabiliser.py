"""Follow a camera that shakes or has been moved, for as long as it shows one scene."""

import cv2

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import to_grey
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.scene.engine.background import Background, Sighting
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.model.fitted import Scene

# A move of the camera is believed if undoing it leaves at most this share of the residual.
UNEXPLAINED = 0.7


class Stabiliser:
    """Registration costs time and sharpness, so it is off until it explains something."""

    def __init__(self, background: Background, setup: ViewSetup) -> None:
        self.background, self._setup = background, setup
        self.is_on = False
        self.rested = 0  # frames for which the camera has kept its present position
        self.moves = 0
        self._pose = self._resting_at = STILL
        self._landmarks: tuple[Scene, registration.Landmarks] | None = None

    def observe(self, frame: Frame) -> Sighting:
        """A frame in which the landmarks are lost keeps the last pose."""
        if self.is_on or self.background.scene.shakes:
            pose = self._find(frame, expected=True)
            self._pose = self._pose if pose is None else pose
            self.rested += 1
            if self._pose.shift(self.background.shape, self._resting_at) > registration.LEAST_SHIFT:
                self._resting_at, self.rested, self.moves = self._pose, 0, self.moves + 1
        return self.background.observe(frame, self._pose)

    def try_pose(self, seen: Sighting) -> Sighting:
        """The frame registered, if a pose of the camera explains much of what differs."""
        pose = self._find(seen.frame, expected=False) if seen.pose.is_still else None
        if pose is None or pose.is_still:
            return seen
        moved = self.background.observe(seen.frame, pose)
        left, before = (cv2.norm(one.evidence.residual, cv2.NORM_L1) for one in (moved, seen))
        if left > UNEXPLAINED * before:
            return seen
        self.is_on, self._pose, self._resting_at, self.rested = True, pose, pose, 0
        return moved

    def is_far(self, times: int = 1) -> bool:
        """Whether the camera's move, made so many times, would leave the scene."""
        pose = self._pose
        return not pose.is_still and registration.is_far(pose, self.background.shape, times)

    def _find(self, frame: Frame, expected: bool) -> Pose | None:
        scene, format, factor = self.background.scene, self._setup.format, self._setup.factor
        if not self._landmarks or self._landmarks[0] is not scene:
            grey = cv2.cvtColor(self.background.typical_rendering().image, cv2.COLOR_RGB2GRAY)
            self._landmarks = scene, registration.Landmarks(grey)
        return self._landmarks[1].pose(to_grey(frame.pixels(factor), format), expected)
