"""Objects as ellipses: which region each lies on, and how several divide one region.

An ellipse is a row of centre x and y and covariance xx, xy and yy.
"""

import math

import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP
from niidmsl_cli.kernels.arrays import Bools1, Bytes3, Doubles1, Doubles2, Doubles3, Ints2, Longs1
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.tracking.appearance import BANDS, COLOURS, band_at, colour_at

RIM = 4.0  # the squared Mahalanobis distance of a filled ellipse's outline
FIT_SIZE = 16  # large objects are fitted on a coarser grid, about this many cells across
# The steps of the search in cells, one round each. A step may also be a turn, in which a point
# at the ellipse's radius moves as far.
FIT_STEPS = (1.0, 1.0, 1.0, 0.5, 0.5, 0.25)
STEP_ROWS = 4  # the most that one round moves an ellipse's top or bottom
# The cost in wrong cells of leaving the predicted pose, for each square cell of displacement.
SHIFT_COST, TURN_COST = 0.25, 1.0
COLOUR_GAIN = 2.0  # for a cell whose colour only this object has
RARE_SHARE = 0.01  # a colour that makes up less of an object says little


def areas_of(ellipses: np.ndarray) -> np.ndarray:
    return math.pi * RIM * np.sqrt(ellipses[:, 2] * ellipses[:, 4] - ellipses[:, 3] ** 2)


def find_hosts(
    runs: np.ndarray, regions: int, ellipses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The region that covers most of each ellipse, and the area that they have in common."""
    hosts, covers = np.zeros(len(ellipses), np.int64), np.zeros(len(ellipses))
    row_starts = runs[:, ROW].searchsorted(np.arange(runs[-1, ROW] + 2, dtype=np.int32))
    _cover(runs, row_starts, ellipses, np.zeros(regions), hosts, covers)
    return hosts, covers


def divide(
    runs: np.ndarray,
    ellipses: np.ndarray,
    held: np.ndarray,
    turns: np.ndarray,
    looks: np.ndarray,
    pixels: np.ndarray,
    factor: int,
) -> np.ndarray:
    """Fit the ellipses to one region, in place, and return its runs labelled by nearest ellipse.

    Ellipses move and turn, but keep their size, until together they match the region's silhouette.
    They may overlap, and one that is hidden stays where it was predicted. Each is drawn to the
    colours of its `looks` in `pixels`. Those that are `held` stay, and only some may turn.
    """
    area = int((runs[:, STOP] - runs[:, START]).sum())
    cell = max(1, round(math.sqrt(area / len(ellipses)) / FIT_SIZE))
    left, top = int(runs[:, START].min()), int(runs[0, ROW])
    shape = (int(runs[-1, ROW]) - top) // cell + 1, (int(runs[:, STOP].max()) - left) // cell + 1
    silhouette = np.zeros(shape, np.int32)
    likeness, colours = np.zeros((len(ellipses), *shape)), looks.reshape(-1, BANDS, COLOURS) ** 2
    _draw(runs, left, top, cell, silhouette)
    _liken(silhouette, left, top, cell, ellipses, colours, pixels, factor, likeness)
    likeness *= COLOUR_GAIN
    corner, units = np.array([left, top, 0, 0, 0]), np.array([cell, cell, *[cell * cell] * 3])
    predicted = (ellipses - corner) / units
    fitted, layers = predicted.copy(), np.zeros_like(silhouette)
    gains, poses = np.zeros((shape[0], shape[1] + 1)), np.zeros((len(ellipses), 3))
    steps = np.array(FIT_STEPS)
    _fit(silhouette, likeness, predicted, held, turns, steps, fitted, poses, layers, gains)
    ellipses[:] = fitted * units + corner
    pieces = np.empty((area, 4), np.int32)
    return pieces[: _cut(runs, ellipses, pieces)]


@subroutine
def _chord(ellipse: np.ndarray, y: int) -> tuple[float, float]:
    """Where the ellipse starts and stops on a row, if pixel x runs from x to x + 1."""
    cx, dy, xx, xy, yy = ellipse[0], y - ellipse[1], ellipse[2], ellipse[3], ellipse[4]
    room = (RIM * yy - dy * dy) * (xx * yy - xy * xy)
    middle, half = cx + 0.5 + dy * xy / yy, math.sqrt(room) / yy if room > 0 else 0.0
    return middle - half, middle + half


@subroutine
def _rows(ellipse: np.ndarray, height: int) -> tuple[int, int]:
    reach = math.sqrt(RIM * ellipse[4])
    return max(math.ceil(ellipse[1] - reach), 0), min(math.floor(ellipse[1] + reach) + 1, height)


@kernel
def _cover(
    runs: Ints2,
    row_starts: Longs1,
    ellipses: Doubles2,
    covered: Doubles1,
    hosts: Longs1,
    covers: Doubles1,
) -> None:
    for index in range(len(ellipses)):
        ellipse = ellipses[index]
        top, bottom = _rows(ellipse, len(row_starts) - 1)
        for y in range(top, bottom):
            start, stop = _chord(ellipse, y)
            for run in range(row_starts[y], row_starts[y + 1]):
                length = min(float(runs[run, STOP]), stop) - max(float(runs[run, START]), start)
                if length > 0:
                    label = runs[run, LABEL]
                    covered[label] += length
                    if covered[label] > covers[index]:
                        hosts[index], covers[index] = label, covered[label]
        if top < bottom:
            for run in range(row_starts[top], row_starts[bottom]):
                covered[runs[run, LABEL]] = 0


@subroutine
def _distance(ellipses: np.ndarray, index: int, x: float, y: float) -> float:
    """Squared Mahalanobis distance."""
    dx, dy = x - ellipses[index, 0], y - ellipses[index, 1]
    xx, xy, yy = ellipses[index, 2], ellipses[index, 3], ellipses[index, 4]
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)


@kernel
def _draw(runs: Ints2, left: int, top: int, cell: int, silhouette: Ints2) -> None:
    for run in range(len(runs)):
        y, start, stop = runs[run, ROW] - top, runs[run, START] - left, runs[run, STOP] - left
        if y % cell == 0:
            for x in range(-(-start // cell), -(-stop // cell)):
                silhouette[y // cell, x] = 1


@kernel
def _liken(
    silhouette: Ints2,
    left: int,
    top: int,
    cell: int,
    ellipses: Doubles2,
    colours: Doubles3,
    pixels: Bytes3,
    factor: int,
    likeness: Doubles3,
) -> None:
    """How much likelier each cell's colour is for each object than for the mean of them."""
    count = len(ellipses)
    for row in range(silhouette.shape[0]):
        y = top + row * cell
        for column in range(silhouette.shape[1]):
            if silhouette[row, column]:
                colour, total = (
                    colour_at(pixels, y // factor, (left + column * cell) // factor),
                    0.0,
                )
                for index in range(count):
                    middle, reach = ellipses[index, 1], math.sqrt(RIM * ellipses[index, 4])
                    band = band_at(float(y), middle - reach, middle + reach)
                    likeness[index, row, column] = colours[index, band, colour] + RARE_SHARE
                    total += likeness[index, row, column]
                for index in range(count):
                    likeness[index, row, column] = likeness[index, row, column] / total - 1 / count


@kernel
def _fit(
    silhouette: Ints2,
    likeness: Doubles3,
    predicted: Doubles2,
    held: Bools1,
    turns: Bools1,
    steps: Doubles1,
    fitted: Doubles2,
    poses: Doubles2,
    layers: Ints2,
    gains: Doubles2,
) -> None:
    """A pattern search for each ellipse in turn. A pose is an offset in x, y and turn.

    `layers` counts the ellipses on each cell. `gains` is summed along each row: 2 for a cell that
    only this ellipse would explain, 1 for one that is explained already, 0 for background.
    """
    height, width = silhouette.shape
    for index in range(len(fitted)):
        _stack(fitted[index], layers, 1)
    for step in steps:
        for index in range(len(fitted)):
            if held[index]:
                continue
            ellipse, pose = fitted[index], poses[index]
            _stack(ellipse, layers, -1)
            top, bottom = _rows(ellipse, height)
            for y in range(max(top - STEP_ROWS, 0), min(bottom + STEP_ROWS, height)):
                for x in range(width):
                    gain = silhouette[y, x] * (1 if layers[y, x] else 2) + likeness[index, y, x]
                    gains[y, x + 1] = gains[y, x] + gain
            best = _score(predicted[index], pose, gains, ellipse)
            for move in range(6 if turns[index] else 4):
                axis, change = move // 2, step if move % 2 else -step
                pose[axis] += change
                score = _score(predicted[index], pose, gains, ellipse)
                if score > best:
                    best = score
                else:
                    pose[axis] -= change
            _score(predicted[index], pose, gains, ellipse)
            _stack(ellipse, layers, 1)


@subroutine
def _stack(ellipse: np.ndarray, layers: np.ndarray, change: int) -> None:
    top, bottom = _rows(ellipse, len(layers))
    for y in range(top, bottom):
        start, stop = _chord(ellipse, y)
        for x in range(max(round(start), 0), min(round(stop), layers.shape[1])):
            layers[y, x] += change


@subroutine
def _score(
    predicted: np.ndarray, pose: np.ndarray, gains: np.ndarray, ellipse: np.ndarray
) -> float:
    """Put the predicted ellipse in this pose, as `ellipse`, and say how well it fits."""
    # A covariance is a round part plus a stretch, which turns twice as fast as the ellipse.
    round_part, along = (predicted[2] + predicted[4]) / 2, (predicted[2] - predicted[4]) / 2
    angle = 2 * pose[2] / math.sqrt(RIM * round_part)
    cos, sin = math.cos(angle), math.sin(angle)
    turned = along * cos - predicted[3] * sin
    ellipse[0], ellipse[1] = predicted[0] + pose[0], predicted[1] + pose[1]
    ellipse[2], ellipse[4] = round_part + turned, round_part - turned
    ellipse[3] = along * sin + predicted[3] * cos

    score = -SHIFT_COST * (pose[0] * pose[0] + pose[1] * pose[1]) - TURN_COST * pose[2] * pose[2]
    top, bottom = _rows(ellipse, len(gains))
    for y in range(top, bottom):
        start, stop = _chord(ellipse, y)
        score += _up_to(gains[y], stop) - _up_to(gains[y], start)
    return score


@subroutine
def _up_to(sums: np.ndarray, x: float) -> float:
    x = min(max(x, 0.0), len(sums) - 1.001)
    whole = int(x)
    return sums[whole] + (x - whole) * (sums[whole + 1] - sums[whole])


@kernel
def _cut(runs: Ints2, ellipses: Doubles2, pieces: Ints2) -> int:
    count = 0
    for run in range(len(runs)):
        y, owner = runs[run, ROW], -1
        for x in range(runs[run, START], runs[run, STOP]):
            nearest, least = 0, 1e300
            for index in range(len(ellipses)):
                distance = _distance(ellipses, index, float(x), float(y))
                if distance < least:
                    nearest, least = index, distance
            if nearest != owner:
                owner = nearest
                pieces[count, ROW], pieces[count, START], pieces[count, LABEL] = y, x, owner
                count += 1
            pieces[count - 1, STOP] = x + 1
    return count
