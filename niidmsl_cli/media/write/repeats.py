"""H.264 frames that repeat the frame before, to go between those that x264 makes.

x264 needs 2.6 ms to find that a 1080p frame has not changed, which in a quiet recording's default
outputs would be a fifth of the job. Such a frame is one slice in which every macroblock is skipped
(ITU-T H.264, 7.3.3 and 7.3.4). The decoder then holds the very picture that x264 refers to next,
so only the frame numbers in x264's own slices have to move on.
"""

# These fix the layout of the slice header: one slice, one reference, CAVLC, and no frame held back.
X264_OPTIONS = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "forced-idr": "1",
    "x264-params": "keyint=infinite",
}

_P_SLICE = b"\0\0\0\1\x41"  # a start code, and the header of a slice that others may refer to
_FRAME_NUMBERS = 16
_NUMBER_SHIFT = 5  # of the frame number, within the two bytes after that header
_MACROBLOCK = 16


def skipped_frame(width: int, height: int) -> bytes:
    macroblocks = -(-width // _MACROBLOCK) * -(-height // _MACROBLOCK)
    fields = (
        *(_exp_golomb(0), _exp_golomb(5), _exp_golomb(0)),  # first macroblock, P, parameter set
        "0000",  # the frame number
        "000",  # the usual references, in the usual order, and forgotten as usual
        *(_exp_golomb(0), _exp_golomb(1)),  # the usual quantiser, and no deblocking
        _exp_golomb(macroblocks),
        "1",  # the end
    )
    bits = "".join(fields)
    length = -(-len(bits) // 8)
    return _P_SLICE + int(bits.ljust(8 * length, "0"), 2).to_bytes(length)


def renumbered(frame: bytes, frames_since_keyframe: int) -> bytes:
    """A frame that is no keyframe, with the number that its place in the video needs."""
    start = frame.index(_P_SLICE[1:]) + len(_P_SLICE) - 1
    header = int.from_bytes(frame[start : start + 2]) & ~((_FRAME_NUMBERS - 1) << _NUMBER_SHIFT)
    header |= frames_since_keyframe % _FRAME_NUMBERS << _NUMBER_SHIFT
    return frame[:start] + header.to_bytes(2) + frame[start + 2 :]


def _exp_golomb(value: int) -> str:
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)
