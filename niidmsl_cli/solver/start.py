"""The scale of the data, and the coefficients that a fit starts from."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.solver.kernels import Doubles

SCALE_ENTRIES = 4096
START_ROWS = 3000


def common_scale(views: Sequence[NDArray[Any]]) -> float:
    """A typical magnitude that outliers, zeros and missing entries do not sway."""
    for wanted in (SCALE_ENTRIES, math.inf):
        samples = [view.flat[:: int(view.size // wanted) | 1] for view in views]
        sizes = np.abs(np.concatenate(samples, dtype=np.float64))
        sizes = np.sort(sizes[sizes > 0])
        if len(sizes):
            return float(sizes[len(sizes) * 3 // 4])
    return 1.0


def whitened(coefficients: NDArray[Any], random: np.random.Generator) -> Doubles:
    """Orthogonal rows of unit mean square, the first k spanning what the first k given rows do."""
    rank, samples = coefficients.shape
    orthonormal, triangle = np.linalg.qr(np.asarray(coefficients, np.float64).T)
    rows = (orthonormal * np.where(triangle.diagonal() < 0, -1, 1)).T * math.sqrt(samples)
    return np.vstack([rows, random.standard_normal((rank - len(rows), samples))])


def principal_start(
    views: Sequence[NDArray[Any]], scale: float, rank: int, random: np.random.Generator
) -> Doubles:
    share = min(1.0, START_ROWS / sum(len(view) for view in views))
    rows = [
        view[np.sort(random.choice(len(view), math.ceil(share * len(view)), replace=False))]
        for view in views
    ]
    sample = np.nan_to_num(np.concatenate(rows, dtype=np.float64) / scale)
    directions = random.standard_normal((sample.shape[1], rank + 8))
    for _ in range(3):
        directions = np.linalg.qr(sample.T @ (sample @ directions))[0]
    principal = np.linalg.svd(sample @ directions, full_matrices=False)[2] @ directions.T
    return np.vstack([principal, random.standard_normal((rank, sample.shape[1]))])[:rank]
