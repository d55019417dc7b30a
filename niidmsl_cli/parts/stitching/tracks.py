"""Carry a track's number from one part into the next."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from niidmsl_cli.tracking.identities import LOST_SECONDS
from niidmsl_cli.tracking.records import Box, Crop, Record, Sighting

# Two tracks are compared on this many sightings, each counting this share of the next.
COMPARED, FADING = 25, 0.85
LEAST_OVERLAP = 0.2
MEMORY_SECONDS = 2.0  # over which a match loses most of its worth to a later one
# A track that only starts where another ended is worth this much, if that one rested or was seen
# this recently. Otherwise it may be the next visitor at the same door.
MEETING_WORTH, MEETING_SECONDS = 0.5, 1.0


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    areas = first.width * first.height, second.width * second.height
    shared = first.share_of(second) * areas[1]
    return shared / (sum(areas) - shared)


@dataclass
class _Track:
    seen: deque[Sighting] = field(default_factory=lambda: deque(maxlen=COMPARED))
    scene: int | None = None


class Tracks:
    """With a `limit`, that many objects are in view throughout, so no number ever ends."""

    def __init__(self, limit: int | None) -> None:
        self.count, self._limit = 0, limit
        self.numbers: dict[int, int] = {}  # by the present part's own
        self._alive: dict[int, _Track] = {}
        self._spare: set[int] = set()  # those that the present part has not taken up
        self._overdue: set[int] = set()
        self._unnumbered: dict[int, list[Sighting]] = {}  # from the run-in
        self._crops: dict[int, list[Crop]] = defaultdict(list)  # that wait for a number
        self._open: deque[int] = deque()  # the frames that may still gain sightings
        self._is_at_join = False

    def begin(self, run_in: Sequence[Record]) -> None:
        self._overdue = set() if self._limit else self._spare
        self.numbers, self._spare = {}, self._alive.keys() - self._overdue
        self._unnumbered, self._crops, self._is_at_join = defaultdict(list), defaultdict(list), True
        for record in run_in:
            self._hold(record.crops)
            for seen in record.sightings:
                self._unnumbered[seen.track].append(seen)
            for own in record.ended:
                self._unnumbered.pop(own, None)

    def translate(self, record: Record) -> Record:
        """Its scene is already the job's."""
        self._hold(record.crops)
        self._open.append(record.frame)
        shown = {own: list(seen) for own, seen in groupby(record.sightings, attrgetter("track"))}
        if self._is_at_join:
            shown |= {own: seen + shown.get(own, []) for own, seen in self._unnumbered.items()}
        self._is_at_join = False
        self._take_up({own: seen for own, seen in shown.items() if own not in self.numbers}, record)
        sightings, crops = list[Sighting](), []
        for own, seen in shown.items():
            seen = [one for one in seen if one.frame >= self._open[0]]
            if own not in self.numbers and self._is_new(own, seen):
                self.numbers[own] = self.count = self.count + 1
                self._alive[self.count] = _Track()
            if number := self.numbers.get(own):
                sightings += self._report(number, seen, record.scene)
                crops += [one._replace(track=number) for one in self._crops.pop(own, ())]
        sightings.sort(key=attrgetter("track", "frame"))
        while len(self._open) > record.open_frames:
            self._open.popleft()
        return record._replace(
            open_frames=len(self._open), sightings=sightings, ended=self._end(record), crops=crops
        )

    def _hold(self, crops: Iterable[Crop]) -> None:
        for crop in crops:
            self._crops[crop.track].append(crop)

    def _take_up(self, shown: dict[int, list[Sighting]], record: Record) -> None:
        """Give these tracks the numbers of the earlier part's that they continue."""
        pairs = [
            (worth, own, number)
            for own, seen in shown.items()
            for number in self._spare
            if (worth := self._worth(self._alive[number], seen, record)) is not None
        ]
        for _, own, number in sorted(pairs, reverse=True):
            if own not in self.numbers and number in self._spare:
                self._spare.remove(number)
                self.numbers[own] = number

    def _worth(self, track: _Track, seen: Sequence[Sighting], record: Record) -> float | None:
        boxes, last = {one.frame: one.box for one in seen}, track.seen[-1]
        following = next((one for one in seen if one.frame > last.frame), None)
        if both := [one for one in reversed(track.seen) if one.frame in boxes]:
            weights = [FADING**age for age in range(len(both))]
            overlaps = [overlap(one.box, boxes[one.frame]) for one in both]
            if (mean := math.sumprod(weights, overlaps) / sum(weights)) > LEAST_OVERLAP:
                return mean / (1 + (record.time - both[0].time) / MEMORY_SECONDS)
        elif following and track.scene == record.scene:
            is_there = not last.is_moving or following.time - last.time <= MEETING_SECONDS
            if is_there and (share := overlap(last.box, following.box)) > LEAST_OVERLAP:
                return MEETING_WORTH * share / (1 + (record.time - last.time) / MEMORY_SECONDS)
        if self.count == self._limit:  # no other number is to be had, so the nearest will do
            nearest = following or seen[-1]
            return -math.hypot(nearest.cx - last.cx, nearest.cy - last.cy)
        return None

    def _is_new(self, own: int, seen: Sequence[Sighting]) -> bool:
        """What rested through the run-in, unknown to the part before, had been absorbed there."""
        if self._limit:
            return bool(seen) and self.count < self._limit
        return any(one.is_moving or own not in self._unnumbered for one in seen)

    def _report(self, number: int, seen: Iterable[Sighting], scene: int | None) -> list[Sighting]:
        track = self._alive[number]
        latest = track.seen[-1].frame if track.seen else -1
        fresh = [one._replace(track=number) for one in seen if one.frame > latest]
        if fresh:
            track.seen.extend(fresh)
            track.scene = scene
        return fresh

    def _end(self, record: Record) -> list[int]:
        """One that rested may be in this part's background, so its number waits for it to stir."""
        ended, self._overdue = self._overdue, set()
        ended |= {self.numbers.pop(own) for own in record.ended if own in self.numbers}
        for own in record.ended:
            self._crops.pop(own, None)
        for number in () if self._limit else self._spare:
            last = self._alive[number].seen[-1]
            if last.is_moving and record.time - last.time > LOST_SECONDS:
                ended.add(number)
        self._spare -= ended
        for number in ended:
            del self._alive[number]
        return sorted(ended)
