"""Fit any matrices that share their columns."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli import solver
from niidmsl_cli.errors import UsageError
from niidmsl_cli.matrices.views import (
    BYTES_PER_ENTRY,
    Matrix,
    View,
    load_views,
    split_variable,
)
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.job import JOB_FILES, REPORT_FILE, JobResult, default_out
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.memory import require_memory
from niidmsl_cli.runtime.progress import Progress, silent
lazy from niidmsl_cli.outputs.report.summary import JobReport, ModelReport, write_report_json

log = logging.getLogger(__name__)

MODEL_VERSION = 1
# Where ARD starts pruning from. Time grows with the square of the rank.
STARTING_RANK = 20
# Entries examined in each view to find the step of quantised data.
STEP_ENTRIES = 20_000


@dataclass(frozen=True, eq=False)
class ViewsFit(solver.Fit):
    """The factors and noise of `fit_views`, with each view's reconstruction."""

    names: list[str]
    warnings: list[str]

    @cached_property
    def reconstructions(self) -> list[NDArray[np.float64]]:
        """Each view without its noise and with its gaps filled."""
        return [basis @ self.coefficients for basis in self.bases]


def fit_views(
    views: Sequence[Matrix],
    rank: int | Literal["auto"] | None = Settings.rank,
    *,
    noise: str = Settings.noise,
    iterations: int | None = Settings.iterations,
    seed: int = Settings.seed,
    threads: int = Settings.threads,
    progress: Progress = silent,
) -> ViewsFit:
    """Split matrices that share their columns into a low-rank part and noise.

    Each view is an array or a .npy, .mat or .csv file, with one column per sample and NaN for
    missing entries. Without a `rank`, ARD finds it. Bad input raises a `NiidmslError`.
    """
    if isinstance(views, str | os.PathLike) or getattr(views, "ndim", 3) < 3:
        raise UsageError("views is a list of matrices; put a single one in a list")
    chosen = {"rank": rank, "noise": noise, "iterations": iterations, "seed": seed}
    settings = Settings(threads=threads).updated(chosen)
    return _fit(load_views(views, transpose=False), settings, progress)


def run_fit(
    files: Sequence[Path],
    out: Path | None,
    settings: Settings,
    *,
    transpose: bool,
    overwrite: bool,
    progress: Progress,
) -> JobResult:
    """`fit_views` from files to an output folder."""
    started = time.perf_counter()
    paths = [split_variable(file)[0] for file in files]
    out = out or default_out(paths[0].stem)
    with OutputFolder(out, overwrite=overwrite, inputs=paths) as folder:
        views = load_views(files, transpose)
        outputs = [f"reconstruction_{number}.npy" for number in range(1, len(views) + 1)]
        folder.expect([*outputs, JOB_FILES["model"], REPORT_FILE])
        read = time.perf_counter()
        fitted = _fit(views, settings, progress)
        timings = {"read": read - started, "fit": time.perf_counter() - read}

        for name, matrix in zip(outputs, fitted.reconstructions, strict=True):
            np.save(folder.path / name, matrix.T if transpose else matrix)
        np.savez(folder.path / JOB_FILES["model"], **_model_arrays(fitted))
        chosen = ("rank", "noise", "iterations", "seed", "threads")
        report = JobReport(
            command="fit",
            settings={name: getattr(settings, name) for name in chosen} | {"transpose": transpose},
            timings=timings | {"total": time.perf_counter() - started},
            warnings=fitted.warnings,
            model=ModelReport(
                fitted.rank,
                fitted.iterations,
                fitted.bounds,
                dict(zip(fitted.names, fitted.noise, strict=True)),
            ),
            details={"status": "complete", "converged": fitted.converged},
        )
        write_report_json(folder.path / REPORT_FILE, report)
    return JobResult(out, report.to_json(), partial=False)


def _fit(views: list[View], settings: Settings, progress: Progress) -> ViewsFit:
    matrices = [view.values for view in views]
    rows, samples = sum(map(len, matrices)), matrices[0].shape[1]
    full_rank = min(rows, samples)
    # Near full rank nothing is left over to tell noise from signal, and ARD cannot prune.
    rank = min(settings.rank or min(STARTING_RANK, max(1, 2 * full_rank // 3)), full_rank)
    covariances = (4 * max(rows, samples) + 32 * full_rank * settings.threads) * rank**2
    require_memory(BYTES_PER_ENTRY * rows * samples + covariances, "this fit", "lower --rank")

    fitted = solver.fit(
        matrices,
        rank,
        noise=settings.noise,
        iterations=settings.iterations,
        seed=settings.seed,
        threads=settings.threads,
        step=min(map(_quantisation_step, matrices)),
        prune=settings.rank is None,
        progress=lambda done, most: progress("Fitting", done, most),
    )
    warnings = [*(warning for view in views for warning in view.warnings), *_gaps(views)]
    if settings.rank is None and fitted.rank == rank > 1:
        warnings.append(f"all {rank} components are in use; a higher --rank may fit better")
    if settings.rank and settings.rank > rank:
        warnings.append(f"{rows} rows by {samples} samples allow a rank of only {rank}")
    if settings.iterations is None and not fitted.converged:
        warnings.append(f"still changing after {fitted.iterations} iterations; raise --iterations")
    for warning in warnings:
        log.warning("%s", warning)

    names = [view.name for view in views]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return ViewsFit(**vars(fitted), names=names, warnings=warnings)


def _quantisation_step(matrix: NDArray[Any]) -> float:
    """The least gap between values, if they mostly repeat. It rescales with the data."""
    sample = matrix.flat[:: matrix.size // STEP_ENTRIES | 1].astype(np.float64)
    sample = sample[~np.isnan(sample)]
    levels = np.unique(sample)
    return float(np.diff(levels).min()) if 1 < len(levels) < len(sample) / 4 else 0.0


def _gaps(views: list[View]) -> list[str]:
    missing = [np.isnan(view.values) for view in views]
    empty = {f"rows of {view.name}": gaps.all(1) for view, gaps in zip(views, missing, strict=True)}
    empty["samples"] = np.all([gaps.all(0) for gaps in missing], axis=0)
    return [
        f"{what} with no entries are reconstructed as 0 ({np.count_nonzero(flags)} of them)"
        for what, flags in empty.items()
        if flags.any()
    ]


def _model_arrays(fitted: ViewsFit) -> dict[str, Any]:
    arrays = {"kind": "fit", "format_version": MODEL_VERSION, "coefficients": fitted.coefficients}
    for number, (basis, mixture) in enumerate(zip(fitted.bases, fitted.noise, strict=True), 1):
        arrays[f"basis_{number}"] = basis
        for part in ("weights", "variances", "shared"):
            arrays[f"noise_{part}_{number}"] = getattr(mixture, part)
    return arrays
