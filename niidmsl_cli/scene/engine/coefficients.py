"""A new frame's coefficients, from a thousand or so of its pixels."""

import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.kernels.arrays import Bytes2, Floats1, Floats2, Floats3, Longs1
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import DARKNESS
from niidmsl_cli.scene.views import LEAST_SEEN, pooled


class Probes:
    def __init__(self, scene: Scene, channels: int) -> None:
        self._positions, self._channels = scene.probes, channels
        self._noise = pooled(scene.noise)
        self._tolerance = 3 * self._noise.lookup[0] + 1
        known = scene.coefficients[spread(len(scene.coefficients), 48)]
        # Row 0 is the latest frame. The fitted frames' rows let a fit jump when the lights do.
        self._starts = np.vstack([known[:1], known])
        self.follow(scene.basis)

    def follow(self, basis: np.ndarray) -> None:
        """Take up a changed basis."""
        probed = basis[:, : self._channels].reshape(len(basis), self._channels, -1)
        self._basis = probed.take(self._positions, axis=2).reshape(len(basis), -1)
        self._expected = np.dot(self._starts.astype(np.float32), self._basis)

    def coefficients(self, frame: np.ndarray, occluded: np.ndarray) -> np.ndarray:
        """`occluded` is where objects were a few frames ago."""
        values, shown = _gather(frame, occluded, self._positions, self._channels)
        found = self._starts[_best_fitting(values, self._expected, self._tolerance)].copy()
        if np.count_nonzero(shown == shown) >= LEAST_SEEN * len(shown):
            found = solver.project(self._basis.T, shown, self._noise, found)
        return found

    def remember(self, coefficients: np.ndarray) -> None:
        """These were the latest frame's."""
        self._starts[0] = coefficients
        self._expected[0] = np.dot(coefficients.astype(np.float32), self._basis)


@kernel
def _gather(
    frame: Floats3, occluded: Bytes2, positions: Longs1, channels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The probed values, and the same with NaN for those that are occluded or clipped."""
    planes, covered, count = frame.reshape(3, -1), occluded.reshape(-1), len(positions)
    values, shown = np.empty(channels * count, np.float32), np.empty(channels * count, np.float32)
    for channel in range(channels):
        for i in range(count):
            value = values[channel * count + i] = planes[channel, positions[i]]
            usable = 0 < value < 255 and not covered[positions[i]]
            shown[channel * count + i] = value if usable else np.nan
    return values, shown


@kernel
def _best_fitting(values: Floats1, expected: Floats2, tolerance: float) -> int:
    best, most, unit = 0, np.float32(0), np.float32(1 / tolerance**2)
    for row in range(len(expected)):
        agreement = np.float32(0)
        for i in range(len(values)):
            gap = values[i] - expected[row, i]
            # Any dark object fits a dark scene, so a match counts for more the brighter it is.
            surprise = np.sqrt(abs(expected[row, i]) + np.float32(DARKNESS))
            agreement += surprise / (np.float32(1) + gap * gap * unit)
        if agreement > most:
            best, most = row, agreement
    return best
