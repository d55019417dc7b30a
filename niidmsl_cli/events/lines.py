"""Objects that cross a line."""

from typing import Literal, NamedTuple

import numpy as np

from niidmsl_cli.events.layout import CLEARANCE, Shape
from niidmsl_cli.index.blocks import Columns, differing

type Direction = Literal["left", "right"]
DIRECTIONS: tuple[Direction, ...] = ("left", "right")


class Crossing(NamedTuple):
    """Its frame is the first on the side reached."""

    time: float
    frame: int
    track: int
    line: str
    direction: Direction


class Tripwire:
    """Passes to and fro cancel each other until the object is clear of the line."""

    def __init__(self, line: Shape) -> None:
        self._line = line
        self._crossings: list[Crossing] = []
        self._passes: dict[int, Crossing] = {}  # of the tracks that are not yet clear

    def add(self, steps: Columns) -> None:
        start, end = self._line.points @ [1, 1j]
        # The real part runs from 0 to 1 along the line, and the imaginary one is positive on its
        # right, since rows count downwards.
        now, before = ((one - start) / (end - start) for one in (steps.place, steps.previous_place))
        is_right = now.imag > 0
        passes = (is_right != (before.imag > 0)) & self._line.applies(steps.scene)
        step = now[passes] - before[passes]
        along = before.real[passes] - step.real * before.imag[passes] / step.imag
        passes[passes] = (along >= 0) & (along <= 1)
        is_clear = np.abs(now.imag) * abs(end - start) > CLEARANCE * steps.size
        rows = np.flatnonzero(passes | (is_clear & differing(is_clear, steps.track)))
        flags = zip(*(one[rows].tolist() for one in (passes, is_right, is_clear)), strict=True)
        for moment, (has_passed, side, has_cleared) in zip(
            steps[rows].rows("time", "frame", "track"), flags, strict=True
        ):
            time, frame, track = moment
            if has_passed:
                earlier = self._passes.pop(track, None)
                if not earlier or earlier.direction == DIRECTIONS[side]:
                    self._passes[track] = Crossing(
                        time, frame, track, self._line.name, DIRECTIONS[side]
                    )
            if has_cleared and track in self._passes:
                self._crossings.append(self._passes.pop(track))

    def close(self) -> list[Crossing]:
        """One that was last seen just beyond the line has crossed it too."""
        return [*self._crossings, *self._passes.values()]
