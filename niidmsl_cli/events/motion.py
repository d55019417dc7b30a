"""Motion events: runs of frames in which objects move, with one event for each visit."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.pace import GAP_SECONDS, Pace
from niidmsl_cli.tracking.records import Change, Record, Sighting

# Timestamps are rounded, often to milliseconds; a limit of exactly N frames must still mean N.
DURATION_TOLERANCE = 1.5e-3
LONGEST_PAUSE = 60.0  # seconds for which a visit waits for someone who has stopped
TRAVEL = 0.25  # times its size: how far that someone must have come


class Motion:
    """`announce` is called once an event is certain to count, and again when it has ended."""

    def __init__(
        self, settings: Settings, pace: Pace, announce: Callable[[Phase, Event], None]
    ) -> None:
        self.event: Event | None = None  # under way, or waiting for more
        self._settings, self._pace, self._announce = settings, pace, announce
        self._firsts: dict[int, Sighting] = {}  # of each track that has moved in it
        self._visitors: set[int] = set()  # those that have gone somewhere, and may go on
        self._visited_at = 0.0  # when one of them was last seen
        self._recent: dict[int, tuple[int, Sighting]] = {}  # by frame: the area, and the largest
        self._closed = -1  # the last frame of the event before
        self._previous = -1
        self._scene: int | None = None

    def add(self, record: Record) -> None:
        if (event := self.event) and event.end_frame == self._previous and not self._pace.is_gap:
            event.duration = record.time - event.start_time
            self._confirm(event)
        self._previous = record.frame
        if record.scene not in (None, self._scene):
            self._scene = record.scene
            self.close()
        for change in record.changes:
            if change.state == "appeared":
                self._note_arrival(change, record)
            elif change.track:  # it is lifeless, or a ghost
                self._visitors.discard(change.track)
        moving = [one for one in record.sightings if one.is_moving and one.frame > self._closed]
        moving.sort(key=attrgetter("frame"))
        for _, together in groupby(moving, attrgetter("frame")):
            self._note(list(together))
        if self.event:
            if any(one.track in self._visitors for one in record.sightings):
                self._visited_at = record.time
            for track in record.ended:
                self._visitors.discard(track)
                self._firsts.pop(track, None)
            self._end_if_over(record)
        while len(self._recent) > record.open_frames:
            del self._recent[min(self._recent)]

    def close(self) -> None:
        if (event := self.event) and event.number:
            self._closed = event.end_frame
            self._announce("end", event)
        self.event = None
        self._visitors.clear()
        self._firsts.clear()

    def _note_arrival(self, change: Change, record: Record) -> None:
        """No track shows it, so it counts as moving from when it came until it was found."""
        frame, time = change.since
        self._note([Sighting(frame, time, 0, change.box, change.area, 0, 0, True)])
        event = self.event
        assert event
        event.end_frame, event.end_time = record.frame, record.time
        event.duration = record.time - event.start_time + self._pace.interval
        event.thumbnail = event.thumbnail or change.crop
        if not event.number:
            self._announce("start", event)

    def _note(self, together: Sequence[Sighting]) -> None:
        """These move in one frame, which may be an earlier one."""
        frame, time = together[0][:2]
        tracks = {one.track for one in together}
        if self._is_beyond_gap(time) and not (tracks & self._visitors and self._is_paused(time)):
            self.close()
        for one in together:
            if one.track not in self._visitors:
                first = self._firsts.setdefault(one.track, one)
                if math.hypot(one.cx - first.cx, one.cy - first.cy) > TRAVEL * math.sqrt(one.area):
                    self._visitors.add(one.track)
        self._visited_at = max(self._visited_at, time)
        event = self.event = self.event or Event(0, frame, time, frame, time)
        end = max(event.start_time + event.duration, time + self._pace.interval)
        event.start_frame, event.start_time = min(
            (frame, time), (event.start_frame, event.start_time)
        )
        event.end_frame, event.end_time = max((frame, time), (event.end_frame, event.end_time))
        event.duration = end - event.start_time
        area, largest = self._recent.get(frame, (0, together[0]))
        area += sum(one.area for one in together)
        largest = max(largest, *together, key=attrgetter("area"))
        self._recent[frame] = area, largest
        if area > event.peak_area:
            event.peak_frame, event.peak_area = frame, area
            event.box, event.track = largest.box, largest.track or None
        self._confirm(event)

    def _end_if_over(self, record: Record) -> None:
        if self._is_beyond_gap(record.time) and not self._is_paused(record.time):
            self.close()

    def _quiet(self, time: float) -> float:
        return time - self.event.start_time - self.event.duration if self.event else 0.0

    def _is_beyond_gap(self, time: float) -> bool:
        return self._quiet(time) > self._settings.merge_gap + DURATION_TOLERANCE

    def _is_paused(self, time: float) -> bool:
        """Whether someone who moved in the event is still there, at rest or briefly unseen."""
        if not (self.event and self._visitors) or self._pace.is_gap:
            return False
        is_present = self._visited_at > time - GAP_SECONDS
        return is_present and self._quiet(time) < LONGEST_PAUSE

    def _confirm(self, event: Event) -> None:
        if not event.number and event.duration >= self._settings.min_duration - DURATION_TOLERANCE:
            self._announce("start", event)
