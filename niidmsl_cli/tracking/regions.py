"""The connected regions of a mask, and their measures."""

import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP, connect
from niidmsl_cli.kernels.arrays import Doubles2, Ints2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.tracking.records import Box

# The columns of `measure`. The five from CX on describe an ellipse: its centre and covariance.
LEFT, TOP, RIGHT, BOTTOM, AREA, CX, CY, XX, XY, YY = range(10)
PIXEL_VARIANCE = 1 / 12  # of a unit square; it keeps a thin region's covariance invertible


def box_of(measures: list[float]) -> Box:
    left, top, right, bottom = map(int, measures[:AREA])
    return Box(left, top, right - left, bottom - top)


def find_regions(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the runs that is labelled by region, and each region's measures."""
    runs = runs.copy()
    return runs, measure(runs, connect(runs))


def measure(runs: np.ndarray, labels: int) -> np.ndarray:
    """One row of LEFT to YY for each label. A label without runs has area 0."""
    measures = np.zeros((labels, 10))
    _measure(runs, measures)
    return measures


def paint(runs: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An image in which each run has the value of its label."""
    image = np.zeros(shape, values.dtype)
    for row, start, stop, label in runs[values[runs[:, LABEL]] != 0].tolist():
        image[row, start:stop] = values[label]
    return image


@kernel
def _measure(runs: Ints2, measures: Doubles2) -> None:
    for index in range(len(runs)):
        y, start, stop = float(runs[index, ROW]), runs[index, START], runs[index, STOP]
        sums = measures[runs[index, LABEL]]
        if sums[AREA] == 0 or start < sums[LEFT]:
            sums[LEFT] = start
        if sums[AREA] == 0 or y < sums[TOP]:
            sums[TOP] = y
        if stop > sums[RIGHT]:
            sums[RIGHT] = stop
        if y >= sums[BOTTOM]:
            sums[BOTTOM] = y + 1
        length, middle = stop - start, (start + stop - 1) / 2
        sums[AREA] += length
        sums[CX] += length * middle
        sums[CY] += length * y
        sums[XX] += length * (middle * middle + length * length * PIXEL_VARIANCE)
        sums[XY] += length * middle * y
        sums[YY] += length * (y * y + PIXEL_VARIANCE)
    for label in range(len(measures)):
        sums = measures[label]
        if sums[AREA]:
            for column in range(CX, YY + 1):
                sums[column] /= sums[AREA]
            sums[XX] -= sums[CX] * sums[CX]
            sums[XY] -= sums[CX] * sums[CY]
            sums[YY] -= sums[CY] * sums[CY]
