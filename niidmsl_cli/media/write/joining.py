"""Joining our own videos end to end, without encoding them again."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av

from niidmsl_cli.errors import InputError, OutputError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.write.matroska import PngVideoWriter
from niidmsl_cli.media.write.video import TIME_BASE, TimedWriter

# The format is never guessed, since a playlist under such a name would be followed.
VIDEO_FORMATS = {".mp4": "mp4", ".mkv": "matroska"}


class Span(NamedTuple):
    """Frames of a video from a keyframe on, and the seconds since the frame before them."""

    path: Path
    first: int
    frames: int
    pause: float = 0.0


def count_frames(path: Path) -> int:
    with closing(_packets(path)) as packets:
        return sum(1 for _ in packets)


def read_packets(spans: Sequence[Span]) -> Generator[tuple[av.Packet, float]]:
    """Each frame with its time. Spans that follow each other in one file share a reader."""
    time, reached = 0.0, None
    with ExitStack() as opened:
        for path, first, frames, pause in spans:
            if reached != (path, first):
                opened.close()
                packets = islice(opened.enter_context(closing(_packets(path))), first, None)
            shift, count = None, 0
            for packet in islice(packets, frames):
                own = float((packet.pts or 0) * packet.time_base)
                shift = time + pause - own if shift is None else shift
                time, count = own + shift, count + 1
                yield packet, time
            if count < frames:
                raise InputError(f"{path}: is cut short")
            reached = path, first + frames


def join_videos(path: Path, format: Format, spans: Sequence[Span]) -> None:
    with closing(read_packets(spans)) as packets:
        if path.suffix == ".mkv":
            with PngVideoWriter(path, format) as masks:
                for packet, time in packets:
                    masks.write(bytes(packet), time)
        else:
            with _PacketWriter(path, format) as video:
                for packet, time in packets:
                    video.write(packet, time)


class _PacketWriter(TimedWriter):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(format, TIME_BASE)
        self._path, self._container = path, av.open(f"file:{path}", "w", "mp4")

    def write(self, packet: av.Packet, time: float) -> None:
        if not self._container.streams:
            assert packet.stream
            self._track = self._container.add_stream_from_template(packet.stream, opaque=True)
            self._track.time_base = TIME_BASE
        packet.stream, packet.time_base = self._track, TIME_BASE
        packet.pts = packet.dts = self._stamp(time)
        packet.duration = self._period
        try:
            self._container.mux_one(packet)
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error

    def _finish(self) -> None:
        try:
            self._container.close()
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error


def _packets(path: Path) -> Generator[av.Packet]:
    try:
        with av.open(f"file:{path}", format=VIDEO_FORMATS[path.suffix]) as container:
            yield from (packet for packet in container.demux(video=0) if packet.size)
    except (av.FFmpegError, LookupError) as error:
        raise InputError(f"{path}: is damaged") from error
