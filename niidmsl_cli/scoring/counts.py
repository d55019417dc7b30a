"""Pixel counts and the CDnet metrics that follow from them."""

from dataclasses import dataclass

import numpy as np

METRICS = ("recall", "specificity", "fpr", "fnr", "pwc", "precision", "f_measure")


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True, slots=True)
class Counts:
    """True and false positives and negatives. A metric that divides by zero is None."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    @classmethod
    def of(cls, mask: np.ndarray, foreground: np.ndarray, scored: np.ndarray) -> Counts:
        """Compare a mask (on where non-zero) with truth whose foreground lies within `scored`."""
        found = mask != 0
        tp = int(np.count_nonzero(found & foreground))
        fp = int(np.count_nonzero(found & scored)) - tp
        fn = int(np.count_nonzero(foreground)) - tp
        return cls(tp, fp, fn, int(np.count_nonzero(scored)) - tp - fp - fn)

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn
        )

    @property
    def errors(self) -> int:
        return self.fp + self.fn

    @property
    def recall(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float | None:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> float | None:
        return _ratio(self.fp, self.tn + self.fp)

    @property
    def fnr(self) -> float | None:
        return _ratio(self.fn, self.tp + self.fn)

    @property
    def pwc(self) -> float | None:
        """Percentage of wrong classifications, 0 to 100."""
        return _ratio(100 * self.errors, self.tp + self.tn + self.errors)

    @property
    def precision(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def f_measure(self) -> float | None:
        """Undefined, like recall, when the truth is empty; 0 when all of it was missed."""
        if self.recall is None:
            return None
        return 2 * self.tp / (2 * self.tp + self.errors)
