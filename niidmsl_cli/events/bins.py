"""Equal periods to count in, on round times of day where those are known."""

import math
from datetime import datetime, timedelta

import numpy as np

from niidmsl_cli.media.time.clock import Clock

# Times are rounded to microseconds, which must not put a frame in the bin before its own.
_SLACK = 2e-6
# Lengths that look round on a clock, in seconds.
_ROUND_LENGTHS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 86400)
MOST_CHARTED = 30


def round_length(seconds: float) -> float:
    """Of bins that suit a chart of this much time."""
    suitable = (one for one in _ROUND_LENGTHS if one * MOST_CHARTED >= seconds)
    return next(suitable, _ROUND_LENGTHS[-1])


class Bins:
    """They are numbered as they are first asked for, so a gap of years costs nothing."""

    def __init__(self, length: float, clock: Clock) -> None:
        self.length = length
        self.starts: list[tuple[float, datetime | None]] = []  # of each bin, with its time of day
        self._numbers: dict[datetime | float, int] = {}
        anchors = clock.anchors
        self._times = np.array([-math.inf, *(one.time for one in anchors[1:])])
        first = next((one.clock for one in anchors if one.clock), datetime.min)
        midnight = datetime.combine(first, datetime.min.time())
        # For each anchor: the midnight that its bins count from, and the time of that.
        self._midnights = [one and midnight.replace(tzinfo=one.tzinfo) for _, one in anchors] or [
            None
        ]
        self._origins = np.array(
            [
                time - (one.replace(tzinfo=None) - midnight).total_seconds() if one else 0.0
                for time, one in anchors
            ]
            or [0.0]
        )

    def of(self, times: np.ndarray) -> np.ndarray:
        """The number of each time's bin."""
        anchors = self._times.searchsorted(times, "right") - 1
        counts = (times + _SLACK - self._origins[anchors]) // self.length
        changes = np.flatnonzero(np.diff(anchors, prepend=-1) | (np.diff(counts, prepend=0) != 0))
        numbers = map(
            self._number, anchors[changes].tolist(), counts[changes].tolist(), strict=True
        )
        return np.repeat(np.fromiter(numbers, int), np.diff(changes, append=len(times)))

    def _number(self, anchor: int, count: float) -> int:
        since, midnight = count * self.length, self._midnights[anchor]
        clock = midnight and midnight + timedelta(seconds=since)
        if (key := clock or since) not in self._numbers:
            self._numbers[key] = len(self.starts)
            self.starts.append((float(self._origins[anchor] + since), clock))
        return self._numbers[key]
