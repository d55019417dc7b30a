"""Live video from standard input or a URL, reconnected when it breaks."""

import logging
import math
import re
import threading
import time
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import av

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.live.connection import SCHEMES, Connection
from niidmsl_cli.media.live.receiver import RECORDING_LEAD, Receiver
from niidmsl_cli.media.live.spool import Spool
from niidmsl_cli.media.source import Footage
from niidmsl_cli.media.time.clock import Anchor, Clock
from niidmsl_cli.media.video.decoding import FrameConverter
from niidmsl_cli.media.video.packets import fraction
from niidmsl_cli.media.video.timeline import MOST_REORDERED

# Seconds. A live frame that has waited longer than this is skipped, so that results keep up.
MAX_DELAY = 3.0
# By default, reconnecting goes on for this many timeouts: a minute, in which a camera restarts.
RECONNECT_TIMEOUTS = 6
# Seconds between attempts, doubling from the first to the longest.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0
# Timestamps that agree with our clock within this many seconds have run on through a gap.
CLOCK_TOLERANCE = 5.0
# Seconds by which the time of day may fall behind the arrival of frames before it is set again.
MOST_DRIFT = 1.0
# A step in the timestamps is a jump if it is over so many seconds, and so many usual steps.
LEAST_JUMP, JUMP_STEPS = 0.5, 2.5
RTP_SCHEMES = ("rtsp", "rtp")
# These bound the memory of an endless stream.
LISTED_GAPS = 100
REMEMBERED_PACKETS = 100_000

logger = logging.getLogger(__name__)


class _Decoded(NamedTuple):
    frame: av.VideoFrame
    arrival: float
    break_before: str | None  # why the connection broke, for the first frame of the next one


class LiveStream(Footage):
    """Frames as they arrive, once. A stream with a gap or a broken end is `damaged`."""

    def __init__(
        self,
        connection: Connection,
        reconnect: float | None,
        fps: float | None,
        first_frame: int,
        scale: float,
        start_clock: datetime | None,
        is_spooled: bool,
    ) -> None:
        label = connection.label
        if connection.scheme not in ("", *SCHEMES):
            raise InputError(
                f"{label}: a stream's URL starts with one of {', '.join(SCHEMES)}; "
                "pipe any other through ffmpeg, as MPEG-TS"
            )
        name = re.sub(r"\W+", "-", label.partition("://")[2]).strip("-") or "stream"
        super().__init__(name if connection.scheme else "stdin", label)
        self._connection, self._fps, self._first_frame = connection, fps, first_frame
        self._patience = RECONNECT_TIMEOUTS * connection.timeout if reconnect is None else reconnect
        self._start_clock = start_clock
        self._closed = threading.Event()
        self._history = _History()
        self._failure: str | None = None
        self._damaged_frames = self._gaps = 0
        self._packets_since_loss = math.inf
        self._is_of_the_present = False
        self.spool = Spool(scale) if is_spooled else None
        self._connect()
        try:
            self._begin(scale)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        self.close()
        if self.spool:  # not on `close`, after which the last clips are cut
            self.spool.close()

    def close(self) -> None:
        self._closed.set()
        self._receiver.stop()

    def frames(self) -> Iterator[Frame]:
        period = 1 / float(self.format.rate)
        clock, last_stamp, last_arrival, skipped = -period, math.nan, math.nan, 0
        last_step = period
        for number, (frame, arrival, cause) in enumerate(self._decoded, self._first_frame):
            receiver = self._receiver
            stamp = frame.time if self._is_timed and frame.time is not None else math.nan
            step = stamp - last_stamp
            if cause:
                waited = max(arrival - last_arrival, period)
                if not (
                    step > 0 and (receiver.is_recording or abs(step - waited) < CLOCK_TOLERANCE)
                ):
                    step = waited
            elif step > max(LEAST_JUMP, JUMP_STEPS * max(period, last_step)):
                cause = self._cause_of_jump(frame)
            if cause:
                self._note_gap(number, clock, step, cause)
            else:
                last_step = step
            clock += step if step > 0 else period
            last_stamp, last_arrival = stamp, arrival
            if self.spool:
                self.spool.note_frame(frame.pts, clock)
            if self._is_of_the_present and receiver.is_stored:  # one that was slow at first
                self._take_time_from_tag()
            if self._is_of_the_present and not receiver.is_recording:
                self._keep_to_the_present(clock, arrival)
            can_wait = receiver.is_recording or receiver.has_ended or receiver.failure
            if not can_wait and time.monotonic() - max(arrival, self._opened) > MAX_DELAY:
                skipped += 1
                self._warn("late", f"skipped {skipped} frames to keep up; --scale or --step helps")
            else:
                yield self._frame(number, clock, self._converter.raster(frame))
        if self._failure:
            self.damaged = True
            self._warn("end", f"stopped after {clock + period:.1f} s: {self._failure}")

    def _cause_of_jump(self, frame: av.VideoFrame) -> str | None:
        """None without a sign of loss, since a camera may also pause."""
        follows_loss = self._packets_since_loss < MOST_REORDERED
        if self._receiver.is_playlist and (follows_loss or frame.key_frame):
            return "its segments were missing from the playlist, or left it before they were read"
        return "data was lost on the way" if follows_loss else None

    def _take_time_from_tag(self) -> None:
        tag, self._is_of_the_present = self._receiver.tag, False
        self.clock = Clock([Anchor(0.0, tag.clock)] if tag else [], is_from_tags=True)

    def _keep_to_the_present(self, time: float, arrival: float) -> None:
        """A camera's timestamps drift, and an assumed rate may be far off."""
        present, reckoned = _time_of_day(arrival), self.clock.at(time)
        assert reckoned is not None
        # Frames come early in a burst; a longer lead than this marks a recording.
        if not -RECORDING_LEAD < (present - reckoned).total_seconds() < MOST_DRIFT:
            self.clock.set(time, present)

    def _connect(self) -> None:
        if self.spool:
            self.spool.break_off()
        self._receiver = Receiver(self._connection, self._fps, self.spool)
        self._receiver.start()
        if self._closed.is_set():
            self._receiver.stop()

    def _begin(self, scale: float) -> None:
        decoded = self._decode_connection()
        first = next(decoded, None)
        if first is None:
            cause = self._receiver.failure or "holds no video frames"
            if not self._connection.scheme and self._receiver.has_ended:
                cause += "; most MP4 files cannot be piped, so name the file or pipe MPEG-TS"
            raise InputError(f"{self.label}: {cause}")
        self._is_of_the_present = not self._start_clock and self._receiver.proves_live()
        if self._start_clock or self._is_of_the_present:
            self.clock.set(0.0, self._start_clock or _time_of_day(first.arrival))
        else:
            self._take_time_from_tag()
        self._opened = time.monotonic()  # The trial's wait is no sign of being too slow.
        self._decoded = chain([first], decoded, self._decode_after_breaks())
        stream, fps = self._receiver.stream, self._fps
        stated = stream.guessed_rate or stream.average_rate
        # The first frame of an RTP session lacks a timestamp, although all the others have one.
        has_stamps = first.frame.pts is not None or self._connection.scheme.startswith(RTP_SCHEMES)
        self._is_timed = fps is None and self._receiver.is_timed and has_stamps
        rate = fraction(stated) if self._is_timed and stated else self._given_or_assumed_rate(fps)
        if self.spool and not self._is_timed:
            self.spool.fps = float(rate)
        self._converter = FrameConverter(stream, first.frame)
        self.format = self._scaled(replace(self._converter.format, rate=rate), scale)
        raster = self._converter.raster(first.frame)
        self._set_levels(raster, [raster])

    def _decode_after_breaks(self) -> Iterator[_Decoded]:
        """Leaves in `_failure` the cause of a break that was not mended."""
        self._failure = self._receiver.failure
        while self._failure and self._connection.scheme:
            for _ in self._attempts():
                for decoded in self._decode_connection():
                    cause, self._failure = self._failure, None
                    if cause:
                        logger.info("%s: reconnected", self.label)
                    yield decoded._replace(break_before=cause)
                if not self._failure:
                    break
            else:
                return
            self._failure = self._receiver.failure

    def _attempts(self) -> Iterator[None]:
        """Connect again and again, while that may help."""
        deadline, pause = time.monotonic() + self._patience, FIRST_PAUSE
        if self._patience and not self._closed.is_set():
            logger.info("%s: %s; reconnecting", self.label, self._failure)
        while (left := deadline - time.monotonic()) > 0:
            is_hopeless = self._receiver.is_refused or self._history.is_exhausted
            if is_hopeless or self._closed.wait(min(pause, left)):
                return
            self._connect()
            yield
            pause = min(2 * pause, LONGEST_PAUSE)

    def _decode_connection(self) -> Iterator[_Decoded]:
        receiver = self._receiver
        has_begun, arrival = False, None
        try:
            for packet, arrival in self._history.new_packets(iter(receiver.take, None)):
                for frame in self._decode(packet, has_begun):
                    has_begun = True
                    yield _Decoded(frame, arrival, None)
            if arrival is not None:
                yield from (_Decoded(one, arrival, None) for one in self._decode(None, has_begun))
        finally:
            receiver.stop()

    def _decode(self, packet: av.Packet | None, has_begun: bool) -> list[av.VideoFrame]:
        try:
            frames = self._receiver.decoder.decode(packet)
            is_damaged = any(frame.is_corrupt for frame in frames)
        except av.FFmpegError:
            frames, is_damaged = [], True
        for frame in frames:  # those that the decoder held back have none
            frame.time_base = self._receiver.time_base
        is_flagged = packet is not None and packet.is_corrupt
        # Joining a feed between two keyframes is not damage.
        has_loss = has_begun and (is_damaged or is_flagged)
        self._packets_since_loss = 0 if has_loss else self._packets_since_loss + 1
        # In a playlist, the flag only marks two segments that do not follow each other.
        if has_loss and (is_damaged or not self._receiver.is_playlist):
            self.damaged = True
            self._damaged_frames += 1
            count = f"{self._damaged_frames} frame{'s' * (self._damaged_frames > 1)}"
            self._warn("damage", f"{count} arrived damaged")
        return frames

    def _note_gap(self, number: int, start: float, length: float, cause: str) -> None:
        self.damaged = True
        self._gaps += 1
        gap = f"no video from {start:.1f} s to {start + length:.1f} s, before frame {number}"
        logger.info("%s: %s", self.label, gap)
        if self._gaps <= LISTED_GAPS:
            self._warn(f"gap {self._gaps}", f"{gap}: {cause}")
        else:
            self._warn("gaps", f"{self._gaps - LISTED_GAPS} more gaps; the last had {gap}")


def _time_of_day(arrival: float) -> datetime:
    return datetime.now().astimezone() - timedelta(seconds=time.monotonic() - arrival)


class _History:
    """What has been received, because a server with a recording starts it again for each client."""

    def __init__(self) -> None:
        self._checksums = array("I")
        self._count = 0
        self.is_exhausted = False  # The last connection repeated it all, and brought no more.

    def new_packets(
        self, packets: Iterator[tuple[av.Packet, float]]
    ) -> Iterator[tuple[av.Packet, float]]:
        """One connection's packets; if it repeats the last, those from the next keyframe on."""
        is_repeat, can_decode = True, True
        for index, (packet, arrival) in enumerate(packets):
            checksum = zlib.crc32(memoryview(packet))
            is_repeat = is_repeat and self._holds(index, checksum)
            self.is_exhausted = is_repeat and index == self._count - 1
            if not is_repeat:
                del self._checksums[index:]
                self._count = index + 1
            if index < REMEMBERED_PACKETS:
                self._checksums[index : index + 1] = array("I", [checksum])
            can_decode = not is_repeat and (can_decode or packet.is_keyframe)
            if can_decode:
                yield packet, arrival

    def _holds(self, index: int, checksum: int) -> bool:
        if index >= self._count:
            return False
        may_be_cut = 0 < index == self._count - 1
        return may_be_cut or index >= REMEMBERED_PACKETS or self._checksums[index] == checksum
