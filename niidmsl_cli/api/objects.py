"""The objects of a `Subtractor`, which cost nothing until they are first asked for."""

import math
from collections import deque

import numpy as np

from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.records import Record
lazy from niidmsl_cli.outputs.tables import BOX_RECORD, ranked_rows
lazy from niidmsl_cli.tracking.recorder import Recorder

# Until then, so many of the latest frames wait, for tracking to catch up on.
WAITING_PIXELS, LEAST_WAITING, MOST_WAITING = 16_000_000, 8, 50


class ObjectFollower:
    def __init__(self, camera: Camera, factor: int) -> None:
        self._camera, self._factor = camera, factor
        room = WAITING_PIXELS // math.prod(camera.format.shape)
        self._waiting = deque[Separation](maxlen=min(max(room, LEAST_WAITING), MOST_WAITING))
        self._recorder: Recorder | None = None
        self._latest = Record(0, 0.0)

    def add(self, separation: Separation) -> None:
        if self._recorder:
            self._latest = self._recorder.add(separation).record
        else:
            self._waiting.append(separation)

    def present(self) -> np.ndarray:
        camera = self._camera
        self._recorder = self._recorder or Recorder(camera.format, camera.settings, self._factor)
        while self._waiting:
            self.add(self._waiting.popleft())
        seen = [one for one in self._latest.sightings if one.frame == self._latest.frame]
        return np.array(ranked_rows(seen), BOX_RECORD)
