"""One camera's events, found as its frames arrive."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import cv2
import numpy as np

from niidmsl_cli.events.regions import Box
from niidmsl_cli.events.stationary import StationaryObjects
from niidmsl_cli.events.stillness import Stillness
from niidmsl_cli.events.thumbnails import thumbnail
from niidmsl_cli.events.tracking import PATIENCE, Detection, ObjectTracker
from niidmsl_cli.events.types import Event, Moment, Observation, TrackedObject
from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.runs import area_of
from niidmsl_cli.media.source import Footage
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.types import Separation

# The default least area, in pixels and in pixels per megapixel. Clean-up has already removed
# noise from the masks, so it is small enough for a 3x3 insect up to 1080p.
LEAST_AREA = 4
# Timestamps are rounded, often to milliseconds; a limit of exactly N frames must still mean N.
DURATION_TOLERANCE = 1.5e-3
# Tracking has a clock of its own that advances by this many seconds a frame, so that a time-lapse
# is treated like video at 5 frames a second and a second always spans several frames.
SHORTEST_TICK, LONGEST_TICK = 1e-3, 0.2
GAP_PERIODS = 5  # a longer interval between frames, if over a track's patience, is a gap
STEADY_TOLERANCE = 0.05  # unless the one before was as long: then the camera has slowed down
BUSY_SHARE = 0.1  # an object moves while more of its pixels than this have changed recently
MOST_THUMBNAILS = 10_000

Phase = Literal["start", "end"]


def least_area(format: Format, settings: Settings) -> float:
    if settings.min_area is not None:
        return settings.min_area
    return LEAST_AREA * max(1.0, format.width * format.height / 1e6)


class EventLog:
    """Call `add` with each separation in order, then `close`. `factor` gives the working size.

    Each of `listeners` is called when an event is certain to count, and again when it has ended.
    """

    def __init__(
        self, format: Format, settings: Settings, factor: int = 1, footage: Footage | None = None
    ) -> None:
        self._footage = footage or Footage("", "")  # knows times of day and files
        self.events: list[Event] = []  # those that have ended; by time once closed
        self.listeners: list[Callable[[Phase, Event], None]] = []
        self.frames = 0
        self._format, self._settings, self._factor = format, settings, factor
        self._least_area = least_area(format, settings)
        self._tracker = ObjectTracker(format.width, format.height, self._least_area)
        self._stationary = StationaryObjects(format, factor, self._thumbnail)
        self._stillness: Stillness | None = None
        self._last: tuple[Separation, list[Detection], np.ndarray | None] | None = None
        self._time = self._clock = 0.0
        self._period = self._step = float(1 / format.rate)
        self._interval = self._period  # the latest step between frames that was no gap
        self._numbered = 0
        self._motion: Event | None = None
        self._peak: Frame | None = None
        self._is_active = False
        self._has_stirred = False  # whether anything has moved or appeared since the first frame

    def add(self, separation: Separation) -> Observation:
        frame, ended = separation.frame, []
        if self.frames:
            usual = max(self._period, self._interval)
            step = frame.time - self._time
            is_steady = math.isclose(step, self._step, rel_tol=STEADY_TOLERANCE)
            self._step = step
            self._clock += min(max(step, SHORTEST_TICK), LONGEST_TICK)
            if is_steady or step <= max(PATIENCE, GAP_PERIODS * usual):
                self._interval = step
            else:
                ended = self._tracker.drop_moving()
                self._advance(self._time + usual)  # nothing is known to move during a gap
                self._is_active = False
        self._time = frame.time
        self.frames += 1
        self._advance(frame.time)
        ended += self._tracker.advance(self._clock)
        self._stationary.forget(ended)

        detections: list[Detection] = []
        runs, area = None, area_of(separation.runs)
        if area >= self._least_area:
            detections, runs = self._tracker.update(separation.runs)
            self._check_pixels(separation, detections, runs)
        self._last = separation, detections, runs
        self._note_motion(frame, detections, area)
        self._note_stationary()
        objects = [TrackedObject(one.number, *one[1:]) for one in detections]
        numbers = [track.number for track in ended]
        return Observation(separation, objects, numbers, self._motion, runs)

    def close(self) -> None:
        self._note_stationary(is_last=True)
        self._advance(self._time + self._interval)
        self._end_motion()
        self.events.sort(key=lambda event: (event.start_frame, event.number))

    def _check_pixels(
        self, separation: Separation, detections: Sequence[Detection], runs: np.ndarray
    ) -> None:
        """An object that stays in place but keeps changing is not at rest."""
        pixels = separation.frame.shown(self._factor)
        self._stillness = self._stillness or Stillness(pixels.shape, self._factor)
        self._stillness.follow_noise(separation, self._clock)
        moment = Moment(separation.frame.number, separation.frame.time)
        is_busy = self._stillness.update(pixels, runs, moment, self._clock) > BUSY_SHARE
        for detection in detections:
            if (track := detection.track) and is_busy[detection.label]:
                # What changes on a passive object is the light, or whoever passes in front.
                is_passive = track.is_resting and (
                    track.is_touching or self._stationary.holds(detection)
                )
                if not is_passive:
                    track.still_since = self._clock

    def _note_motion(self, frame: Frame, detections: Sequence[Detection], area: int) -> None:
        moving = [one for one in detections if not (one.track and one.track.is_resting)]
        if len(moving) < len(detections):  # fragments beside a resting object are its own
            area = sum(one.area for one in moving)
        if not self._has_stirred:
            self._has_stirred = not detections or any(
                one.track and one.track.still_since > 0 for one in detections
            )
            if not (self._has_stirred or moving):  # they were at rest from the first frame
                self._motion, self._has_stirred = None, True
        self._is_active = area >= self._least_area
        if not self._is_active:
            return
        event = self._motion = self._motion or Event(0, frame.number, frame.time)
        event.end_frame, event.end_time = frame.number, frame.time
        if area > event.peak_area:
            event.peak_frame, event.peak_area, self._peak = frame.number, area, frame
            if moving:
                event.box, event.track = moving[0].box, moving[0].number
            elif self._last:  # fragments, of which none is large enough to be an object
                event.box, event.track = Box(*cv2.boundingRect(self._last[0].mask)), None

    def _note_stationary(self, is_last: bool = False) -> None:
        if self._last is None or self._stillness is None:
            return
        separation, detections, runs = self._last
        self._record(self._stationary.look(separation, self._clock, is_last))
        if runs is not None:
            self._record(
                self._stationary.examine(separation, detections, runs, self._stillness, is_last)
            )

    def _record(self, events: Iterable[Event]) -> None:
        for event in events:
            event.duration = event.end_time - event.start_time + self._interval
            self._start(event)
            self._end(event)

    def _advance(self, time: float) -> None:
        """Account for the previous frame, which was shown until `time`."""
        if (event := self._motion) is None:
            return
        elapsed = time - event.start_time
        if self._is_active:
            event.duration = elapsed
            if self._has_stirred:
                self._confirm(event)
        elif elapsed - event.duration > self._settings.merge_gap + DURATION_TOLERANCE:
            self._end_motion()

    def _confirm(self, event: Event) -> None:
        if not event.number and event.duration >= self._settings.min_duration - DURATION_TOLERANCE:
            self._start(event)

    def _end_motion(self) -> None:
        event, self._motion = self._motion, None
        if event and self._peak:
            self._confirm(event)
            if event.number:
                event.thumbnail = self._thumbnail(self._peak.picture(), event.box)
                self._end(event)

    def _start(self, event: Event) -> None:
        self._numbered += 1
        event.number = self._numbered
        event.start_clock = self._footage.clock.at(event.start_time)
        event.file, event.file_time = self._footage.place_of(event.start_frame, event.start_time)
        for listener in self.listeners:
            listener("start", event)

    def _end(self, event: Event) -> None:
        event.end_clock = self._footage.clock.at(event.end_time)
        self.events.append(event)
        for listener in self.listeners:
            listener("end", event)

    def _thumbnail(self, picture: Picture, box: Box) -> bytes:
        is_wanted = "report" in self._settings.write and len(self.events) < MOST_THUMBNAILS
        return thumbnail(picture, self._format, box) if is_wanted else b""
