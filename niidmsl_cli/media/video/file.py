"""One video file: its index, and reading any of its frames."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Raster
from niidmsl_cli.media.limits import scaled_size
from niidmsl_cli.media.listing import check_file
from niidmsl_cli.media.time.dates import Stated, read_tags
from niidmsl_cli.media.video.decoding import (
    FrameConverter,
    check_claimed_size,
    open_file,
    video_stream,
)
from niidmsl_cli.media.video.packets import stream_of
from niidmsl_cli.media.video.scan import Scan, scan, stored_packets
from niidmsl_cli.media.video.timeline import NO_FRAME, build_timeline, for_decoder
from niidmsl_cli.media.video.transport import Part, video_parts

Decoded = tuple[int, av.VideoFrame]
NoteDamage = Callable[[int], None]
CHANGED = "the file was shortened, replaced or removed while it was being read"
# Passing over fewer packets than this is about as quick as seeking.
LEAST_SEEK = 500
# Seconds. Many formats seek inexactly, so the aim is this far before the goal.
SEEK_MARGIN = 2


class VideoFile:
    """Frames are indexed from 0. A recording keeps thousands of these, so they stay small."""

    def __init__(self, path: Path, scale: float, threads: int) -> None:
        check_file(path)
        self.path = path
        self.tag: Stated | None = None
        self.notes: dict[str, str] = {}  # One warning for each kind of trouble.
        self.converter: FrameConverter | None = None
        self._threads = threads
        self.parts, scans = zip(*self._scan_parts(scale), strict=True)
        self.timeline = timeline = build_timeline(scans)
        if not timeline.frames:
            raise InputError(f"{path}: has no frames")
        self.is_damaged = timeline.is_broken
        self.changes_size = False  # As far as it has been read.
        self.is_timed = timeline.rate is not None  # Whether its own timestamps are in use.
        self.period = self.duration = 0.0
        self._may_skip = timeline.is_ordered
        if timeline.rate:
            # The mean rate is exact, unless pauses have lowered it.
            mean, usual = float(1 / timeline.rate), float(np.median(np.diff(self.times)))
            self.period = mean if abs(usual / mean - 1) < 0.1 else usual
            self.duration = float(self.times[-1]) + self.period

    @property
    def times(self) -> np.ndarray:
        assert self.timeline.times is not None
        return self.timeline.times

    @property
    def lead(self) -> float:
        """The seconds from the file's start to its first frame that can be decoded."""
        return self.timeline.undecodable_start * self.period

    def set_rate(self, rate: Fraction) -> None:
        """Replace the timestamps, if there are any."""
        frames = self.timeline.frames
        self.timeline = replace(self.timeline, times=np.arange(frames) / float(rate))
        self.is_timed, self.period, self.duration = False, float(1 / rate), float(frames / rate)

    def forget_times(self) -> None:
        self.timeline = replace(self.timeline, times=None)

    @contextmanager
    def demux(
        self, part: Part | None, position: int, with_sound: bool = False
    ) -> Iterator[tuple[av.VideoStream, int, Iterator[av.Packet]]]:
        """A part's video track, how many of its packets were passed over, and the others.

        Those begin no later than the packet at `position`. A seek counts only if it finds the very
        packet that the scan saw.
        """
        for goal in self._seek_goals(position):
            with open_file(self.path, part) as container:
                stream = video_stream(container, str(self.path), self._threads, part)
                sound = container.streams.audio[:1] if with_sound else ()
                if goal is None:
                    yield stream, 0, stored_packets(container, stream, *sound)
                    return
                stamp, start = self.timeline.keyframe_places[goal].tolist()
                passed = int(self.timeline.keyframes[goal])
                packets, found = stored_packets(container, stream, *sound), None
                with suppress(av.FFmpegError):
                    margin = SEEK_MARGIN / (stream.time_base or 1)
                    container.seek(int(stamp - margin), stream=stream)
                    videos = (one for one in packets if stream_of(one).type == "video")
                    found = next((one for one in videos if (one.pos or 0) >= start), None)
                if found and (found.pos, found.size) == (start, self.timeline.sizes[passed]):
                    yield stream, passed, chain([found], packets)
                    return

    def rasters(
        self, indices: np.ndarray, note_damage: NoteDamage, colours: FrameConverter | None
    ) -> Generator[tuple[int, Raster]]:
        """Decode these frames, in the colours of another file's converter if one is given."""
        done = 0
        skipping = self._may_skip and len(indices) < self.timeline.frames
        for index, frame in _without_strays(self._decode(indices, skipping, note_damage, colours)):
            if done == len(indices) or (skipping and (index > indices[done] or frame.is_corrupt)):
                break
            while done < len(indices) and indices[done] <= index:
                if indices[done] < index:
                    self._note_absence(int(indices[done]), note_damage)
                elif (raster := self._convert(index, frame, note_damage)) is not None:
                    yield index, raster
                done += 1
        if skipping and done < len(indices):
            # Trouble may come from the skipping itself (intra refresh, layered references), so
            # only a plain read counts as evidence of damage.
            self._may_skip = False
            yield from self.rasters(indices[done:], note_damage, colours)
        else:
            for index in indices[done:].tolist():
                self._note_absence(index, note_damage)

    def _seek_goals(self, position: int) -> list[int | None]:
        """The keyframe to seek, if that is safe, and then None for reading from the start."""
        timeline = self.timeline
        goal = int(np.searchsorted(timeline.keyframes, position, side="right")) - 1
        if goal < 0 or timeline.keyframes[goal] < LEAST_SEEK or not timeline.rate:
            return [None]
        is_plain = self.parts == (None,) and not timeline.is_broken
        is_marked = np.isfinite(timeline.keyframe_places[goal]).all()
        return [goal, None] if is_plain and is_marked else [None]

    def _scan_parts(self, scale: float) -> list[tuple[Part | None, Scan]]:
        """The whole file, or each stretch of a transport stream whose video changes track."""
        try:
            with self.path.open("rb") as file:
                parts = video_parts(file)
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from error
        if not parts:
            with open_file(self.path) as container:
                return [(None, self._scan(container, None, scale))]
        scans: list[tuple[Part | None, Scan]] = []
        for part in parts:
            with open_file(self.path, part) as container:
                if any(track.id in part.pids for track in container.streams.video):
                    scans.append((part, self._scan(container, part, scale)))
        if not scans:
            raise InputError(f"{self.path}: has no frames")
        return scans

    def _scan(self, container: InputContainer, part: Part | None, scale: float) -> Scan:
        stream = video_stream(container, str(self.path), self._threads, part)
        width, height = stream.codec_context.width, stream.codec_context.height
        if width and height:
            scaled_size(str(self.path), width, height, scale)
        else:
            check_claimed_size(self.path)
        self.tag = read_tags(stream.metadata | container.metadata)
        return scan(self.path, container, stream)

    def _note_absence(self, index: int, note_damage: NoteDamage) -> None:
        """Intact files have packets without a picture too: second fields, repeats, references."""
        if self.is_damaged:
            note_damage(index)
        else:
            self.notes["absent"] = "some packets hold no picture, so their frame numbers are unused"

    def _convert(self, index: int, frame: av.VideoFrame, note_damage: NoteDamage) -> Raster | None:
        if frame.is_corrupt:
            note_damage(index)
        assert self.converter is not None
        try:
            return self.converter.raster(frame)
        except av.FFmpegError:
            note_damage(index)
            return None

    def _decode(
        self,
        indices: np.ndarray,
        skipping: bool,
        note_damage: NoteDamage,
        colours: FrameConverter | None,
    ) -> Iterator[Decoded]:
        """Decoded frames with their positions: the wanted ones, and others on the way."""
        timeline = self.timeline
        wanted = np.isin(timeline.frame_of_packet, indices)
        needed = timeline.packets_needed(indices) if skipping else np.ones_like(wanted)
        needed[: timeline.undecodable_start] = False
        end = int(np.flatnonzero(needed).max(initial=-1)) + 1
        ends_a_run = ~np.append(needed[1:], False)
        ends_a_run[timeline.part_ends - 1] = True
        stored, counted = timeline.stored, 0
        in_flight: deque[int] = deque(maxlen=self._threads)  # Each thread delays an error by one.
        for position, stream, packet in self.packets(int(needed.argmax()), end):
            decoder = stream.codec_context
            if packet is not None:
                if not needed[position]:
                    continue
                # The decoder hands the stamp on to the frame, which then names its own position.
                packet.pts = int(timeline.frame_of_packet[position])
                in_flight.append(packet.pts)
                if skipping:
                    decoder.skip_frame = "DEFAULT" if wanted[position] else "NONREF"
            frames, failed = _decode_packet(decoder, packet, packet is None or ends_a_run[position])
            if failed and skipping:
                return
            if failed and in_flight:
                note_damage(max(in_flight[0], 0))
                counted += 1
            for frame in frames:
                if frame.pts == NO_FRAME:
                    continue
                self.converter = self.converter or FrameConverter(stream, frame, colours)
                self.changes_size |= (frame.width, frame.height) != self.converter.stored_size
                if timeline.is_broken and frame.key_frame and frame.pts is not None:
                    # After a hole the decoder may drop frames, which throws the count off.
                    counted = max(counted, int(np.searchsorted(stored, frame.pts)))
                if timeline.is_ordered and frame.pts is not None:
                    yield frame.pts, frame
                elif counted < len(stored):
                    yield int(stored[counted]), frame
                counted += 1

    def packets(
        self, first: int, count: int, with_sound: bool = False
    ) -> Iterator[tuple[int, av.VideoStream, av.Packet | None]]:
        """The scanned packets from `first` or earlier, after their positions.

        None ends them if the file has changed. Sound has the position of the video after it.
        """
        sizes, position = self.timeline.sizes, 0
        for part, part_end in zip(self.parts, self.timeline.part_ends.tolist(), strict=True):
            if position == (end := min(part_end, count)):
                continue
            with ExitStack() as opened:
                try:
                    stream, passed, packets = opened.enter_context(
                        self.demux(part, first, with_sound)
                    )
                except InputError as error:
                    raise InputError(f"{self.path}: {CHANGED}") from error
                position += passed
                with suppress(av.FFmpegError):
                    for packet in for_decoder(packets, stream):
                        if with_sound and stream_of(packet).type == "audio":
                            yield position, stream, packet
                            continue
                        if position == end:
                            break
                        # A file that is still being recorded may have finished its last packet.
                        has_grown = position + 1 == len(sizes) and packet.size > sizes[position]
                        if packet.size != sizes[position] and not has_grown:
                            break
                        yield position, stream, packet
                        position += 1
                if position < end:
                    self.is_damaged = True
                    self.notes["changed"] = CHANGED
                    yield position, stream, None
                    return


def _decode_packet(
    decoder: av.VideoCodecContext, packet: av.Packet | None, drain: bool
) -> tuple[list[av.VideoFrame], bool]:
    """The frames that come out, and whether the decoder failed."""
    frames, failed = [], False
    for given in (packet, None) if drain and packet is not None else (packet,):
        try:
            frames += decoder.decode(given)
        except av.FFmpegError:
            failed = True
    if drain:
        decoder.flush_buffers()
    return frames, failed


def _without_strays(decoded: Iterator[Decoded]) -> Iterator[Decoded]:
    """Drop a frame whose damaged timestamp puts it after those that follow, not all of them."""
    held = None
    for item in decoded:
        if held is not None and held[0] < item[0]:
            yield held
        held = item
    if held is not None:
        yield held
