"""One camera's events, found as its records arrive."""

from collections.abc import Callable, Sequence

from niidmsl_cli.events.motion import Motion
from niidmsl_cli.events.stationary import Stationary
from niidmsl_cli.events.types import MOST_LISTED, Event, Phase
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.pace import Pace
from niidmsl_cli.tracking.records import Change, Moment, Origin, Record


class EventLog:
    """Call `add` with each record in order, then `close`. `period` is the time between frames.

    Each of `listeners` is called when an event is certain to count, and again when it has ended.
    """

    def __init__(self, period: float, settings: Settings, origin: Origin | None = None) -> None:
        self.events: list[Event] = []  # those that have ended; by time once closed
        self.listeners: list[Callable[[Phase, Event], None]] = []
        self.frames = 0
        self._origin = origin
        self._pace = Pace(period)
        self._motion, self._stationary = Motion(settings, self._pace, self._announce), Stationary()
        self._now = self._shown = Record(0, 0.0)  # the latest, and the latest with a scene
        self._peak = -1
        self._numbered = 0

    @property
    def motion(self) -> Event | None:
        """The event that is under way, or waiting for more."""
        return self._motion.event

    def add(self, record: Record) -> None:
        self.frames += 1
        self._now = record
        self._pace.add(record.time)
        self._motion.add(record)
        if record.scene:
            self._shown = record
        if (event := self.motion) and event.peak_frame != self._peak:
            self._peak = event.peak_frame
            self._locate(event)
        if record.changes:
            self._note(record.changes)

    def skip(self, time: float) -> None:
        """Frames up to this time are left out, as they would change nothing."""
        self._pace.add(time)

    def close(self, changes: Sequence[Change] = ()) -> None:
        """`changes` are those that the end of the footage has settled."""
        self._motion.close()
        self._note(changes)
        self.events.sort(key=lambda event: (event.start_frame, event.number))

    def _note(self, changes: Sequence[Change]) -> None:
        for change in changes:
            now = Moment(self._now.frame, self._now.time)
            if event := self._stationary.event_of(change, now, self._pace.interval):
                self._locate(event)
                self._announce("start", event)
                self._announce("end", event)

    def _locate(self, event: Event) -> None:
        event.scene, event.pose = self._shown.scene, self._shown.pose

    def _announce(self, phase: Phase, event: Event) -> None:
        if origin := self._origin:
            event.start_clock = origin.clock.at(event.start_time)
            event.file, event.file_time = origin.place_of(event.start_frame, event.start_time)
        if phase == "start":
            event.number = self._numbered = self._numbered + 1
        else:
            event.end_clock = origin.clock.at(event.end_time) if origin else None
            if len(self.events) >= MOST_LISTED:
                event.thumbnail = b""
            self.events.append(event)
        for listener in self.listeners:
            listener(phase, event)
