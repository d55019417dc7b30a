"""A decoder that has lost the rest of a picture draws its last good row down to the bottom."""

import numpy as np

# A smear has at least this many rows, which are the same to within this many grey levels.
LEAST_ROWS, SAME = 8, 3.0
# The background's row at its top is this many times as like it as the background's last row is.
CLOSER = 3.0


def first_smeared_row(frame: np.ndarray, background: np.ndarray) -> int:
    """Of two planes. It is their height if nothing is smeared."""
    height, last = len(frame), frame[-1].astype(np.float32)
    change = np.abs(last - background[-1]).mean()
    if change < CLOSER * SAME or height <= LEAST_ROWS:
        return height
    differing = np.flatnonzero(np.abs(frame - last).mean(axis=1) > SAME)
    top = int(differing.max(initial=-1)) + 1
    if not 0 < top <= height - LEAST_ROWS:
        return height
    rows = background[top - 1 : top + LEAST_ROWS]
    return top if CLOSER * np.abs(rows - last).mean(axis=1).min() < change else height
