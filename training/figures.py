"""The shapes, looks and paths of objects that are painted into examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE
from training.moments import OBJECT, UNKNOWN, Moment
from training.patterns import between, blurred, shape

MARGIN = 3
Cutout = tuple[np.ndarray, np.ndarray]  # colours (h, w, 3) and opacity (h, w)
Library = Sequence[Sequence[Cutout]]  # each shelf is drawn from equally often


@dataclass(frozen=True)
class Figure:
    """What the views of an object have in common."""

    opacity: np.ndarray
    places: list[list[int]]  # top and left in each frame
    colours: np.ndarray | None  # if it was cut from a photograph

    def raised(self, share: float) -> Figure:
        rise = round(share * len(self.opacity))
        return replace(self, places=[[top - rise, left] for top, left in self.places])


def photographs(folder: Path) -> list[Cutout]:
    """Those of a folder of pictures with transparency."""
    images = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.iterdir()))
    return [(one[..., 2::-1].astype("f"), one[..., 3] / np.float32(255)) for one in images]


def cutouts(moments: Sequence[Moment]) -> list[Cutout]:
    """The labelled objects that lie whole in their frames."""
    found = []
    for moment in moments:
        solid = (moment.labels == OBJECT).astype(np.uint8)
        solid |= cv2.dilate(solid, None) & (moment.labels == UNKNOWN)
        _, blobs, boxes, _ = cv2.connectedComponentsWithStats(solid)
        for blob, (x, y, w, h, area) in enumerate(boxes):
            if blob and 150 < area < solid.size / 4 and min(w, h) > 8:
                part = np.s_[y : y + h, x : x + w]
                found.append((moment.frame[part].astype("f"), (blobs[part] == blob).astype("f")))
    return found


def figure(random: Generator, library: Library, size: float, path: np.ndarray) -> Figure:
    """`path` is its middle's row and column in each frame."""
    colours = None
    if size > 7 and random.random() < 0.7:
        shelf = library[random.integers(len(library))]
        colours, opacity = shelf[random.integers(len(shelf))]
        sides = [max(round(side * size / max(opacity.shape)), 3) for side in opacity.shape[::-1]]
        method = cv2.INTER_AREA if size < max(opacity.shape) / 2 else cv2.INTER_LINEAR
        colours, opacity = (
            cv2.resize(one, sides, None, 0, 0, method) for one in (colours, opacity)
        )
        if random.random() < 0.5:
            colours, opacity = cv2.flip(colours, 1), cv2.flip(opacity, 1)
        colours = cv2.copyMakeBorder(colours, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
    else:
        long, short = round(size), max(round(size * random.uniform(0.3, 1)), 3)
        opacity = shape(random, *((long, short) if random.random() < 0.6 else (short, long)))
    opacity = cv2.copyMakeBorder(opacity, *[MARGIN] * 4, cv2.BORDER_CONSTANT)
    places = (path - np.array(opacity.shape) // 2).round().astype(int).tolist()
    return Figure(blurred(opacity, random.uniform(0, 0.9)), places, colours)


def any_path(random: Generator, times: np.ndarray) -> np.ndarray:
    """At rest, on the move, or in a time-lapse, where it is elsewhere in every frame."""
    speed = random.choice(
        [0, between(random, 0.15, 5), between(random, 4, 80)], p=[0.25, 0.6, 0.15]
    )
    step = speed * random.standard_normal(2) * (0.5, 1)
    return random.integers(SIDE, size=2) + np.outer(times, step)


def crossing(random: Generator, times: np.ndarray, distance: float) -> np.ndarray:
    """A straight path of this length."""
    angle = random.uniform(0, 2 * np.pi)
    step = distance / len(times) * np.array([np.sin(angle), np.cos(angle)])
    return random.integers(SIDE, size=2) + np.outer(times, step)


def lane(random: Generator, times: np.ndarray, size: float) -> list[np.ndarray]:
    """The paths of objects of this size that follow each other closely."""
    pace = size * between(random, 0.08, 0.5)
    first, spacing = crossing(random, times, pace * len(times)), between(random, 1.3, 4) * size
    step = (first[1] - first[0]) / pace
    reach = (pace * len(times) + SIDE) / 2
    offsets = np.arange(-reach, reach, spacing)
    return [first + at * step + random.normal(0, 0.15 * size, 2) for at in offsets]
