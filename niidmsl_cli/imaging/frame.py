"""One frame, stored as it was decoded and converted only as far as its user asks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.imaging.format import NO_COLOUR, Format, Picture, fit_chroma, rescale
from niidmsl_cli.imaging.resample import resize, shrink
from niidmsl_cli.runtime.deferred import Deferred

# Rounding in a codec or converter moves the chroma of grey footage by this much at most.
GREY_CHROMA_TOLERANCE = 1


class Raster(ABC):
    """Decoded samples at full depth."""

    @property
    def sensors(self) -> Sequence[Raster]:
        return (self,)

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    @abstractmethod
    def is_deep(self) -> bool:
        """Whether samples have more than 8 bits."""

    @abstractmethod
    def has_colour(self) -> bool: ...

    @abstractmethod
    def resized(self, width: int, height: int) -> Raster: ...

    @abstractmethod
    def pixels(self, format: Format, factor: int) -> np.ndarray: ...

    @abstractmethod
    def picture(self, format: Format) -> Picture: ...

    def half_luma(self) -> np.ndarray | None:
        """The picture's luma at half size, if `pixels` makes it on its way."""
        return None


@dataclass(frozen=True)
class Interleaved(Raster):
    """Grey or RGB samples (height, width, 1 or 3) of uint8, uint16 or float32."""

    values: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def is_deep(self) -> bool:
        return self.values.dtype != np.uint8

    def has_colour(self) -> bool:
        first, *others = cv2.split(self.values)
        return any(cv2.norm(first, other, cv2.NORM_INF) > 0 for other in others)

    def resized(self, width: int, height: int) -> Interleaved:
        return Interleaved(resize(self.values, width, height))

    def pixels(self, format: Format, factor: int) -> np.ndarray:
        values = shrink(self.values, factor)
        if values.shape[2] < format.channels:
            return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
        if values.shape[2] > format.channels:
            return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)[:, :, None]
        return np.ascontiguousarray(values)

    def picture(self, format: Format) -> Picture:
        return format.picture(format.display(self.values))


@dataclass
class Planar(Raster):
    """YUV planes of `bits` bits, with one chroma sample per `subsampling` (across, down)."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    subsampling: tuple[int, int]
    bits: int

    def __post_init__(self) -> None:
        self._halved = Deferred(lambda y: shrink(_fetched(y), 2), self.y)

    @property
    def size(self) -> tuple[int, int]:
        return self.y.shape[1], self.y.shape[0]

    @property
    def is_deep(self) -> bool:
        return self.bits > 8

    def has_colour(self) -> bool:
        neutral = NO_COLOUR << (self.bits - 8)
        extremes = [*cv2.minMaxLoc(self.u)[:2], *cv2.minMaxLoc(self.v)[:2]]
        return max(abs(value - neutral) for value in extremes) > GREY_CHROMA_TOLERANCE

    def resized(self, width: int, height: int) -> Planar:
        # Chroma that has a sample for every new pixel keeps them all.
        has_enough = self.u.shape[1] >= width and self.u.shape[0] >= height
        across, down = (1, 1) if has_enough else self.subsampling
        u, v = (
            resize(plane, -(-width // across), -(-height // down)) for plane in (self.u, self.v)
        )
        return Planar(resize(self.y, width, height), u, v, (across, down), self.bits)

    def pixels(self, format: Format, factor: int) -> np.ndarray:
        y = shrink(self.y, factor) if factor % 2 else shrink(self._halved(), factor // 2)
        to_rgb = self._to_rgb(format)
        if format.channels == 1:
            gain = to_rgb[0, 0]
            black = format.black << (self.bits - 8)
            return rescale(y, gain, -gain * black, -1)[:, :, None]
        return cv2.transform(cv2.merge([y, *self._chroma(factor)]), to_rgb)

    def picture(self, format: Format) -> Picture:
        u, v = self._chroma(2)
        if not self.is_deep:
            return Picture(self.y, u, v)
        low = format.levels[0]
        luma_gain = self._to_rgb(format)[0, 0]
        gain = luma_gain * format.display_gain / format.to_rgb[0, 0]
        black = (format.black << (self.bits - 8)) + low / luma_gain
        neutral = NO_COLOUR << (self.bits - 8)
        u, v = (rescale(plane, gain, NO_COLOUR - gain * neutral, cv2.CV_8U) for plane in (u, v))
        return Picture(rescale(self.y, gain, format.black - gain * black, cv2.CV_8U), u, v)

    def half_luma(self) -> np.ndarray | None:
        return None if self.is_deep else self._halved()

    def _chroma(self, factor: int) -> list[np.ndarray]:
        width, height = (-(-side // factor) for side in self.size)
        return [
            fit_chroma(_fetched(plane), self.subsampling, factor, width, height)
            for plane in (self.u, self.v)
        ]

    def _to_rgb(self, format: Format) -> np.ndarray:
        """The affine map to RGB that runs from 0 to 2 ** bits - 1."""
        if not self.is_deep:
            return format.to_rgb
        unit = 1 << (self.bits - 8)
        stretch = 1 if format.full_range else ((1 << self.bits) - 1) / (255 * unit)
        return format.to_rgb * [1, 1, 1, unit] * stretch


class Frame:
    """A numbered frame. Any thread may use it; the arrays it returns are shared, so read only."""

    def __init__(self, number: int, time: float, raster: Raster, format: Format) -> None:
        self.number = number
        self.time = time  # Seconds from the start of the source.
        self.format = format  # Its levels are this frame's; a stream's may change.
        self._raster = raster
        self._pixels: dict[int, np.ndarray] = {}
        self._picture: Picture | None = None
        pairs = zip(raster.sensors, format.views.values(), strict=False)
        self._channels = [Frame(number, time, *pair) for pair in pairs]

    @property
    def sensors(self) -> list[Frame]:
        """A grey frame for each channel that is a sensor of its own; otherwise just this frame."""
        return self._channels or [self]

    def pixels(self, factor: int = 1) -> np.ndarray:
        """RGB or grey (ceil(H / factor), ceil(W / factor), channels), averaged, at full depth."""
        if factor not in self._pixels:
            self._pixels[factor] = self._raster.pixels(self.format, factor)
        return self._pixels[factor]

    def shown(self, factor: int = 1) -> np.ndarray:
        """`pixels` as uint8 on the display scale."""
        return self.format.display(self.pixels(factor))

    def picture(self) -> Picture:
        """The frame at full size; for 8-bit 4:2:0 video, the decoder's own planes."""
        if self._picture is None:
            self._picture = self._raster.picture(self.format)
        return self._picture

    def half_luma(self) -> np.ndarray:
        """The picture's luma, averaged over 2x2 pixels."""
        known = self._raster.half_luma()
        return shrink(self.picture().y, 2) if known is None else known


def as_samples(image: np.ndarray) -> np.ndarray:
    """Any numeric image as finite uint8, uint16 or float32 (height, width, 1 or 3)."""
    image = np.atleast_3d(image)
    image = image[:, :, : 3 if image.shape[2] >= 3 else 1]
    if image.dtype == np.bool_:
        return image * np.uint8(255)
    if image.dtype.kind == "u" and image.dtype.itemsize <= 2:
        return np.ascontiguousarray(image, image.dtype.newbyteorder("="))
    image = np.ascontiguousarray(image, np.float32)
    finite = np.isfinite(image)
    if finite.all():
        return image
    return np.where(finite, image, np.median(image[finite]) if finite.any() else np.float32(0))


def _fetched(plane: np.ndarray) -> np.ndarray:
    """Bring a plane into the cache. Shrinking it straight from memory takes twice as long."""
    cv2.sumElems(plane)
    return plane
