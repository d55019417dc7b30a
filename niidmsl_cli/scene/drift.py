"""Follow slow changes of the background: broad ones quickly, single pixels slowly."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.scene.planes import resized

# The share of the residual that each update takes in, for a pixel and for the light around it.
PIXEL_RATE, LIGHT_RATE = np.float32(0.05), 0.5
# Light is measured in this many tiles each way and smoothed, so it carries on under objects.
TILES = 12
# Faint shade and reflections lie this many pixels around an object, and must not sink in.
SURROUNDINGS = 8
# In grey levels a pixel: keeps the light steady where little can be seen.
INERTIA = 4.0


def follow_drift(
    level: np.ndarray,
    frame: np.ndarray,
    background: np.ndarray,
    mask: np.ndarray,
    scores: np.ndarray,
    inverse_gain: float,
) -> None:
    """Move `level` (3, h, w), the background's first component, towards the frame."""
    sums = np.zeros((2, 3, TILES, TILES), np.float32)
    _drift(frame, background, dilated(mask, SURROUNDINGS), scores, inverse_gain, level, sums)
    residual, light = (np.stack([cv2.GaussianBlur(tiles, (0, 0), 1) for tiles in s]) for s in sums)
    change = LIGHT_RATE * residual / (light + INERTIA * mask.size / TILES**2)
    level *= resized(1 + change, *mask.shape)


@kernel
def _drift(
    frame: np.ndarray,
    background: np.ndarray,
    near: np.ndarray,
    scores: np.ndarray,
    inverse_gain: float,
    level: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Moves the pixels that show plain background, and sums their residual and light by tile."""
    height, width = scores.shape
    rate, columns = PIXEL_RATE * np.float32(inverse_gain), np.empty((2, width), np.float32)
    for channel in range(3):
        for row in range(TILES):
            columns[:] = 0
            for y in range(row * height // TILES, (row + 1) * height // TILES):
                seen, known, out = frame[channel, y], background[channel, y], level[channel, y]
                for x in range(width):
                    plain = np.float32((near[y, x] == 0) & (scores[y, x] < np.float32(1)))
                    residual = plain * (seen[x] - known[x])
                    out[x] += rate * residual
                    columns[0, x] += residual
                    columns[1, x] += plain * known[x]
            for x in range(width):
                sums[0, channel, row, x * TILES // width] += columns[0, x]
                sums[1, channel, row, x * TILES // width] += columns[1, x]
