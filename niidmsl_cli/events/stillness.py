"""Since when each foreground pixel has looked the same, at the working size.

A track's position cannot tell a bag from someone who is busy on one spot, nor say when a bag was
put down if its owner was still touching it. The pixels can.
"""

import math

import numpy as np

from niidmsl_cli.events.types import Moment
from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP
from niidmsl_cli.kernels.arrays import Bytes3, Doubles1, Doubles2, Doubles3, Floats3, Ints2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.scene.types import Separation

# A pixel has changed when it is off by this many levels of 255, and by this many deviations of
# the noise, which is measured again at this interval in seconds.
LEAST_MOTION_CONTRAST, NOISE_DEVIATIONS, NOISE_SECONDS = 24.0, 6.0, 10.0
DRIFT_GAIN = 0.05  # how quickly a pixel's reference follows the light, per frame
RECENT_SECONDS = 0.5  # a change counts for this long, and a flicker of the mask is bridged
# The oldest pixels of an object date its arrival, because the others were covered for a while.
ARRIVAL_QUANTILE = 0.25
SEEN_AT, CHANGED_AT, FRAME, TIME = range(4)


class Stillness:
    def __init__(self, shape: tuple[int, ...], factor: int) -> None:
        self._factor = factor
        self._references = np.zeros(shape, np.float32)
        self._history = np.full((*shape[:2], 4), -1e9)
        self._threshold = LEAST_MOTION_CONTRAST
        self._measured_at = -math.inf

    def follow_noise(self, separation: Separation, now: float) -> None:
        if now - self._measured_at > NOISE_SECONDS:
            deviation = 1.48 * float(np.median(np.abs(separation.difference()[:, ::8, ::8])))
            self._threshold = max(LEAST_MOTION_CONTRAST, NOISE_DEVIATIONS * deviation)
            self._measured_at = now

    def update(
        self, pixels: np.ndarray, runs: np.ndarray, moment: Moment, now: float
    ) -> np.ndarray:
        """For each label, the share of its pixels that changed recently."""
        # Nothing is known to have changed in the first frame, at which the clock reads 0.
        stamp = np.array([now, now or -RECENT_SECONDS, *moment])
        counts = np.zeros((runs[:, LABEL].max() + 1, 2))
        _update(
            runs,
            self._factor,
            np.require(pixels, requirements=["C", "W"]),
            self._threshold,
            stamp,
            self._references,
            self._history,
            counts,
        )
        return counts[:, 0] / np.maximum(counts[:, 1], 1)

    def arrival(self, window: tuple[slice, slice], inside: np.ndarray) -> Moment | None:
        """When these pixels took on their present look; None if they had it from the start."""
        history = self._history[window][inside]
        order = history[:, CHANGED_AT].argsort()
        _, changed_at, frame, time = history[order[int(ARRIVAL_QUANTILE * len(order))]].tolist()
        return Moment(int(frame), time) if changed_at > 0 else None


@kernel
def _update(
    runs: Ints2,
    factor: int,
    pixels: Bytes3,
    threshold: float,
    stamp: Doubles1,
    references: Floats3,
    history: Doubles3,
    counts: Doubles2,
) -> None:
    now = stamp[SEEN_AT]
    for run in range(len(runs)):
        y, label = np.uintp(runs[run, ROW] // factor), runs[run, LABEL]
        first, stop = runs[run, START] // factor, (runs[run, STOP] - 1) // factor + 1
        recent = 0
        for x in range(np.uintp(first), np.uintp(stop)):
            if history[y, x, SEEN_AT] != now:
                has_changed = now - history[y, x, SEEN_AT] > RECENT_SECONDS
                history[y, x, SEEN_AT] = now
                for channel in range(pixels.shape[2]):
                    gap = pixels[y, x, channel] - references[y, x, channel]
                    references[y, x, channel] += DRIFT_GAIN * gap
                    has_changed |= abs(gap) > threshold
                if has_changed:
                    for channel in range(pixels.shape[2]):
                        references[y, x, channel] = pixels[y, x, channel]
                    for column in range(CHANGED_AT, TIME + 1):
                        history[y, x, column] = stamp[column]
            recent += now - history[y, x, CHANGED_AT] < RECENT_SECONDS
        counts[label, 0] += recent
        counts[label, 1] += stop - first
