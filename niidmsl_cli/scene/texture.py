"""Texture as the slope of log brightness, which a change of light leaves alone."""

import numpy as np

from niidmsl_cli.jit import kernel

# Added before the logarithm, in grey levels, so that noise in the dark is not texture.
DARK = 8
# Narrower images have too few slopes to judge by.
LEAST_SIDE = 8
# Two slopes match if they differ by less than this share of the weaker one, all squared...
MATCH = np.float32(0.15)
# ...and a slope whose square is near this is too faint to match anything.
FAINT = np.float32(4e-4)


def every_other(images: np.ndarray) -> np.ndarray:
    """The pixels at which `slopes` are measured."""
    return np.ascontiguousarray(images[..., 1:-1:2, 1:-1:2])


def slopes(frames: np.ndarray) -> np.ndarray:
    """(n, 2, rows, columns) across and down, for frames (n, 3, h, w)."""
    light = np.log((frames[:, 0] + frames[:, 1] + frames[:, 2]) / 3 + DARK)
    across = light[:, 1:-1:2, 2::2] - light[:, 1:-1:2, :-2:2]
    down = light[:, 2::2, 1:-1:2] - light[:, :-2:2, 1:-1:2]
    return np.stack([across, down], axis=1)


@kernel
def matches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Flat float32: 1 where two frames' slopes (2, rows, columns) show the same texture."""
    a, b = first.reshape(2, -1), second.reshape(2, -1)
    result = np.empty(a.shape[1], np.float32)
    for i in range(len(result)):
        across, down = a[0, i] - b[0, i], a[1, i] - b[1, i]
        weaker = min(a[0, i] * a[0, i] + a[1, i] * a[1, i], b[0, i] * b[0, i] + b[1, i] * b[1, i])
        result[i] = across * across + down * down + FAINT < MATCH * weaker
    return result
