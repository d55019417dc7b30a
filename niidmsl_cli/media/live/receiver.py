"""One connection to a stream, whose packets are read ahead on a thread."""

import errno
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import count
from typing import Any

import av
from av.container import InputContainer

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.format import DEFAULT_RATE
from niidmsl_cli.media.live.connection import SCHEMES, UNTRUSTED, Connection
from niidmsl_cli.media.time.dates import Stated, read_tags
from niidmsl_cli.media.video.decoding import (
    DECODER_OPTIONS,
    LENIENT_TAGS,
    SELF_CONTAINED_FORMATS,
    UNTIMED_FORMATS,
    video_stream,
)
from niidmsl_cli.media.video.packets import fraction, stream_of
from niidmsl_cli.media.video.scan import stored_packets
from niidmsl_cli.media.video.timeline import for_decoder
lazy from niidmsl_cli.media.live.spool import Spool
lazy from niidmsl_cli.media.live.web import WebClient

# Not `file`: a playlist from the network must not name local files.
NETWORK_PROTOCOLS = ",".join((*SCHEMES, "tls", "httpproxy"))
# Video that arrives this many times as fast as it plays, until it is so many seconds ahead or
# fills the buffer, is a recording: it can wait its turn.
RECORDING_SPEED = 1.25
RECORDING_LEAD = 5.0
# Frames a second. Video that states no timing may be live up to this rate.
FASTEST_CAMERA = 120
# Seconds. A camera's backlog is soon used up, after which it keeps time for such a trial.
TRIAL_LENGTH, MOST_TRIALS = 0.5, 6
MOTION_JPEG = ("mpjpeg", "mjpeg", "jpeg_pipe")
BUFFER_BYTES = 64 * 2**20
BUFFER_PACKETS = 10_000

# Which options apply is known only once the format is, and PyAV 19 warns of the others.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


class Receiver(threading.Thread):
    """FFmpeg cannot be interrupted while it waits on a pipe; the caller of `take` can."""

    stream: av.VideoStream
    decoder: av.VideoCodecContext
    time_base: Fraction
    is_timed: bool
    is_playlist: bool
    tag: Stated | None
    _pace: Pace

    def __init__(self, connection: Connection, fps: float | None, spool: Spool | None) -> None:
        super().__init__(daemon=True)
        self._connection, self._fps, self._spool = connection, fps, spool
        self._changed = threading.Condition()
        self._waiting: deque[tuple[av.Packet, float]] = deque()
        self._bytes = 0
        self._stopped = False
        self._resources = ExitStack()
        self._web: WebClient | None = None
        self._is_camera = False  # By its kind. A pipe or a plain reply may carry anything.
        self._marks_its_end = True
        self.has_ended = False
        self.is_recording = False
        self.failure: str | None = None
        self.is_refused = False  # Another attempt would fail too, and may lock the account.

    def run(self) -> None:
        failure = None
        try:
            self._receive(self._resources.enter_context(self._open()))
        except InputError as error:
            failure = str(error).removeprefix(f"{self._connection.label}: ")
        except av.ExitError:
            failure = self._connection.silence
        except av.FFmpegError as error:
            failure = error.strerror  # The whole message would quote the URL.
            self.is_refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
        except Exception as error:
            failure = f"unexpected {type(error).__name__}"
        with self._changed:
            if self._web and self._web.failure:
                failure, self.is_refused = self._web.failure, self._web.is_refused
            self.failure = self.failure or failure
            self.has_ended = True
            self._changed.notify_all()
            if self._stopped:
                self._resources.close()

    def take(self) -> tuple[av.Packet, float] | None:
        """The next packet and when it arrived; None at the end, or after a silence."""
        with self._changed:
            if not self._changed.wait_for(self._has_news, self._connection.timeout):
                self.failure = self._connection.silence
            if self._stopped or not self._waiting:
                return None
            self._bytes -= self._waiting[0][0].size
            self._changed.notify_all()
            return self._waiting.popleft()

    @property
    def is_stored(self) -> bool:
        """Whether it has proved to be a recording, and no camera that began with a backlog."""
        is_whole = self.has_ended and not (self.failure or self._stopped)
        return not self._is_camera and (self._pace.is_certain or (is_whole and self._pace.leads))

    def proves_live(self) -> bool:
        """Whether the frames are of the present. Waits to see their pace, if nothing else tells."""
        with self._changed:
            for _ in range(MOST_TRIALS):
                played = self._pace.played
                self._changed.wait_for(
                    lambda: self._is_camera or self.is_stored or self.has_ended, TRIAL_LENGTH
                )
                keeps_time = self._pace.played - played <= RECORDING_SPEED * TRIAL_LENGTH
                if self._is_camera or self.is_stored or keeps_time:
                    return not self.is_stored
        return False

    def stop(self) -> None:
        """Hang up, from any thread. `stream` is then gone, but `decoder` still works."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
            if self.has_ended:
                self._resources.close()

    def _open(self) -> InputContainer:
        connection = self._connection
        source: Any = connection.address
        options = {"analyzeduration": "500000", "protocol_whitelist": NETWORK_PROTOCOLS}
        arguments: dict[str, Any] = {"timeout": connection.timeout, **LENIENT_TAGS}
        is_tls = connection.scheme in ("rtsps", "rtmps")
        if not connection.scheme:
            source = "fd:"  # Unlike `pipe:`, it can seek in a redirected file.
            options["protocol_whitelist"] = "fd"
            options["format_whitelist"] = ",".join(SELF_CONTAINED_FORMATS)
        elif connection.scheme.startswith("http"):
            self._web = WebClient(connection, with_sound=self._spool is not None)
            self._resources.callback(self._web.close)
            source = self._resources.enter_context(self._web.open_first())
            self.is_recording, self._marks_its_end = source.size > 0, source.marks_its_end
            arguments |= {"format": source.format, "io_open": self._web.open_listed}
            # A playlist must not try to reuse FFmpeg's own client.
            options |= {"http_persistent": "0", "http_multiple": "0"}
        else:
            options["rtsp_flags"] = "prefer_tcp"
            options["tls_verify"] = str(int(connection.tls_verify))
            options["ca_file"] = connection.authorities
        try:
            return av.open(
                source, "r", options=DECODER_OPTIONS, container_options=options, **arguments
            )
        except av.FFmpegError as error:
            if is_tls and connection.tls_verify and error.errno == errno.EIO:
                raise InputError(UNTRUSTED) from None
            raise

    def _receive(self, container: InputContainer) -> None:
        self.stream = video_stream(container, self._connection.label, threads=1)
        self.decoder = self.stream.codec_context
        self.time_base = fraction(self.stream.time_base or 1)
        kind, scheme = container.format.name, self._connection.scheme
        self.is_timed, self.is_playlist = kind not in UNTIMED_FORMATS, kind == "hls"
        listed = self._web and self._web.stated_start
        tags = {"creation_time": listed} if listed else self.stream.metadata | container.metadata
        self.tag = read_tags(tags)
        # An unknown size is None or negative, by version. A playlist's says nothing of its video.
        has_size = self.is_recording or (container.size or 0) > 0
        has_end = (has_size and not self.is_playlist) or (container.duration or 0) > 0
        is_endless = not has_end and (
            scheme.startswith(("rtsp", "rtmp")) or (kind in MOTION_JPEG and not self._marks_its_end)
        )
        is_broadcast = self.is_playlist or scheme in ("rtp", "udp")
        self._is_camera = is_endless or (is_broadcast and not has_end)
        self._pace = pace = Pace(
            self._fps or (None if self.is_timed else self._coded_rate()), has_end
        )
        for packet in self._video_packets(container):
            now = time.monotonic()
            stamp = packet.dts if packet.dts is not None else packet.pts
            seconds = float(stamp * self.time_base) if self.is_timed and stamp is not None else None
            self.is_recording = pace.is_recording(seconds, now, self._has_room())
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._has_room())
                if self._stopped:
                    return
                self._waiting.append((packet, now))
                self._bytes += packet.size
                self._changed.notify_all()
        if is_endless:
            raise InputError("the server hung up")  # as a camera does when it restarts

    def _video_packets(self, container: InputContainer) -> Iterator[av.Packet]:
        """On the way, they and the sound are copied to the spool, if there is one."""
        if self._spool is None:
            yield from for_decoder(stored_packets(container, self.stream), self.stream)
            return
        sound = [track for track in container.streams.audio[:1] if track.codec_context]
        sound = [track for track in sound if track.codec_context.sample_rate]
        stamps = count(0, max(round(1 / ((self._fps or DEFAULT_RATE) * self.time_base)), 1))
        for packet in for_decoder(stored_packets(container, self.stream, *sound), self.stream):
            is_video = stream_of(packet).type == "video"
            if is_video and not self.is_timed:
                packet.pts = packet.dts = next(stamps)
            with self._changed:  # once stopped, the spool is the next connection's
                if self._stopped:
                    return
                self._spool.add(packet, [self.stream, *sound])
            if is_video:
                yield packet

    def _coded_rate(self) -> float | None:
        """What the codec's own header says. The rate of a raw stream's container is made up."""
        rate = self.decoder.framerate
        return float(rate) if rate and self.decoder.name in ("h264", "hevc") else None

    def _has_news(self) -> bool:
        return bool(self._waiting) or self.has_ended or self._stopped

    def _has_room(self) -> bool:
        return self._bytes < BUFFER_BYTES and len(self._waiting) < BUFFER_PACKETS


class Pace:
    """Tells a recording from a live feed by how far its playing time is ahead of the clock."""

    def __init__(self, rate: float | None, is_certain: bool) -> None:
        self._period = 1 / (rate or FASTEST_CAMERA)
        self.is_certain = is_certain
        self.leads = False  # By however little.
        self._is_ahead = False
        self._started = time.monotonic()
        self.played = 0.0
        self._stamp: float | None = None

    def is_recording(self, stamp: float | None, now: float, has_room: bool) -> bool:
        step = self._period if stamp is None or self._stamp is None else stamp - self._stamp
        self.played += step if 0 <= step < RECORDING_LEAD else self._period
        self._stamp = stamp
        lead = self.played - RECORDING_SPEED * (now - self._started)
        self.leads = lead > 0
        self.is_certain |= self.leads and not has_room
        # A camera that begins with a backlog is live again once that lead is used up.
        self._is_ahead = lead > (0 if self._is_ahead else RECORDING_LEAD)
        return self.is_certain or self._is_ahead
