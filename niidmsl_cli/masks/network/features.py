"""The planes that the decision network sees of one view, in its fixed point.

They are squashed by roots and ratios, which vectorise where logarithms do not. Their scales only
put each plane near unit size; the weights depend on them and on their order.
"""

from math import sqrt
from typing import Any

import numpy as np

from niidmsl_cli.imaging.runs import ROW, START, STOP, find_runs
from niidmsl_cli.kernels.arrays import Floats1, Floats2, Floats3, Floats4, Ints2, Shorts2, Shorts3
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.kernels.simd import LANES, decay, doubled, fill, load, maximum, store, where_inside
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.convolution import VALUE_BITS

FEATURES = 14
# The network halves its input four times, so it runs on whole tiles of this side.
TILE = LANES
UNIT = 2**VALUE_BITS


def features_of(view: Evidence) -> np.ndarray:
    """float32 (FEATURES, h, w), for a view that is whole tiles in size."""
    height, width = view.residual.shape
    out, odds = np.empty((height, FEATURES, width), np.int16), np.zeros((height, width), np.int16)
    write_features(view, find_runs(np.ones((height // TILE, width // TILE))), out, odds)
    return out.transpose(1, 0, 2) / np.float32(UNIT)


def write_features(view: Evidence, tiles: np.ndarray, out: np.ndarray, odds: np.ndarray) -> None:
    """Fill these runs of tiles in int16 `out` (H, FEATURES, W), which is whole tiles in size.

    int16 `odds` (H, W) is raised to plane 0 there.
    """
    noise, planes = view.noise, (view.frame, view.background)
    variances = noise.variances
    peaks, decay_rates = np.sqrt(variances[-1] / variances), (1 / variances - 1 / variances[-1]) / 2
    _odds(*planes, noise.weights, peaks, decay_rates, tiles, out, odds)
    _differences(*planes, view.previous, noise.deviation, tiles, out)


@kernel
def _odds(
    frame: Floats3,
    background: Floats3,
    weights: Floats4,
    peaks: Floats1,
    decay_rates: Floats1,
    tiles: Ints2,
    out: Shorts3,
    odds: Shorts2,
) -> None:
    """Planes 0 and 1: the strongest and the mean, over the channels, of the odds of an object.

    Each is 1 - (the place's density over the objects' component's) ** (1 / 8).
    """
    (_, height, width), (_, count, rows, columns) = frame.shape, weights.shape
    size, places, stride = height * width, rows * columns, out.shape[2]
    for run in range(len(tiles)):
        for y in range(tiles[run, ROW] * TILE, (tiles[run, ROW] + 1) * TILE):
            for x in range(tiles[run, START] * TILE, tiles[run, STOP] * TILE, TILE):
                at, place = y * width + x, y // 2 * columns + x // 2
                r = load(frame, at) - load(background, at)
                g = load(frame, at + size) - load(background, at + size)
                b = load(frame, at + 2 * size) - load(background, at + 2 * size)
                red = green = blue = fill(0)
                for k in range(count):
                    peak, rate = peaks[k], decay_rates[k]
                    red += decay(r * r * rate, 5) * doubled(load(weights, place)) * peak
                    place += count * places
                    green += decay(g * g * rate, 5) * doubled(load(weights, place)) * peak
                    place += count * places
                    blue += decay(b * b * rate, 5) * doubled(load(weights, place)) * peak
                    place += places - 2 * count * places
                red, green = 1 - sqrt(sqrt(sqrt(red))), 1 - sqrt(sqrt(sqrt(green)))
                blue = 1 - sqrt(sqrt(sqrt(blue)))
                unit = where_inside(x, width if y < height else 0, fill(UNIT), fill(0))
                strongest = maximum(red, maximum(green, blue)) * unit
                store(out, y * FEATURES * stride + x, strongest, TILE)
                store(
                    out,
                    (y * FEATURES + 1) * stride + x,
                    (red + green + blue) * unit * (1 / 3),
                    TILE,
                )
                store(odds, y * stride + x, maximum(load(odds, y * stride + x), strongest), TILE)


@subroutine
def _squashed(value: Any, half: Any) -> Any:
    """From -2 to 2, and 1 at `half`."""
    return (value + value) / (abs(value) + half)


@subroutine
def _change(new: Any, old: Any) -> Any:
    """Nearly half the log ratio, damped in the dark."""
    return (new - old) / (new + old + 6)


@subroutine
def _gradient(planes: np.ndarray, y: int, x: int, grey: Any) -> Any:
    """The change of brightness across and down. The edge of the frame is repeated."""
    _, height, width = planes.shape
    at, size = y * width + x, height * width
    left = where_inside(x - 1, width, _grey(planes, at - 1, size), grey)
    right = where_inside(x + 1, width, _grey(planes, at + 1, size), grey)
    above = _grey(planes, at - width if y > 0 else at, size)
    below = _grey(planes, at + width if y < height - 1 else at, size)
    return _change(right, left), _change(below, above)


@subroutine
def _grey(planes: np.ndarray, at: int, size: int) -> Any:
    return (load(planes, at) + load(planes, at + size) + load(planes, at + 2 * size)) * (1 / 3)


@subroutine
def _contrast(across: Any, down: Any) -> Any:
    return _squashed(sqrt(across * across + down * down), fill(0.08))


@kernel
def _differences(
    frame: Floats3,
    background: Floats3,
    previous: Floats2,
    deviation: Floats2,
    tiles: Ints2,
    out: Shorts3,
) -> None:
    """Planes 2 to 13, as docs/network.md lists them."""
    height, width = deviation.shape
    size, stride = height * width, out.shape[2]
    for run in range(len(tiles)):
        for y in range(tiles[run, ROW] * TILE, (tiles[run, ROW] + 1) * TILE):
            for x in range(tiles[run, START] * TILE, tiles[run, STOP] * TILE, TILE):
                at = y * width + x
                r, g, b = load(frame, at), load(frame, at + size), load(frame, at + 2 * size)
                red, green = load(background, at), load(background, at + size)
                blue, noise = load(background, at + 2 * size), load(deviation, at)
                seen, known = (r + g + b) * (1 / 3), (red + green + blue) * (1 / 3)
                gain, lighter = (seen + 1) / (known + 1), _change(seen, known)
                dr, dg, db = r - gain * red, g - gain * green, b - gain * blue
                largest = maximum(abs(r - red), maximum(abs(g - green), abs(b - blue)))
                across, down = _gradient(frame, y, x, seen)
                known_across, known_down = _gradient(background, y, x, known)
                planes = (
                    _squashed(seen - known, 6 * (noise + 0.3)),
                    _squashed(load(previous, at), 6 * (noise + 0.3)),
                    _squashed(sqrt(dr * dr + dg * dg + db * db), 5 * (noise + 0.3)),
                    _squashed(largest, fill(25)),
                    _squashed(lighter, fill(0.3)),
                    _squashed(_change(b, blue) - _change(r, red), fill(0.1)),
                    _squashed(_change(g, green) - lighter, fill(0.05)),
                    sqrt(known) * (1 / 8) - 1,
                    _squashed(noise, fill(4)) - 1,
                    _contrast(across, down),
                    _contrast(known_across, known_down),
                    _contrast(across - known_across, down - known_down),
                )
                unit = where_inside(x, width if y < height else 0, fill(UNIT), fill(0))
                at = (y * FEATURES + 2) * stride + x
                for plane in planes:
                    store(out, at, plane * unit, TILE)
                    at += stride
