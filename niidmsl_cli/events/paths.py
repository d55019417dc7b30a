"""Where each track went, summarised in bounded memory."""

import colorsys
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from niidmsl_cli.index.blocks import Block, Columns, differing, runs
from niidmsl_cli.tracking.records import Moment

# A path gains a point once its object has moved this share of its size, and at least this many
# pixels. The jitter of an object at rest then adds nothing to the length.
STEP_SHARE, LEAST_STEP = 0.15, 1.5
MOST_POINTS = 2000  # beyond that every other point is dropped
MOST_DETAILED, FEW_POINTS = 10_000, 16  # tracks with that many, and the points of later ones
LEAST_DRAWN_FRAMES = 5  # a shorter track is not drawn
GOLDEN_RATIO = 0.618034  # steps of hue that keep neighbouring numbers far apart
# The columns of a path's points: seconds from its start, the place on the scene, and the box.
ELAPSED, PLACE, BOX = 0, slice(1, 3), slice(3, 7)


class Calibration(NamedTuple):
    """The size of one of the masks' pixels."""

    across: float
    down: float
    unit: str


@dataclass(slots=True)
class Odometer:
    reached: complex
    stepped: float = 0.0  # as far as there
    reading: float = 0.0

    def follow(self, places: np.ndarray, steps: np.ndarray) -> tuple[list[float], list[int]]:
        """The length so far at each place, and which of them were a whole step further on."""
        reached, stepped, readings, marks = self.reached, self.stepped, list[float](), []
        for place, least in zip(places.tolist(), steps.tolist(), strict=True):
            step = abs(place - reached)
            if step >= least:
                marks.append(len(readings))
                reached, stepped, step = place, stepped + step, 0.0
            readings.append(stepped and stepped + step)
        self.reached, self.stepped, self.reading = reached, stepped, readings[-1]
        return readings, marks


@dataclass(slots=True)
class Trajectory:
    track: int
    scene: int
    start: Moment
    first: tuple[float, float]  # centroids
    pixels: Odometer
    units: Odometer
    end: Moment = Moment(-1, 0.0)  # noqa: RUF009
    last: tuple[float, float] = (0.0, 0.0)
    place: complex = 0j  # the latest, on the scene
    shot: tuple[int, int] = (0, 0)  # the latest take and scene
    frames: int = 0  # in which it was seen
    total_area: int = 0
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 7), np.float32))

    @property
    def is_journey(self) -> bool:
        """Whether it went further than its own size, and so is worth drawing."""
        places = self.points[:, PLACE]
        reach = np.hypot(*(places - places[0]).T).max()
        return self.frames >= LEAST_DRAWN_FRAMES and reach > math.sqrt(
            self.total_area / self.frames
        )

    @property
    def colour(self) -> tuple[int, ...]:
        """RGB."""
        shares = colorsys.hsv_to_rgb(self.track * GOLDEN_RATIO % 1, 1.0, 0.85)
        return tuple(round(255 * share) for share in shares)

    def extend(self, points: np.ndarray, most: int) -> None:
        self.points = np.vstack([self.points, points], dtype=np.float32)
        while len(self.points) > most:
            self.points = np.vstack([self.points[:-1:2], self.points[-1:]])


class Trajectories:
    """Call `add` with each block in order, then `close`."""

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._open: dict[int, Trajectory] = {}
        self._ended: list[Trajectory] = []

    def add(self, block: Block) -> Columns:
        """The block's sightings as steps along their paths.

        They gain `scene`, `size`, `place`, and the path's length so far in `pixels` and `units`.
        `previous` and `previous_place` are the frame and place of the sighting before; after a gap
        or a cut, as at a track's start, they are -1 and the step's own place.
        """
        seen = block.sightings
        at, place = block.position_of(seen.known), block.places()
        steps = Columns(**vars(seen), place=place, size=np.sqrt(seen.area))
        steps.scene, steps.take = block.frames.scene[at], block.frames.take[at]
        is_first = differing(steps.track, steps.take, steps.scene)
        steps.previous = np.where(is_first, -1, np.roll(steps.frame, 1))
        steps.previous_place = np.where(is_first, place, np.roll(place, 1))
        steps.pixels, steps.units = np.zeros((2, len(steps)))
        self._follow(steps)
        for tracks in block.ended.values():
            self._ended += [self._open.pop(one) for one in tracks if one in self._open]
        return steps

    def close(self) -> list[Trajectory]:
        """In the order in which they ended."""
        return self._ended + [self._open[track] for track in sorted(self._open)]

    def _follow(self, steps: Columns) -> None:
        least = np.maximum(STEP_SHARE * steps.size, LEAST_STEP)
        across, down, _ = self._calibration or (1, 1, "")
        real, real_least = steps.place.real * across + 1j * steps.place.imag * down, least * across
        points = np.column_stack([steps.time, steps.place.real, steps.place.imag, steps.box])
        firsts, lasts = runs(steps.track)
        names = "frame", "time", "cx", "cy", "take", "scene", "place", "track"
        areas = np.add.reduceat(steps.area, firsts).tolist()
        ends = steps[firsts].rows(*names), steps[lasts].rows(*names)
        for first, last, area, start, end in zip(firsts, lasts, areas, *ends, strict=True):
            rows, (*_, scene, place, track) = slice(first, last + 1), start
            if not (path := self._open.get(track)):
                odometers = Odometer(place), Odometer(complex(real[first]))
                path = Trajectory(track, scene, Moment(*start[:2]), start[2:4], *odometers)
                self._open[track] = path
            elif path.shot == start[4:6]:
                steps.previous[first], steps.previous_place[first] = path.end.frame, path.place
            steps.pixels[rows], marks = path.pixels.follow(steps.place[rows], least[rows])
            if self._calibration:
                steps.units[rows], _ = path.units.follow(real[rows], real_least[rows])
            ends_too = {last - first} if path.frames else {0, last - first}
            marked = points[rows][sorted(ends_too.union(marks))]
            marked[:, ELAPSED] -= path.start.time
            path.extend(marked, MOST_POINTS if len(self._ended) < MOST_DETAILED else FEW_POINTS)
            path.end, path.last, path.shot, path.place = (
                Moment(*end[:2]),
                end[2:4],
                end[4:6],
                end[6],
            )
            path.frames, path.total_area = (
                path.frames + int(last + 1 - first),
                path.total_area + area,
            )
