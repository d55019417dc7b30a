"""How one view of a frame differs from its background, as the decision network sees it."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.noise import PlaceNoise

# A residual is notable past this many deviations plus this share of the brightness, both the
# pixel's and the picture's: a codec errs as much in a dark corner as anywhere else.
NOTABLE_DEVIATIONS, NOTABLE_SHARE = np.float32(2.5), np.float32(0.03)
# The share of the step across an edge that counts as noise, if the place shows less.
CODEC_SHARE = np.float32(0.25)
# An excess above this is kept out of the background even where no object was found.
STRONG = 4.0
# Evidence is looked for in square cells of this side.
CELL = 4
# In pixels: how far an object's blur reaches, and how far its shadow.
BLUR_REACH, SHADOW_REACH = 3, 16
# The number of planes that `_features` writes.
FEATURES = 14

Box = tuple[int, int, int, int]  # top, left, height, width
_ZERO, _ONE, _THIRD = np.float32(0), np.float32(1), np.float32(1 / 3)


class Evidence:
    """`frame` and `background` must stay as they are for as long as this is used."""

    def __init__(
        self,
        frame: np.ndarray,
        background: np.ndarray,
        noise: PlaceNoise,
        previous: np.ndarray | None = None,
        region: np.ndarray | None = None,
    ) -> None:
        """`previous` is the `residual` of the frame before; without it, nothing has moved.

        Outside the `region` of interest the frame is taken to show its background.
        """
        self._region, self.whole_frame = region, frame
        if region is not None:
            frame = np.where(region > 0, frame, background)
        self.frame, self.background, self.noise = frame, background, noise
        # The mean over the channels, and the largest over what is notable, squared.
        self.residual, self.excess = np.empty((2, *frame.shape[1:]), np.float32)
        _compare(frame, background, noise.deviation, self.residual, self.excess)
        self.previous = self.residual if previous is None else previous
        self.cells = _cell_means(self.excess)  # above 1 where there is evidence

    @property
    def disturbance(self) -> float:
        """The share of the region that has evidence."""
        area = self.excess.size if self._region is None else cv2.countNonZero(self._region)
        return min(np.count_nonzero(self.cells > 1) * CELL**2 / max(area, 1), 1)

    def hidden(self, mask: np.ndarray) -> np.ndarray:
        """Where the objects in a mask keep the background from being seen, shadows included."""
        if cv2.hasNonZero(mask):
            shadows = dilated(mask, SHADOW_REACH) * (self.excess > STRONG)
            mask = dilated(mask, BLUR_REACH) | dilated(shadows)
        if self._region is None:
            return mask
        strong = Evidence(self.whole_frame, self.background, self.noise).excess > STRONG
        return mask | (dilated(strong) & (self._region == 0))

    def features(self, box: Box, out: np.ndarray) -> None:
        """Fill `out` (FEATURES, height, width), which must be zero beyond the frame's edge."""
        noise, planes = self.noise, (self.frame, self.background)
        _features(planes, self.previous, noise.deviation, box[0], box[1], out)
        _odds(planes, noise.weights, noise.variances, box[0], box[1], out)


@kernel
def _compare(
    frame: np.ndarray,
    background: np.ndarray,
    deviation: np.ndarray,
    residual: np.ndarray,
    excess: np.ndarray,
) -> None:
    seen, known, noise = frame.reshape(3, -1), background.reshape(3, -1), deviation.reshape(-1)
    mean, squared = residual.reshape(-1), excess.reshape(-1)
    floor = _ONE + NOTABLE_SHARE * np.float32(known[1, ::37].mean())
    # A codec also errs along edges, though a quiet scene shows that only at its next keyframe.
    width, green, edges = frame.shape[2], known[1], np.zeros(len(noise), np.float32)
    before, after, middle = green[width - 1 :], green[width + 1 :], edges[width:]
    for i in range(len(noise) - 2 * width):
        middle[i] = abs(after[i] - before[i]) + abs(green[i + 2 * width] - green[i])
    for i in range(len(noise)):
        r, g, b = seen[0, i] - known[0, i], seen[1, i] - known[1, i], seen[2, i] - known[2, i]
        notable = max(NOTABLE_DEVIATIONS * noise[i], CODEC_SHARE * edges[i])
        notable += NOTABLE_SHARE * green[i] + floor
        mean[i] = (r + g + b) * _THIRD
        squared[i] = max(r * r, max(g * g, b * b)) / (notable * notable)


@kernel
def _cell_means(values: np.ndarray) -> np.ndarray:
    height, width = values.shape
    cells = np.empty((-(-height // CELL), -(-width // CELL)), np.float32)
    columns = np.empty(cells.shape[1] * CELL, np.float32)
    for row in range(len(cells)):
        columns[:] = 0
        for y in range(row * CELL, min((row + 1) * CELL, height)):
            for x in range(width):
                columns[x] += values[y, x]
        for column in range(cells.shape[1]):
            total = _ZERO
            for step in range(CELL):
                total += columns[column * CELL + step]
            cells[row, column] = total * np.float32(1 / CELL**2)
    return cells


# The planes are squashed by roots and ratios, which vectorise where logarithms do not. Their
# scales only put each plane near unit size; the weights depend on them and on their order.


@kernel
def _squashed(value: np.float32, half: float) -> np.float32:
    """From -2 to 2, and 1 at `half`."""
    return (value + value) / (abs(value) + np.float32(half))


@kernel
def _change(new: np.float32, old: np.float32) -> np.float32:
    """Nearly half the log ratio, steadied in the dark."""
    return (new - old) / (new + old + np.float32(6))


@kernel
def _odds(
    planes: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    variances: np.ndarray,
    top: int,
    left: int,
    out: np.ndarray,
) -> None:
    """Planes 0 and 1: the strongest and the mean, over the channels, of the odds of an object.

    Each is 1 - (the place's density over the objects' component's) ** (1 / 8).
    """
    frame, background = planes
    rows, width = min(out.shape[1], frame.shape[1] - top), min(out.shape[2], frame.shape[2] - left)
    count, places = len(variances), (width + 1) // 2
    local = np.empty((3, count, 2 * places), np.float32)
    squares, ratio = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(rows):
        strongest, mean = out[0, y], out[1, y]
        for channel in range(3):
            seen, known = frame[channel, top + y, left:], background[channel, top + y, left:]
            for x in range(width):
                squares[x], ratio[x] = (seen[x] - known[x]) ** 2, _ZERO
            for k in range(count):
                weight = local[channel, k]
                if y % 2 == 0:
                    source = weights[channel, k, (top + y) // 2, left // 2 :]
                    for x in range(places):
                        weight[2 * x] = weight[2 * x + 1] = source[x]
                peak = np.float32(np.sqrt(variances[-1] / variances[k]))
                slope = np.float32((1 / variances[k] - 1 / variances[-1]) / 64)
                for x in range(width):
                    # exp(-32 t) as (1 - t) ** 32, kept above the denormals.
                    bell = max(_ONE - slope * squares[x], np.float32(0.3))
                    bell = bell * bell
                    bell = bell * bell
                    bell = bell * bell
                    bell = bell * bell
                    ratio[x] += weight[x] * peak * (bell * bell)
            for x in range(width):
                odds = _ONE - np.sqrt(np.sqrt(np.sqrt(ratio[x])))
                strongest[x] = max(strongest[x], odds) if channel else odds
                mean[x] = odds * _THIRD + (mean[x] if channel else _ZERO)


@kernel
def _features(
    planes: tuple[np.ndarray, np.ndarray],
    previous: np.ndarray,
    deviation: np.ndarray,
    top: int,
    left: int,
    out: np.ndarray,
) -> None:
    frame, background = planes
    rows, width = min(out.shape[1], frame.shape[1] - top), min(out.shape[2], frame.shape[2] - left)
    grey = np.empty((2, rows + 2, width + 2), np.float32)
    for y in range(rows):
        at = top + y
        r, g, b = frame[0, at, left:], frame[1, at, left:], frame[2, at, left:]
        red, green = background[0, at, left:], background[1, at, left:]
        blue, noise, before = background[2, at, left:], deviation[at, left:], previous[at, left:]
        seen, known = grey[0, y + 1, 1:], grey[1, y + 1, 1:]
        for x in range(width):
            seen[x] = (r[x] + g[x] + b[x]) * _THIRD
        for x in range(width):
            known[x] = (red[x] + green[x] + blue[x]) * _THIRD
        # One loop for each plane, or the compiler gives up on proving that they do not overlap.
        for x in range(width):
            out[2, y, x] = _squashed((seen[x] - known[x]) / (noise[x] + np.float32(0.3)), 6.0)
        for x in range(width):
            out[3, y, x] = _squashed(before[x] / (noise[x] + np.float32(0.3)), 6.0)
        for x in range(width):
            gain = (seen[x] + _ONE) / (known[x] + _ONE)
            dr, dg, db = r[x] - gain * red[x], g[x] - gain * green[x], b[x] - gain * blue[x]
            tint = np.sqrt(dr * dr + dg * dg + db * db)
            out[4, y, x] = _squashed(tint / (noise[x] + np.float32(0.3)), 5.0)
        for x in range(width):
            largest = max(abs(r[x] - red[x]), max(abs(g[x] - green[x]), abs(b[x] - blue[x])))
            out[5, y, x] = _squashed(largest, 25.0)
        for x in range(width):
            out[6, y, x] = _squashed(_change(seen[x], known[x]), 0.3)
        for x in range(width):
            out[7, y, x] = _squashed(_change(b[x], blue[x]) - _change(r[x], red[x]), 0.1)
        for x in range(width):
            out[8, y, x] = _squashed(_change(g[x], green[x]) - _change(seen[x], known[x]), 0.05)
        for x in range(width):
            out[9, y, x] = np.sqrt(known[x]) * np.float32(1 / 8) - _ONE
        for x in range(width):
            out[10, y, x] = _squashed(noise[x], 4.0) - _ONE
    _gradients(grey, out)


@kernel
def _gradients(grey: np.ndarray, out: np.ndarray) -> None:
    """Planes 11 to 13: the contrast of the frame, of the background, and of their ratio."""
    rows, width = grey.shape[1] - 2, grey.shape[2] - 2
    for plane in grey:
        for y in range(1, rows + 1):
            plane[y, 0], plane[y, -1] = plane[y, 1], plane[y, -2]
        for x in range(width + 2):
            plane[0, x], plane[-1, x] = plane[1, x], plane[-2, x]
    across, down = np.empty((2, width), np.float32), np.empty((2, width), np.float32)
    for y in range(rows):
        for index in range(2):
            row, above, below = grey[index, y + 1], grey[index, y, 1:], grey[index, y + 2, 1:]
            for x in range(width):
                across[index, x] = _change(row[x + 2], row[x])
            for x in range(width):
                down[index, x] = _change(below[x], above[x])
            for x in range(width):
                size = np.sqrt(across[index, x] ** 2 + down[index, x] ** 2)
                out[11 + index, y, x] = _squashed(size, 0.08)
        for x in range(width):
            size = np.sqrt((across[0, x] - across[1, x]) ** 2 + (down[0, x] - down[1, x]) ** 2)
            out[13, y, x] = _squashed(size, 0.08)
