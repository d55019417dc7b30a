"""Objects' colours, as a histogram for each of a few bands from top to bottom.

Histograms hold the square roots of shares, so the product of two is Bhattacharyya's coefficient.
"""

import math

import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP
from niidmsl_cli.kernels.arrays import Bytes3, Doubles2, Doubles3, Ints2
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.tracking.regions import AREA, BOTTOM, TOP

BANDS = 3
GREYS, TINTS = 8, 3  # levels of brightness, and of each of two opponent colours
COLOURS = GREYS * TINTS * TINTS
TINT = 0.15  # a colour is tinted if it leans one way by this share of its brightness
DARKNESS = 40.0  # added to that brightness, because dark colours are mostly noise
# One pixel is counted for each working pixel, but between about so many across an object.
FEWEST_SAMPLES, MOST_SAMPLES = 6, 24


def describe(runs: np.ndarray, measures: np.ndarray, pixels: np.ndarray, factor: int) -> np.ndarray:
    """(labels, BANDS * COLOURS), of unit length. `pixels` are `factor` times smaller than runs."""
    histograms = np.zeros((len(measures), BANDS, COLOURS))
    _count(runs, measures, pixels, factor, histograms)
    return histograms.reshape(len(measures), -1)


@subroutine
def colour_at(pixels: np.ndarray, y: int, x: int) -> int:
    last = pixels.shape[2] - 1
    red, green = float(pixels[y, x, 0]), float(pixels[y, x, last // 2])
    blue = float(pixels[y, x, last])
    grey = (red + green + blue) / 3
    limit = TINT * (grey + DARKNESS)
    colour = int(GREYS * math.sqrt(grey / 256))
    for lean in (red - green, blue - green):
        colour = colour * TINTS + int(lean > -limit) + int(lean > limit)
    return colour


@subroutine
def band_at(y: float, top: float, bottom: float) -> int:
    return min(max(int(BANDS * (y - top) / (bottom - top)), 0), BANDS - 1)


@kernel
def _count(
    runs: Ints2, measures: Doubles2, pixels: Bytes3, factor: int, histograms: Doubles3
) -> None:
    for run in range(len(runs)):
        y, label = runs[run, ROW], runs[run, LABEL]
        size = int(math.sqrt(measures[label, AREA]))
        step = max(size // MOST_SAMPLES, min(size // FEWEST_SAMPLES, factor), 1)
        if y % step == 0:
            band = band_at(float(y), measures[label, TOP], measures[label, BOTTOM])
            for x in range(runs[run, START], runs[run, STOP], step):
                histograms[label, band, colour_at(pixels, y // factor, x // factor)] += 1
    for histogram in histograms.reshape(len(histograms), -1):
        total = max(histogram.sum(), 1.0)
        for index in range(len(histogram)):
            histogram[index] = math.sqrt(histogram[index] / total)
