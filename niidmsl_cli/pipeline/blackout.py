"""Black frames in footage that is otherwise lit: a lost signal, not a view of the scene."""

import numpy as np

from niidmsl_cli.media import Format

# On the 0-255 display scale. Black is 16 when a file mistakes its range.
BRIGHTEST_BLACK = 20
# A dark scene has noise and structure; a lost signal is flat.
BLACK_SPREAD = 4
# Below this mean the scene itself is dark, and a black frame may be the scene with nothing in it.
LIT_MEAN = 32


def is_black(pixels: np.ndarray, format: Format) -> bool:
    low, high = format.levels
    unit = (high - low) / 255
    ceiling = low + BRIGHTEST_BLACK * unit
    # Nearly every frame is settled by one pixel.
    if pixels.item(len(pixels) // 2, pixels.shape[1] // 2, 0) > ceiling:
        return False
    if pixels[::16, ::16].max() > ceiling:
        return False
    brightest = float(pixels.max())
    return brightest <= ceiling and brightest - float(pixels.min()) <= BLACK_SPREAD * unit


def is_lit(pixels: np.ndarray, format: Format) -> bool:
    low, high = format.levels
    return bool(pixels[::4, ::4].mean() > low + LIT_MEAN * (high - low) / 255)


def blackouts(frames: np.ndarray, format: Format) -> np.ndarray:
    """Which of the frames (n, h, w, channels) are a lost signal."""
    black = np.array([is_black(pixels, format) for pixels in frames], bool)
    if not black.any():
        return black
    lit = [is_lit(frames[index], format) for index in np.flatnonzero(~black)]
    return black & (2 * sum(lit) > len(lit))


class BlackoutLog:
    """Counts black frames as they stream by."""

    def __init__(self, format: Format) -> None:
        self._format = format
        self._count = self._first = self._last = 0
        self._is_lit: bool | None = None

    def add(self, number: int, pixels: np.ndarray) -> None:
        if is_black(pixels, self._format):
            self._first = self._first if self._count else number
            self._last = number
            self._count += 1
        elif self._is_lit is None:
            self._is_lit = is_lit(pixels, self._format)

    def warnings(self, name: str) -> list[str]:
        if not (self._count and self._is_lit):
            return []
        if self._count == 1:
            return [f"{name}: frame {self._first} is black"]
        return [f"{name}: {self._count} frames are black, from {self._first} to {self._last}"]
