"""Where each track went, summarised in bounded memory."""

import colorsys
import math
from collections.abc import Callable
from dataclasses import dataclass

from niidmsl_cli.events.types import Moment, Observation, TrackedObject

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
    frames: int = 0  # in which it was seen
    total_area: int = 0
    length: float = 0.0

    def add(self, moment: Moment, seen: TrackedObject) -> None:
        self.end, self.last = moment, (seen.cx, seen.cy)
        self.frames += 1
        self.total_area += seen.area
        step = math.dist(self.last, self.points[-1])
        if step >= max(STEP_SHARE * math.sqrt(seen.area), LEAST_STEP):
            self.length += step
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

    def add(self, observation: Observation) -> None:
        for track in observation.ended:
            self._on_end(self._open.pop(track))
        frame = observation.separation.frame
        moment = Moment(frame.number, frame.time)
        for seen in observation.objects:
            if seen.track is not None:
                if seen.track not in self._open:
                    centre = seen.cx, seen.cy
                    self._open[seen.track] = Trajectory(
                        seen.track, moment, moment, [centre], centre
                    )
                self._open[seen.track].add(moment, seen)

    def close(self) -> None:
        for track in list(self._open):
            self._on_end(self._open.pop(track))
