"""A background at one moment, and the full-size pictures and masks that follow from it."""

from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from niidmsl_cli.masks.outline import refine
from niidmsl_cli.masks.specks import peak_contrast
from niidmsl_cli.media import Format, Frame, Picture
from niidmsl_cli.scene import detail, registration


@dataclass(frozen=True)
class Backdrop:
    """In the scene's coordinates. It never changes, so frames and threads may share it."""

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

    def enlarged(self, planes: np.ndarray) -> np.ndarray:
        """float32 (channels, H, W) from the `planes` that `image` is the rounding of."""
        format, factor = self.format, self.factor
        planes = planes[: format.channels]
        if factor == 1:
            return planes

        def repeated(image: np.ndarray, times: int) -> np.ndarray:
            return image.repeat(times, -2).repeat(times, -1)[..., : format.height, : format.width]

        luma, *chroma = self.detail[: format.channels]
        fine = np.array([luma, *(repeated(plane, 2) for plane in chroma)], np.float32)
        to_rgb = format.to_rgb[: len(fine), : len(fine)] * (self.gain / detail.STEPS)
        return repeated(planes, factor) + np.tensordot(to_rgb.astype(np.float32), fine, 1)

    def peak_contrast(self, frame: Frame) -> np.ndarray:
        luma, gain = detail.planes_of(frame.picture())[0], self.gain / detail.STEPS
        return peak_contrast(luma, self.colours, self.detail[0], gain, self.factor)

    def full_mask(self, coarse: np.ndarray, frame: Frame, motion: np.ndarray) -> np.ndarray:
        """The frame's own mask from `coarse`, which is in the scene's coordinates."""
        if self.factor == 1:
            return registration.unregistered_mask(coarse, motion)
        if not cv2.hasNonZero(coarse):
            return np.zeros((self.format.height, self.format.width), np.uint8)
        small = registration.registered(self.format.display(frame.pixels(self.factor)), motion)
        small = small if small.shape[2] == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
        gaps = cv2.absdiff(cv2.transform(small, self.format.to_yuv), self.colours)
        contrast = reduce(cv2.add, cv2.split(gaps))
        planes = detail.planes_of(detail.registered(frame.picture(), motion, self.factor))
        gain = self.gain / detail.STEPS
        mask = refine(coarse, contrast, planes, self.colours, self.detail[0], gain, self.factor)
        return registration.unregistered_mask(mask, motion, self.factor)
