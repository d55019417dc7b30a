"""Where things sway rather than travel: objects pass a place one way, but leaves come back.

Each cell's motion is its normal flow, weighted by contrast. Over a second or so, the length of its
sum is the displacement and the sum of its lengths is the path. What the path has in excess has
returned. No mask has a say in this.
"""

import cv2
import numpy as np

from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.kernels.arrays import Floats2, Floats3
from niidmsl_cli.kernels.jit import kernel, subroutine

# The side of a cell in pixels. Motion of up to about as many pixels a frame is measured well.
CELL = 4
# In frames: the time in which a bough swings back, and for how long a place remembers that.
SWING, MEMORY = 16, 256
# A path this long, in squared grey levels, is mere noise.
LEAST_PATH = 1.0
# A place sways once between these shares of its motion return, over this many grey levels.
LEAST_SHARE, FULL_SHARE, FULL_SIZE = 0.4, 0.6, 12.0
_ACROSS, _DOWN, _PATH, _RETURNED, _USUAL_PATH = range(5)


class Sway:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._places = (shape[1] + 1) // 2, (shape[0] + 1) // 2
        self._means = np.zeros((5, *(-(-side // CELL) for side in shape)), np.float32)
        self._before: np.ndarray | None = None
        self._frames = 0

    def pause(self) -> None:
        """The next frame does not follow the last."""
        self._before = None

    def add(self, residual: np.ndarray) -> None:
        now = shrink(residual, CELL)
        if self._before is not None:
            self._frames += 1
            across, down = (cv2.blur(one, (3, 3)) for one in _flow(self._before, now))
            _follow(across, down, 1 / min(self._frames, MEMORY), self._means)
        self._before = now

    def maps(self) -> np.ndarray:
        """(2, h / 2, w / 2): the share of the motion that returns, and its size in grey levels."""
        returned = self._means[_RETURNED]
        cells = returned / (self._means[_USUAL_PATH] + LEAST_PATH), np.sqrt(returned)
        return np.stack([cv2.resize(one, self._places) for one in cells])


@subroutine
def swaying(maps: np.ndarray, y: int, x: int) -> float:
    """From 0 to 1, at a pixel of the frame. Mere noise returns too, but it is small."""
    row, column = np.uintp(y >> 1), np.uintp(x >> 1)
    share = (maps[0, row, column] - LEAST_SHARE) / (FULL_SHARE - LEAST_SHARE)
    return min(max(share, 0.0), 1.0) * min(maps[1, row, column] / FULL_SIZE, 1.0)


@kernel
def _flow(before: Floats2, now: Floats2) -> np.ndarray:
    """Across and down: the change in time, times the gradient of both frames' sum."""
    rows, columns = now.shape
    flow = np.zeros((2, rows, columns), np.float32)
    both, change = now + before, now - before
    for y in range(rows):
        row, above, below = both[y], both[max(y - 1, 0)], both[min(y + 1, rows - 1)]
        for x in range(columns - 2):
            flow[0, y, x + 1] = change[y, x + 1] * (row[x + 2] - row[x])
        for x in range(columns):
            flow[1, y, x] = change[y, x] * (below[x] - above[x])
    return flow


@kernel
def _follow(across: Floats2, down: Floats2, rate: float, means: Floats3) -> None:
    u, v, mean = across.ravel(), down.ravel(), means.reshape(5, -1)
    quick, slow = np.float32(1 / SWING), np.float32(rate)
    for i in range(len(u)):
        # The small term keeps a frozen scene's means from decaying into slow denormals.
        step = np.sqrt(u[i] * u[i] + v[i] * v[i] + np.float32(1e-6))
        x = mean[_ACROSS, i] + quick * (u[i] + np.float32(1e-6) - mean[_ACROSS, i])
        y = mean[_DOWN, i] + quick * (v[i] + np.float32(1e-6) - mean[_DOWN, i])
        path = mean[_PATH, i] + quick * (step - mean[_PATH, i])
        returned = max(path - np.sqrt(x * x + y * y), np.float32(0))
        mean[_ACROSS, i], mean[_DOWN, i], mean[_PATH, i] = x, y, path
        mean[_RETURNED, i] += slow * (returned - mean[_RETURNED, i])
        mean[_USUAL_PATH, i] += slow * (path - mean[_USUAL_PATH, i])
