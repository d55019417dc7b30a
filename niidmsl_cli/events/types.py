"""What is known about a camera's objects and events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from niidmsl_cli.events.regions import Box, paint
from niidmsl_cli.scene.types import Separation

Kind = Literal["motion", "left", "removed"]


class Moment(NamedTuple):
    frame: int
    time: float


@dataclass(slots=True)
class Event:
    """Both ends are included. `box` and `track` are those of its main object at `peak_frame`.

    A left or removed event runs from when that happened until it was recognised.
    """

    number: int  # 0 until the event is certain
    start_frame: int
    start_time: float
    end_frame: int = 0
    end_time: float = 0.0
    duration: float = 0.0  # includes the time for which the last frame is shown
    peak_frame: int = 0
    peak_area: int = 0
    kind: Kind = "motion"
    box: Box = Box(0, 0, 0, 0)  # noqa: RUF009
    track: int | None = None
    thumbnail: bytes = field(default=b"", repr=False)  # JPEG, made only for the report
    clip: str | None = None  # its file, within the camera's folder
    start_clock: datetime | None = None  # the time of day, if it is known
    end_clock: datetime | None = None
    file: str | None = None  # the source file in which it starts
    file_time: float | None = None  # seconds into that file


class TrackedObject(NamedTuple):
    """One object in one frame, in the pixels of the mask."""

    track: int | None
    label: int  # marks its runs
    box: Box
    area: int
    cx: float
    cy: float


@dataclass(frozen=True, slots=True)
class Observation:
    """One frame's separation with its objects. Later stages may use it on other threads."""

    separation: Separation
    objects: Sequence[TrackedObject]  # largest first
    ended: Sequence[int]  # the tracks that will not be seen again
    motion: Event | None  # under way or within its merge gap; final once a later frame has another
    runs: np.ndarray | None = None

    def labels(self) -> np.ndarray:
        """(H, W) uint32: each object's track number on its pixels, and 0 elsewhere."""
        if self.runs is None:
            return np.zeros(self.separation.mask.shape, np.uint32)
        numbers = np.zeros(self.runs[:, -1].max() + 1, np.uint32)
        for one in self.objects:
            numbers[one.label] = one.track or 0
        return paint(self.runs, numbers, self.separation.mask.shape)
