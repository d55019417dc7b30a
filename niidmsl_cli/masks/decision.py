"""From the evidence of one or more views to each pixel's probability of being foreground."""

import math
from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.imaging.runs import ROW, START, STOP, find_runs
from niidmsl_cli.kernels.arrays import Floats2, Floats3, Ints2, Shorts2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.masks.blobs import drop_false_blobs
from niidmsl_cli.masks.evidence import CELL, Evidence
from niidmsl_cli.masks.network.convolution import LARGEST
from niidmsl_cli.masks.network.features import TILE, UNIT
from niidmsl_cli.masks.network.unet import Network
from niidmsl_cli.masks.noise import LEAST_DEVIATION
from niidmsl_cli.masks.sway import swaying

# The odds of foreground are multiplied by --sensitivity to this power.
SENSITIVITY_POWER = 3
# The mixture's own odds add up to this many nats to the network's.
MIXTURE_WEIGHT = 1.4
# The network has seen few objects on water or leaves. So where the mixture finds one all over a
# patch of this reach, it adds as much for each grey level of noise, up to a limit. A bough is such
# a patch too, so this fades out where things sway.
SOLID_REACH, MOST_NOISE = 2, 10.0
# The network takes a black animal on a light floor for a shadow. So the odds count once for each
# step by which a pixel has lost more than this share of its brightness, and this many grey levels.
DARK_STEP, SHADOW_SHARE, SHADOW_LEVELS = 3.0, 0.6, 115.0
# A cell with this much evidence wakes the network, which also sees so many cells around it.
WAKING, CONTEXT = 2.0, 2

_STEPS_PER_NAT = 16
_PROBABILITIES = (255 / (1 + np.exp((127.5 - np.arange(256)) / _STEPS_PER_NAT))).round().astype("B")


def probability(
    views: Sequence[Evidence], network: Network, sensitivity: float = 1.0
) -> np.ndarray:
    """uint8 (h, w) from views of the same pixels. It is 0 away from any evidence."""
    cells = reduce(np.maximum, (view.cells for view in views)) * np.float32(sensitivity**2)
    tiles = _tiles(cells > WAKING)
    height, width = views[0].residual.shape
    result = np.zeros((height, width), np.uint8)
    left, top, columns, rows = cv2.boundingRect(tiles)
    if not rows:
        return result
    box = np.s_[top * TILE : (top + rows) * TILE, left * TILE : (left + columns) * TILE]
    runs = find_runs(tiles)
    decided, odds = network.evaluate(views, runs)
    scale = _STEPS_PER_NAT / UNIT
    middle = 127.5 + _STEPS_PER_NAT * SENSITIVITY_POWER * math.log(sensitivity)
    noise = reduce(np.minimum, (view.noise.deviation for view in views))
    residual = reduce(np.maximum, (view.residual for view in views))
    places = noise, views[0].past.sway, residual, views[0].background[1]
    _add_odds(odds, eroded(odds, SOLID_REACH), *places, runs, MIXTURE_WEIGHT, SHADOW_SHARE, decided)
    decided = decided[:height, :width][box]
    steps = cv2.addWeighted(decided, scale, decided, 0, middle, dtype=cv2.CV_8U)
    cv2.LUT(steps, _PROBABILITIES, result[box])
    drop_false_blobs(find_runs(mask_of(result)), views, cells, result)
    return result


def mask_of(probability: np.ndarray) -> np.ndarray:
    return cv2.threshold(probability, 127, 255, cv2.THRESH_BINARY)[1]


def suspects(probability: np.ndarray) -> np.ndarray:
    """What to keep out of the background: a missed object spoils it, a false alarm does not."""
    return cv2.threshold(probability, 63, 255, cv2.THRESH_BINARY)[1]


def agreeing(probability: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The nearest probability that is above a half exactly where the mask is on."""
    return np.minimum(np.maximum(probability, mask & 128), mask | 127)


@kernel
def _add_odds(
    odds: Shorts2,
    solid: Shorts2,
    noise: Floats2,
    sway: Floats3,
    residual: Floats2,
    ground: Floats2,
    tiles: Ints2,
    weight: float,
    shadow_share: float,
    decided: Shorts2,
) -> None:
    """They would take any shadow for an object, so what may be one on calm ground is left out."""
    height, width = noise.shape
    for run in range(len(tiles)):
        for y in range(tiles[run, ROW] * TILE, min((tiles[run, ROW] + 1) * TILE, height)):
            for column in range(tiles[run, START] * TILE, min(tiles[run, STOP] * TILE, width)):
                x = np.uintp(column)
                if odds[y, x] == 0:
                    continue
                restlessness = min(max(noise[y, x] - LEAST_DEVIATION, 0), MOST_NOISE)
                shadow = max(shadow_share * ground[y, x], SHADOW_LEVELS)
                unlike_shadow = (residual[y, x] > 0) + max(-residual[y, x] - shadow, 0) / DARK_STEP
                plainness = unlike_shadow * max(1 - restlessness, 0)
                restlessness *= 1 - swaying(sway, y, column)
                added = solid[y, x] * restlessness + odds[y, x] * plainness
                decided[y, x] = min(decided[y, x] + weight * added, LARGEST)


def _tiles(awake: np.ndarray) -> np.ndarray:
    """A mask of the tiles that have an `awake` cell or are close to one."""
    tiles = (shrink(dilated(awake, CONTEXT) * np.uint8(255), TILE // CELL) > 0).view(np.uint8)
    outlines = cv2.findContours(tiles, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(tiles, outlines, -1, [1], cv2.FILLED)  # an object's middle may be camouflaged
    return tiles
