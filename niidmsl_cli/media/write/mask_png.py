"""A PNG encoder for masks.

A mask is a few long runs of 0 and 255, which go straight into a deflate stream (RFC 1951) with one
fixed code. The file is an ordinary 8-bit grey PNG. With OpenCV's encoder at its fastest settings, a
default run on a quiet 1080p recording takes 17% longer.
"""

import struct
import zlib

import numpy as np

from niidmsl_cli.imaging.runs import ROW, START, STOP
from niidmsl_cli.kernels.arrays import Bytes1, Ints2
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.media.images.stills import PNG_SIGNATURE

# The code: the longest repeat is the single bit 0. These 32 symbols share the codes 1xxxxx
# (literal 1 only fills the set), and the distance of every repeat is 1, again the bit 0.
LONGEST_REPEAT = 258
SHORTEST_REPEAT = 3
END_OF_BLOCK = 256
LONGEST_REPEAT_SYMBOL = 285
SIX_BIT_SYMBOLS = (0, 1, *range(255, LONGEST_REPEAT_SYMBOL))
ADLER_MODULUS = 65521


def _field(value: int, bits: int) -> str:
    """Bits in stream order. Deflate sends numbers low bit first, and codes high bit first."""
    return f"{value:0{bits}b}"[::-1] if bits else ""


def _code(symbol: int) -> str:
    return f"1{SIX_BIT_SYMBOLS.index(symbol):05b}"


def _packed(bits: str) -> tuple[int, int]:
    return int(bits[::-1], 2), len(bits)


def _repeat_codes() -> np.ndarray:
    """(value, bit count) of a repeat of the previous byte, by its length."""
    table = np.zeros((LONGEST_REPEAT + 1, 2), np.int64)
    length = SHORTEST_REPEAT
    for index, symbol in enumerate(range(END_OF_BLOCK + 1, LONGEST_REPEAT_SYMBOL)):
        extra_bits = max(index // 4 - 1, 0)
        for extra in range(1 << extra_bits):
            table[length] = _packed(_code(symbol) + _field(extra, extra_bits) + "0")
            length += 1
    table[LONGEST_REPEAT] = _packed("00")
    return table


def _preamble() -> np.ndarray:
    """The bits of the zlib header and of the block header that declares the code."""
    # Code lengths 0, 1 and 6 are themselves sent in a code, declared in deflate's own order.
    declared = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1)
    length_codes = {0: "0", 1: "10", 6: "11"}
    lengths = [6 * (symbol in SIX_BIT_SYMBOLS) for symbol in range(LONGEST_REPEAT_SYMBOL)]
    lengths += [1, 1, 1]  # The longest repeat, then two distances.
    fields = [
        *(_field(0x78, 8), _field(0x01, 8)),
        *(_field(1, 1), _field(2, 2)),  # The last block; it brings its own code.
        *(_field(LONGEST_REPEAT_SYMBOL - END_OF_BLOCK, 5), _field(1, 5)),
        _field(len(declared) - 4, 4),
        *(_field(len(length_codes.get(length, "")), 3) for length in declared),
        *(length_codes[length] for length in lengths),
    ]
    return np.array([int(bit) for bit in "".join(fields)], np.uint8)


_PREAMBLE = _preamble()
PREAMBLE_BITS = len(_PREAMBLE)
PREAMBLE = np.packbits(_PREAMBLE, bitorder="little")
REPEATS = _repeat_codes()
OFF, ON, END = (_packed(_code(symbol))[0] for symbol in (0, 255, END_OF_BLOCK))


def encode_mask(runs: np.ndarray, shape: tuple[int, int]) -> bytes:
    """The PNG file of the mask (height, width) that has these runs."""
    height, width = shape
    # A run and the gap before it need two literals and up to four other symbols of 12 bits or less.
    room = len(PREAMBLE) + height * (width + 1) // LONGEST_REPEAT + 8 * len(runs) + 16
    stream = np.empty(room, np.uint8)
    stream[: len(PREAMBLE)] = PREAMBLE
    size, checksum = _deflate(runs, height, width, stream)
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = stream[:size].tobytes() + struct.pack(">I", checksum)
    return PNG_SIGNATURE + _chunk(b"IHDR" + header) + _chunk(b"IDAT" + data) + _chunk(b"IEND")


def _chunk(body: bytes) -> bytes:
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


@kernel
def _deflate(runs: Ints2, height: int, width: int, stream: Bytes1) -> tuple[int, int]:
    """Append the rows, each after its filter byte 0. Returns the size and the Adler-32 sum."""
    position, done, size = PREAMBLE_BITS, 0, height * (width + 1)
    low, high = 1, size
    for run in range(len(runs)):
        first = runs[run, ROW] * (width + 1) + 1 + runs[run, START]
        length = runs[run, STOP] - runs[run, START]
        position = _put_run(stream, _put_run(stream, position, OFF, first - done), ON, length)
        done = first + length
        low += 255 * length
        high += 255 * (length * (size - done) + length * (length + 1) // 2) % ADLER_MODULUS
    position = _put(stream, _put_run(stream, position, OFF, size - done), END, 6)
    return (position + 7) // 8, high % ADLER_MODULUS << 16 | low % ADLER_MODULUS


@subroutine
def _put_run(stream: np.ndarray, position: int, literal: int, length: int) -> int:
    done = 0
    while done < length:
        count = length - done if length - done < LONGEST_REPEAT else LONGEST_REPEAT
        if done == 0 or count < SHORTEST_REPEAT:
            code, bits, count = literal, 6, 1
        else:
            code, bits = REPEATS[count, 0], REPEATS[count, 1]
        position = _put(stream, position, code, bits)
        done += count
    return position


@subroutine
def _put(stream: np.ndarray, position: int, code: int, bits: int) -> int:
    """Write up to 16 bits at a bit position, and clear the bytes after them."""
    byte, used = position >> 3, position & 7
    window = code << used | stream[byte]
    stream[byte] = window & 255
    stream[byte + 1] = window >> 8 & 255
    stream[byte + 2] = window >> 16
    return position + bits
