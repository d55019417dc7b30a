"""Variational inference for NIID-MSL (section V)."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import Doubles
from niidmsl_cli.solver.mixture import Mixture
from niidmsl_cli.solver.noise import NOISE_MODELS, Noise
from niidmsl_cli.solver.start import ease_in, first_bases, grown_start, typical_size, whitened
from niidmsl_cli.solver.subspace import Subspace

MOST_ITERATIONS = 500
TOLERANCE = 1e-5
# Residuals smaller than a millionth of the scale are float32 rounding.
LEAST_VARIANCE = 1e-12
# Iterations between the steps by which the default start grows.
START_ITERATIONS = 6
# Data this short is fitted with and without `ease_in`, and the higher bound wins.
FEW_ROWS_PER_RANK = 8


@dataclass(frozen=True, eq=False)
class Fit:
    """View v is modelled as `bases[v] @ coefficients` plus `noise[v]`, in the input's units."""

    bases: list[Doubles]  # each (rows, rank)
    coefficients: Doubles  # (rank, samples)
    noise: list[Mixture]
    bounds: list[float]  # the variational bound in nats, at each iteration
    converged: bool

    @property
    def rank(self) -> int:
        return len(self.coefficients)

    @property
    def iterations(self) -> int:
        return len(self.bounds)


@dataclass(frozen=True)
class _Plan:
    noise: Callable[[Histogram, float], Noise]
    floor: float  # the least variance, at the solver's scale
    iterations: int
    tolerance: float
    prune: bool
    progress: Callable[[int, int], None]


def fit(
    views: Sequence[NDArray[Any]],
    rank: int,
    *,
    noise: str = "hdp",
    iterations: int | None = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    threads: int = 1,
    step: float = 0,
    start: NDArray[Any] | None = None,
    prune: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Fit:
    """Fit matrices (rows, samples) that share their columns. NaN marks a missing entry.

    Stops after `iterations`, or when the bound moves by less than `tolerance` nats an entry.
    `step` is the data's quantisation step. `start` (rank, samples) spans the first coefficients.
    With `prune`, `rank` is a ceiling and components that ARD switches off are dropped.
    `progress` is told the iterations done and the most there can be.
    """
    if any(view.ndim != 2 or view.shape[1] != views[0].shape[1] for view in views):
        raise ValueError("views must be matrices with the same number of columns")
    if start is not None and start.shape != (rank, views[0].shape[1]):
        raise ValueError("start must have shape (rank, samples)")
    random = np.random.default_rng(seed)

    def refit(sample: list[Doubles], start: Doubles) -> tuple[list[Doubles], Doubles]:
        # One loss for all: at too low a rank, a mixture would fit one view and ignore the rest.
        rough = fit(
            sample, len(start), noise="cauchy", iterations=START_ITERATIONS, step=step, start=start
        )
        return rough.bases, rough.coefficients

    first = whitened(grown_start(views, rank, random, refit) if start is None else start, random)
    scale = max(map(typical_size, views)) or 1.0
    plan = _Plan(
        noise=NOISE_MODELS[noise],
        floor=max(min(step / scale, 1) ** 2 / 12, LEAST_VARIANCE),
        iterations=iterations or MOST_ITERATIONS,
        tolerance=tolerance,
        prune=prune,
        progress=progress or (lambda done, most: None),
    )
    short = start is None and sum(map(len, views)) < FEW_ROWS_PER_RANK * rank
    with ThreadPoolExecutor(threads) as pool:
        fits = [
            _infer(Subspace(views, scale, first, pool.map if threads > 1 else map), plan, eased)
            for eased in ((False, True) if short else (False,))
        ]
    return max(fits, key=lambda one: one.bounds[-1])


def _infer(subspace: Subspace, plan: _Plan, eased: bool) -> Fit:
    residuals = first_bases(subspace, plan.floor)
    entries = residuals.counts.sum()
    if eased:
        residuals = ease_in(subspace, residuals, plan.floor)
    noise = plan.noise(residuals, plan.floor)
    noise.update(residuals)

    bounds: list[float] = []
    converged = False
    while len(bounds) < plan.iterations and not converged:
        # A sweep reports the residuals of the factors it was given, so the bound is theirs.
        bound = subspace.bound() - entries * math.log(subspace.scale)
        residuals = subspace.sweep(noise.table())
        noise.update(residuals)
        bounds.append(bound + noise.bound(residuals))
        pruned = plan.prune and subspace.prune()
        # The noise lags the factors by a sweep, so the bound can pause for one iteration.
        converged = len(bounds) > 2 and bool(np.ptp(bounds[-3:]) < 2 * plan.tolerance * entries)
        if converged or len(bounds) == plan.iterations:
            converged &= not (noise.simplify(residuals) or pruned)
        plan.progress(len(bounds), plan.iterations)

    return Fit(
        bases=[basis.means() * subspace.scale for basis in subspace.bases],
        coefficients=subspace.coefficients.means().T,
        noise=noise.mixtures(subspace.scale),
        bounds=bounds,
        converged=bool(converged),
    )
