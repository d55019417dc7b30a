"""Video files."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.decoding import FrameConverter, open_file, video_stream
from niidmsl_cli.media.frame import Raster
from niidmsl_cli.media.limits import scaled_size
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.timeline import NO_FRAME, packets, scan


class VideoFile(Source):
    """Reads by passing over unneeded packets, because seeking is inexact in many formats."""

    def __init__(
        self, name: str, path: Path, fps: float | None, first_frame: int, scale: float, threads: int
    ) -> None:
        super().__init__(name, str(path))
        self._path = path
        self._threads = threads
        self._converter: FrameConverter | None = None
        with open_file(path) as container:
            stream = video_stream(container, self.label, threads)
            if stream.width and stream.height:
                scaled_size(self.label, stream.width, stream.height, scale)
            self._timeline = timeline = scan(container, stream)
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

    def _report_container(self) -> None:
        if count := self._timeline.undecodable_start:
            self._warn("start", f"left out {count} frames that come before the first keyframe")
        if self._timeline.is_broken:
            self.damaged = True
            gaps = np.diff(self.times)
            where = f"what follows frame {self.numbers[-1]} ({self.times[-1]:.2f} s) may be missing"
            if len(gaps) and gaps.max() > 1.5 * np.median(gaps):
                before = int(gaps.argmax())
                start, end = self.times[before : before + 2]
                where = f"frames between {start:.2f} s and {end:.2f} s are missing, and {where}"
            self._warn("container", f"the file is cut short or damaged: {where}")

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster], None, None]:
        done = 0
        skipping = self._may_skip and len(indices) < len(self.numbers)
        for index, frame, stream in self._decode(indices, skipping):
            if done == len(indices):
                return
            if index > indices[done] and skipping:
                break
            done += int(np.searchsorted(indices[done:], index))
            if done < len(indices) and index == indices[done]:
                done += 1
                raster = self._convert(index, frame, stream)
                if raster is not None:
                    yield index, raster
        if skipping and done < len(indices):
            # Some streams mark keyframes that decoding cannot start from (intra refresh).
            self._may_skip = False
            yield from self._rasters(indices[done:])

    def _convert(self, index: int, frame: av.VideoFrame, stream: av.VideoStream) -> Raster | None:
        if frame.is_corrupt:
            self._note_damage(index)
        try:
            if self._converter is None:
                self._converter = FrameConverter(stream, frame)
            return self._converter.raster(frame)
        except av.FFmpegError:
            self._note_damage(index)
            return None

    def _decode(
        self, indices: np.ndarray, skipping: bool
    ) -> Iterator[tuple[int, av.VideoFrame, av.VideoStream]]:
        """Decoded frames with their positions: the wanted ones, and others on the way."""
        timeline = self._timeline
        wanted = np.isin(timeline.frame_of_packet, indices)
        needed = timeline.packets_needed(indices) if skipping else np.ones_like(wanted)
        end = int(np.flatnonzero(needed).max(initial=-1)) + 1
        counted = 0
        with open_file(self._path) as container:
            stream = video_stream(container, self.label, self._threads)
            decoder = stream.codec_context

            def decode(packet: av.Packet | None, index: int) -> list[av.VideoFrame]:
                nonlocal counted
                try:
                    return decoder.decode(packet)
                except av.FFmpegError:
                    if index != NO_FRAME:
                        self._note_damage(index)
                        counted += 1
                    return []

            for position, packet in enumerate(_readable(packets(container, stream), end)):
                if not needed[position]:
                    continue
                index = int(timeline.frame_of_packet[position])
                # The decoder hands the stamp on to the frame, which then names its own position.
                packet.pts = index
                if skipping:
                    decoder.skip_frame = "DEFAULT" if wanted[position] else "NONREF"
                frames = decode(packet, index)
                if position + 1 == end or not needed[position + 1]:
                    frames += decode(None, NO_FRAME)
                    decoder.flush_buffers()
                for frame in frames:
                    if frame.pts == NO_FRAME:
                        continue
                    known = timeline.is_ordered and frame.pts is not None
                    yield (frame.pts or 0) if known else counted, frame, stream
                    counted += 1


def _readable(packets: Iterator[av.Packet], count: int) -> Iterator[av.Packet]:
    """The first packets. The scan has already reported an error that ends them early."""
    try:
        for _, packet in zip(range(count), packets, strict=False):
            yield packet
    except av.FFmpegError:
        return
