"""The connected regions of a mask, as horizontal runs of pixels.

Runs are an int32 array (n, 4) of row, first column, the column after the last, and label. After
one quick scan of the mask, all work is proportional to the foreground and not to the frame.
"""

from typing import NamedTuple

import numpy as np

from niidmsl_cli.jit import kernel

ROW, START, STOP, LABEL = range(4)
# The columns of `measure`. The five from CX on describe an ellipse: its centre and covariance.
LEFT, TOP, RIGHT, BOTTOM, AREA, CX, CY, XX, XY, YY = range(10)
PIXEL_VARIANCE = 1 / 12  # of a unit square; it keeps a thin region's covariance invertible
SCAN_BLOCK = 32  # pixels that are compared in one vector instruction


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def gap(self, other: "Box") -> int:
        """The pixels between two boxes; negative if they overlap."""
        across = max(self.x - other.x - other.width, other.x - self.x - self.width)
        down = max(self.y - other.y - other.height, other.y - self.y - self.height)
        return max(across, down)


def box_of(measures: list[float]) -> Box:
    left, top, right, bottom = map(int, measures[:AREA])
    return Box(left, top, right - left, bottom - top)


def find_regions(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The runs in reading order, labelled by 8-connected region, and each region's measures."""
    mask = np.require(mask, requirements=["C", "W"])
    runs = np.empty((16 * len(mask), 4), np.int32)
    while (count := _scan(mask, runs)) > len(runs):
        runs = np.empty((count, 4), np.int32)
    runs = runs[:count]
    return runs, measure(runs, _connect(runs))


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
def _scan(mask: np.ndarray, runs: np.ndarray) -> int:
    """Returns the number of runs, even if `runs` has no room for all of them."""
    height, width = mask.shape
    count = 0
    for y in range(height):
        row = mask[y]
        x = 0
        while x < width:
            start, value = x, row[x]
            while x + SCAN_BLOCK <= width:
                differs = np.uint8(0)
                for step in range(SCAN_BLOCK):
                    differs = np.uint8(differs | (row[np.uintp(x + step)] ^ value))
                if differs:
                    break
                x += SCAN_BLOCK
            while x < width and row[np.uintp(x)] == value:
                x += 1
            if value:
                if count < len(runs):
                    runs[count, ROW], runs[count, START], runs[count, STOP] = y, start, x
                count += 1
    return count


@kernel
def _connect(runs: np.ndarray) -> int:
    """Union-find, in which a run's label points to an earlier run until the last pass."""
    above = 0
    for index in range(len(runs)):
        row, start, stop = runs[index, ROW], runs[index, START], runs[index, STOP]
        runs[index, LABEL] = root = index
        while runs[above, ROW] < row - 1 or (runs[above, ROW] < row and runs[above, STOP] < start):
            above += 1
        other = above
        while runs[other, ROW] < row and runs[other, START] <= stop:
            other_root = other
            while runs[other_root, LABEL] != other_root:
                runs[other_root, LABEL] = runs[runs[other_root, LABEL], LABEL]
                other_root = runs[other_root, LABEL]
            if other_root < root:
                root, other_root = other_root, root
            runs[other_root, LABEL] = root
            other += 1
    count = 0
    for index in range(len(runs)):
        if runs[index, LABEL] == index:
            runs[index, LABEL] = count
            count += 1
        else:
            runs[index, LABEL] = runs[runs[index, LABEL], LABEL]
    return count


@kernel
def _measure(runs: np.ndarray, measures: np.ndarray) -> None:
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
