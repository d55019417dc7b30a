"""From the evidence of one or more views to each pixel's probability of being foreground."""

import math
from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP, connect, find_runs
from niidmsl_cli.kernels.arrays import Bytes2, Doubles2, Floats2, Ints2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.masks.evidence import CELL, Evidence
from niidmsl_cli.masks.network.features import TILE, UNIT
from niidmsl_cli.masks.network.unet import Network

# The odds of foreground are multiplied by --sensitivity to this power.
SENSITIVITY_POWER = 3
# The mixture's own odds add up to this many nats to the network's. On held-out footage that keeps
# outlines to the evidence, where the network alone spills onto water and loses dark clothes.
MIXTURE_WEIGHT = 2.5
# A blob is dropped unless its cells have this much evidence on average, where 1 wakes the network.
# Past this many pixels, more than a codec's block, it needs only as much in all.
BLOB_EVIDENCE, BLOB_AREA = 1.5, 300

_STEPS_PER_NAT = 16
_PROBABILITIES = (255 / (1 + np.exp((127.5 - np.arange(256)) / _STEPS_PER_NAT))).round().astype("B")


def probability(
    views: Sequence[Evidence], network: Network, sensitivity: float = 1.0
) -> np.ndarray:
    """uint8 (h, w) from views of the same pixels. It is 0 away from any evidence."""
    cells = reduce(np.maximum, (view.cells for view in views)) * np.float32(sensitivity**2)
    tiles = _tiles(cells > 1)
    height, width = views[0].residual.shape
    result = np.zeros((height, width), np.uint8)
    left, top, columns, rows = cv2.boundingRect(tiles)
    if not rows:
        return result
    box = np.s_[top * TILE : (top + rows) * TILE, left * TILE : (left + columns) * TILE]
    decided, odds = (one[:height, :width][box] for one in network.evaluate(views, find_runs(tiles)))
    scale = _STEPS_PER_NAT / UNIT
    middle = 127.5 + _STEPS_PER_NAT * SENSITIVITY_POWER * math.log(sensitivity)
    odds = cv2.blur(odds, (3, 3))
    steps = cv2.addWeighted(decided, scale, odds, MIXTURE_WEIGHT * scale, middle, dtype=cv2.CV_8U)
    cv2.LUT(steps, _PROBABILITIES, result[box])
    runs = find_runs(mask_of(result))
    _drop_weak_blobs(runs, np.zeros((connect(runs), 2)), cells, BLOB_EVIDENCE, result)
    return result


def mask_of(probability: np.ndarray) -> np.ndarray:
    return cv2.threshold(probability, 127, 255, cv2.THRESH_BINARY)[1]


def suspects(probability: np.ndarray) -> np.ndarray:
    """What to keep out of the background: a missed object spoils it, a false alarm does not."""
    return cv2.threshold(probability, 63, 255, cv2.THRESH_BINARY)[1]


def agreeing(probability: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The nearest probability that is above a half exactly where the mask is on."""
    return np.minimum(np.maximum(probability, mask & 128), mask | 127)


def _tiles(awake: np.ndarray) -> np.ndarray:
    """A mask of the tiles that have an `awake` cell, and of those around them, for context."""
    tiles = dilated(shrink(awake * np.uint8(255), TILE // CELL) > 0)
    outlines = cv2.findContours(tiles, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(tiles, outlines, -1, [1], cv2.FILLED)  # an object's middle may be camouflaged
    return tiles


@kernel
def _drop_weak_blobs(
    runs: Ints2, sums: Doubles2, cells: Floats2, least: float, probability: Bytes2
) -> None:
    """A blob with little evidence of its own must not depend on lying beside another.

    `sums` is room for each blob's area and evidence.
    """
    for run in range(len(runs)):
        evidence, row = 0.0, cells[runs[run, ROW] // CELL]
        for x in range(runs[run, START], runs[run, STOP]):
            evidence += row[np.uintp(x // CELL)]
        sums[runs[run, LABEL], 0] += runs[run, STOP] - runs[run, START]
        sums[runs[run, LABEL], 1] += evidence
    for run in range(len(runs)):
        area, evidence = sums[runs[run, LABEL], 0], sums[runs[run, LABEL], 1]
        if evidence <= least * (area if area < BLOB_AREA else BLOB_AREA):
            for x in range(runs[run, START], runs[run, STOP]):
                probability[runs[run, ROW], x] = 127
