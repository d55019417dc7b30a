"""The planes that the decision network sees of one view, in its fixed point.

They are squashed by roots and ratios, which vectorise where logarithms do not. Their scales only
put each plane near unit size; the weights depend on them and on their order.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from niidmsl_cli.imaging.runs import ROW, START, STOP, find_runs
from niidmsl_cli.kernels.arrays import Floats1, Floats2, Floats3, Floats4, Ints2, Shorts2, Shorts3
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.kernels.simd import (
    LANES,
    decay,
    doubled,
    fill,
    load,
    maximum,
    minimum,
    store,
    where_inside,
)
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.convolution import VALUE_BITS

FEATURES, _ODDS = 26, 3
# The network halves its input four times, so it runs on whole tiles of this side.
TILE = LANES
UNIT = 2**VALUE_BITS
# Rows and columns from a pixel to the places from which the wind may have brought its colour.
_SWAYS = (3, 3), (3, -3), (-3, 3), (-3, -3), (7, 0), (-7, 0), (0, 7), (0, -7)


class Sources(NamedTuple):
    """What a view's planes are made from."""

    frame: Floats3
    background: Floats3
    previous: Floats2
    earlier: Floats2
    sway: Floats3
    deviation: Floats2
    spread: Floats2
    traffic: Floats2
    weights: Floats4
    frame_weights: Floats1
    peaks: Floats1
    decay_rates: Floats1


def sources_of(view: Evidence) -> Sources:
    noise = view.noise
    variances, objects = noise.variances[:-1], noise.variances[-1]
    peaks, decay_rates = np.sqrt(objects / variances), (1 / variances - 1 / objects) / 2
    places = noise.deviation, noise.spread, noise.traffic, noise.weights, noise.frame_weights
    return Sources(view.frame, view.background, *view.past, *places, peaks, decay_rates)


def features_of(view: Evidence) -> np.ndarray:
    """float32 (FEATURES, H, W), rounded up to whole tiles."""
    rows, columns = (-(-side // TILE) for side in view.residual.shape)
    planes = np.full((rows, TILE, FEATURES, columns * TILE), UNIT, np.int16)
    odds, sources = np.zeros((rows * TILE, columns * TILE), np.int16), sources_of(view)
    for run, strip in zip(find_runs(np.ones((rows, columns))), planes, strict=True):
        write_strip(sources, run[None], odds, strip)
    return np.concatenate(planes).transpose(1, 0, 2) / np.float32(UNIT)


@kernel
def write_strip(sources: Sources, tiles: Ints2, odds: Shorts2, strip: Shorts3) -> None:
    """Fill `strip` (TILE, FEATURES, W) for runs of tiles that lie in one row.

    A strip stays in the processor's cache, where a frame's planes would not. The first plane
    also raises the frame's `odds`, which are whole tiles in size.
    """
    _odds(sources, tiles, odds, strip)
    _differences(sources, tiles, strip)


@subroutine
def _odds(sources: Sources, tiles: np.ndarray, odds: np.ndarray, out: np.ndarray) -> None:
    """The first planes: the odds of an object against the noise.

    They are the strongest and the mean over the channels by the place's weights, and the strongest
    by the whole frame's.
    """
    frame, background = sources.frame, sources.background
    weights, frame_weights = sources.weights, sources.frame_weights
    peaks, decay_rates = sources.peaks, sources.decay_rates
    (_, height, width), (_, count, rows, columns) = frame.shape, weights.shape
    size, places, stride = height * width, rows * columns, out.shape[2]
    for run in range(len(tiles)):
        for y in range(tiles[run, ROW] * TILE, (tiles[run, ROW] + 1) * TILE):
            for x in range(tiles[run, START] * TILE, tiles[run, STOP] * TILE, TILE):
                at, place = y * width + x, y // 2 * columns + x // 2
                r = load(frame, at) - load(background, at)
                g = load(frame, at + size) - load(background, at + size)
                b = load(frame, at + 2 * size) - load(background, at + 2 * size)
                red = green = blue = anywhere = fill(0)
                for k in range(count - 1):
                    peak, rate = peaks[k], decay_rates[k]
                    dr, dg = decay(r * r * rate, 5) * peak, decay(g * g * rate, 5) * peak
                    db = decay(b * b * rate, 5) * peak
                    red += dr * doubled(load(weights, place))
                    green += dg * doubled(load(weights, place + count * places))
                    blue += db * doubled(load(weights, place + 2 * count * places))
                    anywhere += minimum(dr, minimum(dg, db)) * frame_weights[k]
                    place += places
                red, green, blue = _as_odds(red), _as_odds(green), _as_odds(blue)
                planes = (
                    maximum(red, maximum(green, blue)),
                    (red + green + blue) * (1 / 3),
                    _as_odds(anywhere),
                )
                unit = where_inside(x, width if y < height else 0, fill(UNIT), fill(0))
                at = y * stride + x
                store(odds, at, maximum(load(odds, at), planes[0] * unit), TILE)
                at = y % TILE * FEATURES * stride + x
                for plane in planes:
                    store(out, at, plane * unit, TILE)
                    at += stride


@subroutine
def _as_odds(ratio: Any) -> Any:
    """From the noise's density over the objects'. It is 0 where they are equal, and at most 1."""
    return 1 - sqrt(sqrt(sqrt(ratio)))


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
def _nearest(background: np.ndarray, y: int, x: int, r: Any, g: Any, b: Any, least: Any) -> Any:
    """The distance of a colour from the most similar of the background's nearby."""
    _, height, width = background.shape
    size = height * width
    for down, across in _SWAYS:
        if 0 <= y + down < height:
            at = (y + down) * width + x + across
            gap = maximum(abs(r - load(background, at)), abs(g - load(background, at + size)))
            gap = maximum(gap, abs(b - load(background, at + 2 * size)))
            least = where_inside(x + across, width, minimum(least, gap), least)
    return least


@subroutine
def _contrast(across: Any, down: Any) -> Any:
    return _squashed(sqrt(across * across + down * down), fill(0.08))


@subroutine
def _differences(sources: Sources, tiles: np.ndarray, out: np.ndarray) -> None:
    """The other planes, as docs/network.md lists them."""
    frame, background, previous, earlier, sway, deviation, spread, traffic = sources[:8]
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
                residual, half = seen - known, 6 * (noise + 0.3)
                before, long_before = load(previous, at), load(earlier, at)
                place = y // 2 * spread.shape[1] + x // 2
                planes = (
                    _squashed(residual, half),
                    _squashed(before, half),
                    _squashed(long_before, half),
                    _squashed(abs(residual - before), half),
                    _squashed(abs(residual - long_before), half),
                    _squashed(sqrt(dr * dr + dg * dg + db * db), 5 * (noise + 0.3)),
                    _squashed(largest, fill(25)),
                    _squashed(lighter, fill(0.3)),
                    _squashed(_change(b, blue) - _change(r, red), fill(0.1)),
                    _squashed(_change(g, green) - lighter, fill(0.05)),
                    sqrt(known) * (1 / 8) - 1,
                    seen * (1 / 128) - 1,
                    _squashed(noise, fill(4)) - 1,
                    _squashed(doubled(load(spread, place)), fill(4)) - 1,
                    2 * sqrt(doubled(load(traffic, place))),
                    _contrast(across, down),
                    _contrast(known_across, known_down),
                    _contrast(across - known_across, down - known_down),
                    _squashed(abs(down), fill(0.01)) - 1,
                    minimum(maximum(residual * (1 / 64), -2), 2),
                    _squashed(_nearest(background, y, x, r, g, b, largest), fill(15)),
                    2 * doubled(load(sway, place)),
                    _squashed(doubled(load(sway, place + spread.size)), fill(8)),
                )
                unit = where_inside(x, width if y < height else 0, fill(UNIT), fill(0))
                at = (y % TILE * FEATURES + _ODDS) * stride + x
                for plane in planes:
                    store(out, at, plane * unit, TILE)
                    at += stride
