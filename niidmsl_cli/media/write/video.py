"""Writing pictures as video. FFmpeg is imported when the first writer opens."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
lazy import av
lazy from av.video.frame import PictureType

from niidmsl_cli.errors import OutputError
from niidmsl_cli.imaging.format import BT709, UNSPECIFIED, Format, Picture
from niidmsl_cli.imaging.resample import pad_to_multiple
from niidmsl_cli.media.write.repeats import X264_OPTIONS, renumbered, skipped_frame

# Exact for all the usual frame rates, those of NTSC included.
TIME_BASE = Fraction(1, 120_000)
LONGEST_FRAME = Fraction(4 * 3600)  # Seconds. MP4 holds a duration in 31 bits of the time base.
# A constant quantiser needs no look-ahead, which is half of x264's work on a still scene.
QUANTISER = 22
KEYFRAME_INTERVAL = 250
# Written in pieces of a second, so that a recording plays even after a kill.
LIVE_MP4_OPTIONS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
}


class TimedWriter(ABC):
    """A video whose first frame is at time zero.

    The last frame lasts `1 / format.rate`, so divide the rate by the step between written frames.
    """

    def __init__(self, format: Format, time_base: Fraction) -> None:
        self._ticks_per_second = float(1 / time_base)
        self._period = max(round(min(1 / format.rate, LONGEST_FRAME) / time_base), 1)
        self._start: float | None = None
        self._last_stamp = -1
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        # After Ctrl-C the file is still finished; a second failure must not hide the first.
        with suppress(*([OutputError] if failure else [])):
            self.close()

    @abstractmethod
    def _finish(self) -> None: ...

    def _stamp(self, time: float) -> int:
        if self._start is None:
            self._start = time
        elapsed = self._last_stamp / self._ticks_per_second
        self._start = max(self._start, time - elapsed - float(LONGEST_FRAME))
        stamp = round((time - self._start) * self._ticks_per_second)
        self._last_stamp = max(stamp, self._last_stamp + 1)
        return self._last_stamp


class VideoWriter(TimedWriter):
    """H.264 in MP4 as browsers play it. An odd side gains a copy of its last row or column."""

    def __init__(
        self, path: Path, format: Format, *, live: bool = False, quantiser: int = QUANTISER
    ) -> None:
        super().__init__(format, TIME_BASE)
        self._path = path
        self._has_failed = False
        self._previous: Picture | None = None
        self._since_keyframe = 0
        self._repeat = skipped_frame(format.width, format.height)
        mp4_options = LIVE_MP4_OPTIONS if live else {}
        self.container = av.open(f"file:{path}", "w", "mp4", container_options=mp4_options)
        options = {**X264_OPTIONS, "qp": str(quantiser)}
        self._video = self.container.add_stream("libx264", format.rate, options)
        encoder = self._video.codec_context
        encoder.width = format.width + format.width % 2
        encoder.height = format.height + format.height % 2
        encoder.pix_fmt = "yuv420p"
        encoder.thread_count = 1
        encoder.time_base = self._video.time_base = TIME_BASE
        encoder.sample_aspect_ratio = format.pixel_aspect
        encoder.colorspace = format.matrix
        encoder.color_range = 2 if format.full_range else 1
        # Chromium ignores the matrix unless the other two tags are set as well.
        usual = UNSPECIFIED if format.matrix == UNSPECIFIED else BT709
        encoder.color_primaries, encoder.color_trc = (
            usual if tag == UNSPECIFIED else tag for tag in (format.primaries, format.transfer)
        )

    def write(self, picture: Picture, time: float) -> None:
        """The same object as last time is taken to show the same, and is not encoded again."""
        if self._has_failed:  # FFmpeg crashes when asked to go on after a failed write.
            raise OutputError(f"cannot write {self._path} after an earlier failure")
        stamp, is_key = self._stamp(time), self._since_keyframe % KEYFRAME_INTERVAL == 0
        self._since_keyframe = 1 if is_key else self._since_keyframe + 1
        with self.writing():
            is_repeat = picture is self._previous and not is_key
            data = self._repeat if is_repeat else self._encoded(picture, stamp, is_key)
            packet = av.Packet(data if is_key else renumbered(data, self._since_keyframe - 1))
            packet.stream, packet.time_base, packet.is_keyframe = self._video, TIME_BASE, is_key
            packet.pts, packet.dts, packet.duration = stamp, stamp, self._period
            self.container.mux_one(packet)
        self._previous = picture

    def _finish(self) -> None:
        with self.writing():
            self.container.close()

    def _encoded(self, picture: Picture, stamp: int, is_key: bool) -> bytes:
        planes = (pad_to_multiple(picture.y, 2), picture.u, picture.v)
        frame = av.VideoFrame.from_dlpack(
            tuple(np.require(plane, requirements="W") for plane in planes), "yuv420p"
        )
        frame.pts, frame.time_base = stamp, TIME_BASE
        frame.pict_type = PictureType.I if is_key else PictureType.P
        (packet,) = self._video.encode(frame)
        return bytes(packet)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Guards every write to `container`, also of tracks that the caller has added."""
        try:
            yield
        except av.FFmpegError as error:
            self._has_failed = True
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error
