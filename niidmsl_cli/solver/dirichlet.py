"""The hierarchical Dirichlet process mixture (eq. 19-26), fitted to a histogram.

Arrays are indexed by view, then by the view's component (a slot, which may be unused), then by
shared component or by bin. All entries of a bin have the same responsibilities.
"""

import math

import numpy as np
from scipy.special import entr, softmax

from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles
from niidmsl_cli.solver.mixture import Mixture
from niidmsl_cli.solver.posteriors import VAGUE, Gamma, Sticks
from niidmsl_cli.solver.simplify import simplify

# The truncation, K and T. Real residuals keep about half as many.
COMPONENTS = 10
# Rounds of updates per histogram: they cost far less than a sweep.
HISTOGRAM_ROUNDS = 3
# Section V-C: the least weight of a shared component, and the likeness at which slots merge.
LEAST_SHARED_WEIGHT = 1e-4
SAME_CHOICE = 0.01
# A component that explains fewer entries than this has no variance to estimate.
LEAST_COUNT = 0.1


class DirichletMixture:
    """Noise of all views. Unless `hierarchical`, each slot owns its variance."""

    def __init__(self, histogram: Histogram, floor: float, hierarchical: bool = True) -> None:
        self._floor, self._hierarchical = floor, hierarchical
        narrowest = max(histogram.quantile(0.2), floor)
        widest = max(histogram.quantile(0.9999), 16 * narrowest)
        variances = np.geomspace(narrowest, widest, COMPONENTS)
        entries = np.maximum(histogram.counts.sum(1, keepdims=True), COMPONENTS)
        self._restart(np.tile(entries / COMPONENTS, COMPONENTS), variances)

    def _restart(self, counts: Doubles, variances: Doubles) -> None:
        """Give each view a slot for each shared component with entries in `counts`."""
        self._counts, self._sums = counts, counts * variances
        self._used = counts > 0
        self._choice = np.eye(len(variances)) * self._used[:, :, None]
        self._update_globals(1.0, 1.0)

    def update(self, histogram: Histogram) -> None:
        for _ in range(HISTOGRAM_ROUNDS):
            self._prune_and_merge()
            self.ascend(histogram)

    def ascend(self, histogram: Histogram) -> None:
        """One round of coordinate ascent."""
        self._responsibilities = self._assign(histogram.squares)
        self._counts = (
            np.einsum("vtb,vb->vt", self._responsibilities, histogram.counts) * self._used
        )
        self._sums = np.einsum("vtb,vb->vt", self._responsibilities, histogram.sums) * self._used
        if self._hierarchical:
            self._choice = self._choose()
        self._update_globals(self._local.concentration.mean, self._top.concentration.mean)

    def _assign(self, squares: Doubles) -> Doubles:
        """q(z), eq. 20."""
        peaks = 0.5 * self._choice @ self._log_precision + self._local.log_weights
        half_precisions = 0.5 * self._choice @ self._precision.mean
        return softmax(
            peaks[:, :, None] - half_precisions[:, :, None] * squares[..., None, :], axis=1
        )

    def _choose(self) -> Doubles:
        """q(c), eq. 20."""
        fit = self._counts[:, :, None] * self._log_precision
        fit -= self._sums[:, :, None] * self._precision.mean
        return softmax(0.5 * fit + self._top.log_weights, axis=2) * self._used[:, :, None]

    def _evidence(self) -> tuple[Doubles, Doubles]:
        """What the entries add to each shared precision's shape and rate, eq. 22."""
        choice = self._choice.reshape(self._counts.size, -1)
        return 0.5 * self._counts.ravel() @ choice, 0.5 * self._sums.ravel() @ choice

    def _update_globals(self, local: Doubles | float, top: Doubles | float) -> None:
        """q of the precisions, both levels of sticks and their concentrations, eq. 21-26."""
        shape, rate = self._evidence()
        self._precision = Gamma(shape, np.maximum(rate, (shape + VAGUE) * self._floor - VAGUE))
        self._log_precision = self._precision.mean_log
        self._local = Sticks(self._counts, self._used, local)
        choices = self._choice.sum((0, 1))[None]
        self._top = Sticks(choices, np.ones(choices.shape, bool), top)

    def _prune_and_merge(self) -> None:
        """Section V-C."""
        used = (self._counts >= LEAST_COUNT) | (self._counts == self._counts.max(1, keepdims=True))
        used &= self._used
        distance = np.abs(self._choice[:, :, None] - self._choice[:, None]).max(3)
        first_alike = ((distance < SAME_CHOICE) & used[:, None]).argmax(2)
        repeats = used & (first_alike != np.arange(used.shape[1]))
        for view, slot in np.argwhere(repeats)[::-1]:
            self._counts[view, first_alike[view, slot]] += self._counts[view, slot]
            self._sums[view, first_alike[view, slot]] += self._sums[view, slot]
        used &= ~repeats

        kept = 2 * self._precision.shape >= LEAST_COUNT
        if self._hierarchical:
            kept &= self._top.weights[0] >= LEAST_SHARED_WEIGHT
            # The order of the sticks alone can make a weight tiny; what is in use stays.
            kept[self._choice.argmax(2)[used]] = True
        else:
            kept = self._choice[used].any(0)
        if kept.all() and (used == self._used).all():
            return
        slots = used.any(0)
        self._used = used[:, slots]
        self._counts, self._sums = (self._counts * used)[:, slots], (self._sums * used)[:, slots]
        choice = self._choice[:, slots][:, :, kept] * self._used[:, :, None]
        self._choice = choice / np.maximum(choice.sum(2, keepdims=True), 1e-300)
        self._update_globals(self._local.concentration.mean, self._top.concentration.mean)

    def _shared_counts(self) -> Doubles:
        """Entries by view and shared component, with each slot given to its likeliest choice."""
        likeliest = np.eye(self._choice.shape[2])[self._choice.argmax(2)]
        # Never quite zero for a slot in use, so that a view with no entries keeps a mixture.
        return np.einsum("vt,vtk->vk", self._counts + 1e-9 * self._used, likeliest)

    def simplify(self, histogram: Histogram) -> bool:
        """Drop components that the residuals can do without; say whether there were any."""
        before = self._shared_counts()
        counts, variances = simplify(before, 1 / self._precision.mean, histogram)
        if counts.shape == before.shape and np.count_nonzero(counts) == np.count_nonzero(before):
            return False
        self._restart(counts, variances)
        self.update(histogram)
        return True

    def bound(self, histogram: Histogram) -> float:
        """The bound's terms for the data and the noise, after an update with this histogram."""
        rho, choice = self._responsibilities, self._choice[self._choice > 0]
        bound = np.einsum("vtb,vb->", entr(rho), histogram.counts)
        bound -= 0.5 * math.log(2 * math.pi) * histogram.counts.sum()
        bound += self._precision.bound(*self._evidence()) + self._local.bound()
        if self._hierarchical:
            bound += self._top.bound() + entr(choice).sum()
        return float(bound)

    def table(self) -> Doubles:
        """An entry's expected precision, by view and bin."""
        precisions = self._choice @ self._precision.mean
        return np.einsum("vtb,vt->vb", self._assign(BIN_CENTRES), precisions)

    def mixtures(self, scale: float) -> list[Mixture]:
        counts, variances = self._shared_counts(), scale**2 / self._precision.mean
        order = np.argsort(variances)
        order = order[counts.sum(0)[order] > 0]
        counts, variances = counts[:, order], variances[order]
        return [
            Mixture(row[row > 0] / row.sum(), variances[row > 0], np.flatnonzero(row))
            for row in counts
        ]
