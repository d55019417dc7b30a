"""The noise at each place: the fit's shared variances, with weights of its own in each view.

This is the paper's hierarchy with places, like views, as groups. A place is remembered as a
histogram of all its residuals, which does not depend on the variances and so outlives a refit.
No mask has a say in it, or an early mistake would teach the noise that confirms it. Passing
objects are a component of the mixture instead, whose weight each place learns.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from niidmsl_cli.kernels.arrays import Floats1, Floats2, Floats3, Floats4
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.kernels.simd import LANES, alternate, load, store
from niidmsl_cli.solver import Mixture

# Bins of |residual| in grey levels, an octave each. A place is 2x2 working pixels.
BIN_EDGES = np.array([0, *(0.375 * 2.0 ** np.arange(9)), np.inf])
# The views' weights count as this many residuals at each place, for places that are seldom seen.
PRIOR_RESIDUALS = 3.0
# A place forgets its residuals beyond this many.
REMEMBERED_RESIDUALS = 400.0
# Residuals are counted this many frames apart, by when restless scenery has moved on.
FRAMES_PER_COUNT = 8
# A codec can freeze a quiet scene, whose noise then says nothing of its errors. So evidence takes
# no component to be narrower than this, or than a fiftieth of a dim scene's brightness.
LEAST_DEVIATION = 1.5
# Objects differ from the ground by any amount, so their residuals are a mixture of these shares of
# their component's variance. A lane's strong residuals then account for its faint ones too.
OBJECT_SCALES = 4.0 ** -np.arange(4)
_UPPER_EDGES = np.minimum(BIN_EDGES[1:], 1e9).astype(np.float32)
_SMOOTHING = np.array([0.25, 0.5, 0.25], np.float32)
_EM_STEPS, _WARM_EM_STEPS = 8, 2


def counts_shape(height: int, width: int) -> tuple[int, int, int, int]:
    return 3, len(BIN_EDGES) - 1, (height + 1) // 2, (width + 1) // 2


def no_counts(height: int, width: int) -> np.ndarray:
    return np.zeros(counts_shape(height, width), np.float32)


def unseen_counts(height: int, width: int) -> np.ndarray:
    """A weak guess, for a scene of which there is only one picture."""
    return gaussian_counts(np.full((3, height, width), 3, np.float32), 1)


def gaussian_counts(deviations: np.ndarray, residuals: float) -> np.ndarray:
    """The histograms of so many Gaussian residuals with these deviations (3, h, w)."""
    known = np.geomspace(0.1, 255, 128)
    size = counts_shape(*deviations.shape[1:])[:1:-1]
    places = np.stack([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in deviations])
    nearest = np.minimum(known.searchsorted(places), len(known) - 1)
    counts = np.float32(residuals) * _bin_chances(known**2)[:, nearest]
    return np.ascontiguousarray(counts.swapaxes(0, 1))


def count_residuals(
    frame: np.ndarray, background: np.ndarray, earlier: np.ndarray, counts: np.ndarray
) -> None:
    """Add a frame to the histograms, and replace the `earlier` frame's residuals with its own.

    A residual counts only as far as it is new, so what rests at a place never becomes its noise.
    """
    sizes = np.full((2, 2 * counts.shape[3] + 2 * LANES), -1, np.float32)
    _count(frame, background, earlier, _UPPER_EDGES, sizes, counts)


@kernel
def _count(
    frame: Floats3,
    background: Floats3,
    earlier: Floats3,
    edges: Floats1,
    sizes: Floats2,
    counts: Floats4,
) -> None:
    """`sizes` is room for a place's two rows, in which -1 marks a pixel beyond the frame."""
    (_, height, width), (_, bins, rows, columns) = frame.shape, counts.shape
    for channel in range(3):
        for row in range(rows):
            for half in range(2):
                y = 2 * row + half
                if y == height:
                    sizes[half] = -1
                    break
                for x in range(width):
                    residual = frame[channel, y, x] - background[channel, y, x]
                    sizes[half, x] = min(abs(residual), abs(residual - earlier[channel, y, x]))
                    earlier[channel, y, x] = residual
            for x in range(0, columns, LANES):
                a, b = alternate(load(sizes, 2 * x), load(sizes, 2 * x + LANES))
                below = 2 * x + sizes.shape[1]
                c, d = alternate(load(sizes, below), load(sizes, below + LANES))
                larger = (a > -0.5) + (b > -0.5) + (c > -0.5) + (d > -0.5)
                for bin in range(bins):
                    edge, at = edges[bin], ((channel * bins + bin) * rows + row) * columns + x
                    beyond = (a > edge) + (b > edge) + (c > edge) + (d > edge)
                    store(counts, at, load(counts, at) + larger - beyond, columns - x)
                    larger = beyond


class PlaceNoise:
    """Never changes once made, so results on other threads may hold it."""

    def __init__(
        self,
        views: Sequence[Mixture],
        counts: np.ndarray,
        shape: tuple[int, ...],
        earlier: PlaceNoise | None = None,
        brightness: float = 0,
    ) -> None:
        """One view for each channel or one for all, with the same variances; the last is objects'.

        `shape` is the frame's (h, w). The weights are sought from the `earlier` ones on.
        `brightness` is the scene's mean grey level.
        """
        self.variances = views[0].variances.astype(np.float32)
        chances = _bin_chances(self.variances)
        chances[:, -1] = _bin_chances(self.variances[-1] * OBJECT_SCALES).mean(axis=1)
        self.weights = np.empty((3, len(self.variances), *counts.shape[2:]), np.float32)
        for channel, weights in enumerate(self.weights):
            prior = views[channel % len(views)].weights.astype(np.float32)[:, None]
            smooth = [cv2.sepFilter2D(one, -1, _SMOOTHING, _SMOOTHING) for one in counts[channel]]
            seen = np.reshape(smooth, (len(smooth), -1))
            now = earlier.weights[channel].reshape(len(prior), -1) if earlier else prior**0.5
            for _ in range(_WARM_EM_STEPS if earlier else _EM_STEPS):
                now = now * (chances.T @ (seen / (chances @ now))) + PRIOR_RESIDUALS * prior
                now /= now.sum(axis=0)
            weights[:] = now.reshape(weights.shape)
        self.variances = np.maximum(self.variances, least_deviation(brightness) ** 2)
        deviations, weights = np.sqrt(self.variances[:-1]), self.weights.mean(axis=0)
        # How often objects pass each place.
        self.traffic = weights[-1].copy()
        scenery = weights[:-1] / weights[:-1].sum(axis=0)
        # The weights of the noise over the whole frame.
        self.frame_weights = scenery.mean(axis=(1, 2))
        # The mean deviation, which follows a place's gusts; the harmonic mean follows its calm.
        self.spread = np.tensordot(deviations, scenery, 1)
        self.deviation = cv2.resize(1 / np.tensordot(1 / deviations, scenery, 1), shape[::-1])


def least_deviation(brightness: float) -> float:
    return min(LEAST_DEVIATION, brightness / 50)


def forget_oldest(counts: np.ndarray) -> None:
    counts *= REMEMBERED_RESIDUALS / np.maximum(
        counts.sum(axis=1, keepdims=True), REMEMBERED_RESIDUALS
    )


def _bin_chances(variances: np.ndarray) -> np.ndarray:
    """(bins, components): the chance that each Gaussian's residual falls in each bin."""
    below = np.vectorize(math.erf)(BIN_EDGES[:, None] / np.sqrt(2.0 * variances))
    return (np.diff(below, axis=0) + 1e-9).astype(np.float32)
