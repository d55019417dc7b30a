"""Each frame with all of its objects, including those that were believed only later."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.imaging.runs import LABEL
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.recorder import Observation
from niidmsl_cli.tracking.records import Sighting
from niidmsl_cli.tracking.regions import paint

MOST_HELD_PIXELS = 100_000_000  # 48 frames of 1080p


@dataclass(frozen=True, slots=True)
class Labelled:
    separation: Separation
    runs: np.ndarray
    objects: dict[int, Sighting]  # by the label of their runs

    def labels(self) -> np.ndarray:
        """(H, W) uint32: each object's track number on its pixels, and 0 elsewhere."""
        numbers = np.zeros(self.runs[:, LABEL].max(initial=0) + 1, np.uint32)
        numbers[list(self.objects)] = [one.track for one in self.objects.values()]
        return paint(self.runs, numbers, self.separation.mask.shape)


class Hindsight:
    """Holds frames back while they may gain objects, and then gives them to `use` in order."""

    def __init__(
        self, use: Callable[[Labelled], None], close: Callable[[], None] = lambda: None
    ) -> None:
        self._use, self._close = use, close
        self._held: dict[int, Labelled] = {}

    def add(self, observation: Observation) -> None:
        separation, record, runs, labels = observation
        self._held[record.frame] = Labelled(separation, runs, {})
        for sighting, label in zip(record.sightings, labels, strict=True):
            if held := self._held.get(sighting.frame):
                held.objects[label] = sighting
        room = MOST_HELD_PIXELS // math.prod(separation.frame.format.shape)
        self._release(min(record.open_frames, room))

    def close(self) -> None:
        try:
            self._release(0)
        finally:
            self._close()

    def _release(self, kept: int) -> None:
        while len(self._held) > kept:
            self._use(self._held.pop(next(iter(self._held))))
