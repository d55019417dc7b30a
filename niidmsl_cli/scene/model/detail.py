"""The fine texture of a large frame's background, which the working size cannot hold.

Detail is a YUV picture less its mean over each working pixel, at unit gain, in int16.
"""

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.kernels.arrays import Bytes2, Floats2, FramePlane, Shorts2
from niidmsl_cli.kernels.jit import kernel

Detail = tuple[np.ndarray, ...]

STEPS = 16  # to a grey level
# Darker frames than this hold too much noise to learn texture from.
LEAST_GAIN = 0.25


def shapes(height: int, width: int) -> list[tuple[int, int]]:
    chroma = (height + 1) // 2, (width + 1) // 2
    return [(height, width), chroma, chroma]


def blank(format: Format) -> Detail:
    return tuple(np.zeros(shape, np.int16) for shape in shapes(format.height, format.width))


def blended(
    detail: Detail, picture: Picture, rates: np.ndarray, gain: float, factor: int
) -> Detail:
    """A copy of `detail`, moved towards the picture's by each working pixel's rate."""
    if gain < LEAST_GAIN:
        return detail
    planes = zip(detail, picture.planes(), _blocks(factor), strict=True)
    result = tuple(map(np.empty_like, detail))
    for out, (known, plane, block) in zip(result, planes, strict=True):
        means, shares = _repeated(shrink(plane, block), block), _repeated(rates, block)
        _blend(known, plane, means, shares, STEPS / gain, block, out)
    return result


def enlarged(colours: np.ndarray, detail: Detail, gain: float, factor: int) -> Picture:
    """The full-size picture of `colours`, uint8 YUV (h, w, 3) at working size."""
    planes = enumerate(zip(detail, _blocks(factor), strict=True))
    return Picture(
        *(enlarged_plane(colours, n, plane, gain, block) for n, (plane, block) in planes)
    )


def enlarged_plane(
    colours: np.ndarray, channel: int, detail: np.ndarray, gain: float, block: int
) -> np.ndarray:
    """One plane of it, in which a working pixel has the side `block`."""
    plane = np.empty(detail.shape, np.uint8)
    _enlarge(_repeated(colours[:, :, channel], block), detail, gain / STEPS, block, plane)
    return plane


def sharpness(detail: Detail, factor: int) -> np.ndarray:
    """(h, w): the root mean square of the luma's detail in each working pixel, in grey levels."""
    return np.sqrt(shrink(np.square(detail[0], dtype=np.float32), factor)) / STEPS


def registered(picture: Picture, pose: Pose, factor: int) -> Picture:
    planes = zip(picture.planes(), _blocks(factor), strict=True)
    return Picture(*(pose.to_scene(plane, block) for plane, block in planes))


def unregistered(picture: Picture, pose: Pose, factor: int) -> Picture:
    planes = zip(picture.planes(), _blocks(factor), strict=True)
    return Picture(*(pose.to_frame(plane, block) for plane, block in planes))


def residual(frame: Picture, background: Picture, format: Format) -> np.ndarray:
    """uint8 (H, W): the largest difference over R, G and B, without converting to them."""
    result = np.empty(format.shape, np.uint8)
    rows = np.empty((2, format.width + 1), np.float32)
    to_rgb = format.to_rgb * ([1, 1, 1, 1] if format.channels == 3 else [1, 0, 0, 0])
    _largest_difference(
        *frame.planes(), *background.planes(), to_rgb.astype(np.float32), rows, result
    )
    return result


def _blocks(factor: int) -> tuple[int, int, int]:
    """The side of a working pixel in each plane."""
    return factor, factor // 2, factor // 2


def _repeated(image: np.ndarray, times: int) -> np.ndarray:
    """Each column that many times."""
    return cv2.resize(image, None, fx=times, fy=1, interpolation=cv2.INTER_NEAREST)


@kernel
def _blend(
    detail: Shorts2,
    plane: FramePlane,
    means: Bytes2,
    rates: Floats2,
    scale: float,
    block: int,
    result: Shorts2,
) -> None:
    steps = np.float32(scale)
    for y in range(len(detail)):
        known, seen, out = detail[y], plane[y], result[y]
        mean, rate = means[y // block], rates[y // block]
        for x in range(len(out)):
            gap = (np.float32(seen[x]) - np.float32(mean[x])) * steps - np.float32(known[x])
            out[x] = np.int32(np.rint(np.float32(known[x]) + rate[x] * gap))


@kernel
def _enlarge(means: Bytes2, detail: Shorts2, scale: float, block: int, result: Bytes2) -> None:
    level = np.float32(scale)
    for y in range(len(detail)):
        mean, known, out = means[y // block], detail[y], result[y]
        for x in range(len(out)):
            value = np.float32(mean[x]) + level * np.float32(known[x]) + np.float32(0.5)
            out[x] = np.int32(min(max(value, np.float32(0)), np.float32(255)))


@kernel
def _largest_difference(
    luma: FramePlane,
    blue: FramePlane,
    red: FramePlane,
    known_luma: FramePlane,
    known_blue: FramePlane,
    known_red: FramePlane,
    to_rgb: Floats2,
    rows: Floats2,
    result: Bytes2,
) -> None:
    """`rows` is room for the most and the least that the chroma adds to any of R, G and B."""
    most, least, gain = rows[0], rows[1], to_rgb[0, 0]
    red_v, green_u, green_v, blue_u = to_rgb[0, 2], to_rgb[1, 1], to_rgb[1, 2], to_rgb[2, 1]
    for y in range(len(luma)):
        for x in range(0 if y % 2 else blue.shape[1]):
            u = np.float32(blue[y // 2, x]) - np.float32(known_blue[y // 2, x])
            v = np.float32(red[y // 2, x]) - np.float32(known_red[y // 2, x])
            r, g, b = red_v * v, green_u * u + green_v * v, blue_u * u
            most[2 * x] = most[2 * x + 1] = max(r, max(g, b))
            least[2 * x] = least[2 * x + 1] = min(r, min(g, b))
        for x in range(luma.shape[1]):
            grey = gain * (np.float32(luma[y, x]) - np.float32(known_luma[y, x]))
            largest = max(grey + most[x], -grey - least[x]) + np.float32(0.5)
            result[y, x] = np.int32(min(largest, np.float32(255)))
