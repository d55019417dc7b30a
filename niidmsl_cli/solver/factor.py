"""The posterior of one factor: a view's basis, or the coefficients (eq. 27-32)."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.kernels.simd import PANEL_LANES
from niidmsl_cli.solver.kernels import Doubles, Singles, solve
from niidmsl_cli.solver.posteriors import Gamma

START_VARIANCE = 1e-10

_triangle = cache(np.tril_indices)


def tiled(matrix: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """(rows, size) as (tiles, rows, PANEL_LANES), padded with zeros."""
    rows, size = matrix.shape
    whole, rest = divmod(size, PANEL_LANES)
    tiles = np.zeros((math.ceil(size / PANEL_LANES), rows, PANEL_LANES), dtype)
    tiles[:whole] = (
        matrix[:, : whole * PANEL_LANES].reshape(rows, whole, PANEL_LANES).swapaxes(0, 1)
    )
    tiles[whole:, :, :rest] = matrix[:, whole * PANEL_LANES :]
    return tiles


class Factor:
    """`size` Gaussian vectors, and the ARD precision of each of their `rank` coordinates."""

    def __init__(self, means: Doubles) -> None:
        """Start at `means` (rank, size), all but certain of them."""
        self.rank, self.size = means.shape
        variances = START_VARIANCE * np.equal(*_triangle(self.rank))
        covariances = np.broadcast_to(variances[:, None], (len(variances), self.size))
        self.posterior: Singles = tiled(np.vstack([means, covariances], dtype="f4"), np.float32)
        uncertainty = np.full(self.rank, self.size * START_VARIANCE)
        log_pivots = np.full(self.rank, -self.size * math.log(START_VARIANCE))
        self.update_prior(np.array([np.square(means).sum(1), uncertainty, log_pivots]))

    def _rows(self, count: int | None = None) -> Singles:
        rows = self.posterior[:, :count].swapaxes(1, 2)
        return rows.reshape(-1, rows.shape[2])[: self.size]

    def means(self) -> Doubles:
        """(size, rank)"""
        return self._rows(self.rank).astype(np.float64)

    def features(self) -> Singles:
        """Each vector's mean, second moment and covariance, as `sweep` takes them."""
        means, covariances = np.split(self._rows(), [self.rank], axis=1)
        a, b = _triangle(self.rank)
        return np.hstack([means, means[:, a] * means[:, b] + covariances, covariances])

    def update(self, sums: Doubles) -> None:
        """Eq. 28 or 30 from the sums (size, rank + pairs) of a sweep."""
        totals = np.zeros((3, self.rank))
        for index, tile in enumerate(tiled(sums.T, np.float64)):
            size = min(PANEL_LANES, self.size - index * PANEL_LANES)
            solve(tile, self.prior, size, self.posterior[index], totals)
        self.update_prior(totals)

    def update_prior(self, totals: Doubles) -> None:
        """Eq. 32 from the totals of `solve`."""
        self.signal, self.uncertainty, self._log_pivots = totals
        self._evidence = np.full(self.rank, self.size / 2), (self.signal + self.uncertainty) / 2
        self._precision = Gamma(*self._evidence)
        self.prior = self._precision.mean

    def bound(self) -> float:
        """E[ln p] of the vectors and their precisions, plus the entropy of q."""
        entropy = 0.5 * (self.size * self.rank - self._log_pivots.sum())
        return float(entropy) + self._precision.bound(*self._evidence)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Marginalise the other coordinates out. The bound is stale until the next update."""
        a, b = _triangle(self.rank)
        self.posterior = self.posterior.compress(np.concatenate([kept, kept[a] & kept[b]]), 1)
        self.rank = int(kept.sum())
        self.update_prior(np.array([self.signal, self.uncertainty, self._log_pivots])[:, kept])
