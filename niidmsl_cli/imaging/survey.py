"""What a few thousand of a frame's values tell about its exposure."""

import math
from functools import cached_property

import numpy as np

SURVEYED_PIXELS = 4096
# The bulk of a frame leaves out this share of its values at each end: specks and small objects.
TAIL = 0.02
# Neighbouring pixels correlate more than this in a picture, and not at all in noise.
PICTURE_CORRELATION = 0.5


class Survey:
    """`low` and `high` bound the bulk of the frame. They are equal if it is mostly one value."""

    def __init__(self, image: np.ndarray) -> None:
        """From (height, width, channels)."""
        height, width = image.shape[:2]
        stride = math.ceil(math.sqrt(height * width / SURVEYED_PIXELS))
        apart = int(min(height, width) > 1)  # diagonally, since a sensor's rows share their noise
        pair = image[: height - apart, : width - apart], image[apart:, apart:]
        self.values, self.neighbours = (
            one[::stride, ::stride].astype(np.float32).ravel() for one in pair
        )
        # The least and greatest value may be those of dead and saturated pixels, or of a border.
        ordered = np.sort(self.values)
        first, end = ordered.searchsorted(ordered[0], "right"), ordered.searchsorted(ordered[-1])
        self._inner = inner = ordered[first:end]
        tail = int(TAIL * len(inner))
        self.low = self.high = float(ordered[len(ordered) // 2])
        if 2 * len(inner) > len(ordered):
            self.low, self.high = float(inner[tail]), float(inner[-1 - tail])

    @property
    def span(self) -> float:
        return self.high - self.low

    @cached_property
    def has_picture(self) -> bool:
        """Whether it shows more than an even field and noise."""
        first, second = (one.clip(self.low, self.high) for one in (self.values, self.neighbours))
        unexplained = np.var(first - second, dtype=np.float64) / 2
        return bool(unexplained < (1 - PICTURE_CORRELATION) * np.var(first, dtype=np.float64))

    def share_outside(self, low: float, high: float) -> float:
        """Of the frame, not counting its least and greatest value."""
        inside = self._inner.searchsorted(high, "right") - self._inner.searchsorted(low)
        return float(len(self._inner) - inside) / len(self.values)
