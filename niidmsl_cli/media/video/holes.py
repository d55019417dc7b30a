"""Counting the frames lost from the middle of a file, so that later ones keep their numbers."""

from typing import BinaryIO, NamedTuple

import numpy as np

from niidmsl_cli.media.video.endings import riff_end

CHUNK_HEADER = 8
# A file's timing is regular if this share of its steps is within a quarter of the usual one.
REGULAR_SHARE = 0.9
# Per frame that is left. A longer gap is likelier a pause in recording, or a damaged timestamp.
MOST_LOST = 10


class AviHoles(NamedTuple):
    """For each packet that was read."""

    lost_before: np.ndarray  # How many frames, in all.
    delays: np.ndarray  # What to add to its stamps, since FFmpeg just counts the chunks it finds.
    is_broken: bool


def avi_holes(
    file: BinaryIO, index: np.ndarray, packets: np.ndarray, stated_count: int
) -> AviHoles:
    """Compare a scan's packets with the file's `index`, whose rows are a position and a stamp."""
    starts, stamps = packets["start"], packets["decode_stamp"]
    none = np.zeros(len(starts), np.int64)
    positions, stated = index[:, 0] + CHUNK_HEADER, index[:, 1]
    if len(index) > len(starts) > 0 and not _chunks_connect(file, np.zeros(1, int), starts[:1]):
        # FFmpeg has fitted the index to the first chunk that it found, which is a later one.
        positions += starts[-1] - positions[-1]
    _, entries, found = np.intersect1d(positions, starts, return_indices=True)
    lost = np.setdiff1d(positions, starts)
    if not len(lost) or 2 * len(found) <= len(starts):  # The index is sound, absent or useless.
        ends = starts + packets["size"]
        is_short = not np.any(stamps + 1 >= stated_count)
        if is_short:  # The loss may also be before or after all the packets.
            last = max(riff_end(file), ends.max(initial=0)) + CHUNK_HEADER
            ends, goals = np.append(0, ends), np.append(starts, last)
        else:
            ends, goals = ends[:-1], starts[1:]
        is_indexed = len(found) == len(starts) and not is_short
        is_chained = is_indexed or _chunks_connect(file, ends, goals)
        return AviHoles(none, none, not is_chained)
    latest = np.maximum(np.searchsorted(found, np.arange(len(starts)), side="right") - 1, 0)
    delays = np.nan_to_num(stated[entries] - stamps[found])[latest]
    return AviHoles(np.searchsorted(lost, starts), delays, True)


def _chunks_connect(file: BinaryIO, ends: np.ndarray, starts: np.ndarray) -> bool:
    """Whether whole chunks, such as sound, lead from each end to the next packet's start."""
    for at, goal in zip(ends.tolist(), (starts - CHUNK_HEADER).tolist(), strict=True):
        while at + CHUNK_HEADER <= goal:
            file.seek(at)
            header = file.read(CHUNK_HEADER + 1)
            padding = int(at % 2 and not header[:1].isalnum())
            name, size = header[padding:][:4], int.from_bytes(header[padding:][4:8], "little")
            if not name.rstrip().isalnum():
                return False
            at += padding + CHUNK_HEADER + (4 if name in (b"RIFF", b"LIST") else size)
        if at > goal:
            return False
    return True


def lost_in_gaps(ticks: np.ndarray, near_damage: np.ndarray) -> np.ndarray:
    """How many frames are lost before each one, judged by the gaps in a steady rate."""
    steps = np.diff(ticks)
    usual = np.median(steps)
    is_regular = np.abs(steps - usual) < usual / 4
    lost = np.zeros(len(ticks), np.int64)
    if is_regular.mean() >= REGULAR_SHARE:
        # Stamps are rounded, so their mean step is more exact than the median.
        missing = np.maximum(np.rint(steps / steps[is_regular].mean()) - 1, 0) * near_damage[1:]
        if missing.sum() <= MOST_LOST * len(ticks):
            lost[1:] = np.cumsum(missing)
    return lost
