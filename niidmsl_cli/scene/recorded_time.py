"""Time that the footage shows, as against the gaps between a camera's clips or bursts."""

import numpy as np

# The time between two frames is a gap past both this many usual periods and this many seconds.
GAP_PERIODS, GAP_SECONDS = 4, 1.0


def longest_step(period: float) -> float:
    """The most seconds that count between two frames of footage that has this usual period."""
    return max(GAP_PERIODS * period, GAP_SECONDS)


def recorded_times(times: np.ndarray) -> np.ndarray:
    """Seconds of footage from the first of these frames to each."""
    steps = np.diff(times)
    limit = longest_step(float(np.median(steps))) if len(steps) else 0
    return np.append(0, np.minimum(steps, limit).cumsum())
