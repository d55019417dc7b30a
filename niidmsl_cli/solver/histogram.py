"""All that the noise models need to know about the residuals."""

from typing import NamedTuple, Self

import numpy as np

from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles


class Histogram(NamedTuple):
    """Expected squared residuals by view and bin."""

    counts: Doubles  # (views, bins)
    sums: Doubles  # (views, bins)
    centres: Doubles  # (bins,)

    @classmethod
    def from_sweep(cls, raw: Doubles) -> Self:
        """Keep the bins that hold an observed entry."""
        occupied = 1 + np.flatnonzero(raw[:, 1:, 0].any(0))
        return cls(
            raw[:, :, 0].take(occupied, 1), raw[:, :, 1].take(occupied, 1), BIN_CENTRES[occupied]
        )

    @property
    def squares(self) -> Doubles:
        """The mean of each bin's entries."""
        centres = np.broadcast_to(self.centres, self.sums.shape).copy()
        return np.divide(self.sums, self.counts, out=centres, where=self.counts > 0)

    def pooled(self, views: slice = slice(None)) -> Histogram:
        """These views taken as one."""
        counts, sums = (part[views].sum(0, keepdims=True) for part in (self.counts, self.sums))
        return Histogram(counts, sums, self.centres)

    def quantile(self, share: float) -> float:
        cumulative = np.cumsum(self.counts.sum(0))
        return float(self.centres[np.searchsorted(cumulative, share * cumulative[-1])])
