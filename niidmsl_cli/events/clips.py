"""A video of each motion event."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from niidmsl_cli.events.types import Event, Observation
from niidmsl_cli.media import Format, Frame, VideoWriter

# Frames shown before an event starts. A count, not a time, because they are held in memory.
LEAD_IN_FRAMES = 10
DRAFT = "event_0000.mp4"  # an event has no number until it is certain to count


@dataclass(frozen=True)
class _Clip:
    event: Event
    video: VideoWriter
    start_time: float


class EventClips:
    """Writes the footage of each event, from just before its start to the end of its merge gap."""

    def __init__(self, folder: Path, format: Format) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._waiting: deque[Frame] = deque(maxlen=LEAD_IN_FRAMES + 1)
        self._clip: _Clip | None = None

    def add(self, observation: Observation) -> None:
        self._waiting.append(observation.separation.frame)
        event = observation.motion
        if self._clip and self._clip.event is not event:
            self.close()
        if event is None:
            return
        if self._clip is None:
            video = VideoWriter(self._folder / DRAFT, self._format)
            self._clip = _Clip(event, video, self._waiting[0].time)
        while self._waiting:
            frame = self._waiting.popleft()
            self._clip.video.write(frame.picture(), frame.time - self._clip.start_time)

    def close(self) -> None:
        clip, self._clip = self._clip, None
        if clip is None:
            return
        clip.video.close()
        draft, event = self._folder / DRAFT, clip.event
        if event.number:
            path = draft.replace(self._folder / f"event_{event.number:04}.mp4")
            event.clip, event.clip_start = f"{self._folder.name}/{path.name}", clip.start_time
        else:
            draft.unlink()
