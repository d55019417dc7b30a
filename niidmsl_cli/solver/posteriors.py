"""The Gamma and stick-breaking posteriors that the model is built from.

The two special functions are here because importing SciPy's takes longer than a small fit.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.solver.kernels import Doubles

# Shape and rate of every Gamma prior (section V-B), for data of about unit size.
VAGUE = 1e-6

_SHIFTS = np.arange(8.0)
_log_gamma = np.frompyfunc(math.lgamma, 1, 1)


def log_gamma(x: Doubles) -> Doubles:
    return np.asarray(_log_gamma(x), np.float64)


def digamma(x: Doubles) -> Doubles:
    """By recurrence and the asymptotic series; within 1e-11 for positive x."""
    far = x + len(_SHIFTS)
    t = 1 / (far * far)
    series = t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t / 240)))
    return np.log(far) - 0.5 / far - series - (1 / (x[..., None] + _SHIFTS)).sum(-1)


def softmax(logits: Doubles, axis: int) -> Doubles:
    shifted = logits - logits.max(axis, keepdims=True)
    # Underflow is many times slower than a result that is merely negligible.
    odds = np.exp(np.maximum(shifted, -300.0, out=shifted), out=shifted)
    odds /= odds.sum(axis, keepdims=True)
    return odds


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
        terms += log_gamma(self.shape) - self.shape * np.log(self.rate)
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
        log_gammas = log_gamma(self._beta)
        log_beta = log_gammas[0] + log_gammas[1] - log_gammas[2]
        terms = log_beta + (self._later - self._beta[1]) * self._log_left
        concentration = self.concentration.bound(self._used.sum(1), -self._log_left.sum(1))
        return float(terms[self._used].sum()) + concentration
