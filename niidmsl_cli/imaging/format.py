"""What a source's frames look like, and conversion between RGB and their YUV planes."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import cv2
import numpy as np

from niidmsl_cli.imaging.resample import pad_to_multiple, resize, shrink

DEFAULT_RATE = Fraction(25)
EIGHT_BIT = (0.0, 255.0)
NO_COLOUR = 128

# Codes of ITU-T H.273, which FFmpeg uses too.
BT709, UNSPECIFIED, BT601 = 1, 2, 6
RED_AND_BLUE_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


@dataclass(frozen=True)
class Picture:
    """8-bit 4:2:0 planes in a `Format`'s colours. Rows may be strided; never write to them."""

    y: np.ndarray  # (height, width)
    u: np.ndarray  # (ceil(height / 2), ceil(width / 2))
    v: np.ndarray

    @classmethod
    def grey(cls, y: np.ndarray) -> Picture:
        chroma = np.full(((y.shape[0] + 1) // 2, (y.shape[1] + 1) // 2), NO_COLOUR, np.uint8)
        return cls(y, chroma, chroma)

    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Contiguous and read-only, so that every source shares one compiled kernel."""
        y, u, v = (np.ascontiguousarray(plane).view() for plane in (self.y, self.u, self.v))
        y.flags.writeable = u.flags.writeable = v.flags.writeable = False
        return y, u, v


@dataclass(frozen=True)
class Format:
    """Frames as they are delivered: upright, and after `--scale`."""

    width: int
    height: int
    channels: int = 3
    rate: Fraction = DEFAULT_RATE
    pixel_aspect: Fraction = Fraction(1)
    matrix: int = BT601
    full_range: bool = False
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    levels: tuple[float, float] = EIGHT_BIT  # The input values shown as black and white.
    scale: float = 1.0  # Delivered pixels per pixel of the input.
    pixel_size: tuple[float, float] | None = None  # Micrometres across and down, if known.
    # Channels that are separate sensors, by name. This format is then that of their composite.
    views: dict[str, Format] = field(default_factory=dict, hash=False)

    @property
    def sensors(self) -> list[Format]:
        """The format of each of a frame's `sensors`."""
        return list(self.views.values()) or [self]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def black(self) -> int:
        """Luma of black in a `Picture`."""
        return 0 if self.full_range else 16

    @property
    def display_gain(self) -> float:
        """Grey levels of the 0-255 display scale to one unit of the input."""
        return 255 / (self.levels[1] - self.levels[0])

    @cached_property
    def to_yuv(self) -> np.ndarray:
        """The affine map (3, 4) from 0-255 RGB to the values in a `Picture`."""
        red, blue = RED_AND_BLUE_WEIGHTS.get(self.matrix, RED_AND_BLUE_WEIGHTS[BT601])
        luma = np.array([red, 1 - red - blue, blue])
        luma_span, chroma_span = (255, 255) if self.full_range else (219, 224)
        rows = [
            luma * luma_span,
            ([0, 0, 1] - luma) / (2 - 2 * blue) * chroma_span,
            ([1, 0, 0] - luma) / (2 - 2 * red) * chroma_span,
        ]
        return np.column_stack([np.array(rows) / 255, [self.black, NO_COLOUR, NO_COLOUR]])

    @cached_property
    def to_rgb(self) -> np.ndarray:
        """The inverse of `to_yuv`."""
        return np.linalg.inv(np.vstack([self.to_yuv, [0, 0, 0, 1]]))[:3]

    def display(self, pixels: np.ndarray) -> np.ndarray:
        """Input values as uint8, with `levels` at 0 and 255."""
        if pixels.dtype == np.uint8 and self.levels == EIGHT_BIT:
            return pixels
        return rescale(pixels, self.display_gain, -self.levels[0] * self.display_gain, cv2.CV_8U)

    def values(self, shown: np.ndarray) -> np.ndarray:
        """The inverse of `display`, for float32 and without rounding."""
        return shown / np.float32(self.display_gain) + np.float32(self.levels[0])

    def picture(self, rgb: np.ndarray) -> Picture:
        """Planes of a uint8 image (h, w, 1 or 3) of any size."""
        height, width, channels = rgb.shape
        if channels == 1:
            grey = rgb[:, :, 0]
            if not self.full_range:
                grey = rescale(grey, 219 / 255, self.black, cv2.CV_8U)
            return Picture.grey(grey)
        y, u, v = cv2.split(cv2.transform(pad_to_multiple(rgb, 2), self.to_yuv))
        return Picture(y[:height, :width], shrink(u, 2), shrink(v, 2))

    def rgb(self, picture: Picture) -> np.ndarray:
        """The uint8 image (h, w, 3) that a picture of any size shows."""
        height, width = picture.y.shape
        u, v = (fit_chroma(plane, (2, 2), 1, width, height) for plane in (picture.u, picture.v))
        return cv2.transform(cv2.merge([picture.y, u, v]), self.to_rgb)


def rescale(image: np.ndarray, gain: float, offset: float, depth: int) -> np.ndarray:
    """`image * gain + offset`, rounded and clipped to an OpenCV depth."""
    return cv2.addWeighted(image, gain, image, 0, offset, dtype=depth).reshape(image.shape)


def fit_chroma(
    plane: np.ndarray, subsampling: tuple[int, int], factor: int, width: int, height: int
) -> np.ndarray:
    """Resample a chroma plane to lie on luma that was shrunk by `factor` to `width` x `height`."""
    across, down = subsampling
    coarser = max(subsampling)
    if factor % coarser == 0:
        plane = pad_to_multiple(plane, coarser // min(subsampling))
        square = plane.shape[1] * across // coarser, plane.shape[0] * down // coarser
        return shrink(resize(plane, *square), factor // coarser)[:height, :width]
    if factor > 2 * min(subsampling):
        plane = cv2.blur(plane, (factor // across | 1, factor // down | 1))
    plane = pad_to_multiple(plane, factor)
    size = plane.shape[1] * across // factor, plane.shape[0] * down // factor
    # To enlarge, samples are repeated, as FFmpeg does: an object's colour then spreads least.
    method = cv2.INTER_NEAREST if factor < coarser else cv2.INTER_LINEAR
    return cv2.resize(plane, size, interpolation=method)[:height, :width]
