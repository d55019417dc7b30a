"""Accumulate one camera's scores frame by frame."""

from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.scoring.counts import METRICS, Counts
from niidmsl_cli.scoring.truth import Truth

LEVELS = 256


@dataclass(frozen=True)
class Curve:
    """Scores of the masks `value >= threshold`, at each level that occurs."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f_measure: np.ndarray


class Scorer:
    """Sums counts over a video. Frames may come in any order, from one thread at a time."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.per_frame: dict[int, Counts] = {}
        self.lacks_masks = False  # set when some of the masks to score were damaged
        self.warnings: list[str] = []  # about masks that were read from files, and their truth
        # Histograms over the true foreground and background stand for every threshold at once.
        self._residuals, self._probabilities = np.zeros((2, 2, LEVELS), np.int64)

    @property
    def partial(self) -> bool:
        """Whether damage kept frames from being scored."""
        return self.lacks_masks or self.truth.damaged

    def update(
        self,
        number: int,
        mask: np.ndarray,
        residual: np.ndarray | None = None,
        probability: np.ndarray | None = None,
    ) -> Counts:
        """Score one annotated frame. The uint8 images feed the best threshold and the curve."""
        if not self.truth.is_readable(number):
            return Counts()
        foreground, scored = self.truth.labels(number)
        counts = self.per_frame[number] = Counts.of(mask, foreground, scored)
        for values, levels in ((residual, self._residuals), (probability, self._probabilities)):
            if values is not None:
                levels += [_histogram(values, part) for part in (foreground, scored ^ foreground)]
        return counts

    def curve(self) -> Curve | None:
        """Precision and recall over the probability; None without it or without true foreground."""
        return _curve(*self._probabilities)

    def scores(self) -> dict[str, Any]:
        """The `scores` object of report.json."""
        total = sum(self.per_frame.values(), Counts())
        best_f_measure = best_threshold = None
        if curve := _curve(*self._residuals):
            best = curve.f_measure.argmax()
            best_f_measure = float(curve.f_measure[best])
            best_threshold = int(curve.thresholds[best])
        return {
            "frames": len(self.per_frame),
            "convention": self.truth.convention,
            **asdict(total),
            **{name: getattr(total, name) for name in METRICS},
            "best_threshold_f_measure": best_f_measure,
            "best_threshold": best_threshold,
        }


def _curve(foreground: np.ndarray, background: np.ndarray) -> Curve | None:
    positives = foreground.sum()
    if not positives:
        return None
    thresholds = np.flatnonzero(foreground + background)
    hits = _at_least(foreground)[thresholds]
    found = hits + _at_least(background)[thresholds]
    return Curve(thresholds, hits / found, hits / positives, 2 * hits / (found + positives))


def _histogram(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([values], [0], where.view(np.uint8), [LEVELS], [0, LEVELS])
    return counts.ravel().astype(np.int64)


def _at_least(histogram: np.ndarray) -> np.ndarray:
    return histogram[::-1].cumsum()[::-1]
