"""Live video from standard input or a URL."""

import errno
import math
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import av

from niidmsl_cli.address import STANDARD_INPUT, public_address
from niidmsl_cli.errors import InputError
from niidmsl_cli.media.decoding import (
    DECODER_OPTIONS,
    LENIENT_TAGS,
    SELF_CONTAINED_FORMATS,
    UNTIMED_FORMATS,
    FrameConverter,
    video_stream,
)
from niidmsl_cli.media.frame import Frame
from niidmsl_cli.media.source import Footage
from niidmsl_cli.media.timeline import packets

SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "tcp", "udp")
# Not `file`: a playlist from the network must not name local files.
NETWORK_PROTOCOLS = ",".join((*SCHEMES, "tls", "crypto", "httpproxy"))
# Seconds. A live frame that has waited longer than this is skipped, so that results keep up.
MAX_DELAY = 3.0
# Video that arrives this many times as fast as it plays, until it is so many seconds ahead or
# fills the buffer, is a recording: it can wait its turn.
RECORDING_SPEED = 1.25
RECORDING_LEAD = 5.0
BUFFER_BYTES = 64 * 2**20
BUFFER_PACKETS = 10_000


class _Receiver(threading.Thread):
    """Reads packets ahead. FFmpeg cannot be interrupted while it waits on a pipe; we can."""

    stream: av.VideoStream
    is_timed: bool

    def __init__(self, address: str, label: str, timeout: float) -> None:
        super().__init__(daemon=True)
        self._address, self._label, self._timeout = address, label, timeout
        self._changed = threading.Condition()
        self._waiting: deque[tuple[av.Packet, float]] = deque()
        self._bytes = 0
        self._stopped = False
        self._is_endless_reply = False
        self.has_ended = False
        self.is_recording = False
        self.failure: str | None = None

    def run(self) -> None:
        try:
            self._receive()
        except InputError as error:
            self.failure = str(error).removeprefix(f"{self._label}: ")
        except av.ExitError:
            self.failure = self._silence()
        except av.FFmpegError as error:
            # FFmpeg takes it for an error when an HTTP reply of unstated length ends.
            if not (error.errno == errno.EIO and self._is_endless_reply):
                self.failure = error.strerror  # The whole message would quote the URL.
        finally:
            with self._changed:
                self.has_ended = True
                self._changed.notify_all()

    def take(self) -> tuple[av.Packet, float] | None:
        """The next packet and when it arrived; None at the end, or after a silence."""
        with self._changed:
            if not self._changed.wait_for(self._has_news, self._timeout):
                self.failure = self._silence()
            if self._stopped or not self._waiting:
                return None
            self._bytes -= self._waiting[0][0].size
            self._changed.notify_all()
            return self._waiting.popleft()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _silence(self) -> str:
        return f"no video arrived for {self._timeout:g} s (--timeout)"

    def _receive(self) -> None:
        options = {"analyzeduration": "500000", "protocol_whitelist": NETWORK_PROTOCOLS}
        address = self._address
        if address == STANDARD_INPUT:
            address = "fd:"  # Unlike `pipe:`, it can seek in a redirected file.
            options["protocol_whitelist"] = "fd"
            options["format_whitelist"] = ",".join(SELF_CONTAINED_FORMATS)
        elif address.startswith("rtsp"):
            options["rtsp_flags"] = "prefer_tcp"
        # The container closes when the last packet and the stream are let go.
        container = av.open(
            address,
            options=DECODER_OPTIONS,
            container_options=options,
            timeout=self._timeout,
            **LENIENT_TAGS,
        )
        has_size = (container.size or 0) > 0  # An unknown size is None or negative, by version.
        self._is_endless_reply = address.startswith("http") and not has_size
        self.stream = video_stream(container, self._label, threads=1)
        self.is_timed = container.format.name not in UNTIMED_FORMATS
        self.is_recording = has_size
        period = 1 / float(self.stream.guessed_rate or 25)
        started = time.monotonic()
        for count, packet in enumerate(packets(container, self.stream)):
            now = time.monotonic()
            lead = count * period - RECORDING_SPEED * (now - started)
            self.is_recording |= lead > (RECORDING_LEAD if self._has_room() else 0)
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._has_room())
                if self._stopped:
                    return
                self._waiting.append((packet, now))
                self._bytes += packet.size
                self._changed.notify_all()

    def _has_news(self) -> bool:
        return bool(self._waiting) or self.has_ended or self._stopped

    def _has_room(self) -> bool:
        return self._bytes < BUFFER_BYTES and len(self._waiting) < BUFFER_PACKETS


class LiveStream(Footage):
    """Frames as they arrive, once. A stream that breaks off or falls silent ends as `damaged`."""

    def __init__(
        self, address: str, timeout: float, fps: float | None, first_frame: int, scale: float
    ) -> None:
        label = "standard input" if address == STANDARD_INPUT else public_address(address)
        scheme, _, host = label.partition("://")
        if address != STANDARD_INPUT and scheme not in SCHEMES:
            raise InputError(f"{label}: a stream's URL starts with one of {', '.join(SCHEMES)}")
        name = re.sub(r"\W+", "-", host).strip("-") or "stream"
        super().__init__("stdin" if address == STANDARD_INPUT else name, label)
        self._first_frame = first_frame
        self._receiver = _Receiver(address, label, timeout)
        self._receiver.start()
        try:
            self._begin(fps, scale)
        except BaseException:
            self.close()
            raise

    def _begin(self, fps: float | None, scale: float) -> None:
        decoded = self._decode()
        first = next(decoded, None)
        if first is None:
            cause = self._receiver.failure or "holds no video frames"
            if self.name == "stdin" and self._receiver.has_ended:
                cause += "; most MP4 files cannot be piped, so name the file or pipe MPEG-TS"
            raise InputError(f"{self.label}: {cause}")
        self._decoded = chain([first], decoded)
        stream = self._receiver.stream
        stated = stream.guessed_rate or stream.average_rate
        self._is_timed = fps is None and self._receiver.is_timed and first[0].pts is not None
        rate = Fraction(stated) if self._is_timed and stated else self._given_or_assumed_rate(fps)
        self._converter = FrameConverter(stream, first[0])
        self.format = self._scaled(replace(self._converter.format, rate=rate), scale)
        raster = self._converter.raster(first[0])
        self._set_levels(raster, [raster])

    def close(self) -> None:
        self._receiver.stop()

    def frames(self) -> Iterator[Frame]:
        period = 1 / float(self.format.rate)
        clock, previous, skipped = -period, math.nan, 0
        for number, (frame, arrival) in enumerate(self._decoded, self._first_frame):
            stamp = frame.time if self._is_timed and frame.pts is not None else math.nan
            clock += stamp - previous if stamp > previous else period
            previous = stamp
            can_wait = self._receiver.is_recording or self._receiver.has_ended
            if not can_wait and time.monotonic() - arrival > MAX_DELAY:
                skipped += 1
                self._warn("late", f"skipped {skipped} frames to keep up; --scale or --step helps")
            else:
                yield self._frame(number, clock, self._converter.raster(frame))
        if self._receiver.failure:
            self.damaged = True
            self._warn("end", f"stopped after {clock + period:.1f} s: {self._receiver.failure}")

    def _decode(self) -> Iterator[tuple[av.VideoFrame, float]]:
        has_packets, has_begun, damaged = False, False, 0
        flush = (None, math.inf)
        for packet, arrival in chain(iter(self._receiver.take, None), [flush]):
            if packet is None and not has_packets:
                return
            has_packets = True
            try:
                frames = self._receiver.stream.codec_context.decode(packet)
                is_damaged = any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                frames, is_damaged = [], True
            # Joining a feed between two keyframes is not damage.
            if is_damaged and has_begun:
                self.damaged, damaged = True, damaged + 1
                self._warn("damage", f"{damaged} frames arrived damaged")
            for frame in frames:
                has_begun = True
                yield frame, arrival
