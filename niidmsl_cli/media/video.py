"""Video files."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.decoding import FrameConverter, check_claimed_size, open_file, video_stream
from niidmsl_cli.media.frame import Raster
from niidmsl_cli.media.limits import scaled_size
from niidmsl_cli.media.scan import Scan, scan
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.timeline import NO_FRAME, build_timeline, longest_gap, packets
from niidmsl_cli.media.transport import Part, video_parts

Decoded = tuple[int, av.VideoFrame]
CHANGED = "the file was shortened, replaced or removed while it was being read"


class VideoFile(Source):
    """Reads by passing over unneeded packets, because seeking is inexact in many formats."""

    def __init__(
        self, name: str, path: Path, fps: float | None, first_frame: int, scale: float, threads: int
    ) -> None:
        super().__init__(name, str(path))
        self._path = path
        self._threads = threads
        self._converter: FrameConverter | None = None
        self._parts, scans = zip(*self._scan_parts(scale), strict=True)
        self._timeline = timeline = build_timeline(scans)
        if not timeline.frames:
            raise InputError(f"{path}: has no frames")
        self._may_skip = timeline.is_ordered
        self.numbers = first_frame + np.arange(timeline.frames)
        if fps is None and timeline.times is not None and timeline.rate is not None:
            rate, self.times = timeline.rate, timeline.times
        else:
            rate = self._given_or_assumed_rate(fps)
            self.times = np.arange(timeline.frames) / float(rate)
        self._report_container()
        first = self._first_raster()
        assert self._converter is not None
        self._settle_format(replace(self._converter.format, rate=rate), first, scale)

    def _scan_parts(self, scale: float) -> list[tuple[Part | None, Scan]]:
        """The whole file, or each stretch of a transport stream whose video changes track."""
        try:
            with self._path.open("rb") as file:
                parts = video_parts(file)
        except OSError as error:
            raise InputError(f"{self.label}: cannot be read: {error.strerror}") from error
        if not parts:
            with open_file(self._path) as container:
                return [(None, self._scan(container, None, scale))]
        scans: list[tuple[Part | None, Scan]] = []
        for part in parts:
            with open_file(self._path, part) as container:
                if any(track.id in part.pids for track in container.streams.video):
                    scans.append((part, self._scan(container, part, scale)))
        if not scans:
            raise InputError(f"{self.label}: has no frames")
        return scans

    def _scan(self, container: InputContainer, part: Part | None, scale: float) -> Scan:
        stream = video_stream(container, self.label, self._threads, part)
        width, height = stream.codec_context.width, stream.codec_context.height
        if width and height:
            scaled_size(self.label, width, height, scale)
        else:
            check_claimed_size(self._path)
        return scan(self._path, container, stream)

    def _report_container(self) -> None:
        if count := self._timeline.undecodable_start:
            self._warn("start", f"left out {count} frames that come before the first keyframe")
        for index in self._timeline.spoilt.tolist():
            self._note_damage(index)
        if self._timeline.is_broken:
            self.damaged = self.is_incomplete = True
            stored = self._timeline.stored
            for index in np.setdiff1d(np.arange(len(self.numbers)), stored).tolist():
                self._note_damage(index)
            missing = f"anything after frame {self.numbers[-1]} ({self.times[-1]:.2f} s)"
            if gap := longest_gap(self.times[stored]):
                missing = f"frames between {gap[0]:.2f} s and {gap[1]:.2f} s, or {missing}"
            self._warn("container", f"the file is cut short or damaged; missing: {missing}")

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster], None, None]:
        done = 0
        skipping = self._may_skip and len(indices) < len(self.numbers)
        for index, frame in _without_strays(self._decode(indices, skipping)):
            if done == len(indices) or (skipping and (index > indices[done] or frame.is_corrupt)):
                break
            while done < len(indices) and indices[done] <= index:
                if indices[done] < index:
                    self._note_absence(int(indices[done]))
                elif (raster := self._convert(index, frame)) is not None:
                    yield index, raster
                done += 1
        if skipping and done < len(indices):
            # Trouble may come from the skipping itself (intra refresh, layered references), so
            # only a plain read counts as evidence of damage.
            self._may_skip = False
            yield from self._rasters(indices[done:])
        else:
            for index in indices[done:].tolist():
                self._note_absence(index)

    def _note_absence(self, index: int) -> None:
        """Intact files have packets without a picture too: second fields, repeats, references."""
        if self.damaged:
            self._note_damage(index)
        else:
            self._warn("absent", "some packets hold no picture, so their frame numbers are unused")

    def _convert(self, index: int, frame: av.VideoFrame) -> Raster | None:
        if frame.is_corrupt:
            self._note_damage(index)
        assert self._converter is not None
        try:
            return self._converter.raster(frame)
        except av.FFmpegError:
            self._note_damage(index)
            return None

    def _decode(self, indices: np.ndarray, skipping: bool) -> Iterator[Decoded]:
        """Decoded frames with their positions: the wanted ones, and others on the way."""
        timeline = self._timeline
        wanted = np.isin(timeline.frame_of_packet, indices)
        needed = timeline.packets_needed(indices) if skipping else np.ones_like(wanted)
        needed[: timeline.undecodable_start] = False
        end = int(np.flatnonzero(needed).max(initial=-1)) + 1
        ends_a_run = ~np.append(needed[1:], False)
        ends_a_run[timeline.part_ends - 1] = True
        stored, counted = timeline.stored, 0
        in_flight: deque[int] = deque(maxlen=self._threads)  # Each thread delays an error by one.
        for position, (stream, packet) in enumerate(self._packets(end)):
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
                self._note_damage(max(in_flight[0], 0))
                counted += 1
            for frame in frames:
                if frame.pts == NO_FRAME:
                    continue
                self._converter = self._converter or FrameConverter(stream, frame)
                if timeline.is_broken and frame.key_frame and frame.pts is not None:
                    # After a hole the decoder may drop frames, which throws the count off.
                    counted = max(counted, int(np.searchsorted(stored, frame.pts)))
                if timeline.is_ordered and frame.pts is not None:
                    yield frame.pts, frame
                elif counted < len(stored):
                    yield int(stored[counted]), frame
                counted += 1

    def _packets(self, count: int) -> Iterator[tuple[av.VideoStream, av.Packet | None]]:
        """The first packets that the scan saw. None ends them early if the file has changed."""
        sizes, position = self._timeline.sizes, 0
        for part, part_end in zip(self._parts, self._timeline.part_ends.tolist(), strict=True):
            if position == (end := min(part_end, count)):
                continue
            with ExitStack() as opened:
                try:
                    container = opened.enter_context(open_file(self._path, part))
                    stream = video_stream(container, self.label, self._threads, part)
                except InputError as error:
                    raise InputError(f"{self.label}: {CHANGED}") from error
                with suppress(av.FFmpegError):
                    for packet in islice(packets(container, stream), end - position):
                        # A file that is still being recorded may have finished its last packet.
                        has_grown = position + 1 == len(sizes) and packet.size > sizes[position]
                        if packet.size != sizes[position] and not has_grown:
                            break
                        yield stream, packet
                        position += 1
                if position < end:
                    self.damaged = True
                    self._warn("changed", CHANGED)
                    yield stream, None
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
