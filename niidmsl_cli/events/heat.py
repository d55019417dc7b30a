"""How often each place of each scene lay within the box of a moving object."""

import math

import numpy as np

from niidmsl_cli.index.blocks import Columns

MOST_CELLS = 240  # along the longer side


class Heat:
    def __init__(self, width: int, height: int) -> None:
        share = min(MOST_CELLS / max(width, height), 1)
        self._cells = np.array([math.ceil(width * share), math.ceil(height * share)])
        self._scale = self._cells / (width, height)
        self._corners: dict[int, np.ndarray] = {}  # by scene; their integral image is the heat

    def add(self, steps: Columns) -> None:
        moves = np.flatnonzero(steps.is_moving)
        x, y, width, height = steps.box.T
        left, right = self._edges(x + steps.place.real - steps.cx, width, 0)[:, moves]
        top, bottom = self._edges(y + steps.place.imag - steps.cy, height, 1)[:, moves]
        scenes = steps.scene[moves]
        for scene in np.flatnonzero(np.bincount(scenes)).tolist():
            corners = self._corners.setdefault(scene, np.zeros(self._cells[::-1] + 1, np.int64))
            for y, x, sign in (
                (top, left, 1),
                (top, right, -1),
                (bottom, left, -1),
                (bottom, right, 1),
            ):
                cells = (y * corners.shape[1] + x)[scenes == scene]
                corners += sign * np.bincount(cells, minlength=corners.size).reshape(corners.shape)

    def _edges(self, starts: np.ndarray, sizes: np.ndarray, axis: int) -> np.ndarray:
        cells = np.floor(starts * self._scale[axis]), np.ceil((starts + sizes) * self._scale[axis])
        return np.clip(cells, 0, self._cells[axis]).astype(int)

    def of(self, scene: int) -> np.ndarray | None:
        if scene not in self._corners:
            return None
        return self._corners[scene].cumsum(axis=0).cumsum(axis=1)[:-1, :-1]
