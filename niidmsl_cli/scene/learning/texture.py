"""Texture as the gradient of log brightness, which a change of light leaves alone."""

from itertools import combinations

import numpy as np

from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.kernels.arrays import Floats3
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.scene.recognition import DARKNESS

# Narrower images have too few gradients to judge by.
LEAST_SIDE = 8
# Two gradients match if they differ by less than this share of the weaker one, all squared...
MATCH = np.float32(0.15)
# ...and a gradient whose square is near this is too faint to match anything.
FAINT = np.float32(4e-4)


def every_other(images: np.ndarray) -> np.ndarray:
    """The pixels at which `gradients` are measured."""
    return np.ascontiguousarray(images[..., 1:-1:2, 1:-1:2])


def gradients(frames: np.ndarray) -> np.ndarray:
    """(n, 2, rows, columns) across and down, for frames (n, 3, h, w)."""
    result = np.empty((len(frames), 2, *every_other(frames[0, 0]).shape), np.float32)
    for (across, down), frame in zip(result, frames, strict=True):
        light = np.log((frame[0] + frame[1] + frame[2]) / 3 + DARKNESS)
        np.subtract(light[1:-1:2, 2::2], light[1:-1:2, :-2:2], out=across)
        np.subtract(light[2::2, 1:-1:2], light[:-2:2, 1:-1:2], out=down)
    return result


def clearest(frames: np.ndarray) -> int:
    """The well-lit frame whose texture the others share most."""
    brightness = frames[:, :, ::4, ::4].mean(axis=(1, 2, 3))
    lit = np.flatnonzero(brightness >= 0.6 * np.quantile(brightness, 0.8))
    lit = lit[spread(len(lit), 16)]
    found = gradients(frames[lit])
    shared = np.zeros(len(found))
    for pair in combinations(range(len(found)), 2):
        shared[list(pair)] += matches(found[pair[0]], found[pair[1]]).sum()
    return int(lit[shared.argmax()])


@kernel
def matches(first: Floats3, second: Floats3) -> np.ndarray:
    """Flat float32: 1 where two frames' gradients (2, rows, columns) show the same texture."""
    a, b = first.reshape(2, -1), second.reshape(2, -1)
    result = np.empty(a.shape[1], np.float32)
    for i in range(len(result)):
        across, down = a[0, i] - b[0, i], a[1, i] - b[1, i]
        weaker = min(a[0, i] * a[0, i] + a[1, i] * a[1, i], b[0, i] * b[0, i] + b[1, i] * b[1, i])
        result[i] = across * across + down * down + FAINT < MATCH * weaker
    return result
