"""Footage whose channels are separate sensors, and the false-colour picture that shows them."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Interleaved, Raster, as_samples

# In no colour picture does one of red, green and blue span this many times another's range.
UNLIKE_RANGES = 4


@dataclass(frozen=True)
class Channels(Raster):
    """Grey rasters of the same pixels. Its own pixels are their composite."""

    planes: tuple[Interleaved, ...]

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> Channels:
        """Microscopes export a channel tinted, so a colour image counts by its brightest value."""
        return cls(tuple(Interleaved(one.max(axis=2, keepdims=True)) for one in images))

    @property
    def sensors(self) -> tuple[Interleaved, ...]:
        return self.planes

    @property
    def size(self) -> tuple[int, int]:
        return self.planes[0].size

    @property
    def is_deep(self) -> bool:
        return False

    def has_colour(self) -> bool:
        return True

    def resized(self, width: int, height: int) -> Channels:
        return Channels(tuple(plane.resized(width, height) for plane in self.planes))

    def pixels(self, format: Format, factor: int) -> np.ndarray:
        pairs = zip(self.planes, format.views.values(), strict=True)
        return composite([view.display(plane.pixels(view, factor)) for plane, view in pairs])

    def picture(self, format: Format) -> Picture:
        return format.picture(self.pixels(format, 1))


def composite(images: Sequence[np.ndarray]) -> np.ndarray:
    """uint8 RGB from the first plane of each channel's uint8 image (h, w, planes)."""
    return cv2.transform(cv2.merge([image[:, :, 0] for image in images]), tints(len(images)))


@cache
def tints(count: int) -> np.ndarray:
    """(3, count): hues spread evenly from green, dimmed so that their sum never clips."""
    hues = np.array([colorsys.hsv_to_rgb((1 / 3 + n / count) % 1, 1, 1) for n in range(count)]).T
    return (hues / hues.sum(axis=1, keepdims=True)).astype(np.float32)


def with_levels(format: Format, levels: Sequence[tuple[float, float]]) -> Format:
    """With these levels for each of its sensors."""
    sensors = [replace(one, levels=own) for one, own in zip(format.sensors, levels, strict=True)]
    if not format.views:
        return sensors[0]
    return replace(format, views=dict(zip(format.views, sensors, strict=True)))


def channel_names(stated: Sequence[str | None]) -> tuple[str, ...]:
    """Fit for file names. Unless every channel has a name of its own, they are numbered from 1."""
    names = [re.sub(r"[^\w+-]+", "_", name or "").strip("_")[:40] for name in stated]
    if all(names) and len({name.casefold() for name in names}) == len(names):
        return tuple(names)
    return tuple(f"c{number}" for number in range(1, len(names) + 1))


def split(image: np.ndarray) -> list[np.ndarray]:
    """Each channel of an image (height, width, channels), in the form `as_samples` gives."""
    return [as_samples(plane) for plane in np.moveaxis(np.atleast_3d(image), 2, 0)]


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether a shape can end in (height, width, channels), and is not (channels, h, w)."""
    return shape[-1] <= max(4, min(shape[-3:-1]) - 1)


def are_sensors(frames: np.ndarray) -> bool:
    """Whether the last axis of a few frames (n, h, w, channels) is neither grey, RGB nor RGBA."""
    count = frames.shape[3]
    if count not in (3, 4):
        return count > 1
    is_bytes = frames.dtype.itemsize == 1
    if count == 4:
        fourth = frames[..., 3]
        # Transparency is flat, or in an 8-bit picture at least the same throughout.
        if np.any(fourth != (fourth[0] if is_bytes else fourth.flat[0])):
            return True
    if is_bytes:
        return False
    ranges = np.ptp(np.concatenate([as_samples(frame) for frame in frames]), axis=(0, 1))
    return bool(ranges.max() > UNLIKE_RANGES * float(ranges.min()))
