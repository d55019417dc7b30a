"""One frame's mask at working size. The costly steps run only where there is evidence."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.coherence import beliefs, keep_seeded
from niidmsl_cli.masks.doubts import doubt_halos, doubt_shade
from niidmsl_cli.masks.filters import padded_crop
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.noise import precision_map, restlessness, score_pixels
from niidmsl_cli.masks.rules import Rules

CELL = 4
# In cells: how far unrest and glare reach.
UNREST_WINDOW = (11, 11)
GLARE_RADIUS = 2
# Scores count towards unrest only up to this, so that an object does not hide itself.
MOST_UNREST = np.float32(2)
# A cell with this mean score may belong to an object next to it.
LIVELY = 0.8
# The filters on a crop reach this far.
MARGIN = 5


class Segmenter:
    """Holds scratch arrays, so use it from one thread at a time."""

    def __init__(self, noise: np.ndarray, level: np.ndarray, rules: Rules) -> None:
        """`noise` is a noise map, and `level` the typical background."""
        self._noise, self._rules = noise, rules
        self.expect(level)
        height, width = noise.shape[1:]
        self._credit = 1 / (1 + rules.restless_mass * restlessness(noise))
        self._scratch = np.zeros((2, height, width), np.float32)
        self._cells = np.empty((3, -(-height // CELL), -(-width // CELL)), np.float32)
        self.scores = np.empty((height, width), np.float32)  # of the latest frame
        self.disturbed = 0.0  # the share of its cells with strong evidence

    def expect(self, level: np.ndarray) -> None:
        """Set the floors for a background as bright as this. It takes several frames' time."""
        self._precision = precision_map(self._noise, level, self._rules)

    def mask(
        self, frame: np.ndarray, background: np.ndarray, before: np.ndarray, sensitivity: float
    ) -> np.ndarray:
        """uint8 (h, w), 0 or 255. `before` is the previous frame's mask."""
        rules, scores = self._rules, self.scores
        threshold = rules.deviations / sensitivity
        score_pixels(
            frame, background, self._precision, threshold, rules.texture_cap, self._scratch, scores
        )
        _summarise_cells(scores, self._cells)
        mean, unrest, peak = self._cells
        unrest = rules.unrest_weight * cv2.blur(unrest, UNREST_WINDOW)
        glare = rules.glare_weight * dilated(mean, GLARE_RADIUS)
        relief = 1 / np.sqrt((1 + unrest * unrest) * (1 + glare * glare))
        seeds = peak * relief > rules.seed
        self.disturbed = np.count_nonzero(seeds) / seeds.size
        mask = np.zeros(scores.shape, np.uint8)
        if self.disturbed:
            lively = dilated((mean * relief > LIVELY) | seeds)
            _, labels, stats, _ = cv2.connectedComponentsWithStats(lively)
            boxes = _seeded_boxes(labels, stats, seeds, *scores.shape)
            _segment(boxes, frame, background, scores, relief, self._credit, before, rules, mask)
        return mask


@kernel
def _summarise_cells(scores: np.ndarray, cells: np.ndarray) -> None:
    """Each cell's mean score, mean capped score and peak score."""
    height, width = scores.shape
    columns = np.empty((3, cells.shape[2] * CELL), np.float32)
    total, capped, peak = columns[0], columns[1], columns[2]
    share = np.float32(1 / CELL**2)
    for row in range(cells.shape[1]):
        columns[:] = 0
        for y in range(row * CELL, (row + 1) * CELL):
            line = scores[min(y, height - 1)]
            for x in range(width):
                total[x] += line[x]
                capped[x] += min(line[x], MOST_UNREST)
                peak[x] = max(peak[x], line[x])
        for column in range(cells.shape[2]):
            mean = unrest = highest = np.float32(0)
            for step in range(CELL):
                x = column * CELL + step
                mean, unrest, highest = mean + total[x], unrest + capped[x], max(highest, peak[x])
            cells[0, row, column], cells[1, row, column] = mean * share, unrest * share
            cells[2, row, column] = highest


@kernel
def _seeded_boxes(
    labels: np.ndarray, stats: np.ndarray, seeds: np.ndarray, height: int, width: int
) -> np.ndarray:
    """(top, left, bottom, right) in pixels; the whole frame if that is less work."""
    boxes = np.empty((len(stats), 4), np.int64)
    taken = np.zeros(len(stats), np.bool_)
    count = work = 0
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            if seeds[row, column] and not taken[label]:
                taken[label] = True
                left, top = stats[label, 0] * CELL, stats[label, 1] * CELL
                right = min(left + stats[label, 2] * CELL, width)
                bottom = min(top + stats[label, 3] * CELL, height)
                boxes[count, 0], boxes[count, 1] = top, left
                boxes[count, 2], boxes[count, 3] = bottom, right
                work += (bottom - top + 2 * MARGIN) * (right - left + 2 * MARGIN)
                count += 1
    if work > height * width:
        boxes[0, 0], boxes[0, 1], boxes[0, 2], boxes[0, 3] = 0, 0, height, width
        count = 1
    return boxes[:count]


@kernel
def _segment(
    boxes: np.ndarray,
    frame: np.ndarray,
    background: np.ndarray,
    scores: np.ndarray,
    relief: np.ndarray,
    credit: np.ndarray,
    before: np.ndarray,
    rules: Rules,
    mask: np.ndarray,
) -> None:
    margin = np.int64(MARGIN)
    for index in range(len(boxes)):
        box = boxes[index]
        top, left, bottom, right = box[0], box[1], box[2], box[3]
        width = right - left + 2 * margin
        seen, known = _crop_planes(frame, box), _crop_planes(background, box)
        local = padded_crop(scores, box, margin)
        for y in range(top, bottom):
            row = local[(y - top + margin) * width + margin :]
            factors = relief[y // CELL, left // CELL :]
            for x in range(right - left):
                row[x] *= factors[x // CELL]
        doubt_halos(local, seen, known, width, rules)
        doubt_shade(local, seen, known, width, rules)
        odds = beliefs(local, padded_crop(before, box, margin), seen, width, margin, rules)
        kept = keep_seeded(odds, local, padded_crop(credit, box, margin), width, margin, rules)
        for y in range(top, bottom):
            source, target = kept[(y - top + margin) * width + margin :], mask[y, left:right]
            for x in range(len(target)):
                target[x] |= source[x]


@kernel
def _crop_planes(planes: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    margin = np.int64(MARGIN)
    red, green = padded_crop(planes[0], box, margin), padded_crop(planes[1], box, margin)
    return red, green, padded_crop(planes[2], box, margin)
