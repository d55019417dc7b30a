"""A new frame's coefficients, from a thousand or so of its pixels."""

import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.jit import kernel
from niidmsl_cli.scene.model import LearntCamera
from niidmsl_cli.scene.views import pooled, typical_variance
from niidmsl_cli.solver import Mixture

MOST_STARTS = 48
# With fewer probes in view than this share, the frame keeps its start.
LEAST_SEEN = 0.1
# A probe fits within this many deviations, or this many grey levels.
FIT_DEVIATIONS, LEAST_FIT = 3.0, 4.0
# Broad enough for an object of any colour to carry next to no weight.
OBJECT_SHARE, OBJECT_VARIANCE = 0.2, 255.0**2


class Probes:
    def __init__(self, model: LearntCamera) -> None:
        self._positions, self._channels = model.probes, model.channels
        noise = pooled(model.noise)
        self._fit = max(FIT_DEVIATIONS * typical_variance(noise) ** 0.5, LEAST_FIT)
        self._noise = _with_objects(noise)
        known = model.coefficients[:: -(-len(model.coefficients) // MOST_STARTS)]
        # Row 0 is the latest frame. The sample's rows let a fit jump when the lights do.
        self._starts = np.vstack([known[:1], known])
        self.follow(model.basis)

    def follow(self, basis: np.ndarray) -> None:
        """Take up a changed basis."""
        probed = basis[:, : self._channels].reshape(len(basis), self._channels, -1)
        self._basis = probed.take(self._positions, axis=2).reshape(len(basis), -1)
        self._expected = self._starts.astype(np.float32) @ self._basis

    def coefficients(self, frame: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """`hidden` is where objects were a frame ago."""
        values, shown = _gather(frame, hidden, self._positions, self._channels)
        best = _best_fitting(values, self._expected, self._fit)
        found = self._starts[best].copy()
        if np.count_nonzero(shown == shown) >= LEAST_SEEN * len(shown):
            found = solver.project(self._basis.T, shown, self._noise, found)
        elif not values.any():
            found[:] = 0  # a lost signal
        self._starts[0] = found
        self._expected[0] = found.astype(np.float32) @ self._basis
        return found


def _with_objects(noise: Mixture) -> Mixture:
    """The fit never saw an object, so its mixture has no component to put one in."""
    return Mixture(
        np.append(noise.weights * (1 - OBJECT_SHARE), OBJECT_SHARE),
        np.append(noise.variances, max(OBJECT_VARIANCE, noise.variances[-1])),
        np.append(noise.shared, -1),
    )


@kernel
def _gather(
    frame: np.ndarray, hidden: np.ndarray, positions: np.ndarray, channels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The probed values, and the same with NaN for those that are hidden or clipped."""
    planes, covered, count = frame.reshape(3, -1), hidden.reshape(-1), len(positions)
    values, shown = np.empty(channels * count, np.float32), np.empty(channels * count, np.float32)
    for channel in range(channels):
        for i in range(count):
            value = values[channel * count + i] = planes[channel, positions[i]]
            usable = 0 < value < 255 and not covered[positions[i]]
            shown[channel * count + i] = value if usable else np.nan
    return values, shown


@kernel
def _best_fitting(values: np.ndarray, expected: np.ndarray, fit: float) -> int:
    best, most, unit = 0, np.float32(0), np.float32(1 / fit**2)
    for row in range(len(expected)):
        agreement = np.float32(0)
        for i in range(len(values)):
            gap = values[i] - expected[row, i]
            # Any dark object fits a dark scene, so a match counts for more the brighter it is.
            surprise = np.sqrt(abs(expected[row, i]) + np.float32(LEAST_FIT))
            agreement += surprise / (np.float32(1) + gap * gap * unit)
        if agreement > most:
            best, most = row, agreement
    return best
