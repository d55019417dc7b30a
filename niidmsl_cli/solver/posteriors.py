"""The Gamma and stick-breaking posteriors that the model is built from."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from niidmsl_cli.solver.kernels import Doubles

# Shape and rate of every Gamma prior (section V-B), for data of about unit size.
VAGUE = 1e-6


class Gamma:
    """The posterior of positive variables, given what the data add to the prior's parameters."""

    def __init__(self, shape: Any, rate: Any) -> None:
        self.shape: Doubles = np.atleast_1d(shape + VAGUE)
        self.rate: Doubles = np.atleast_1d(rate + VAGUE)

    @property
    def mean(self) -> Doubles:
        return self.shape / self.rate

    @property
    def mean_log(self) -> Doubles:
        return digamma(self.shape) - np.log(self.rate)

    def bound(self, shape: Any, rate: Any) -> float:
        """E[shape ln x - rate x], the terms that involve x, less the divergence from the prior."""
        terms = (shape + VAGUE - self.shape) * self.mean_log
        terms -= (rate + VAGUE - self.rate) * self.mean
        terms += gammaln(self.shape) - self.shape * np.log(self.rate)
        return float((terms + VAGUE * math.log(VAGUE) - math.lgamma(VAGUE)).sum())


class Sticks:
    """Stick-breaking weights and their concentration, one process a row (eq. 23-26)."""

    def __init__(self, counts: Doubles, used: NDArray[np.bool_], concentration: Any) -> None:
        """`counts` (processes, sticks) are zero where not `used`."""
        self._used = used
        self._later = np.cumsum(counts[:, ::-1], 1)[:, ::-1] - counts
        taken, left = counts + 1, self._later + np.reshape(concentration, (-1, 1))
        self._beta = np.array([taken, left, taken + left])
        psi = digamma(self._beta)
        self._log_left = (psi[1] - psi[2]) * used
        log_weights = psi[0] - psi[2] + np.cumsum(self._log_left, 1) - self._log_left
        self.log_weights: Doubles = np.where(used, log_weights, -np.inf)
        self.concentration = Gamma(used.sum(1), -self._log_left.sum(1))

    @property
    def weights(self) -> Doubles:
        taken = self._beta[0] / self._beta[2] * self._used
        return taken * np.cumprod(1 - taken, 1) / (1 - taken)

    def bound(self) -> float:
        """E[ln p] of the counts, the sticks and the concentration, plus the entropy of q."""
        log_gammas = gammaln(self._beta)
        log_beta = log_gammas[0] + log_gammas[1] - log_gammas[2]
        terms = log_beta + (self._later - self._beta[1]) * self._log_left
        concentration = self.concentration.bound(self._used.sum(1), -self._log_left.sum(1))
        return float(terms[self._used].sum()) + concentration
