"""The six noise models. Each turns a histogram of residuals into a table of weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Protocol

import numpy as np

from niidmsl_cli.solver.dirichlet import DirichletMixture
from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import BIN_CENTRES, Doubles
from niidmsl_cli.solver.mixture import Mixture


class Noise(Protocol):
    def update(self, histogram: Histogram) -> None: ...
    def simplify(self, histogram: Histogram) -> bool: ...
    def bound(self, histogram: Histogram) -> float: ...
    def table(self) -> Doubles: ...
    def mixtures(self, scale: float) -> list[Mixture]: ...


class PlainProcesses:
    """Section IV-C: one Dirichlet process for all views if `pooled`, else one for each."""

    def __init__(self, histogram: Histogram, floor: float, pooled: bool) -> None:
        views = len(histogram.counts)
        self._copies = views if pooled else 1
        self._processes = {
            first: DirichletMixture(self._part(histogram, first), floor, hierarchical=False)
            for first in range(0, views, self._copies)
        }

    def _part(self, histogram: Histogram, first: int) -> Histogram:
        return histogram.pooled(slice(first, first + self._copies))

    def _paired(self, histogram: Histogram) -> list[tuple[DirichletMixture, Histogram]]:
        return [(one, self._part(histogram, first)) for first, one in self._processes.items()]

    def update(self, histogram: Histogram) -> None:
        for process, part in self._paired(histogram):
            process.update(part)

    def simplify(self, histogram: Histogram) -> bool:
        return sum(process.simplify(part) for process, part in self._paired(histogram)) > 0

    def bound(self, histogram: Histogram) -> float:
        return sum(process.bound(part) for process, part in self._paired(histogram))

    def table(self) -> Doubles:
        tables = [process.table() for process in self._processes.values()]
        return np.concatenate(tables).repeat(self._copies, 0)

    def mixtures(self, scale: float) -> list[Mixture]:
        mixtures: list[Mixture] = []
        for process in self._processes.values():
            (mixture,) = process.mixtures(scale)
            taken = mixtures[-1].shared[-1] + 1 if mixtures else 0
            mixtures += [replace(mixture, shared=mixture.shared + taken)] * self._copies
        return mixtures


class Loss(ABC):
    """One density for all entries, with its width fitted by maximum likelihood.

    Each is a scale mixture of Gaussians, so reweighting raises the same kind of bound.
    """

    # The slices of that continuous mixture that stand for it in a `Mixture`.
    SLICES: tuple[float, ...] = (0.2, 0.4, 0.3, 0.09, 0.01)

    def __init__(self, histogram: Histogram, floor: float) -> None:
        self._views, self._floor = len(histogram.counts), floor
        self._width = max(histogram.quantile(0.5), floor)  # squared, like the residuals

    @abstractmethod
    def _log_density(self, squares: Doubles) -> Doubles: ...

    @abstractmethod
    def _weight(self, squares: Doubles) -> Doubles: ...

    @abstractmethod
    def _variance_quantile(self, share: float) -> float:
        """Of the mixing distribution, at unit width."""

    def update(self, histogram: Histogram) -> None:
        # At the likeliest width, the weighted squared residuals average one.
        squares, entries = histogram.squares, histogram.counts.sum()
        for _ in range(4):
            mean = (self._weight(squares) * histogram.sums).sum() / entries
            self._width = max(self._width * mean, self._floor)

    def simplify(self, histogram: Histogram) -> bool:
        return False

    def bound(self, histogram: Histogram) -> float:
        return float((self._log_density(histogram.squares) * histogram.counts).sum())

    def table(self) -> Doubles:
        return np.tile(self._weight(BIN_CENTRES), (self._views, 1))

    def mixtures(self, scale: float) -> list[Mixture]:
        weights = np.array(self.SLICES)
        middles = np.cumsum(weights) - weights / 2
        variances = np.array([self._variance_quantile(share) for share in middles])
        variances *= self._width * scale**2
        return [Mixture(weights, variances, np.arange(len(weights)))] * self._views


class Gaussian(Loss):
    SLICES = (1.0,)

    def _log_density(self, squares: Doubles) -> Doubles:
        return -0.5 * (squares / self._width + math.log(2 * math.pi * self._width))

    def _weight(self, squares: Doubles) -> Doubles:
        return np.full_like(squares, 1 / self._width)

    def _variance_quantile(self, share: float) -> float:
        return 1.0


class Laplace(Loss):
    def _log_density(self, squares: Doubles) -> Doubles:
        return -np.sqrt(squares / self._width) - 0.5 * math.log(4 * self._width)

    def _weight(self, squares: Doubles) -> Doubles:
        return 1 / np.sqrt(np.maximum(squares, BIN_CENTRES[0]) * self._width)

    def _variance_quantile(self, share: float) -> float:
        return -2 * math.log(1 - share)


class Cauchy(Loss):
    def _log_density(self, squares: Doubles) -> Doubles:
        return -np.log1p(squares / self._width) - 0.5 * math.log(math.pi**2 * self._width)

    def _weight(self, squares: Doubles) -> Doubles:
        return 2 / (self._width + squares)

    def _variance_quantile(self, share: float) -> float:
        return NormalDist().inv_cdf(1 - share / 2) ** -2


# Each takes the first histogram and the least variance.
NOISE_MODELS: dict[str, Callable[[Histogram, float], Noise]] = {
    "hdp": DirichletMixture,
    "shared": partial(PlainProcesses, pooled=True),
    "independent": partial(PlainProcesses, pooled=False),
    "gaussian": Gaussian,
    "laplace": Laplace,
    "cauchy": Cauchy,
}
