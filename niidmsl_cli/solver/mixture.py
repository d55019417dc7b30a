"""A view's fitted noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles, Singles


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
    def lookup(self) -> tuple[float, Singles]:
        """A typical inlier's deviation, and the weight by bin for residuals in that unit."""
        variance = float(self.variances[np.searchsorted(np.cumsum(self.weights), 0.25)])
        table = self.expected_precision(np.sqrt(BIN_CENTRES * variance)) * variance
        table[0] = 0
        return variance**0.5, table.astype(np.float32)
