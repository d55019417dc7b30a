"""The fine texture of a large frame's background, which the working size cannot hold.

Detail is a YUV picture less its mean over each working pixel, at unit gain, in int16.
"""

import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.media import Format, Picture
from niidmsl_cli.media.resample import shrink
from niidmsl_cli.scene import registration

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
    planes = zip(detail, planes_of(picture), _blocks(factor), strict=True)
    return tuple(
        _blend(known, plane, shrink(plane, block), rates, STEPS / gain, block)
        for known, plane, block in planes
    )


def enlarged(colours: np.ndarray, detail: Detail, gain: float, factor: int) -> Picture:
    """The full-size picture of `colours`, uint8 YUV (h, w, 3) at working size."""
    planes = enumerate(zip(detail, _blocks(factor), strict=True))
    return Picture(
        *(_enlarge(colours, index, plane, gain / STEPS, block) for index, (plane, block) in planes)
    )


def sharpness(detail: Detail, factor: int) -> np.ndarray:
    """(h, w): the root mean square of the luma's detail in each working pixel, in grey levels."""
    return np.sqrt(shrink(np.square(detail[0], dtype=np.float32), factor)) / STEPS


def registered(picture: Picture, motion: np.ndarray, factor: int) -> Picture:
    planes = zip(planes_of(picture), _blocks(factor), strict=True)
    return Picture(*(registration.registered(plane, motion, block) for plane, block in planes))


def unregistered(picture: Picture, motion: np.ndarray, factor: int) -> Picture:
    planes = zip(planes_of(picture), _blocks(factor), strict=True)
    return Picture(*(registration.unregistered(plane, motion, block) for plane, block in planes))


def planes_of(picture: Picture) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y, u, v = (_read_only(plane) for plane in (picture.y, picture.u, picture.v))
    return y, u, v


def _read_only(plane: np.ndarray) -> np.ndarray:
    """Contiguous and read-only, so that every source shares one compiled kernel."""
    view = np.ascontiguousarray(plane).view()
    view.flags.writeable = False
    return view


def _blocks(factor: int) -> tuple[int, int, int]:
    """The side of a working pixel in each plane."""
    return factor, factor // 2, factor // 2


@kernel
def _repeat(values: np.ndarray, block: int, out: np.ndarray) -> None:
    for step in range(block):
        for i in range(len(values)):
            out[np.uint64(i * block + step)] = values[i]


@kernel
def _blend(
    detail: np.ndarray,
    plane: np.ndarray,
    means: np.ndarray,
    rates: np.ndarray,
    scale: float,
    block: int,
) -> np.ndarray:
    result, steps = np.empty_like(detail), np.float32(scale)
    length = rates.shape[1] * block
    mean, rate = np.empty(length, np.float32), np.empty(length, np.float32)
    for y in range(len(detail)):
        if y % block == 0:
            _repeat(means[y // block], block, mean)
            _repeat(rates[y // block], block, rate)
        known, seen, out = detail[y], plane[y], result[y]
        for x in range(len(out)):
            gap = (np.float32(seen[x]) - mean[x]) * steps - np.float32(known[x])
            out[x] = np.int32(np.rint(np.float32(known[x]) + rate[x] * gap))
    return result


@kernel
def _enlarge(
    colours: np.ndarray, channel: int, detail: np.ndarray, scale: float, block: int
) -> np.ndarray:
    result, level = np.empty(detail.shape, np.uint8), np.float32(scale)
    mean = np.empty(colours.shape[1] * block, np.float32)
    for y in range(len(detail)):
        if y % block == 0:
            _repeat(colours[y // block, :, channel], block, mean)
        known, out = detail[y], result[y]
        for x in range(len(out)):
            value = mean[x] + level * np.float32(known[x]) + np.float32(0.5)
            out[x] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return result
