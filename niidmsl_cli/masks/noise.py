"""Each pixel's own noise, and how far a frame lies from the background in units of it."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.ghosts import edges
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.rules import Rules

# A noise map has 7 planes: a colour covariance in this order, then the variance of the slope.
PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
SLOPE = 6
PLANES = 7
# In grey levels: more noise than this is the scene moving, and not the sensor.
RESTLESS_DEVIATION = 5.0


class NoiseSurvey:
    """Sums the residuals of the pixels that show background."""

    def __init__(self, height: int, width: int) -> None:
        self._sums = np.zeros((PLANES, height, width), np.float32)
        self._counts = np.zeros((height, width), np.float32)
        self._slopes = np.zeros((2, height, width), np.float32)

    def add(self, frame: np.ndarray, background: np.ndarray, hidden: np.ndarray) -> None:
        _squared_slopes(frame, background, self._slopes)
        _accumulate(frame, background, self._slopes[1], hidden, self._sums, self._counts)

    def noise(self, prior_variance: float) -> np.ndarray:
        """The noise map. `prior_variance` counts as one more frame, for pixels seldom seen."""
        counts = cv2.blur(self._counts, (3, 3)) + 1
        sums: np.ndarray = np.stack([cv2.blur(plane, (3, 3)) for plane in self._sums])
        sums[:3] += prior_variance
        return sums / counts


def precision_map(noise: np.ndarray, level: np.ndarray, rules: Rules) -> np.ndarray:
    """The inverse of a noise map, after floors. `level` is the typical background."""
    jitter = (rules.jitter_floor * dilated(edges(level))) ** 2
    common = rules.brightness_floor**2 + jitter
    rr, gg, bb, rg, rb, gb = (
        noise[plane]
        + common
        + rules.shading_floor**2 * level[i] * level[j]
        + (i == j) * rules.colour_floor**2
        for plane, (i, j) in enumerate(PAIRS)
    )
    red, red_green, red_blue = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
    determinant = rr * red + rg * red_green + rb * red_blue
    cofactors = [red, rr * bb - rb * rb, rr * gg - rg * rg, red_green, red_blue, rg * rb - rr * gb]
    slope = rules.texture_weight / (noise[SLOPE] + rules.slope_floor**2 + jitter / 4)
    return np.stack([*(cofactor / determinant for cofactor in cofactors), slope], dtype=np.float32)


def restlessness(noise: np.ndarray) -> np.ndarray:
    """From 0 where a place is as calm as most, to 1 among leaves and waves."""
    variance = cv2.blur(noise[:3].mean(axis=0), (7, 7))
    return variance**2 / (variance**2 + RESTLESS_DEVIATION**4)


@kernel
def score_pixels(
    frame: np.ndarray,
    background: np.ndarray,
    precision: np.ndarray,
    threshold: float,
    texture_cap: float,
    scratch: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Mahalanobis distance of colour and slope over `threshold`. `scratch` is (2, h, w)."""
    _squared_slopes(frame, background, scratch)
    unit, cap, two = np.float32(1 / threshold), np.float32(texture_cap), np.float32(2)
    seen, known, weights = frame.reshape(3, -1), background.reshape(3, -1), precision.reshape(7, -1)
    slopes, out = scratch[1].reshape(-1), scores.reshape(-1)
    for i in range(len(out)):
        r, g, b = seen[0, i] - known[0, i], seen[1, i] - known[1, i], seen[2, i] - known[2, i]
        colour = r * r * weights[0, i] + g * g * weights[1, i] + b * b * weights[2, i]
        colour += two * (r * g * weights[3, i] + r * b * weights[4, i] + g * b * weights[5, i])
        # The cap keeps an outline's slope from claiming the unchanged pixel beside it.
        texture = min(slopes[i] * weights[SLOPE, i], cap * (colour + np.float32(1)))
        out[i] = np.sqrt(abs(colour + texture)) * unit


@kernel
def _squared_slopes(frame: np.ndarray, background: np.ndarray, planes: np.ndarray) -> None:
    """planes[1] = the squared Sobel slope of the grey residual; its outer pixels stay as given."""
    seen, known, grey = frame.reshape(3, -1), background.reshape(3, -1), planes[0].reshape(-1)
    for i in range(len(grey)):
        grey[i] = seen[0, i] + seen[1, i] + seen[2, i] - known[0, i] - known[1, i] - known[2, i]
    unit = np.float32(1 / (3 * 8) ** 2)
    for y in range(1, frame.shape[1] - 1):
        above, row, below, out = planes[0, y - 1], planes[0, y], planes[0, y + 1], planes[1, y, 1:]
        for x in range(len(row) - 2):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            across, down = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            across, down = across + across + falling + rising, down + down + falling - rising
            out[x] = (across * across + down * down) * unit


@kernel
def _accumulate(
    frame: np.ndarray,
    background: np.ndarray,
    slopes: np.ndarray,
    hidden: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    height, width = counts.shape
    residual = np.empty((3, width), np.float32)
    for y in range(height):
        for c in range(3):
            for x in range(width):
                shown = np.float32(hidden[y, x] == 0)
                residual[c, x] = shown * (frame[c, y, x] - background[c, y, x])
        for plane in range(len(PAIRS)):
            left, right, out = residual[PAIRS[plane][0]], residual[PAIRS[plane][1]], sums[plane, y]
            for x in range(width):
                out[x] += left[x] * right[x]
        for x in range(width):
            shown = np.float32(hidden[y, x] == 0)
            sums[SLOPE, y, x] += shown * slopes[y, x] * np.float32(0.5)
            counts[y, x] += shown
