"""Where each track went, summarised in bounded memory."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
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
class Trajectory:
    track: int
    scene: int
    start: Moment
    first: tuple[float, float]  # centroids
    reached: complex  # its latest point, on the scene
    # Its length in pixels and in real units: as far as that point, and as far as it has got.
    stepped: Sequence[float] = (0.0, 0.0)
    length: Sequence[float] = (0.0, 0.0)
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
        x, y = self.points[0, PLACE].tolist()
        size = math.sqrt(self.total_area / self.frames)
        return self.frames >= LEAST_DRAWN_FRAMES and (
            abs(self.place - complex(x, y)) > size
            or np.hypot(*(self.points[:, PLACE] - (x, y)).T).max() > size
        )

    @property
    def colour(self) -> tuple[int, ...]:
        """RGB."""
        shares = colorsys.hsv_to_rgb(self.track * GOLDEN_RATIO % 1, 1.0, 0.85)
        return tuple(round(255 * share) for share in shares)

    def corners(self, tolerance: float) -> np.ndarray:
        """(n, 2): a simpler line that stays within so many pixels of its points."""
        line = np.ascontiguousarray(self.points[:, None, PLACE])
        return cv2.approxPolyDP(line, tolerance, False)[:, 0]

    def extend(self, points: np.ndarray, most: int) -> None:
        self.points = np.concatenate([self.points, points], dtype=np.float32)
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
        at, place = block.known_at, block.places()
        steps = Columns(**vars(seen), place=place, size=np.sqrt(seen.area))
        steps.scene, steps.take = block.frames.scene[at], block.frames.take[at]
        is_first = differing(steps.track, steps.take, steps.scene)
        steps.previous = np.where(is_first, -1, np.roll(steps.frame, 1))
        steps.previous_place = np.where(is_first, place, np.roll(place, 1))
        self._follow(steps)
        for tracks in block.ended.values():
            self._ended += [self._open.pop(one) for one in tracks if one in self._open]
        return steps

    def close(self) -> list[Trajectory]:
        """In the order in which they ended."""
        return self._ended + [self._open[track] for track in sorted(self._open)]

    def _follow(self, steps: Columns) -> None:
        firsts, lasts = runs(steps.track)
        names = "frame", "time", "cx", "cy", "take", "scene", "place", "track"
        starts = steps[firsts].rows(*names)
        paths = [self._resume(steps, *pair) for pair in zip(firsts, starts, strict=True)]
        is_point = self._measure(steps, paths, firsts, lasts)
        is_point[lasts] = True
        is_point[firsts] |= steps.previous[firsts] < 0
        columns = steps.time, steps.place.real, steps.place.imag, *steps.box.T
        points = np.column_stack([column[is_point] for column in columns])
        most = MOST_POINTS if len(self._ended) < MOST_DETAILED else FEW_POINTS
        for path, end, frames, area, own in zip(
            paths,
            steps[lasts].rows(*names),
            (lasts + 1 - firsts).tolist(),
            np.add.reduceat(steps.area, firsts).tolist(),
            np.split(points, np.cumsum(is_point)[lasts])[:-1],
            strict=True,
        ):
            own[:, ELAPSED] -= path.start.time
            path.extend(own, most)
            path.end, path.last, path.shot, path.place = (
                Moment(*end[:2]),
                end[2:4],
                end[4:6],
                end[6],
            )
            path.frames, path.total_area = path.frames + frames, path.total_area + area

    def _resume(self, steps: Columns, row: int, step: tuple[Any, ...]) -> Trajectory:
        """The path of a track's first step in a block."""
        frame, time, cx, cy, take, scene, place, track = step
        if not (path := self._open.get(track)):
            path = self._open[track] = Trajectory(
                track, scene, Moment(frame, time), (cx, cy), place
            )
        elif path.shot == (take, scene):
            steps.previous[row], steps.previous_place[row] = path.end.frame, path.place
        return path

    def _measure(
        self, steps: Columns, paths: Sequence[Trajectory], firsts: np.ndarray, lasts: np.ndarray
    ) -> np.ndarray:
        """Returns which of the steps are a whole one beyond their path's latest point."""
        places, leasts = (
            steps.place.tolist(),
            np.maximum(STEP_SHARE * steps.size, LEAST_STEP).tolist(),
        )
        origins = np.array([path.reached for path in paths], complex)
        is_point, rows = np.zeros(len(steps), bool), []
        for path, first, last in zip(paths, firsts.tolist(), lasts.tolist(), strict=True):
            reached = path.reached
            for row in range(first, last + 1):
                if abs(places[row] - reached) >= leasts[row]:
                    reached = places[row]
                    rows.append(row)
            path.reached = reached
        is_point[rows] = True

        owner = np.repeat(np.arange(len(paths)), lasts + 1 - firsts)
        before = np.maximum.accumulate(np.where(is_point, np.arange(len(steps)), -1))
        before = np.append(-1, before)[:-1]
        offsets = steps.place - np.where(
            before >= firsts[owner], steps.place[before], origins[owner]
        )
        across, down, _ = self._calibration or (0, 0, "")
        lengths = np.sqrt([[1, 1], [across**2, down**2]] @ np.square([offsets.real, offsets.imag]))
        whole = lengths * is_point
        stepped = whole.cumsum(axis=1)
        earlier = np.reshape([path.stepped for path in paths], (-1, 2)).T
        stepped += (earlier - (stepped - whole)[:, firsts])[:, owner]
        steps.pixels, steps.units = so_far = (stepped + lengths - whole) * (stepped[0] > 1)
        for path, *ends in zip(
            paths, stepped.T[lasts].tolist(), so_far.T[lasts].tolist(), strict=True
        ):
            path.stepped, path.length = ends
        return is_point
