"""One label for each track, from the detector's scores on its crops."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.labels.detector import Detector
from niidmsl_cli.labels.memory import LabelMemory
from niidmsl_cli.options.settings import LABELS
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.tracking.records import Crop

UNKNOWN = "unknown"
LEAST_SCORE = 0.5  # on average over the crops


class Labeller:
    def __init__(self, model: str, threads: int) -> None:
        self._model, self._threads, self._memory = model, threads, LabelMemory(model)
        self._detector: Detector | None = None

    def load(self) -> Detector:
        self._detector = self._detector or Detector(self._model, self._threads)
        return self._detector

    def labels(
        self, camera: IndexedCamera, tracks: Collection[int], progress: Progress
    ) -> dict[int, str]:
        labels = {}
        for done, track in enumerate(tracks):
            progress("Labelling", done, len(tracks))
            crops = camera.crops(track, track)[track]
            if (label := self._memory.recall(crops) or "") not in LABELS:
                self._memory.remember(crops, label := self._label(crops))
            labels[track] = label
        return labels

    def _label(self, crops: Sequence[Crop]) -> str:
        totals = defaultdict[str, float](float)
        needed = LEAST_SCORE * len(crops)
        for looks, crop in enumerate(crops, 1):
            rgb = cv2.imdecode(np.frombuffer(crop.jpeg or b"\0", np.uint8), cv2.IMREAD_COLOR_RGB)
            if rgb is None or min(crop.box[2:]) <= 0:
                continue
            for label, score in self.load().scores(rgb, crop.box).items():
                totals[label] += score
            best, second, _ = sorted(totals.values(), reverse=True)
            if best >= needed and best - second >= len(crops) - looks:  # the rest cannot change it
                return max(totals, key=totals.__getitem__)
        return UNKNOWN
