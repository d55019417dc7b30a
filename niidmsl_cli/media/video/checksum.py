"""The CRC-32 of MPEG and FFV1, which is zlib's with the bits of each byte reversed."""

import zlib

ALL_ONES = 0xFFFFFFFF
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def ends_with_its_crc(data: bytes, initial: int) -> bool:
    return zlib.crc32(data.translate(REVERSED_BITS), initial ^ ALL_ONES) == ALL_ONES
