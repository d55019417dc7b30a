"""A live stream's recent packets, kept in short temporary files so that clips can be cut."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.recording.recording import Recording
from niidmsl_cli.media.time.clock import seconds_between
from niidmsl_cli.media.video.decoding import open_file
from niidmsl_cli.media.video.packets import fraction, stream_of
from niidmsl_cli.media.write.clips import cut_clip

# Seconds. A new file starts at the first keyframe after this long.
SEGMENT_LENGTH = 2.0
# The files are named like a recorder's, as if the stream had begun then.
EPOCH = datetime(2000, 1, 1)


@dataclass
class _Segment:
    path: Path
    stamp: int  # Of its first frame.
    time_base: Fraction
    run: int  # Segments of one run follow each other without a break.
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
        self._count = self._run = 0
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
                    self.break_off()
                    self._note_failure(error)

    def break_off(self) -> None:
        """Close the current file. The next keyframe starts another."""
        with self._lock:
            output, self._output = self._output, None
            if output:
                self._segments[-1].is_closed = True
                try:
                    output.close()  # a short file is written only now
                except av.FFmpegError as error:
                    self._note_failure(error)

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
        with TemporaryDirectory(dir=self._folder.name) as folder:
            for _, group in groupby(chosen, lambda one: one[1].run):
                times, run = zip(*group, strict=True)
                name = f"{EPOCH + timedelta(seconds=times[0]):%Y%m%dT%H%M%S.%f}.nut"
                with suppress(InputError):  # nothing could be written to one of them
                    _join(run, Path(folder, name))
            if not (paths := tuple(sorted(Path(folder).iterdir()))):
                return None
            source = Recording("stream", "stream", paths, fps=self.fps, scale=self._scale)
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

    def _note_failure(self, error: Exception) -> None:
        self._run += 1
        cause = getattr(error, "strerror", None) or error
        self.failure = f"cannot keep the stream in {Path(self._folder.name).parent}: {cause}"
        if isinstance(error, OSError):
            self.failure += "; TMPDIR chooses another folder"

    def _starts_segment(self, packet: av.Packet) -> bool:
        if stream_of(packet).type != "video" or not packet.is_keyframe or packet.pts is None:
            return False
        if self._output is None:
            return True
        return not 0 <= (packet.pts - self._segments[-1].stamp) * packet.time_base < SEGMENT_LENGTH

    def _open(self, keyframe: av.Packet, streams: Sequence[av.stream.Stream]) -> None:
        stamp = keyframe.pts or 0
        self._run += self._output is None or stamp <= self._segments[-1].stamp
        self.break_off()
        self._count += 1
        path = Path(self._folder.name, f"{self._count}.nut")  # NUT holds nearly any codec
        self._segments.append(_Segment(path, stamp, fraction(keyframe.time_base), self._run))
        self._output = output = av.open(f"file:{path}", "w", "nut")
        self._tracks = {
            stream.index: output.add_stream_from_template(stream, opaque=True) for stream in streams
        }


def _join(segments: Sequence[_Segment], path: Path) -> None:
    """In an open group of pictures, the frames just before a keyframe need the file before it."""
    start = segments[0].stamp * segments[0].time_base
    latest: dict[int, int] = {}  # each track's last time of decoding, which NUT does not store
    with av.open(f"file:{path}", "w", "nut") as output:
        for segment in segments:
            with open_file(segment.path) as part:
                tracks = list(output.streams) or [
                    output.add_stream_from_template(one, opaque=True) for one in part.streams
                ]
                packets: list[Any] = [packet for packet in part.demux() if packet.size]
                videos = (packet for packet in packets if stream_of(packet).type == "video")
                # The muxer has shifted a file whose stamps were negative.
                stored = next((one.pts * fraction(one.time_base) for one in videos), 0)
                shift = segment.stamp * segment.time_base - stored
                for packet in packets:
                    index, tick = stream_of(packet).index, fraction(packet.time_base)
                    packet.pts += round(shift / tick)
                    earliest = latest[index] + 1 if index in latest else packet.pts
                    stated = earliest if packet.dts is None else packet.dts + round(shift / tick)
                    if packet.pts >= max(earliest, start / tick):
                        packet.dts = latest[index] = max(earliest, stated)
                        packet.stream = tracks[index]
                        output.mux_one(packet)
