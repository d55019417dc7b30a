"""One frame's result by the default method. Full-size pictures are made only if asked for."""

from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from niidmsl_cli.masks.outline import refine
from niidmsl_cli.masks.specks import peak_contrast
from niidmsl_cli.media import Format, Frame, Picture
from niidmsl_cli.scene import detail, shake
from niidmsl_cli.scene.planes import to_planes


@dataclass(frozen=True)
class Backdrop:
    """A background at one moment, in the model's coordinates."""

    image: np.ndarray  # uint8 RGB (h, w, 3), at working size
    detail: detail.Detail
    gain: float
    factor: int
    format: Format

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

    def peak_contrast(self, frame: Frame) -> np.ndarray:
        luma, gain = detail.planes_of(frame.picture())[0], self.gain / detail.STEPS
        return peak_contrast(luma, self.colours, self.detail[0], gain, self.factor)

    def full_mask(self, coarse: np.ndarray, frame: Frame, motion: np.ndarray) -> np.ndarray:
        """The frame's own mask from `coarse`, which is in the model's coordinates."""
        mask = coarse
        if self.factor > 1 and not cv2.hasNonZero(coarse):
            return np.zeros((self.format.height, self.format.width), np.uint8)
        if self.factor > 1:
            small = shake.steadied(self.format.display(frame.pixels(self.factor)), motion)
            small = small if small.shape[2] == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
            gaps = cv2.absdiff(cv2.transform(small, self.format.to_yuv), self.colours)
            contrast = reduce(cv2.add, cv2.split(gaps))
            planes = detail.planes_of(detail.steadied(frame.picture(), motion, self.factor))
            gain = self.gain / detail.STEPS
            mask = refine(coarse, contrast, planes, self.colours, self.detail[0], gain, self.factor)
        return shaken_mask(mask, motion, self.factor)


def shaken_mask(mask: np.ndarray, motion: np.ndarray, scale: int = 1) -> np.ndarray:
    if motion is shake.STILL:
        return mask
    return cv2.threshold(shake.shaken(mask, motion, scale), 127, 255, cv2.THRESH_BINARY)[1]


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: Frame
    mask: np.ndarray
    coarse_mask: np.ndarray
    _backdrop: Backdrop
    _motion: np.ndarray

    def difference(self) -> np.ndarray:
        backdrop = self._backdrop
        seen = to_planes(self.frame.pixels(backdrop.factor), backdrop.format)
        seen -= shake.shaken(backdrop.image, self._motion).transpose(2, 0, 1)
        return seen[: backdrop.format.channels]

    def background(self) -> Picture:
        backdrop = self._backdrop
        if self._motion is shake.STILL:
            return backdrop.picture
        if backdrop.factor == 1:
            return backdrop.format.picture(shake.shaken(backdrop.image, self._motion))
        return detail.shaken(backdrop.picture, self._motion, backdrop.factor)

    def residual(self) -> np.ndarray:
        backdrop, format = self._backdrop, self._backdrop.format
        known = shake.shaken(backdrop.rgb(), self._motion, backdrop.factor)
        gaps = cv2.absdiff(format.display(self.frame.pixels()), known[:, :, : format.channels])
        return reduce(cv2.max, cv2.split(gaps))
