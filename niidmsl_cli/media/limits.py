"""The largest frames that are read, checked before any memory is spent on them."""

from niidmsl_cli.errors import InputError

MAX_SIDE = 16384  # The most that H.264 encoders take.
MAX_PIXELS = 36_000_000  # After --scale. 8K video has 33 million.
MAX_STORED_PIXELS = 128_000_000  # Before --scale. Covers the largest still cameras.


def check_stored_size(label: str, width: int, height: int) -> None:
    """Refuse a frame too large to decode at all."""
    if width * height > MAX_STORED_PIXELS:
        raise InputError(
            f"{label}: frames of {width}x{height} are past the limit of "
            f"{MAX_STORED_PIXELS // 10**6} megapixels, up to which --scale can shrink them; "
            "the header may be damaged"
        )


def scaled_size(label: str, width: int, height: int, scale: float) -> tuple[int, int]:
    """The size after `--scale`, refused when it is past the limits."""
    check_stored_size(label, width, height)
    new_width, new_height = max(round(width * scale), 1), max(round(height * scale), 1)
    if new_width * new_height > MAX_PIXELS or max(new_width, new_height) > MAX_SIDE:
        fits = min((MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
        raise InputError(
            f"{label}: frames of {new_width}x{new_height} are past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side; "
            f"use --scale {fits * 0.95:.2g} or less"
        )
    return new_width, new_height
