"""Where regions keep appearing that come to nothing, as they do among leaves and in spray."""

import math

import numpy as np

from niidmsl_cli.tracking.track import Track

CELL = 16  # working pixels
MEMORY_SECONDS = 60.0
CLUTTERED = 5.0  # false starts that are remembered in a cell and the eight around it


class Clutter:
    def __init__(self, width: int, height: int, factor: int) -> None:
        self._side = CELL * factor
        self._counts = np.zeros((height // self._side + 1, width // self._side + 1))
        self._counted_at = 0.0

    def add(self, track: Track, now: float) -> None:
        """A track has ended that was never believed."""
        self._counts *= self._fading(now)
        self._counted_at = now
        self._counts[self._cell(track)] += 1

    def is_around(self, track: Track, now: float) -> bool:
        row, column = self._cell(track)
        near = self._counts[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        return bool(near.sum() * self._fading(now) >= CLUTTERED)

    def _fading(self, now: float) -> float:
        return math.exp((self._counted_at - now) / MEMORY_SECONDS)

    def _cell(self, track: Track) -> tuple[int, int]:
        (x, y), (rows, columns) = track.last_seen, self._counts.shape
        row, column = max(int(y) // self._side, 0), max(int(x) // self._side, 0)
        return min(row, rows - 1), min(column, columns - 1)
