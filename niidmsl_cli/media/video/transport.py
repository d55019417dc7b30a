"""MPEG transport streams: where the video moves to another track, and whether the end is whole.

FFmpeg takes video on a new PID for an unrelated track. Its `merge_pmt_versions` matches tracks by
their place in the table, so it can feed sound to the video's decoder.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from niidmsl_cli.media.video.checksum import ALL_ONES, ends_with_its_crc

SYNC = 0x47
# The size of a packet, and where its sync byte is: plain, Blu-ray, and with error correction.
PACKET_LAYOUTS = ((188, 0), (192, 4), (204, 0))
PACKETS_CHECKED = 8
PACKET_RUN = re.compile(
    b"|".join(b"(?:G[^G].{%d}){%d}" % (size - 2, PACKETS_CHECKED) for size, _ in PACKET_LAYOUTS),
    re.DOTALL,
)
HEAD = 2**14
# MPEG-1, -2 and -4, H.264, HEVC, VVC, AVS, Dirac, AVS2, AVS3 and VC-1.
VIDEO_TYPES = frozenset({0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0x42, 0xD1, 0xD2, 0xD4, 0xEA})
PAT = 0  # The table of programs. Each of them lists its tracks in a PMT, which is table 2.
TABLE_START = re.compile(b"\0[\0\2]\xb0")
PAT_PACKET_START = b"\x47\x40\0"
PACKET_HEADER = 4
BLOCK, BLOCK_OVERLAP = 2**22, 1024

Track = tuple[int, int]  # PID and type


class Part(NamedTuple):
    """The bytes in which the video stays on the same tracks."""

    start: int
    end: int  # 0 for the end of the file.
    pids: frozenset[int]


def ends_with_whole_packet(tail: bytes) -> bool:
    """The file's size cannot tell, since a cut may leave a multiple of another packet size."""
    return any(
        set(tail[len(tail) - size + sync :: -size][:PACKETS_CHECKED]) == {SYNC}
        for size, sync in PACKET_LAYOUTS
    )


def video_parts(file: BinaryIO) -> list[Part]:
    """Split any file where video begins or one video track replaces another; empty if nowhere."""
    if not PACKET_RUN.search(file.read(HEAD)):  # FFmpeg may fail to open such a file whole.
        return []
    programs: dict[int, set[Track]] = {}
    starts: list[int] = []
    tracks: list[set[Track]] = []
    for position, table in _tables(file):
        if table[0] == PAT:
            listed = {int.from_bytes(table[at : at + 2]) for at in range(8, len(table) - 4, 4)}
            programs = {number: programs[number] for number in listed & programs.keys()}
            continue
        number = int.from_bytes(table[3:5])
        is_update = number in programs
        programs[number] = set(_video_tracks(table))
        current = set().union(*programs.values())
        if not current:
            continue
        if not tracks or (tracks[-1] - current and current - tracks[-1]):
            starts.append(position if tracks or is_update else 0)
            tracks.append(set())
        tracks[-1] |= current
    if starts in ([], [0]):
        return []
    spans = zip(starts, [*starts[1:], 0], tracks, strict=True)
    return [Part(start, end, frozenset(pid for pid, _ in held)) for start, end, held in spans]


def _tables(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each intact table that fits in one packet, after the position from which to demultiplex it.

    They are found by their checksums and not by counting packets, which damage would throw off.
    """
    offset = 0
    while True:
        lead = min(offset, BLOCK_OVERLAP)
        file.seek(offset - lead)
        block = file.read(lead + BLOCK + BLOCK_OVERLAP)
        if len(block) <= lead:
            return
        for match in TABLE_START.finditer(block, lead, min(lead + BLOCK + 2, len(block) - 1)):
            at = match.start()
            table = block[at + 1 : at + 4 + block[at + 3]]
            if len(table) >= 16 and ends_with_its_crc(table, ALL_ONES):
                pat = block.rfind(PAT_PACKET_START, max(at - BLOCK_OVERLAP, 0), at)
                yield offset - lead + (pat if pat >= 0 else max(at - PACKET_HEADER, 0)), table
        offset += BLOCK


def _video_tracks(pmt: bytes) -> Iterator[Track]:
    at = 12 + (int.from_bytes(pmt[10:12]) & 0xFFF)
    while at + 5 <= len(pmt) - 4:
        if pmt[at] in VIDEO_TYPES:
            yield int.from_bytes(pmt[at + 1 : at + 3]) & 0x1FFF, pmt[at]
        at += 5 + (int.from_bytes(pmt[at + 3 : at + 5]) & 0xFFF)
