"""Hiding HEVC's side messages (SEI) from the decoder.

The decoder reports damage only if told to fail on any error, and then it also drops every picture
beside a malformed message, which some cameras put before each keyframe.
"""

from collections.abc import Iterator

import av

from niidmsl_cli.media.video.units import has_lengths, unit_starts

SEI_UNITS = (39, 40)
UNSPECIFIED_UNIT = 48  # Decoders pass over it.
# Orientation, the picture's checksum, and its transfer curve.
NEEDED_MESSAGES = (47, 132, 147)
# In the track's header of MP4 and Matroska.
LENGTH_SIZE_AT, ARRAY_COUNT_AT = 21, 22


def hide_packet_messages(packet: av.Packet, header: bytes | None) -> None:
    data = memoryview(packet)
    _hide(data, unit_starts(data, header, LENGTH_SIZE_AT))


def without_messages(header: bytes) -> bytes:
    """A track's header, which may hold messages too."""
    data = memoryview(bytearray(header))
    if has_lengths(header, LENGTH_SIZE_AT):
        _hide(data, _header_units(header))
    return bytes(data)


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
