"""A video of each event."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.events.log import EventLog
from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.media.source import Footage, Source, describe_runs
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.tracking.recorder import Observation
lazy from niidmsl_cli.media.write.clips import cut_clip

# Seconds of a stream that are kept for events recognised late, such as an object that was left.
STREAM_HISTORY = 120.0
DRAFT = ".next"  # whoever watches a live folder must never read half a file

# Writes the footage between two times to a file, and returns the time of its first frame.
Cut = Callable[[float, float, Path], float | None]

logger = logging.getLogger(__name__)


def cut_clips(
    folder: Path, source: Source, events: Sequence[Event], settings: Settings, progress: Progress
) -> list[str]:
    """Returns what could not be written."""
    losses: list[str] = []
    clips = EventClips(folder, partial(cut_clip, source), settings, losses)
    with ThreadPoolExecutor(settings.threads) as cutters:
        for done, _ in enumerate(cutters.map(clips.write, events, buffersize=settings.threads), 1):
            progress("Clips", done, len(events))
    clips.close()
    return losses


def clip_name(event: Event) -> str:
    clock = f"_{event.start_clock:%Y-%m-%dT%H-%M-%S}" if event.start_clock else ""
    return f"event_{event.number:04}{clock}.mp4"


class EventClips:
    """Cuts events out of the footage. `losses` is told in the end what failed."""

    def __init__(self, folder: Path, cut: Cut, settings: Settings, losses: list[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._cut, self._losses = folder, cut, losses
        self._failed: dict[str, list[int]] = defaultdict(list)  # events' numbers, by cause
        self._before, self._after = settings.before, settings.after

    def close(self) -> None:
        while self._failed:
            cause, numbers = self._failed.popitem()
            events = f"event{'s' * (len(numbers) > 1)} {describe_runs(sorted(numbers))}"
            self._losses.append(f"no clip of {events}: {cause}")

    def write(self, event: Event) -> None:
        name, draft = clip_name(event), self._folder / f"{DRAFT}{event.number}"
        start, end = event.start_time - self._before, event.end_time + self._after
        try:
            if (first := self._cut(start, end, draft)) is None:
                raise InputError("none of the frames can be read again")
            draft.replace(self._folder / name)
            event.clip, event.clip_start = f"{self._folder.name}/{name}", first
        except Exception as error:  # whatever it is, the other results are worth keeping
            cause = getattr(error, "strerror", None) or str(error).replace(str(draft), "the file")
            self._failed[cause].append(event.number)
        finally:
            draft.unlink(missing_ok=True)


class LiveClips(EventClips):
    """Cuts on a thread of its own, so that encoding a long event does not hold up the stream."""

    def __init__(
        self, folder: Path, stream: Footage, log: EventLog, settings: Settings, losses: list[str]
    ) -> None:
        self._spool = stream.spool  # type: ignore[attr-defined]
        super().__init__(folder, self._spool.cut, settings, losses)
        self._log, self._has_told = log, False
        self._ended: deque[Event] = deque()  # filled on the log's thread
        log.listeners.append(self._listen)
        self._cutter = ThreadPoolExecutor(1)
        self._cutting: Future[None] | None = None

    def add(self, observation: Observation) -> None:
        if self._spool.failure and not self._has_told:  # a stream's warnings come only at its end
            self._has_told = True
            logger.info("Clips will lack frames: %s", self._spool.failure)
        if self._cutting and not self._cutting.done():
            return
        self._finish_cutting()
        waiting = [
            *filter(None, [self._log.motion]),
            *self._ended.copy(),
        ]  # an event moves this way
        history = observation.separation.frame.time - STREAM_HISTORY
        self._spool.release(min([history, *(one.start_time for one in waiting)]) - self._before)
        if self._ended and self._spool.holds(self._ended[0].end_time + self._after):
            self._cutting = self._cutter.submit(self.write, self._ended.popleft())

    def close(self) -> None:
        self._cutter.shutdown()
        self._finish_cutting()
        self._spool.finish()
        if self._spool.failure:
            self._losses.append(f"clips may lack frames: {self._spool.failure}")
        while self._ended:
            self.write(self._ended.popleft())
        super().close()

    def _listen(self, phase: Phase, event: Event) -> None:
        if phase == "end":
            self._ended.append(event)

    def _finish_cutting(self) -> None:
        cutting, self._cutting = self._cutting, None
        if cutting:
            cutting.result()
