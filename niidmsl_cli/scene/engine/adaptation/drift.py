"""Follow slow changes of the background: the light in a smooth field, and single pixels."""

import cv2
import numpy as np

from niidmsl_cli.imaging.planes import resized
from niidmsl_cli.kernels.arrays import Bytes2, Floats2, Floats3, Floats4
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.scene.recognition import DARKNESS

# The share of the residual that each update takes in, for a pixel and for the light around it.
PIXEL_RATE, LIGHT_RATE = 0.05, 0.5
# Light is measured in this many tiles each way and smoothed, so it carries on under objects.
LIGHT_TILES = 12


def per_unit_gain(gain: float) -> float:
    """Turns a residual into a change of the level; less than 1 / gain in the dark."""
    return gain / (gain * gain + 0.01)


def follow_drift(level: np.ndarray, evidence: Evidence, occluded: np.ndarray, gain: float) -> None:
    """Move `level` (3, h, w), the background's first component, where it can be seen."""
    sums = np.zeros((2, 3, LIGHT_TILES, LIGHT_TILES), np.float32)
    planes, rate = (evidence.whole_frame, evidence.background), PIXEL_RATE * per_unit_gain(gain)
    _drift(*planes, occluded, evidence.significance, rate, level, sums)
    residual, light = (np.stack([cv2.GaussianBlur(t, (0, 0), 1) for t in s]) for s in sums)
    inertia = DARKNESS / 2 * occluded.size / LIGHT_TILES**2  # where little can be seen
    level *= resized(1 + LIGHT_RATE * residual / (light + inertia), *occluded.shape)


@kernel
def _drift(
    frame: Floats3,
    background: Floats3,
    occluded: Bytes2,
    significance: Floats2,
    rate: float,
    level: Floats3,
    sums: Floats4,
) -> None:
    """Moves the pixels that show background, and sums their residual and light by tile."""
    height, width = occluded.shape
    step, columns = np.float32(rate), np.empty((2, width), np.float32)
    for channel in range(3):
        for row in range(LIGHT_TILES):
            columns[:] = 0
            for y in range(row * height // LIGHT_TILES, (row + 1) * height // LIGHT_TILES):
                seen, known, out = frame[channel, y], background[channel, y], level[channel, y]
                for x in range(width):
                    # A raindrop or a missed object pulls no harder than a notable residual.
                    weight = np.float32(occluded[y, x] == 0) / np.sqrt(
                        max(significance[y, x], np.float32(1))
                    )
                    residual = weight * (seen[x] - known[x])
                    out[x] += step * residual
                    columns[0, x] += residual
                    columns[1, x] += np.float32(occluded[y, x] == 0) * known[x]
            for x in range(width):
                sums[0, channel, row, x * LIGHT_TILES // width] += columns[0, x]
                sums[1, channel, row, x * LIGHT_TILES // width] += columns[1, x]
