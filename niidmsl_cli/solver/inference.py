"""Variational inference for NIID-MSL (section V)."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.errors import InputError
from niidmsl_cli.solver.kernels import BINS, Doubles
from niidmsl_cli.solver.mixture import Mixture
from niidmsl_cli.solver.noise import NOISE_MODELS
from niidmsl_cli.solver.start import common_scale, principal_start, whitened
from niidmsl_cli.solver.subspace import Subspace

MOST_ITERATIONS = 500
TOLERANCE = 1e-6
# Residuals smaller than a millionth of the scale are float32 rounding.
LEAST_VARIANCE = 1e-12
# The weight of every entry when the bases are first fitted to the starting coefficients.
START_PRECISION = 1e3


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
    iterations = iterations or MOST_ITERATIONS
    random = np.random.default_rng(seed)
    scale = common_scale(views)
    if start is None:
        start = principal_start(views, scale, rank, random)
    if any(view.shape[1] != start.shape[1] for view in views) or len(start) != rank:
        raise ValueError("views and start must share their columns, and start must have rank rows")

    with ThreadPoolExecutor(threads) as pool:
        subspace = Subspace(views, scale, whitened(start, random), pool.map if threads > 1 else map)
        flat = np.full((len(views), BINS), START_PRECISION)
        subspace.sweep(flat, coefficients=False)
        residuals = subspace.sweep(flat, bases=False, coefficients=False)
        entries = residuals.counts.sum()
        if not entries:
            raise InputError("Every entry is missing, so there is nothing to fit.")
        model = NOISE_MODELS[noise](residuals, max((step / scale) ** 2 / 12, LEAST_VARIANCE))
        model.update(residuals)

        bounds: list[float] = []
        converged = False
        while len(bounds) < iterations and not converged:
            # A sweep reports the residuals of the factors it was given, so the bound is theirs.
            bound = subspace.bound() - entries * math.log(scale)
            residuals = subspace.sweep(model.table())
            model.update(residuals)
            bounds.append(bound + model.bound(residuals))
            pruned = prune and subspace.prune()
            converged = len(bounds) > 1 and abs(bounds[-1] - bounds[-2]) < tolerance * entries
            if converged or len(bounds) == iterations:
                converged &= not (model.simplify(residuals) or pruned)
            if progress:
                progress(len(bounds), iterations)

    bases = [basis.means() * scale for basis in subspace.bases]
    return Fit(bases, subspace.coefficients.means().T, model.mixtures(scale), bounds, converged)
