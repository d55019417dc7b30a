"""Objects as ellipses: which region each lies on, and how several divide one region.

An ellipse is a row of centre x and y and covariance xx, xy and yy.
"""

import math

import numpy as np

from niidmsl_cli.events.regions import LABEL, ROW, START, STOP
from niidmsl_cli.jit import kernel

RIM = 4.0  # the squared Mahalanobis distance of a filled ellipse's outline
FIT_ROUNDS = 4
FIT_SAMPLES = 1500  # pixels of a large region that the fit looks at


def find_hosts(
    runs: np.ndarray, regions: int, ellipses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The region that covers most of each ellipse, and the share of the ellipse that it covers."""
    covered = np.zeros((len(ellipses), regions))
    row_starts = runs[:, ROW].searchsorted(np.arange(runs[-1, ROW] + 2, dtype=np.int32))
    _cover(runs, row_starts, ellipses, covered)
    return covered.argmax(axis=1), covered.max(axis=1)


def divide(runs: np.ndarray, ellipses: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Fit the ellipses to one region, in place, and return its runs labelled by nearest ellipse.

    Ellipses move and turn but keep their size. A pixel inside several counts fully for each, so
    objects may overlap, and one that is hidden stays where it was predicted. A pixel outside all
    of them pulls the nearest, unless that one is `held` because its object is at rest.
    """
    area = int((runs[:, STOP] - runs[:, START]).sum())
    step = max(1, round(math.sqrt(area / FIT_SAMPLES)))
    sums, distances = np.empty((len(ellipses), 6)), np.empty(len(ellipses))
    for _ in range(FIT_ROUNDS):
        sums.fill(0)
        _gather(runs, step, ellipses, held, sums, distances)
        _move(ellipses, held, sums)
    pieces = np.empty((area, 4), np.int32)
    return pieces[: _cut(runs, ellipses, pieces)]


@kernel
def _cover(
    runs: np.ndarray, row_starts: np.ndarray, ellipses: np.ndarray, covered: np.ndarray
) -> None:
    for index in range(len(ellipses)):
        cx, cy = ellipses[index, 0], ellipses[index, 1]
        xx, xy, yy = ellipses[index, 2], ellipses[index, 3], ellipses[index, 4]
        determinant, reach = xx * yy - xy * xy, math.sqrt(RIM * yy)
        area = math.pi * RIM * math.sqrt(determinant)
        for y in range(math.ceil(cy - reach), math.floor(cy + reach) + 1):
            room = RIM * yy - (y - cy) * (y - cy)
            if 0 <= y < len(row_starts) - 1 and room > 0:
                middle, half = cx + 0.5 + (y - cy) * xy / yy, math.sqrt(room * determinant) / yy
                for run in range(row_starts[y], row_starts[y + 1]):
                    start, stop = float(runs[run, START]), float(runs[run, STOP])
                    length = min(stop, middle + half) - max(start, middle - half)
                    if length > 0:
                        covered[index, runs[run, LABEL]] += length / area


@kernel
def _distance(ellipses: np.ndarray, index: int, x: float, y: float) -> float:
    """Squared Mahalanobis distance."""
    dx, dy = x - ellipses[index, 0], y - ellipses[index, 1]
    xx, xy, yy = ellipses[index, 2], ellipses[index, 3], ellipses[index, 4]
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)


@kernel
def _gather(
    runs: np.ndarray,
    step: int,
    ellipses: np.ndarray,
    held: np.ndarray,
    sums: np.ndarray,
    distances: np.ndarray,
) -> None:
    """The count and the first and second moments of the pixels that each ellipse explains."""
    for run in range(len(runs)):
        if runs[run, ROW] % step:
            continue
        y = float(runs[run, ROW])
        for column in range(runs[run, START] + -runs[run, START] % step, runs[run, STOP], step):
            x, least = float(column), 1e300
            for index in range(len(ellipses)):
                distances[index] = _distance(ellipses, index, x, y)
                least = min(least, distances[index])
            for index in range(len(ellipses)):
                if distances[index] <= RIM or (distances[index] <= least and not held[index]):
                    sums[index, 0] += 1
                    sums[index, 1] += x
                    sums[index, 2] += y
                    sums[index, 3] += x * x
                    sums[index, 4] += x * y
                    sums[index, 5] += y * y


@kernel
def _move(ellipses: np.ndarray, held: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(ellipses)):
        count, ellipse = sums[index, 0], ellipses[index]
        if count == 0:
            continue
        ellipse[0] = cx = sums[index, 1] / count
        ellipse[1] = cy = sums[index, 2] / count
        # A covariance is a round part plus a stretch, whose direction is the ellipse's.
        along = ((sums[index, 3] - sums[index, 5]) / count - cx * cx + cy * cy) / 2
        across = sums[index, 4] / count - cx * cy
        seen = math.hypot(along, across)
        if seen > 0 and not held[index]:
            round_part = (ellipse[2] + ellipse[4]) / 2
            stretch = math.hypot(ellipse[2] - round_part, ellipse[3]) / seen
            ellipse[2], ellipse[4] = round_part + stretch * along, round_part - stretch * along
            ellipse[3] = stretch * across


@kernel
def _cut(runs: np.ndarray, ellipses: np.ndarray, pieces: np.ndarray) -> int:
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
