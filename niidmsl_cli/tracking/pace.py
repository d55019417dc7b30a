"""The intervals between a camera's frames, and the gaps among them."""

import math

# Tracking has a clock of its own that advances by this many seconds a frame, so that a time-lapse
# is treated like video at 5 frames a second and a second always spans several frames.
SHORTEST_TICK, LONGEST_TICK = 1e-3, 0.2
GAP_SECONDS, GAP_PERIODS = 2.0, 5  # an interval that is longer than both is a gap
STEADY_TOLERANCE = 0.05  # unless the one before was as long: then the camera has slowed down


class Pace:
    def __init__(self, period: float) -> None:
        self.interval = period  # the latest that was no gap
        self.is_gap = False  # before the latest frame
        self._period = self._step = period
        self._time: float | None = None

    @property
    def tick(self) -> float:
        return min(max(self._step, SHORTEST_TICK), LONGEST_TICK)

    def add(self, time: float) -> None:
        if self._time is not None:
            step, usual = time - self._time, max(self._period, self.interval)
            is_steady = math.isclose(step, self._step, rel_tol=STEADY_TOLERANCE)
            self.is_gap = not is_steady and step > max(GAP_SECONDS, GAP_PERIODS * usual)
            self._step, self.interval = step, usual if self.is_gap else step
        self._time = time
