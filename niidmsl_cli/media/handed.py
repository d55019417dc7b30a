"""Frames that a Python program hands over one at a time."""

from dataclasses import replace

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.format import DEFAULT_RATE, Format
from niidmsl_cli.media.frame import Frame, Interleaved
from niidmsl_cli.media.limits import check_stored_size
from niidmsl_cli.media.source import Footage
from niidmsl_cli.media.stills import as_samples


class HandedFrames(Footage):
    """The first image settles the format."""

    def __init__(self, first: np.ndarray, bgr: bool, fps: float | None, scale: float) -> None:
        super().__init__("array", "frame")
        self._bgr, self._count = bgr, 0
        raster = self._raster(first)
        self._kind = raster.values.shape, raster.values.dtype
        check_stored_size(self.label, *raster.size)
        rate = self._given_or_assumed_rate(fps) if fps else DEFAULT_RATE
        stored = Format(*raster.size, raster.values.shape[2], full_range=True)
        self.format = self._scaled(replace(stored, rate=rate), scale)
        self._set_levels(raster, [raster])

    def frame(self, image: np.ndarray, time: float | None) -> Frame:
        raster = self._raster(image)
        shape, kind = self._kind
        if (raster.values.shape, raster.values.dtype) != self._kind:
            raise InputError(
                f"frame {self._count} is {raster.values.dtype} {raster.values.shape} and the first "
                f"was {kind} {shape}; use one Subtractor for each camera"
            )
        seconds = float(self._count / self.format.rate) if time is None else time
        self._count += 1
        return self._frame(self._count - 1, seconds, raster)

    def _raster(self, image: np.ndarray) -> Interleaved:
        image = np.asarray(image)
        is_image = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))
        if not is_image or image.size == 0 or image.dtype.kind not in "buif":
            raise InputError(
                "a frame must be a numeric array (height, width) or (height, width, 1, 3 or 4), "
                f"not {image.dtype} {image.shape}"
            )
        values = as_samples(image)
        # Always a copy: callers reuse their buffers, and past frames are kept for refits.
        is_reversed = self._bgr and values.shape[2] == 3
        return Interleaved(
            cv2.cvtColor(values, cv2.COLOR_BGR2RGB) if is_reversed else values.copy()
        )
