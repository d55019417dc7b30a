"""The time of day of a camera's frames."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

# Bounds the memory of an endless stream whose timestamps keep drifting from the present.
MOST_ANCHORS = 20_000


class Anchor(NamedTuple):
    time: float  # Seconds from the first frame.
    clock: datetime | None  # None if the time of day is unknown from here on.


class Clock:
    """Runs on from the latest anchor, so that a camera's drift does not add up over its files."""

    def __init__(
        self, anchors: Iterable[Anchor] = (), is_from_tags: bool = False, doubt: str | None = None
    ) -> None:
        self._anchors = list(anchors)
        self.is_from_tags = is_from_tags  # Tags may only tell when a file was exported.
        self.doubt = doubt  # Why some or all of the footage has no time of day, and the remedy.

    @property
    def start(self) -> datetime | None:
        """When time 0 was, by the first anchor that is known."""
        known = (clock - timedelta(seconds=time) for time, clock in self._anchors if clock)
        return next(known, None)

    @property
    def anchors(self) -> list[Anchor]:
        return list(self._anchors)

    def set(self, time: float, clock: datetime) -> None:
        """Add an anchor after all the others. Other threads may be reading meanwhile."""
        if len(self._anchors) >= MOST_ANCHORS:
            self._anchors = self._anchors[::2]
        self._anchors.append(Anchor(time, clock))

    def at(self, time: float) -> datetime | None:
        if not (anchors := self._anchors):
            return None
        anchor = anchors[max(bisect_right(anchors, time, key=attrgetter("time")) - 1, 0)]
        return anchor.clock and anchor.clock + timedelta(seconds=time - anchor.time)

    def time_of(self, wanted: datetime) -> float:
        """The first time at which a known clock reaches `wanted`, which may be outside the footage.

        Where either has no time zone, both are taken to be in the same one.
        """
        time = 0.0
        ends = [anchor.time for anchor in self._anchors[1:]]
        for (start, clock), end in zip(self._anchors, [*ends, float("inf")], strict=True):
            if clock and (time := start + seconds_between(clock, wanted)) < end:
                return max(time, start) if start else time
        return time


def seconds_between(earlier: datetime, later: datetime) -> float:
    """By the wall clock, unless both have a time zone."""
    if not (earlier.tzinfo and later.tzinfo):
        earlier, later = earlier.replace(tzinfo=None), later.replace(tzinfo=None)
    return (later - earlier).total_seconds()


def iso(clock: datetime | None) -> str | None:
    """ISO 8601, to the nearest millisecond."""
    if clock is None:
        return None
    return (clock + timedelta(microseconds=500)).isoformat(timespec="milliseconds")
