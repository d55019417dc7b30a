"""Where and when every frame of a video file is, found without decoding any."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from niidmsl_cli.media.decoding import UNTIMED_FORMATS, logged_errors
from niidmsl_cli.media.endings import is_cut_short

# No codec holds back more frames than this, so a larger step back in time is a clock reset.
MOST_REORDERED = 32
# MPEG's clock has 33 bits, so FFmpeg reads a step back as one of nearly 2 ** 33 ticks ahead.
WRAP_AROUND = 2**32
NO_FRAME = -1


@dataclass(frozen=True)
class Timeline:
    """Packets are in the order they are stored, frames in the order they are shown."""

    frame_of_packet: np.ndarray  # NO_FRAME for a packet that is never shown.
    keyframes: np.ndarray  # The packets that decoding can start from.
    times: np.ndarray | None  # Of each frame; None when the file has no usable timestamps.
    rate: Fraction | None
    is_ordered: bool  # False when only the decoder knows which frame a packet holds.
    is_broken: bool  # The container itself is cut short or damaged.
    undecodable_start: int  # Frames before the first keyframe.

    @property
    def frames(self) -> int:
        return int(self.frame_of_packet.max(initial=NO_FRAME)) + 1

    def packets_needed(self, indices: np.ndarray) -> np.ndarray:
        """Which packets lie between a wanted frame and the keyframe that it depends on."""
        packets = np.flatnonzero(np.isin(self.frame_of_packet, indices))
        starts = np.union1d([0], self.keyframes)
        group = np.searchsorted(starts, packets, side="right") - 1
        # In an open group of pictures, frames shown before the keyframe need the group before.
        group -= (self.frame_of_packet[packets] < self.frame_of_packet[starts[group]]) & (group > 0)
        edges = np.zeros(len(self.frame_of_packet) + 1, np.int64)
        np.add.at(edges, starts[group], 1)
        np.add.at(edges, packets + 1, -1)
        return np.cumsum(edges[:-1]) > 0


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets that hold data. Video for Windows marks a delayed frame with a single byte."""
    placeholder = 1 if stream.codec_context.name == "mpeg4" else 0
    return (packet for packet in container.demux(stream) if packet.size > placeholder)


def scan(path: Path, container: InputContainer, stream: av.VideoStream) -> Timeline:
    """Read through the file once. Headers are not trusted for the count or the rate."""
    stamps, decode_stamps, flags = array("d"), array("d"), array("B")
    is_broken = has_corrupt_packet = False
    kind, packets_end = container.format.name, 0
    with logged_errors() as errors:
        try:
            for packet in packets(container, stream):
                decode_stamps.append(np.nan if packet.dts is None else packet.dts)
                stamps.append(decode_stamps[-1] if packet.pts is None else packet.pts)
                flags.append(packet.is_keyframe + 2 * packet.is_discard)
                has_corrupt_packet |= packet.is_corrupt
                packets_end = (packet.pos or 0) + packet.size
        except av.FFmpegError:
            is_broken = True
    is_broken |= any(level <= av.logging.ERROR and name == kind for level, name, _ in errors)
    with path.open("rb") as file:
        is_broken |= is_cut_short(file, stream, len(stamps), packets_end)

    keyframes = np.flatnonzero(np.array(flags) & 1)
    start = int(keyframes[0]) if len(keyframes) else 0
    shown = start + np.flatnonzero(np.array(flags[start:]) < 2)
    steps = np.diff(np.array(decode_stamps)[shown])
    jumps = 1 + np.flatnonzero((steps < 0) | (steps > WRAP_AROUND) & (kind in ("mpegts", "mpeg")))
    ticks = None if kind in UNTIMED_FORMATS else _mend(np.array(stamps)[shown], jumps)
    frame_of_packet = np.full(len(stamps), NO_FRAME, np.int64)
    order = np.arange(len(shown)) if ticks is None else np.argsort(ticks, kind="stable")
    frame_of_packet[shown[order]] = np.arange(len(shown))
    # Where a codec reorders frames but the stamps do not, they are the times of decoding.
    stamps_reorder = kind != "avi" and bool(np.any(np.diff(order) < 0))
    is_ordered = stamps_reorder or not stream.codec_context.has_b_frames
    times, rate = None, None
    if ticks is not None and stream.time_base:
        times = _spread_repeats(ticks[order] - ticks.min()) * float(stream.time_base)
        rate = _rate(times, stream)
    # Where two transport streams were joined, a packet is flagged although nothing is lost.
    is_joint = kind == "mpegts" and times is not None and longest_gap(times) is None
    is_broken |= has_corrupt_packet and not is_joint
    return Timeline(frame_of_packet, keyframes, times, rate, is_ordered, is_broken, start)


def longest_gap(times: np.ndarray) -> tuple[float, float] | None:
    """The times on either side of the longest pause, if it has room for a frame."""
    gaps = np.diff(times)
    if not len(gaps) or gaps.max() < 1.5 * np.median(gaps):
        return None
    return times[gaps.argmax()], times[gaps.argmax() + 1]


def _mend(stamps: np.ndarray, jumps: np.ndarray) -> np.ndarray | None:
    """Fill in missing stamps and carry the clock on across resets, as in joined recordings.

    `jumps` holds the positions where the decoding clock went back or wrapped around.
    """
    known = np.flatnonzero(~np.isnan(stamps))
    distinct = np.unique(stamps[known])
    if len(distinct) < 2:
        return None
    period = np.median(np.diff(distinct))
    positions = np.arange(len(stamps))
    last_known = known[np.maximum(np.searchsorted(known, positions, side="right") - 1, 0)]
    stamps = stamps[last_known] + (positions - last_known) * period
    parts: list[np.ndarray] = []
    end = -np.inf
    for part in np.split(stamps, [p for p in jumps.tolist() if _is_reset(stamps, p)]):
        parts.append(part + (end + period - part.min() if parts else 0))
        end = parts[-1].max()
    return np.concatenate(parts)


def _is_reset(stamps: np.ndarray, position: int) -> bool:
    """Whether the jump is more than frames stored out of order can explain."""
    recent = stamps[max(position - MOST_REORDERED, 0) : position]
    return stamps[position] <= recent.min() or stamps[position] > recent.max() + WRAP_AROUND


def _spread_repeats(ticks: np.ndarray) -> np.ndarray:
    """Frames that share a stamp share the time until the next one."""
    distinct, firsts = np.unique(ticks, return_index=True)
    if len(distinct) == len(ticks):
        return ticks
    end = distinct[-1] + np.median(np.diff(distinct))
    return np.interp(np.arange(len(ticks)), [*firsts, len(ticks)], [*distinct, end])


def _rate(times: np.ndarray, stream: av.VideoStream) -> Fraction:
    """The mean rate, in the header's exact form (30000/1001) when the two agree."""
    mean = (len(times) - 1) / times[-1]
    for stated in (stream.guessed_rate, stream.average_rate):
        if stated and abs(stated / mean - 1) < 0.01 + 2 / max(len(times), 100):
            return Fraction(stated)
    return Fraction(mean).limit_denominator(1001) or Fraction(1, 1001)
