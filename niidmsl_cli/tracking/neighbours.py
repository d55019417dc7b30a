"""Cut apart upright objects that touch side by side, such as people who walk together."""

import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP
from niidmsl_cli.kernels.arrays import Doubles2, Ints2, Longs1
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.tracking.regions import BOTTOM, LEFT, RIGHT, TOP, measure

# Each of the two has a column that is filled over this share of the region's height, and between
# them is one with at most this share of the shorter.
PEAK, VALLEY = 0.6, 0.6
NARROWEST, WIDEST = 0.2, 0.7  # each one's width, over that height
LEAST_HEIGHT = 12  # working pixels; the outline of a smaller region is mostly chance


def cut_neighbours(
    runs: np.ndarray, regions: np.ndarray, factor: int
) -> tuple[np.ndarray, np.ndarray]:
    """Runs and measures, in which the right half of each such pair has a label of its own."""
    cuts = np.zeros(len(regions), np.int64)
    if not _find_cuts(runs, regions, LEAST_HEIGHT * factor, cuts):
        return runs, regions
    halves = np.empty((2 * len(runs), 4), np.int32)
    halves = halves[: _cut(runs, cuts, len(regions) - 1 + (cuts > 0).cumsum(), halves)]
    return halves, measure(halves, len(regions) + int(np.count_nonzero(cuts)))


@kernel
def _find_cuts(runs: Ints2, regions: Doubles2, least_height: int, cuts: Longs1) -> bool:
    for label in range(len(regions)):
        left, width = int(regions[label, LEFT]), int(regions[label, RIGHT] - regions[label, LEFT])
        height = regions[label, BOTTOM] - regions[label, TOP]
        if height < least_height or not 2 * NARROWEST <= width / height <= 2 * WIDEST:
            continue
        filled = np.zeros(width + 1)
        rows = runs[:, ROW]
        first = np.searchsorted(rows, np.int32(regions[label, TOP]))
        for run in range(first, np.searchsorted(rows, np.int32(regions[label, BOTTOM]))):
            if runs[run, LABEL] == label:
                filled[runs[run, START] - left] += 1
                filled[runs[run, STOP] - left] -= 1
        after = np.zeros(width + 1)
        for x in range(1, width):
            filled[x] += filled[x - 1]
        for x in range(width - 1, -1, -1):
            after[x] = max(after[x + 1], filled[x])
        before, deepest = 0.0, VALLEY
        for x in range(width):
            before = max(before, filled[x])
            peak = min(before, after[x])
            fits = min(x, width - x) >= NARROWEST * height and max(x, width - x) <= WIDEST * height
            if fits and peak >= PEAK * height and filled[x] < deepest * peak:
                cuts[label], deepest = left + x, filled[x] / peak
    return bool(cuts.any())


@kernel
def _cut(runs: Ints2, cuts: Longs1, labels: Longs1, halves: Ints2) -> int:
    count = 0
    for run in range(len(runs)):
        label = runs[run, LABEL]
        cut = cuts[label] or runs[run, STOP]
        for start, stop, owner in (
            (np.int64(runs[run, START]), min(cut, runs[run, STOP]), np.int64(label)),
            (max(cut, runs[run, START]), np.int64(runs[run, STOP]), labels[label]),
        ):
            if start < stop:
                halves[count, ROW], halves[count, START] = runs[run, ROW], start
                halves[count, STOP], halves[count, LABEL] = stop, owner
                count += 1
    return count
