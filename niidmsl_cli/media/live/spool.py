"""A live stream's recent packets, kept in short temporary files so that clips can be cut."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.recording.recording import Recording
from niidmsl_cli.media.time.clock import seconds_between
from niidmsl_cli.media.video.packets import stream_of
from niidmsl_cli.media.write.clips import cut_clip

# Seconds. A new file starts at the first keyframe after this long.
SEGMENT_LENGTH = 2.0
# The files are named like a recorder's, as if the stream had begun then.
EPOCH = datetime(2000, 1, 1)


@dataclass
class _Segment:
    path: Path
    stamp: int  # Of its first frame.
    start: float | None = None  # The stream's time for that frame, once it has been decoded.
    is_closed: bool = False


class Spool:
    """The receiver's thread adds packets, the decoder's gives them times, and a third cuts."""

    def __init__(self, scale: float) -> None:
        self.fps: float | None = None  # The rate, if the stream's timestamps are not in use.
        self.failure: str | None = None
        self._scale = scale
        self._folder = TemporaryDirectory(prefix="niidmsl-", ignore_cleanup_errors=True)
        self._lock = threading.RLock()
        self._segments: list[_Segment] = []
        self._output: av.container.OutputContainer | None = None
        self._tracks: dict[int, av.stream.Stream] = {}
        self._count = 0
        self._has_ended = False

    def add(self, packet: av.Packet, streams: Sequence[av.stream.Stream]) -> None:
        """`streams` are the connection's video and sound."""
        with self._lock:
            try:
                if not self._has_ended and self._starts_segment(packet):
                    self._open(packet, streams)
                if self._output and stream_of(packet).index in self._tracks:
                    copy = av.Packet(bytes(packet))  # muxing changes a packet's stamps
                    copy.stream = self._tracks[stream_of(packet).index]
                    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
                    copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
                    self._output.mux_one(copy)
            except (av.FFmpegError, ValueError) as error:
                if isinstance(error, OSError) or stream_of(packet).type == "video":
                    self.failure = getattr(error, "strerror", None) or str(error)
                    self.break_off()

    def break_off(self) -> None:
        """Close the current file. The next keyframe starts another."""
        with self._lock:
            output, self._output = self._output, None
            if output:
                self._segments[-1].is_closed = True
                with suppress(av.FFmpegError):
                    output.close()

    def note_frame(self, stamp: int | None, time: float) -> None:
        with self._lock:
            for segment in self._segments:
                if segment.start is None and segment.stamp == stamp:
                    segment.start = time
                    return

    def holds(self, time: float) -> bool:
        """Whether everything up to this time is in files that are finished."""
        with self._lock:
            return any(one.start is not None and one.start > time for one in self._segments)

    def cut(self, start: float, end: float, path: Path) -> float | None:
        """Like `cut_clip`, in the stream's times."""
        with self._lock:
            timed = [(one.start, one) for one in self._segments if one.start is not None]
            first = max((time for time, _ in timed if time <= start), default=0.0)
            chosen = [(time, one) for time, one in timed if first <= time <= end and one.is_closed]
        for time, segment in chosen:
            name = f"{EPOCH + timedelta(seconds=time):%Y%m%dT%H%M%S.%f}.nut"
            with suppress(FileNotFoundError):  # nothing could be written to it
                segment.path = segment.path.replace(segment.path.with_name(name))
        if not (paths := tuple(one.path for _, one in chosen if one.path.exists())):
            return None
        try:
            source = Recording("stream", "stream", paths, fps=self.fps, scale=self._scale)
        except InputError:
            return None
        clock = source.clock
        span = (clock.time_of(EPOCH + timedelta(seconds=time)) for time in (start, end))
        origin = cut_clip(source, next(span), next(span), path)
        return None if origin is None else seconds_between(EPOCH, clock.at(origin) or EPOCH)

    def release(self, time: float) -> None:
        """Delete the files that end before this time."""
        with self._lock:
            starts = [(one.start, index) for index, one in enumerate(self._segments) if one.start]
            count = max((index for start, index in starts if start <= time), default=0)
            for segment in self._segments[:count]:
                segment.path.unlink(missing_ok=True)
            del self._segments[:count]

    def finish(self) -> None:
        """Take no more packets."""
        self._has_ended = True
        self.break_off()

    def close(self) -> None:
        self.finish()
        self._folder.cleanup()

    def _starts_segment(self, packet: av.Packet) -> bool:
        if stream_of(packet).type != "video" or not packet.is_keyframe or packet.pts is None:
            return False
        if self._output is None:
            return True
        return not 0 <= (packet.pts - self._segments[-1].stamp) * packet.time_base < SEGMENT_LENGTH

    def _open(self, keyframe: av.Packet, streams: Sequence[av.stream.Stream]) -> None:
        self.break_off()
        self._count += 1
        path = Path(self._folder.name, f"{self._count}.nut")  # NUT holds nearly any codec
        self._segments.append(_Segment(path, keyframe.pts or 0))
        self._output = output = av.open(f"file:{path}", "w", "nut")
        self._tracks = {
            stream.index: output.add_stream_from_template(stream, opaque=True) for stream in streams
        }
