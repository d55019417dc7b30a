"""One object as it is followed: an ellipse with a velocity and colours.

Times are seconds on the tracker's own clock.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from niidmsl_cli.tracking.patches import SAME_EDGES, Patch
from niidmsl_cli.tracking.records import Box
from niidmsl_cli.tracking.regions import AREA, BOTTOM, CX, CY, LEFT, RIGHT, TOP, XX, YY, box_of
from niidmsl_cli.tracking.view import View

# The times over which a track's velocity, size, colours and usual area are averaged.
VELOCITY_SECONDS, SIZE_SECONDS, LOOKS_SECONDS, USUAL_SECONDS = 0.2, 0.4, 1.0, 3.0
# A region whose area is off by more than this ratio is part of the object, or has something else
# in it. The track's shape then follows it slowly.
WHOLE_RATIO, DOUBT_SECONDS = 1.3, 1.5
# An object has moved once its centre is this far from where it stopped: a share of its size, but
# at least a distance in pixels.
STILL_SHARE, STILL_PIXELS = 0.15, 1.5
REST_SECONDS = 1.0
HELD_COVER = 0.93  # of its usual cover; with less, an object that rested in a group is leaving
# An object seen alone for this long is no fragment, and may touch others for any time.
PROVEN_SECONDS = 0.6
# What has been this many times as tall as wide for most of its life does not turn in a group.
UPRIGHT_RATIO, UPRIGHT_SHARE = 1.5, 0.9
SLIM_RATIO = 2.2  # the same ratio for one person who stands
MISSING_SECONDS = 0.2  # unseen for longer, it has not merely flickered
PARTING_MEMORY = 10.0  # seconds, which is ample for what was let go to come to rest
SETTLING_SECONDS = 0.5  # for which something may still move once it has been let go


class Parting(NamedTuple):
    """When a track appeared or was part of something larger, and the area of that."""

    time: float
    area: float = math.inf


@dataclass(slots=True, eq=False)
class Track:
    x: float
    y: float
    spread: list[float]  # covariance xx, xy, yy
    sides: list[float]  # its box's left, top, right and bottom, in deviations from its centre
    area: float
    looks: np.ndarray
    born_at: float
    seen_at: float
    still_since: float
    partings: list[Parting]  # later ones have smaller areas
    origin: tuple[float, float]  # where it appeared
    anchor: tuple[float, float]  # where it has been since `still_since`
    last_seen: tuple[float, float]
    number: int | None = None  # once it is believed
    vx: float = 0.0
    vy: float = 0.0
    hits: int = 1
    time_scattered: float = 0.0  # while it moved
    usual_area: float = 0.0  # over a longer time, so that it is known when something has let go
    scattered_at: float = -1.0  # when its mask was last in pieces that lay well apart
    time_alone: float = 0.0
    time_upright: float = 0.0
    time_touching: float = 0.0
    hidden_since: float | None = None  # among others, on whose region it still lies
    is_touching: bool = False
    is_engulfed: bool = False  # since it was last seen; it is then hidden, and has not leapt
    is_at_edge: bool = False  # of the frame, when it was last seen
    split_at: float = -1.0  # when a neighbour last came out of its region
    # The share of its ellipse that is foreground, now and when it last touched no other.
    cover: float = 0.0
    usual_cover: float = 0.0
    patch: Patch | None = None  # how it looked when it came to rest
    examined: tuple[float, bool] | None = None  # the stop, and the stage of it, that was tested
    reported: float = -math.inf  # the frame of its latest sighting
    pictured_area: int = 0

    @classmethod
    def start(cls, row: list[float], looks: np.ndarray, now: float) -> Self:
        """`row` is a region's measures."""
        area, x, y, *spread = row[AREA:]
        times, places = (now, now, now), ((x, y), (x, y), (x, y))
        return cls(x, y, spread, _sides(row), area, looks, *times, [Parting(now)], *places)

    @property
    def size(self) -> float:
        return math.sqrt(self.area)

    @property
    def breadth(self) -> float:
        """The deviation of its pixels across its long axis."""
        xx, xy, yy = self.spread
        return math.sqrt(max((xx + yy) / 2 - math.hypot((xx - yy) / 2, xy), 0))

    @property
    def is_resting(self) -> bool:
        return self.seen_at - self.still_since >= REST_SECONDS

    @property
    def is_held(self) -> bool:
        """At rest and still covered, so that whatever touches it must not drag it along."""
        return self.is_resting and self.cover >= HELD_COVER * self.usual_cover

    @property
    def is_proven(self) -> bool:
        return self.time_alone >= PROVEN_SECONDS

    @property
    def may_turn(self) -> bool:
        return self.time_upright <= UPRIGHT_SHARE * self.time_alone

    @property
    def is_slim(self) -> bool:
        return self.spread[2] > SLIM_RATIO**2 * self.spread[0]

    @property
    def has_stirred(self) -> bool:
        """False if it has been still since its scene first showed."""
        return self.still_since > 0

    def was_brought(self, stopped_at: float, area: float) -> bool:
        """Whether it has not moved since it appeared, or since something larger let go of it."""
        since = max(stopped_at - SETTLING_SECONDS, 0)
        return any(one.time > since and one.area > WHOLE_RATIO * area for one in self.partings)

    def part_from(self, area: float, now: float) -> None:
        recent = (one for one in self.partings if now - one.time < PARTING_MEMORY)
        self.partings = [*(one for one in recent if one.area > area), Parting(now, area)]

    def is_missing(self, now: float) -> bool:
        return now - self.seen_at > MISSING_SECONDS

    def is_pinned(self, view: View) -> bool:
        """Whether its pixels show that it still rests, whatever its mask does."""
        return bool(self.is_resting and self.patch and self.patch.likeness(view) > SAME_EDGES)

    def is_at_anchor(self, x: float, y: float) -> bool:
        return math.dist((x, y), self.anchor) <= max(STILL_SHARE * self.size, STILL_PIXELS)

    def edges(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the whole object."""
        across, down = math.sqrt(self.spread[0]), math.sqrt(self.spread[2])
        left, top, right, bottom = self.sides
        x, y = self.x, self.y
        return x + left * across, y + top * down, x + right * across, y + bottom * down

    def box_within(self, limits: list[float]) -> Box:
        left, top, right, bottom = (float(round(edge)) for edge in self.edges())
        left = min(max(left, limits[LEFT]), limits[RIGHT] - 1)
        top = min(max(top, limits[TOP]), limits[BOTTOM] - 1)
        right = max(min(right, limits[RIGHT]), left + 1)
        return box_of([left, top, right, max(min(bottom, limits[BOTTOM]), top + 1)])

    def shift(self, dx: float, dy: float) -> None:
        """The camera has moved, and the object has not."""
        self.x, self.y = self.x + dx, self.y + dy
        self.origin, self.anchor, self.last_seen = (
            (x + dx, y + dy) for x, y in (self.origin, self.anchor, self.last_seen)
        )

    def follow(self, x: float, y: float, now: float, centroid: tuple[float, float]) -> None:
        """Move from the predicted position to the measured one. Its centroid shows if it rests."""
        elapsed = now - self.seen_at
        gain = self._gain(elapsed, VELOCITY_SECONDS) / elapsed
        self.vx += gain * (x - self.x)
        self.vy += gain * (y - self.y)
        self.x, self.y, self.seen_at, self.is_engulfed = x, y, now, False
        self.last_seen = x, y
        self.hits += 1
        if not self.is_at_anchor(*centroid):
            self.anchor, self.still_since = centroid, now
        elif self.is_resting:
            self.vx = self.vy = 0.0

    def follow_alone(
        self, row: list[float], looks: np.ndarray, now: float, interval: float, view: View
    ) -> bool:
        """Take in a region of its own. Returns whether its own box is better than the region's."""
        area, x, y, *spread = row[AREA:]
        ratio = area / self.area
        is_whole = 1 / WHOLE_RATIO < ratio < WHOLE_RATIO
        centroid = x, y
        is_freed = self.split_at == now or self.usual_area < WHOLE_RATIO * area < self.area
        self.usual_area += self._gain(interval, USUAL_SECONDS) * (area - self.usual_area)
        if ratio < 1 and not is_whole:
            self.part_from(self.area, now)
        if not (is_whole and self.is_at_anchor(x, y)) and self.is_pinned(view):
            x, y, ratio, centroid = self.x, self.y, 0, self.anchor
        elif self.scattered_at == now:
            self.time_scattered += interval * (not self.is_resting)
            x, y = self._nearest_fit(row)
        elif is_whole or is_freed or self.is_at_edge or not self.is_proven:
            if not is_whole and self.hits > 1:
                self._allow_for_growth(x, y, area)
            self.spread, self.sides = spread, _sides(row)
            self.area += (area - self.area) * (
                self._gain(interval, SIZE_SECONDS) if is_whole else 1
            )
            self.looks = self.looks + self._gain(interval, LOOKS_SECONDS) * (looks - self.looks)
            self.usual_cover, self.time_scattered, ratio = self.cover, 0.0, 1
        else:
            x, y = self._nearest_fit(row)
            gain = self._gain(interval, DOUBT_SECONDS if ratio < 1 else SIZE_SECONDS)
            self.spread = [a + gain * (b - a) for a, b in zip(self.spread, spread, strict=True)]
            self.area += gain * (area - self.area)
        self.follow(x, y, now, centroid)
        self.is_touching, self.time_touching, self.hidden_since = False, 0.0, None
        self.time_alone += interval
        self.time_upright += interval * is_upright(spread[0], spread[2])
        return ratio < 1

    def fit_within(self, row: list[float], room: float, interval: float) -> None:
        """Follow the perspective in a group, whose region has `room` times its members' area."""
        _, top, _, bottom = self.edges()
        scale = min(max(math.sqrt(room), 1), (row[BOTTOM] - row[TOP]) / (bottom - top))
        if not self.may_turn:
            growth = 1 + self._gain(interval, DOUBT_SECONDS) * (scale**2 - 1)
            self.area, self.spread = growth * self.area, [growth * one for one in self.spread]

    def _gain(self, elapsed: float, seconds: float) -> float:
        return max(1 - math.exp(-elapsed / seconds), 1 / self.hits)

    def _allow_for_growth(self, x: float, y: float, area: float) -> None:
        """Something has joined or left it, so the jump of its centre is not a velocity."""
        jump = math.dist((x, y), (self.x, self.y))
        share = min(1.0, abs(math.sqrt(area) - self.size) / max(jump, 1e-9))
        self.x += share * (x - self.x)
        self.y += share * (y - self.y)

    def _nearest_fit(self, row: list[float]) -> tuple[float, float]:
        """The least move that puts the smaller of its box and the region's within the other."""
        left, top, right, bottom = (a - b for a, b in zip(row, self.edges(), strict=False))
        return self.x + sorted((left, 0, right))[1], self.y + sorted((top, 0, bottom))[1]


class Detection(NamedTuple):
    """One track in one frame. `label` marks its runs, and `area` and the centroid are theirs."""

    track: Track
    label: int
    box: Box
    area: int
    cx: float
    cy: float


def is_upright[T: (float, np.ndarray)](xx: T, yy: T) -> Any:
    return yy > UPRIGHT_RATIO**2 * xx


def ellipses_of(tracks: list[Track]) -> np.ndarray:
    return np.array([(track.x, track.y, *track.spread) for track in tracks])


def _sides(row: list[float]) -> list[float]:
    across, down = math.sqrt(row[XX]), math.sqrt(row[YY])
    return [
        (row[LEFT] - row[CX]) / across,
        (row[TOP] - row[CY]) / down,
        (row[RIGHT] - row[CX]) / across,
        (row[BOTTOM] - row[CY]) / down,
    ]
