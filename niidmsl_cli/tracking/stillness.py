"""Since when each foreground pixel has looked the same, at the working size.

A track's position cannot tell a bag from someone who is busy on one spot, nor say when a bag was
put down if its owner was still touching it. The pixels can.
"""

import math

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.pose import STILL
from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP
from niidmsl_cli.kernels.arrays import Bytes3, Doubles1, Doubles2, Doubles3, Floats3, Ints2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.tracking.records import Moment
from niidmsl_cli.tracking.view import View

# A pixel has changed when it is off by this many levels of 255, and by this many deviations of
# the noise, which is measured again at this interval in seconds.
LEAST_MOTION_CONTRAST, NOISE_DEVIATIONS, NOISE_SECONDS = 24.0, 6.0, 10.0
DRIFT_GAIN = 0.05  # how quickly a pixel's reference follows the light, per frame
RECENT_SECONDS = 0.5  # a change counts for this long, and a flicker of the mask is bridged
# The oldest pixels of an object date its arrival, because the others were covered for a while.
ARRIVAL_QUANTILE = 0.25
EPOCH = 10.0  # added to the clock, so that a history of zeros lies well in the past
SEEN_AT, CHANGED_AT, FRAME, TIME = range(4)


class Stillness:
    """It is kept on the scene, so a nudge of the camera changes nothing."""

    def __init__(self, format: Format, factor: int) -> None:
        shape = -(-format.height // factor), -(-format.width // factor)
        self._references = np.zeros((*shape, 3), np.float32)
        self._history = np.zeros((*shape, 4))
        self._threshold = LEAST_MOTION_CONTRAST
        self._measured_at = -math.inf
        self._offset = 0, 0  # rows and columns from a frame's pixel to the scene's

    def update(self, view: View, runs: np.ndarray, now: float) -> np.ndarray:
        """For each label, the share of its pixels that changed recently."""
        pixels, factor = view.pixels, view.factor
        if now - self._measured_at > NOISE_SECONDS:
            residuals = cv2.absdiff(pixels[::8, ::8].copy(), view.ground[::8, ::8].copy())
            deviation = 1.48 * float(np.median(residuals))
            self._threshold = max(LEAST_MOTION_CONTRAST, NOISE_DEVIATIONS * deviation)
            self._measured_at = now
        height, width = pixels.shape[:2]
        dx, dy = view.shift_since(STILL, factor * width / 2, factor * height / 2)
        self._offset = round(-dy / factor) % height, round(-dx / factor) % width
        # Nothing is known to have changed in the first frame, at which the clock reads 0.
        stamp = np.array([now + EPOCH, now + EPOCH if now else 0, *view.moment])
        counts = np.zeros((runs[:, LABEL].max() + 1, 2))
        history = self._references, self._history
        _update(runs, factor, pixels, *self._offset, self._threshold, stamp, *history, counts)
        return counts[:, 0] / np.maximum(counts[:, 1], 1)

    def arrival(self, window: tuple[slice, slice], inside: np.ndarray) -> tuple[Moment, float]:
        """When these pixels of the latest frame took on their look; also by the tracker's clock."""
        rows, columns = (
            (places + side.start + offset) % size
            for places, side, offset, size in zip(
                inside.nonzero(), window, self._offset, self._history.shape, strict=False
            )
        )
        history = self._history[rows, columns]
        order = history[:, CHANGED_AT].argsort()
        _, changed_at, frame, time = history[order[int(ARRIVAL_QUANTILE * len(order))]].tolist()
        return Moment(int(frame), time), max(changed_at - EPOCH, 0)


@kernel
def _update(
    runs: Ints2,
    factor: int,
    pixels: Bytes3,
    down: int,
    across: int,
    threshold: float,
    stamp: Doubles1,
    references: Floats3,
    history: Doubles3,
    counts: Doubles2,
) -> None:
    now, (height, width, channels) = stamp[SEEN_AT], pixels.shape
    for run in range(len(runs)):
        row, label = runs[run, ROW] // factor, runs[run, LABEL]
        first, stop = runs[run, START] // factor, (runs[run, STOP] - 1) // factor + 1
        y, recent = np.uintp((row + down) % height), 0
        for column in range(first, stop):
            x = np.uintp(column + across - width * (column + across >= width))
            if history[y, x, SEEN_AT] != now:
                has_changed = now - history[y, x, SEEN_AT] > RECENT_SECONDS
                history[y, x, SEEN_AT] = now
                for channel in range(channels):
                    gap = (
                        pixels[np.uintp(row), np.uintp(column), channel] - references[y, x, channel]
                    )
                    references[y, x, channel] += DRIFT_GAIN * gap
                    has_changed |= abs(gap) > threshold
                if has_changed:
                    for channel in range(channels):
                        references[y, x, channel] = pixels[row, column, channel]
                    for field in range(CHANGED_AT, TIME + 1):
                        history[y, x, field] = stamp[field]
            recent += now - history[y, x, CHANGED_AT] < RECENT_SECONDS
        counts[label, 0] += recent
        counts[label, 1] += stop - first
