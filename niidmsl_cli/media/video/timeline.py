"""Where and when every frame of a video file is, found without decoding any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np

from niidmsl_cli.media.video.decoding import UNTIMED_FORMATS
from niidmsl_cli.media.video.hevc import hide_packet_messages
from niidmsl_cli.media.video.holes import lost_in_gaps
from niidmsl_cli.media.video.packets import stream_of
from niidmsl_cli.media.video.scan import Scan

# No codec holds back more frames than this, so a larger step back in time is a clock reset.
MOST_REORDERED = 32
# MPEG's clock has 33 bits, so FFmpeg reads a step back as one of nearly 2 ** 33 ticks ahead.
WRAP_AROUND = 2**32
NO_FRAME = -1


@dataclass(frozen=True, slots=True)
class VideoTimeline:
    """Packets are in the order they are stored, frames in the order they are shown."""

    frame_of_packet: np.ndarray  # NO_FRAME for a packet that is never shown.
    sizes: np.ndarray  # Of each packet, by which a file that has changed is noticed.
    part_ends: np.ndarray  # The number of packets up to the end of each part of the file.
    keyframes: np.ndarray  # The packets that decoding can start from.
    keyframe_places: np.ndarray  # (keyframes, 2): the stamp and byte position; NaN if unknown.
    times: np.ndarray | None  # Of each frame; None when the file has no usable timestamps.
    rate: Fraction | None
    is_ordered: bool  # False when only the decoder knows which frame a packet holds.
    is_broken: bool  # The container itself is cut short or damaged.
    spoilt: np.ndarray  # Frames from each failed checksum to the next keyframe.
    undecodable_start: int  # Frames before the first keyframe.

    @property
    def frames(self) -> int:
        return int(self.frame_of_packet.max(initial=NO_FRAME)) + 1

    @property
    def stored(self) -> np.ndarray:
        """The frames that have a packet, ascending. The others were lost to damage."""
        return np.sort(self.frame_of_packet[self.frame_of_packet != NO_FRAME])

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


def for_decoder(packets: Iterator[av.Packet], stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets, without what would trip up the video's decoder."""
    decoder = stream.codec_context
    for packet in packets:
        if decoder.name == "hevc" and stream_of(packet).type == "video":
            hide_packet_messages(packet, decoder.extradata)
        yield packet


def build_timeline(scans: Sequence[Scan]) -> VideoTimeline:
    """From the scans of a file's parts. Headers are not trusted for the count or the rate."""
    first = scans[0]
    table = np.concatenate([scan.packets for scan in scans])
    keyframes = np.flatnonzero(table["is_keyframe"])
    start = int(keyframes[0]) if len(keyframes) else 0
    shown = start + np.flatnonzero(~table["is_discard"][start:])
    steps = np.diff(table["decode_stamp"][shown])
    may_wrap = first.kind in ("mpegts", "mpeg")
    jumps = 1 + np.flatnonzero((steps < 0) | (steps > WRAP_AROUND) & may_wrap)
    ticks = None if first.kind in UNTIMED_FORMATS else _mend(table[shown], jumps)
    order = np.arange(len(shown)) if ticks is None else np.argsort(ticks, kind="stable")
    # Where a codec reorders frames but the stamps do not, they are the times of decoding.
    stamps_reorder = first.kind != "avi" and bool(np.any(np.diff(order) < 0))
    is_ordered = stamps_reorder or not any(scan.has_b_frames for scan in scans)

    lost_before = table["lost_before"][shown]
    if len(shown) and lost_before[0]:  # The first keyframe is lost, and what depends on it.
        lost_before += start
    times, rate, is_joint = None, None, False
    if ticks is not None and first.time_base:
        times = _spread_repeats(ticks[order] - ticks.min()) * float(first.time_base)
        # Where two transport streams were joined, a packet is flagged although nothing is lost.
        is_joint = first.kind == "mpegts" and longest_gap(times) is None
        marks = (table["is_corrupt"] | table["follows_error"])[shown]
        if marks.any() and first.kind != "avi":
            reach = np.convolve(marks, np.ones(2 * MOST_REORDERED + 1))[MOST_REORDERED:]
            lost_before = lost_in_gaps(times, reach[order] > 0)
    stored = np.arange(len(shown)) + lost_before
    if times is not None:
        times = _with_lost_frames(times, stored)
        rate = _rate(times, first.stated_rates)
    frame_of_packet = np.full(len(table), NO_FRAME, np.int32)
    frame_of_packet[shown[order]] = stored
    has_corrupt_packet = bool(table["is_corrupt"].any())
    is_broken = any(scan.is_broken for scan in scans) or (has_corrupt_packet and not is_joint)
    return VideoTimeline(
        frame_of_packet,
        table["size"].copy(),
        np.cumsum([len(scan.packets) for scan in scans]),
        keyframes,
        np.column_stack([table["stamp"], np.where(table["start"], table["start"], np.nan)])[
            keyframes
        ],
        times,
        rate,
        is_ordered,
        is_broken,
        frame_of_packet[shown[_is_spoilt(table[shown])]],
        start,
    )


def _is_spoilt(table: np.ndarray) -> np.ndarray:
    positions = np.arange(len(table))
    latest_failure = np.maximum.accumulate(np.where(table["fails_crc"], positions, -1))
    return latest_failure >= np.maximum.accumulate(positions * table["is_keyframe"])


def _with_lost_frames(times: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """The times of all frames, from those of the frames numbered `stored`."""
    frames = np.arange(stored[-1] + 1)
    lead = np.minimum(frames, stored[0]) * np.median(np.diff(times))
    return lead + np.interp(frames, stored, times)


def longest_gap(times: np.ndarray) -> tuple[float, float] | None:
    """The times on either side of the longest pause, if it has room for a frame."""
    gaps = np.diff(times)
    if not len(gaps) or gaps.max() < 1.5 * np.median(gaps):
        return None
    return times[gaps.argmax()], times[gaps.argmax() + 1]


def _mend(table: np.ndarray, jumps: np.ndarray) -> np.ndarray | None:
    """Fill in missing stamps and carry the clock on across resets, as in joined recordings.

    `jumps` holds the positions where the decoding clock went back or wrapped around.
    """
    stamps = table["stamp"]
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
    resets = [p for p in jumps.tolist() if _is_reset(stamps, p, table["is_keyframe"][p], period)]
    for part in np.split(stamps, resets):
        parts.append(part + (end + period - part.min() if parts else 0))
        end = parts[-1].max()
    return np.concatenate(parts)


def _is_reset(stamps: np.ndarray, position: int, is_keyframe: bool, period: float) -> bool:
    """Whether the jump is more than frames stored out of order can explain."""
    recent = stamps[max(position - MOST_REORDERED, 0) : position]
    overlap = recent.max() - stamps[position]
    # A keyframe is shown after all that is stored before it, so even a short overlap is a joint.
    is_joint = is_keyframe and 0 < overlap <= MOST_REORDERED * period
    return is_joint or stamps[position] <= recent.min() or -overlap > WRAP_AROUND


def _spread_repeats(ticks: np.ndarray) -> np.ndarray:
    """Frames that share a stamp share the time until the next one."""
    distinct, firsts = np.unique(ticks, return_index=True)
    if len(distinct) == len(ticks):
        return ticks
    end = distinct[-1] + np.median(np.diff(distinct))
    return np.interp(np.arange(len(ticks)), [*firsts, len(ticks)], [*distinct, end])


def _rate(times: np.ndarray, stated_rates: Sequence[Fraction]) -> Fraction:
    """The mean rate, in the header's exact form (30000/1001) when the two agree."""
    mean = (len(times) - 1) / times[-1]
    for stated in stated_rates:
        if abs(stated / mean - 1) < 0.01 + 2 / max(len(times), 100):
            return stated
    return Fraction(mean).limit_denominator(1001) or Fraction(1, 1001)
