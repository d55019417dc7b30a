"""Cutting a stretch of a source into an MP4 file that browsers play, with its sound."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from niidmsl_cli.errors import InputError, OutputError
from niidmsl_cli.media.recording.recording import Excerpt, Recording
from niidmsl_cli.media.selection import TIME_TOLERANCE
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.video.timeline import MOST_REORDERED, NO_FRAME
from niidmsl_cli.media.video.units import is_h264_refresh
from niidmsl_cli.media.write.sound import SoundTrack
from niidmsl_cli.media.write.video import LONGEST_FRAME, TIME_BASE, VideoWriter

# What every browser plays. Other video, HEVC included, is encoded again.
COPIED_VIDEO_CODECS = frozenset({"h264", "vp9", "av1"})
COPIED_LAYOUTS = frozenset({"yuv420p", "yuvj420p"})


class _CannotCopy(Exception):
    pass


class _Run(NamedTuple):
    """Consecutive packets of one file."""

    excerpt: Excerpt
    first: int
    times: np.ndarray


def cut_clip(source: Source, start: float, end: float, path: Path) -> float | None:
    """Write the frames from `start` to `end`, and return the first one's time if there is any."""
    first, last = np.searchsorted(source.times, [start - TIME_TOLERANCE, end + TIME_TOLERANCE])
    indices = np.arange(first, last)
    excerpts = list(source.excerpts(indices)) if isinstance(source, Recording) else []
    if excerpts:
        with suppress(_CannotCopy):
            return _copy(source, excerpts, path)
    return _encode(source, indices, excerpts, path)


def _encode(
    source: Source, indices: np.ndarray, excerpts: Sequence[Excerpt], path: Path
) -> float | None:
    with closing(source.read(indices)) as frames:
        if (first := next(frames, None)) is None:
            path.unlink(missing_ok=True)  # what a failed copy has left
            return None
        with (
            VideoWriter(path, source.format) as video,
            closing(SoundTrack(video.container, excerpts, first.time)) as sound,
        ):
            for frame in chain([first], frames):
                video.write(frame.picture(), frame.time)
                with video.writing():
                    sound.write_until(frame.time)
            with video.writing():
                sound.finish()
    return first.time


def _copy(source: Source, excerpts: Sequence[Excerpt], path: Path) -> float:
    """Frames from the keyframe to the start get negative times, which an edit list hides."""
    origin = float(excerpts[0].times[0])
    runs = [_run(excerpt, excerpt is excerpts[0]) for excerpt in excerpts]
    times = np.concatenate([run.times for run in runs]) - origin
    stamps = np.rint(times / float(TIME_BASE)).astype(np.int64)
    period = max(round(excerpts[-1].file.period / TIME_BASE), 1)
    steps = np.diff(np.sort(stamps))
    is_steady = np.all((steps > 0) & (steps < float(LONGEST_FRAME / TIME_BASE)))
    if source.format.scale != 1 or not is_steady:
        raise _CannotCopy
    decode_stamps = _decode_stamps(stamps, period)
    durations = np.diff(decode_stamps, append=decode_stamps[-1] + period)
    try:
        with av.open(f"file:{path}", "w", "mp4") as output:
            track = _add_track(output, excerpts)
            with closing(SoundTrack(output, excerpts, origin)) as sound:
                timings = zip(stamps, decode_stamps, durations, strict=True)
                for packet, timing in zip(_packets(runs), timings, strict=True):
                    packet.stream, packet.time_base = track, TIME_BASE
                    packet.pts, packet.dts, packet.duration = map(int, timing)
                    output.mux_one(packet)
                    sound.write_until(origin + float(timing[1] * TIME_BASE))
                sound.finish()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    except (av.FFmpegError, InputError) as error:
        raise _CannotCopy from error
    return origin


def _run(excerpt: Excerpt, is_first: bool) -> _Run:
    """The packets from the keyframe that the frames need, leaving no hole in what is shown."""
    file, timeline = excerpt.file, excerpt.file.timeline
    if file.is_damaged or file.changes_size or len(file.parts) > 1 or not timeline.is_ordered:
        raise _CannotCopy
    needed = np.flatnonzero(timeline.packets_needed(excerpt.frames))
    first, end = int(needed[0]), int(needed[-1]) + 1
    following = timeline.frame_of_packet[end : end + MOST_REORDERED]
    end += int(np.sum(following < timeline.frame_of_packet[first:end].max()))
    frames = timeline.frame_of_packet[first:end]
    if NO_FRAME in frames or (not is_first and frames.min() < excerpt.frames[0]):
        raise _CannotCopy
    hidden = np.minimum(frames - excerpt.frames[0], 0)
    return _Run(excerpt, first, excerpt.file_times(frames - hidden) + hidden * file.period)


def _decode_stamps(stamps: np.ndarray, period: int) -> np.ndarray:
    """The stamps in ascending order, delayed just enough that none is after its packet's own."""
    ranks = np.argsort(np.argsort(stamps))
    delay = int((np.arange(len(stamps)) - ranks).max())
    lead = stamps.min() - period * np.arange(delay, 0, -1)
    return np.concatenate([lead, np.sort(stamps)])[: len(stamps)]


def _add_track(output: av.container.OutputContainer, excerpts: Sequence[Excerpt]) -> av.VideoStream:
    kinds = set()
    for excerpt in excerpts:
        with excerpt.file.demux(excerpt.file.parts[0], 0) as (stream, _, _):
            codec = stream.codec_context
            kinds.add((codec.name, codec.extradata, codec.width, codec.height, codec.pix_fmt))
            is_playable = codec.codec.canonical_name in COPIED_VIDEO_CODECS
            if len(kinds) > 1 or not is_playable or codec.pix_fmt not in COPIED_LAYOUTS:
                raise _CannotCopy
            if excerpt is excerpts[0]:
                track = output.add_stream_from_template(stream, opaque=True)
    track.time_base = TIME_BASE
    return track


def _packets(runs: Sequence[_Run]) -> Iterator[av.Packet]:
    for excerpt, first, times in runs:
        for position, stream, packet in excerpt.file.packets(first, first + len(times)):
            if packet is None:
                raise _CannotCopy
            if position < first:
                continue
            # Chromium cannot start or seek at the keyframes of open groups of pictures.
            codec, is_entry = stream.codec_context, packet.is_keyframe or position == first
            if is_entry and codec.name == "h264" and not is_h264_refresh(packet, codec.extradata):
                raise _CannotCopy
            yield packet
