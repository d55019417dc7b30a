"""The coefficients of one new sample under a fitted basis and noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from niidmsl_cli.kernels.arrays import Doubles1, Floats1, Floats2
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.solver.kernels import BINS, Doubles, Singles, bin_of, pair, solve
from niidmsl_cli.solver.mixture import Mixture

# Stop when a step gains less log-likelihood per entry than this.
_SETTLED = 1e-3
_MOST_REFINEMENTS = 20
# The lower quartile of squared Gaussian noise is 0.1; with 50% outliers it is still under this.
_WIDEN_ABOVE = 0.5
_QUARTILE_STRIDE = 5


def project(
    basis: NDArray[Any], values: NDArray[Any], mixture: Mixture, start: ArrayLike
) -> Doubles:
    """Robust coefficients (rank,) of one sample `values` (d,), NaN where missing.

    A float32 `basis` (d, rank) in Fortran order is used without a copy.
    """
    coefficients = np.array(start, np.float64)
    if basis.shape != (*values.shape, *coefficients.shape):
        raise ValueError("basis, values and start must have shapes (d, rank), (d,) and (rank,)")
    unit, table = mixture.lookup
    _refine(
        np.ascontiguousarray(basis.T, np.float32),
        np.ascontiguousarray(values, np.float32),
        table,
        unit,
        coefficients,
    )
    return coefficients


@subroutine
def _inner_product(left: Singles, right: Singles) -> np.float32:
    total = np.float32(0.0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@subroutine
def _lower_quartile(bins: NDArray[np.uint32]) -> int:
    counts = np.zeros(BINS, np.int32)
    for i in range(0, len(bins), _QUARTILE_STRIDE):
        counts[bins[i]] += 1
    remaining = (len(bins) // _QUARTILE_STRIDE - counts[0]) // 4
    for index in range(1, BINS):
        remaining -= counts[index]
        if remaining < 0:
            return index
    return 0


@kernel
def _refine(
    basis: Floats2, values: Floats1, table: Floats1, unit: float, coefficients: Doubles1
) -> None:
    """Reweighted least squares for one sample, in place. `basis` is (rank, d).

    `table` gives the weight for a residual measured in `unit`s.
    """
    rank, size = basis.shape
    terms = rank + pair(rank, 0)
    residuals, weights = np.empty(size, np.float32), np.empty(size, np.float32)
    scaled, bins = np.empty(size, np.float32), np.empty(size, np.uint32)
    sums, step = np.empty((terms, 1)), np.empty((terms, 1), np.float32)
    gradient, ridge, totals = np.empty(rank), np.empty(rank), np.zeros((3, rank))
    ridge.fill(1e-30)  # a direction that no entry sees stays where it started
    gain = np.float32(1.0 / unit)
    for _ in range(_MOST_REFINEMENTS):
        for i in range(size):
            residuals[i] = values[i]
        for a in range(rank):
            coefficient = np.float32(coefficients[a])
            for i in range(size):
                residuals[i] -= coefficient * basis[a, i]
        for i in range(size):
            residual = residuals[i] * gain
            bins[i] = bin_of(residual * residual)
            residuals[i] = residual if residual == residual else np.float32(0.0)
        # Far from the answer, the few entries that fit by chance would hold the sample back, so
        # the noise is widened until a quarter of the entries are within it.
        widen = max(_lower_quartile(bins) - bin_of(np.float32(_WIDEN_ABOVE)), 0)
        for i in range(size):
            weights[i] = table[np.uint32(max(bins[i] - widen, min(bins[i], 1)))]
        for a in range(rank):
            for i in range(size):
                scaled[i] = weights[i] * basis[a, i] * gain
            gradient[a] = sums[a, 0] = _inner_product(scaled, residuals)
            for b in range(a + 1):
                sums[rank + pair(a, b), 0] = _inner_product(scaled, basis[b]) * gain
        solve(sums, ridge, sums.shape[1], step, totals)
        gained = 0.0
        for a in range(rank):
            coefficients[a] += step[a, 0]
            gained += 0.5 * gradient[a] * step[a, 0]
        if gained < _SETTLED * size:
            break
