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
# Around this gain a frame becomes too dark to learn from.
DARK = 0.1
# How fast drift takes on a dimmer light's errors, and the rise of gain that is only flicker.
GAIN_RATE, FLICKER = 0.2, 1.2


def per_unit_gain(gain: float) -> float:
    """Turns a residual into a change of the level; less than 1 / gain in the dark."""
    return gain / (gain * gain + DARK**2)


class Drift:
    def __init__(self, level: np.ndarray) -> None:
        """`level` (3, h, w), the background's first component, is changed in place."""
        self._level = level
        self.anchor = level.copy()  # the level without drift: make other changes to both
        self._gain: float | None = None  # under which the drift was seen

    def follow(
        self,
        frame: np.ndarray,
        background: np.ndarray,
        mask: np.ndarray,
        scores: np.ndarray,
        gain: float,
    ) -> None:
        known = gain if self._gain is None else self._gain
        self._gain = known + GAIN_RATE * min(gain - known, 0)
        sums, near = np.zeros((2, 3, TILES, TILES), np.float32), dilated(mask, SURROUNDINGS)
        _drift(frame, background, near, scores, per_unit_gain(gain), self._level, sums)
        residual, light = (np.stack([cv2.GaussianBlur(t, (0, 0), 1) for t in s]) for s in sums)
        change = LIGHT_RATE * residual / (light + INERTIA * mask.size / TILES**2)
        self._level *= resized(1 + change, *mask.shape)

    def restrain(self, gain: float) -> bool:
        """Keep brighter light from magnifying what was seen in the dark. True if it had to."""
        if self._gain is None or gain <= FLICKER * self._gain:
            return False
        self._level -= (self._level - self.anchor) * (1 - FLICKER * self._gain / gain)
        self._gain = gain / FLICKER
        return True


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
