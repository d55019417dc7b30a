"""The units (NAL) that packets of H.264 and HEVC are made of."""

import re
from collections.abc import Iterator

import av

START_CODE = re.compile(b"\0\0\1")
H264_REFRESH_UNIT = 5


def unit_starts(data: memoryview, header: bytes | None, length_size_at: int) -> Iterator[int]:
    """`length_size_at` is the byte of the track's header that says how long a length is."""
    if not (header and has_lengths(header, length_size_at)):
        yield from (match.end() for match in START_CODE.finditer(data))
        return
    at = length_size = (header[length_size_at] & 3) + 1
    while at < len(data):
        yield at
        at += int.from_bytes(data[at - length_size : at]) + length_size


def has_lengths(header: bytes, length_size_at: int) -> bool:
    """Whether it is the header of MP4 and Matroska, whose units have lengths, not start codes."""
    return len(header) > length_size_at + 1 and not header.startswith((b"\0\0\1", b"\0\0\0\1"))


def is_h264_refresh(packet: av.Packet, header: bytes | None) -> bool:
    """Whether it is an IDR picture, after which no frame refers to an earlier one."""
    data = memoryview(packet)
    starts = (at for at in unit_starts(data, header, 4) if at < len(data))
    return any(data[at] & 31 == H264_REFRESH_UNIT for at in starts)
