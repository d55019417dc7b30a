"""A view's fitted noise, and the coefficients of a new sample under it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles, Singles, refine
from niidmsl_cli.solver.posteriors import softmax


@dataclass(frozen=True, eq=False)
class Mixture:
    """Zero-mean Gaussians, narrowest first. Variances are in the input's units."""

    weights: Doubles
    variances: Doubles
    shared: NDArray[np.intp]  # views that list the same number use the same component

    def responsibilities(self, residual: ArrayLike) -> Doubles:
        """The chance that each component made each residual; shape (..., components)."""
        squares = np.square(np.asarray(residual, np.float64))[..., None]
        peaks = np.log(self.weights) - 0.5 * np.log(self.variances)
        return softmax(peaks - squares * (0.5 / self.variances), axis=-1)

    def expected_precision(self, residual: ArrayLike) -> Doubles:
        """The weight that the fit gives to an entry with this residual."""
        return self.responsibilities(residual) @ (1 / self.variances)

    @cached_property
    def _table(self) -> Singles:
        """Weight by bin, in units of the narrowest component."""
        narrowest = self.variances[0]
        table = self.expected_precision(np.sqrt(BIN_CENTRES * narrowest)) * narrowest
        table[0] = 0
        return table.astype(np.float32)


def project(
    basis: NDArray[Any], values: NDArray[Any], mixture: Mixture, start: ArrayLike
) -> Doubles:
    """Robust coefficients (rank,) of one sample `values` (d,), NaN where missing.

    A float32 `basis` (d, rank) in Fortran order is used without a copy.
    """
    coefficients = np.array(start, np.float64)
    if basis.shape != (*values.shape, *coefficients.shape):
        raise ValueError("basis, values and start must have shapes (d, rank), (d,) and (rank,)")
    refine(
        np.ascontiguousarray(basis.T, np.float32),
        np.ascontiguousarray(values, np.float32),
        mixture._table,
        float(mixture.variances[0]) ** 0.5,
        coefficients,
    )
    return coefficients
