"""Where each track went, summarised in bounded memory."""

import colorsys
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.tracking.records import Moment, Record, Sighting

# A path gains a point once its object has moved this share of its size, and at least this many
# pixels. The jitter of an object at rest then adds nothing to the length.
STEP_SHARE, LEAST_STEP = 0.15, 1.5
MOST_POINTS = 2000  # beyond that every other point is dropped
LEAST_DRAWN_FRAMES = 5  # a shorter track is not drawn
GOLDEN_RATIO = 0.618034  # steps of hue that keep neighbouring numbers far apart


@dataclass(slots=True)
class Trajectory:
    track: int
    start: Moment
    end: Moment
    points: list[tuple[float, float]]
    last: tuple[float, float]
    reached: tuple[
        float, float
    ]  # its latest point on the scene, which a moving camera leaves alone
    frames: int = 0  # in which it was seen
    total_area: int = 0
    length: float = 0.0

    def add(self, seen: Sighting, place: tuple[float, float]) -> None:
        self.end, self.last = Moment(seen.frame, seen.time), (seen.cx, seen.cy)
        self.frames += 1
        self.total_area += seen.area
        step = math.dist(place, self.reached)
        if step >= max(STEP_SHARE * math.sqrt(seen.area), LEAST_STEP):
            self.length, self.reached = self.length + step, place
            if len(self.points) >= MOST_POINTS:
                del self.points[1::2]
            self.points.append(self.last)

    @property
    def is_journey(self) -> bool:
        """Whether it went further than its own size, and so is worth drawing."""
        size = math.sqrt(self.total_area / self.frames)
        return self.frames >= LEAST_DRAWN_FRAMES and any(
            math.dist(point, self.points[0]) > size for point in self.points
        )

    @property
    def colour(self) -> tuple[int, ...]:
        """RGB."""
        shares = colorsys.hsv_to_rgb(self.track * GOLDEN_RATIO % 1, 1.0, 0.85)
        return tuple(round(255 * share) for share in shares)


class Trajectories:
    """Calls `on_end` with each track's trajectory once it is complete."""

    def __init__(self, on_end: Callable[[Trajectory], None]) -> None:
        self._on_end = on_end
        self._open: dict[int, Trajectory] = {}

    def add(self, record: Record) -> None:
        for seen in record.sightings:
            place = centre = seen.cx, seen.cy
            if not record.pose.is_still:
                place = tuple(np.linalg.solve(record.pose.matrix, [*centre, 1])[:2].tolist())
            if seen.track not in self._open:
                start = Moment(seen.frame, seen.time)
                self._open[seen.track] = Trajectory(
                    seen.track, start, start, [centre], centre, place
                )
            self._open[seen.track].add(seen, place)
        for track in record.ended:
            if track in self._open:  # or it was seen only in a part's run-in
                self._on_end(self._open.pop(track))

    def close(self) -> None:
        for track in sorted(self._open):
            self._on_end(self._open.pop(track))
