"""Frames that a Python program hands over one at a time."""

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.channels import (
    Channels,
    are_sensors,
    channel_names,
    has_channels_last,
    split,
)
from niidmsl_cli.imaging.format import DEFAULT_RATE, Format
from niidmsl_cli.imaging.frame import Frame, Interleaved, as_samples
from niidmsl_cli.media.limits import check_stored_size
from niidmsl_cli.media.source import Footage


class PushedFrames(Footage):
    """The first image settles the format."""

    def __init__(self, first: np.ndarray, bgr: bool, fps: float | None, scale: float) -> None:
        super().__init__("array", "frame")
        self._bgr, self._count = bgr, 0
        self._is_split: bool | None = None
        raster = self._raster(first)
        self._kind = _kind(raster)
        check_stored_size(self.label, *raster.size)
        rate = self._given_or_assumed_rate(fps) if fps else DEFAULT_RATE
        channels = raster.values.shape[2] if isinstance(raster, Interleaved) else 3
        self.is_grey = channels == 1
        self.format = self._scaled(Format(*raster.size, channels, rate, full_range=True), scale)
        if isinstance(raster, Channels):
            self._set_channels(channel_names([None] * len(raster.planes)), [raster])
        self._set_levels(raster, [raster])

    def frame(self, image: np.ndarray, time: float | None, is_frozen: bool) -> Frame:
        raster = self._raster(image)
        if _kind(raster) != self._kind:
            raise InputError(
                f"frame {self._count} is {_kind(raster)} and the first was {self._kind}; "
                "use one Subtractor for each camera"
            )
        seconds = float(self._count / self.format.rate) if time is None else time
        self._count += 1
        return self._frame(self._count - 1, seconds, raster, is_frozen)

    def _raster(self, image: np.ndarray) -> Interleaved | Channels:
        image = np.asarray(image)
        is_image = image.ndim == 2 or (image.ndim == 3 and has_channels_last(image.shape))
        if not is_image or image.size == 0 or image.dtype.kind not in "buif":
            raise InputError(
                "a frame must be a numeric array (height, width) or (height, width, channels), "
                f"not {image.dtype} {image.shape}"
            )
        if self._is_split is None:
            is_colour = self._bgr and image.shape[2:] in ((3,), (4,))
            self._is_split = image.ndim == 3 and not is_colour and are_sensors(image[None])
        if self._is_split:
            return Channels.of(split(image))
        values = as_samples(image)
        # Always a copy: callers reuse their buffers, and past frames are kept for refits.
        is_reversed = self._bgr and values.shape[2] == 3
        return Interleaved(
            cv2.cvtColor(values, cv2.COLOR_BGR2RGB) if is_reversed else values.copy()
        )


def _kind(raster: Interleaved | Channels) -> str:
    planes = raster.planes if isinstance(raster, Channels) else [raster]
    height, width, samples = planes[0].values.shape
    return f"{planes[0].values.dtype} {(height, width, samples * len(planes))}"
