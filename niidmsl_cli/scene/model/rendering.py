"""A background at one moment, and the full-size pictures and masks that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import to_image
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.runs import NO_RUNS, find_runs, painted
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.outline import refine
from niidmsl_cli.scene.model import detail


@dataclass(frozen=True)
class Rendering:
    """In the scene's coordinates. It never changes, so frames and threads may share it."""

    planes: np.ndarray  # at working size
    detail: detail.Detail
    gain: float
    factor: int
    format: Format

    @cached_property
    def image(self) -> np.ndarray:
        """uint8 RGB (h, w, 3)."""
        return to_image(self.planes)

    @cached_property
    def colours(self) -> np.ndarray:
        return cv2.transform(self.image, self.format.to_yuv)

    @cached_property
    def picture(self) -> Picture:
        if self.factor == 1:
            return self.format.picture(self.image)
        return detail.enlarged(self.colours, self.detail, self.gain, self.factor)

    def rgb(self) -> np.ndarray:
        return self.image if self.factor == 1 else self.format.rgb(self.picture)

    def enlarged(self) -> np.ndarray:
        """float32 (channels, H, W), without rounding."""
        format, factor = self.format, self.factor
        planes = self.planes[: format.channels]
        if factor == 1:
            return planes

        def repeated(image: np.ndarray, times: int) -> np.ndarray:
            return image.repeat(times, -2).repeat(times, -1)[..., : format.height, : format.width]

        luma, *chroma = self.detail[: format.channels]
        fine = np.array([luma, *(repeated(plane, 2) for plane in chroma)], np.float32)
        to_rgb = format.to_rgb[: len(fine), : len(fine)] * (self.gain / detail.STEPS)
        return repeated(planes, factor) + np.tensordot(to_rgb.astype(np.float32), fine, 1)

    def half_luma(self, half_detail: Callable[[], np.ndarray]) -> np.ndarray:
        return detail.enlarged_plane(self.colours, 0, half_detail(), self.gain, self.factor // 2)

    def full_size_runs(
        self, coarse: np.ndarray, frame: Frame, pose: Pose, evidence: Evidence
    ) -> np.ndarray:
        """The frame's own mask from `coarse`, which is in the scene's coordinates."""
        format, factor = self.format, self.factor
        if not cv2.hasNonZero(coarse):
            return NO_RUNS
        if factor == 1:
            return find_runs(pose.mask_to_frame(coarse))
        picture = detail.registered(frame.picture(), pose, factor).planes()
        pair, gain = (evidence.whole_frame, self.planes), self.gain / detail.STEPS
        background = self.colours, self.detail[0], gain
        runs = refine(coarse, pair, format.to_yuv, picture, *background, factor)
        if pose.is_still:
            return runs
        return find_runs(pose.mask_to_frame(painted(runs, format.shape), factor))
