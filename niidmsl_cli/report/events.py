"""When something happens: runs of frames with foreground, joined across short gaps."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import cv2

from niidmsl_cli.media import Format, Frame, VideoWriter
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.settings import Settings

# The default least area, in pixels and in pixels per megapixel. Clean-up has already removed
# noise from the masks, so it is small enough for a 3x3 insect up to 1080p.
LEAST_AREA = 4
# Timestamps are rounded, often to milliseconds; a limit of exactly N frames must still mean N.
TIME_TOLERANCE = 1.5e-3
# Frames shown before an event starts. A count, not a time, because they are held in memory.
LEAD_IN_FRAMES = 10


def least_area(format: Format, settings: Settings) -> float:
    if settings.min_area is not None:
        return settings.min_area
    return LEAST_AREA * max(1.0, format.width * format.height / 1e6)


@dataclass(slots=True)
class Event:
    """Both ends are included: they are the first and last frames with enough foreground."""

    number: int
    start_frame: int
    start_time: float
    end_frame: int = 0
    end_time: float = 0.0
    duration: float = 0.0  # includes the time for which the last frame is shown
    peak_frame: int = 0
    peak_area: int = 0


class EventLog:
    """Finds one camera's events as its frames arrive."""

    def __init__(self, format: Format, settings: Settings) -> None:
        self.events: list[Event] = []
        self.frames = 0
        self.current: Event | None = None  # under way, or still within its merge gap
        self._least_area = least_area(format, settings)
        self._settings = settings
        self._time = 0.0
        self._interval = float(1 / format.rate)
        self._active = False

    def add(self, separation: Separation) -> None:
        frame = separation.frame
        if self.frames:
            self._interval = frame.time - self._time
        self._time = frame.time
        self.frames += 1
        self._advance(frame.time)

        area = cv2.countNonZero(separation.mask)
        self._active = area >= self._least_area
        if self._active:
            if self.current is None:
                self.current = Event(len(self.events) + 1, frame.number, frame.time)
            self.current.end_frame, self.current.end_time = frame.number, frame.time
            if area > self.current.peak_area:
                self.current.peak_frame, self.current.peak_area = frame.number, area

    def close(self) -> None:
        self._advance(self._time + self._interval)
        self._finish()

    def _advance(self, time: float) -> None:
        """Account for the previous frame, which was shown until `time`."""
        if self.current is None:
            return
        elapsed = time - self.current.start_time
        if self._active:
            self.current.duration = elapsed
        elif elapsed - self.current.duration > self._settings.merge_gap + TIME_TOLERANCE:
            self._finish()

    def _finish(self) -> None:
        if self.current and self.current.duration >= self._settings.min_duration - TIME_TOLERANCE:
            self.events.append(self.current)
        self.current = None


class EventClips:
    """Writes the footage of each event, from just before its start to the end of its merge gap."""

    def __init__(self, folder: Path, format: Format, settings: Settings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._log = EventLog(format, settings)
        self._waiting: deque[Frame] = deque(maxlen=LEAD_IN_FRAMES + 1)
        self._clip: _Clip | None = None

    def add(self, separation: Separation) -> None:
        self._log.add(separation)
        self._waiting.append(separation.frame)
        event = self._log.current
        if self._clip and self._clip.event is not event:
            self._finish_clip()
        if event is None:
            return
        if self._clip is None:
            path = self._folder / f"event_{event.number:04}.mp4"
            self._clip = _Clip(event, path, VideoWriter(path, self._format), self._waiting[0].time)
        while self._waiting:
            frame = self._waiting.popleft()
            self._clip.video.write(frame.picture(), frame.time - self._clip.start_time)

    def close(self) -> None:
        self._log.close()
        self._finish_clip()

    def _finish_clip(self) -> None:
        clip, self._clip = self._clip, None
        if clip:
            clip.video.close()
            if len(self._log.events) < clip.event.number:  # it proved too short
                clip.path.unlink()


@dataclass(frozen=True)
class _Clip:
    event: Event
    path: Path
    video: VideoWriter
    start_time: float
