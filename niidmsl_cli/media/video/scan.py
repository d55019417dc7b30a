"""One pass through a video file that notes its packets and its damage, without decoding."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from niidmsl_cli.media.video.checksum import ends_with_its_crc
from niidmsl_cli.media.video.decoding import logged_errors, open_file
from niidmsl_cli.media.video.endings import is_cut_short
from niidmsl_cli.media.video.holes import avi_holes
from niidmsl_cli.media.video.packets import fraction

MATROSKA = "matroska,webm"
PACKET = np.dtype(
    [
        ("stamp", np.float64),  # NaN if unknown, like the next.
        ("decode_stamp", np.float64),
        ("start", np.int64),
        ("size", np.int32),
        ("is_keyframe", np.bool_),
        ("is_discard", np.bool_),
        ("is_corrupt", np.bool_),
        ("follows_error", np.bool_),
        ("fails_crc", np.bool_),
        ("lost_before", np.int32),  # Frames that the file's index has but the file has not.
    ]
)


@dataclass(frozen=True)
class Scan:
    packets: np.ndarray  # Of PACKET, in the order they are stored.
    kind: str  # FFmpeg's name for the container.
    time_base: Fraction | None
    stated_rates: list[Fraction]
    has_b_frames: bool
    is_broken: bool


def stored_packets(
    container: InputContainer, stream: av.VideoStream, *sound: av.AudioStream
) -> Iterator[av.Packet]:
    """The packets that hold data."""
    placeholder = _placeholder_size(stream)
    # After the last packet, PyAV 18 trips over any track that began in mid-file.
    with suppress(IndexError):
        yield from (
            packet for packet in container.demux(stream, *sound) if packet.size > placeholder
        )


def _placeholder_size(stream: av.VideoStream) -> int:
    """Video for Windows marks a delayed frame with a single byte."""
    return 1 if stream.codec_context.name == "mpeg4" else 0


def scan(path: Path, container: InputContainer, stream: av.VideoStream) -> Scan:
    kind, is_broken = container.format.name, False
    # Its decoder hides a slice that fails its checksum behind the previous frame's, unflagged.
    is_ffv1 = stream.codec_context.name == "ffv1"
    # Taken first, because FFmpeg adds to the index as it reads.
    index = _index(stream) if kind == "avi" else None

    def rows(log: list[tuple[int, str, str]]) -> Iterator[tuple[float, ...]]:
        nonlocal is_broken
        try:
            for packet in stored_packets(container, stream):
                follows_error = bool(log) and _take_errors(log, kind)
                is_broken |= follows_error
                decode_stamp = np.nan if packet.dts is None else packet.dts
                stamp = decode_stamp if packet.pts is None else packet.pts
                flags = packet.is_keyframe, packet.is_discard, packet.is_corrupt, follows_error
                fails_crc = is_ffv1 and not ends_with_its_crc(bytes(packet), 0)
                yield stamp, decode_stamp, packet.pos or 0, packet.size, *flags, fails_crc, 0
        except av.FFmpegError:
            is_broken = True
        is_broken |= _take_errors(log, kind)

    with logged_errors() as log:
        if kind == MATROSKA:
            # The first packets were read on opening, so their damage was logged then. Other
            # formats log harmless errors at that point, as this one does for a repeated element.
            open_file(path).close()
            log[:] = [line for line in log if not line[2].startswith("Duplicate element")]
        table = np.fromiter(rows(log), PACKET)
    if table["fails_crc"].all():  # The checksums are optional.
        table["fails_crc"] = False
    starts, sizes = table["start"], table["size"]
    with path.open("rb") as file:
        is_broken |= is_cut_short(
            file, stream, len(table), int(starts[-1:].sum() + sizes[-1:].sum())
        )
        if index is not None:
            holes = avi_holes(file, index, table, stream.frames)
            table["lost_before"] = holes.lost_before
            table["stamp"] += holes.delays
            table["decode_stamp"] += holes.delays
            is_broken |= holes.is_broken
    return Scan(
        table,
        kind,
        fraction(stream.time_base) if stream.time_base else None,
        [fraction(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate],
        stream.codec_context.has_b_frames,
        is_broken,
    )


def _index(stream: av.VideoStream) -> np.ndarray:
    """The position and stamp of each frame that the file lists."""
    placeholder = _placeholder_size(stream)
    listed = (entry for entry in stream.index_entries if entry.size > placeholder)
    return np.fromiter(((entry.pos, entry.timestamp) for entry in listed), (np.int64, 2))


def _take_errors(log: list[tuple[int, str, str]], source: str) -> bool:
    """Empty the log, and say whether it held an error from this source."""
    found = any(level <= av.logging.ERROR and name == source for level, name, _ in log)
    log.clear()
    return found
