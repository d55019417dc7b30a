"""A frame as the tracker looks at it."""

from functools import cached_property

import numpy as np

from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.records import TIME_DECIMALS, Moment


class View:
    """Images have the working size, which is `factor` times smaller than masks."""

    def __init__(self, separation: Separation, factor: int) -> None:
        self.separation, self.factor = separation, factor
        self.pose: Pose = separation.aim
        frame = separation.frame
        self.moment = Moment(frame.number, round(float(frame.time), TIME_DECIMALS))

    @cached_property
    def pixels(self) -> np.ndarray:
        """(h, w, channels) uint8."""
        return np.require(self.separation.frame.shown(self.factor), requirements=["C", "W"])

    @cached_property
    def ground(self) -> np.ndarray:
        """The same of the background."""
        return self.separation.coarse_background()[..., : self.pixels.shape[2]]

    def shift_since(self, pose: Pose, x: float, y: float) -> tuple[float, float]:
        """How far the camera's moves since that pose have carried this point of the mask."""
        if pose == self.pose:
            return 0.0, 0.0
        point = np.array([x / self.factor, y / self.factor, 1])
        dx, dy, _ = self.factor * (self.pose.matrix @ np.linalg.solve(pose.matrix, point) - point)
        return float(dx), float(dy)
