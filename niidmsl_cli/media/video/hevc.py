"""Hiding HEVC's side messages (SEI) from the decoder.

The decoder reports damage only if told to fail on any error, and then it also drops every picture
beside a malformed message, which some cameras put before each keyframe.
"""

import re
from collections.abc import Iterator

import av

SEI_UNITS = (39, 40)
UNSPECIFIED_UNIT = 48  # Decoders pass over it.
# Orientation, the picture's checksum, and its transfer curve.
NEEDED_MESSAGES = (47, 132, 147)
START_CODE = re.compile(b"\0\0\1")
# The header that MP4 and Matroska use, with which units have lengths instead of start codes.
LENGTH_SIZE_AT, ARRAY_COUNT_AT = 21, 22


def hide_packet_messages(packet: av.Packet, header: bytes | None) -> None:
    data = memoryview(packet)
    if header and _has_lengths(header):
        _hide(data, _units_with_lengths(data, (header[LENGTH_SIZE_AT] & 3) + 1))
    else:
        _hide(data, (match.end() for match in START_CODE.finditer(data)))


def without_messages(header: bytes) -> bytes:
    """A track's header, which may hold messages too."""
    data = memoryview(bytearray(header))
    if _has_lengths(header):
        _hide(data, _header_units(header))
    return bytes(data)


def _has_lengths(header: bytes) -> bool:
    return len(header) > ARRAY_COUNT_AT and not header.startswith((b"\0\0\1", b"\0\0\0\1"))


def _units_with_lengths(data: memoryview, length_size: int) -> Iterator[int]:
    at = length_size
    while at < len(data):
        yield at
        at += int.from_bytes(data[at - length_size : at]) + length_size


def _header_units(header: bytes) -> Iterator[int]:
    at = ARRAY_COUNT_AT + 1
    for _ in range(header[ARRAY_COUNT_AT]):
        count = int.from_bytes(header[at + 1 : at + 3])
        at += 3
        for _ in range(min(count, len(header) - at)):
            yield at + 2
            at += 2 + int.from_bytes(header[at : at + 2])


def _hide(data: memoryview, units: Iterator[int]) -> None:
    for at in units:
        is_message = at + 2 < len(data) and data[at] >> 1 in SEI_UNITS
        if is_message and data[at + 2] not in NEEDED_MESSAGES:
            data[at] = UNSPECIFIED_UNIT << 1
