"""A few items that stand for many."""

import numpy as np


def spread(length: int, count: int) -> np.ndarray:
    """Up to `count` distinct indices, evenly spaced from 0 to `length` - 1."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(np.int64)
