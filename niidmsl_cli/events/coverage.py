"""Which times a camera recorded, and which scene it showed then."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.events.bins import Bins
from niidmsl_cli.index.blocks import Columns, runs
from niidmsl_cli.tracking.records import Moment

OPENING_FRAMES = 8  # a new scene is learnt from fewer, whose records do not name it yet


@dataclass(slots=True)
class Shot:
    """Consecutive frames of one scene, or without a usable picture, and with no gap among them."""

    start: Moment
    end: Moment
    frames: int
    scene: int | None
    take: int  # the number of gaps before it


class Coverage:
    def __init__(self, bins: Bins, period: float) -> None:
        self.shots: list[Shot] = []
        self.seconds = Counter[int]()  # with a usable picture, by bin
        self._bins, self._period = bins, period
        self._scenes: set[int] = set()

    def add(self, frames: Columns) -> None:
        latest = self.shots[-1] if self.shots else None
        times = np.diff(frames.time, prepend=latest.end.time if latest else 0)
        times[np.diff(frames.take, prepend=latest.take if latest else -1) != 0] = self._period
        seconds = np.bincount(self._bins.of(frames.time), times * (frames.scene > 0))
        self.seconds.update({int(bin): seconds[bin] for bin in np.flatnonzero(seconds)})
        firsts, lasts = runs(frames.take, frames.scene)
        for (*start, scene, take), end, count in zip(
            frames[firsts].rows("frame", "time", "scene", "take"),
            frames[lasts].rows("frame", "time"),
            (lasts + 1 - firsts).tolist(),
            strict=True,
        ):
            self._append(Shot(Moment(*start), Moment(*end), count, scene or None, take))

    def _append(self, shot: Shot) -> None:
        if self.shots and (last := self.shots[-1]).take == shot.take:
            is_opening = not last.scene and last.frames <= OPENING_FRAMES
            if last.scene == shot.scene or (is_opening and shot.scene not in self._scenes):
                shot.start, shot.frames = last.start, self.shots.pop().frames + shot.frames
        self.shots.append(shot)
        self._scenes.add(shot.scene or 0)
