"""The scale of the data, and the coefficients that a fit starts from."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.errors import InputError
from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles
from niidmsl_cli.solver.subspace import Subspace

SCALE_ENTRIES = 4096
# The start sees about this many entries, and at least this many rows for each component.
START_ENTRIES = 600_000
START_ROWS_PER_RANK = 40
# Residuals are clipped at this many times their typical size: about 2 sigma for Gaussian noise.
CLIP = 1.7
# The noise assumed at first: 1% of the data's scale. Values past 100 times the scale fade out.
FIRST_VARIANCE = 1e-4
WILD_SQUARE = 1e4
# Enough sweeps for variances 100 times apart to separate, under tails too light to take sides.
EASE_SWEEPS = 60
EASE_DEGREES = 8


def typical_size(matrix: NDArray[Any]) -> float:
    """The upper quartile of the magnitudes, leaving out zeros and missing entries; else 0."""
    for stride in (matrix.size // SCALE_ENTRIES | 1, 1):
        sizes = np.abs(matrix.flat[::stride], dtype=np.float64)
        sizes = np.sort(sizes[sizes > 0])
        if len(sizes):
            return float(sizes[len(sizes) * 3 // 4])
    return 0.0


def whitened(coefficients: NDArray[Any], random: np.random.Generator) -> Doubles:
    """Orthogonal rows of unit mean square, the first k spanning what the first k given rows do."""
    rank, samples = coefficients.shape
    orthonormal, triangle = np.linalg.qr(np.asarray(coefficients, np.float64).T)
    rows = (orthonormal * np.where(triangle.diagonal() < 0, -1, 1)).T * math.sqrt(samples)
    return np.vstack([rows, random.standard_normal((rank - len(rows), samples))])


def _leading_directions(matrix: Doubles, count: int, random: np.random.Generator) -> Doubles:
    """The first right singular vectors, by subspace iteration; random past the matrix's rank."""
    directions = random.standard_normal((matrix.shape[1], count + 8))
    for _ in range(3):
        directions = np.linalg.qr(matrix.T @ (matrix @ directions))[0]
    leading = np.linalg.svd(matrix @ directions, full_matrices=False)[2] @ directions.T
    return np.vstack([leading, random.standard_normal((count, matrix.shape[1]))])[:count]


def grown_start(
    views: Sequence[NDArray[Any]],
    rank: int,
    random: np.random.Generator,
    refit: Callable[[list[Doubles], Doubles], tuple[list[Doubles], Doubles]],
) -> Doubles:
    """Coefficients (rank, samples), grown a few directions at a time on a sample of the rows.

    Plain PCA spends directions on the largest outliers, and the fit never gives them back. Here
    each new direction comes from clipped residuals, so it is one that many entries agree on.
    `refit` turns the sample and a start into robust bases and coefficients.
    """
    samples = views[0].shape[1]
    wanted = max(START_ENTRIES / samples, START_ROWS_PER_RANK * rank)
    share = min(1.0, wanted / sum(len(view) for view in views))
    parts = [
        view[np.sort(random.choice(len(view), math.ceil(share * len(view)), replace=False))]
        for view in views
    ]
    residuals = sample = np.concatenate(parts, dtype=np.float64)
    start = np.empty((0, samples))
    while len(start) < rank:
        limit = CLIP * typical_size(residuals) or 1.0
        clipped = np.nan_to_num(np.clip(residuals, -limit, limit) / limit)
        known = np.linalg.qr(start.T)[0]
        clipped -= clipped @ known @ known.T
        count = min(max(1, len(start) // 2), rank - len(start))
        start = np.vstack([start, _leading_directions(clipped, count, random)])
        bases, start = refit(parts, start)
        residuals = sample - np.concatenate(bases) @ start
    return start


def first_bases(subspace: Subspace, floor: float) -> Histogram:
    """Fit the bases to the starting coefficients by least squares, and return the residuals.

    Too low a noise would let rows with few entries run wild, and too high a one would drown faint
    components, so it is lowered only while the residuals are far below it.
    """
    fade = np.tile(1 / (1 + (BIN_CENTRES / WILD_SQUARE) ** 4), (len(subspace.bases), 1))
    variance = max(FIRST_VARIANCE, floor)
    while True:
        subspace.forget_bases()
        subspace.sweep(fade / variance, coefficients=False)
        residuals = subspace.sweep(fade, bases=False, coefficients=False)
        if not residuals.counts.any():
            raise InputError("Every entry is missing, so there is nothing to fit.")
        median = max(residuals.quantile(0.5), floor)
        if median > variance / 30:
            return residuals
        variance = median


def ease_in(subspace: Subspace, residuals: Histogram, floor: float) -> Histogram:
    """Sweep under a mild Student's t for each view, to learn first which views are precise.

    When a sample has only a few entries and two disagree, a mixture calls one of them an outlier
    and never reconsiders, even if it was the better view's.
    """
    entries = np.maximum(residuals.counts.sum(1, keepdims=True), 1)
    widths = np.full(entries.shape, max(residuals.quantile(0.5), floor))

    def weights(squares: Doubles) -> Doubles:
        return (EASE_DEGREES + 1) / (EASE_DEGREES * widths + squares)

    for _ in range(EASE_SWEEPS):
        residuals = subspace.sweep(weights(BIN_CENTRES))
        widths *= (weights(residuals.squares) * residuals.sums).sum(1, keepdims=True) / entries
        np.maximum(widths, floor, out=widths)
    return residuals
