"""One camera's events, found as its records arrive."""

from collections.abc import Callable, Sequence

from niidmsl_cli.events.motion import Motion
from niidmsl_cli.events.stationary import Stationary
from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.pace import Pace
from niidmsl_cli.tracking.records import Change, Moment, Origin, Record

MOST_THUMBNAILS = 10_000


class EventLog:
    """Call `add` with each record in order, then `close`. `period` is the time between frames.

    Each of `listeners` is called when an event is certain to count, and again when it has ended.
    """

    def __init__(self, period: float, settings: Settings, origin: Origin | None = None) -> None:
        self.events: list[Event] = []  # those that have ended; by time once closed
        self.listeners: list[Callable[[Phase, Event], None]] = []
        self.frames = 0
        self._origin = origin
        self._keeps_thumbnails = "report" in settings.write
        self._pace = Pace(period)
        self._motion, self._stationary = Motion(settings, self._pace, self._announce), Stationary()
        self._crops: dict[int, bytes] = {}  # of the tracks that have not ended
        self._now = Moment(0, 0.0)
        self._numbered = 0

    @property
    def motion(self) -> Event | None:
        """The event that is under way, or waiting for more."""
        return self._motion.event

    def add(self, record: Record) -> None:
        self.frames += 1
        self._now = Moment(record.frame, record.time)
        self._pace.add(record.time)
        self._crops.update(record.crops)
        self._motion.add(record)
        if event := self.motion:
            event.thumbnail = self._crops.get(event.track or 0, event.thumbnail)
        for track in record.ended:
            self._crops.pop(track, None)
        self._note(record.changes)

    def close(self, changes: Sequence[Change] = ()) -> None:
        """`changes` are those that the end of the footage has settled."""
        self._motion.close()
        self._note(changes)
        self.events.sort(key=lambda event: (event.start_frame, event.number))

    def _note(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if event := self._stationary.event_of(change, self._now, self._pace.interval):
                self._announce("start", event)
                self._announce("end", event)

    def _announce(self, phase: Phase, event: Event) -> None:
        if origin := self._origin:
            event.start_clock = origin.clock.at(event.start_time)
            event.file, event.file_time = origin.place_of(event.start_frame, event.start_time)
        if phase == "start":
            event.number = self._numbered = self._numbered + 1
        else:
            event.end_clock = origin.clock.at(event.end_time) if origin else None
            if not self._keeps_thumbnails or len(self.events) >= MOST_THUMBNAILS:
                event.thumbnail = b""
            self.events.append(event)
        for listener in self.listeners:
            listener(phase, event)
