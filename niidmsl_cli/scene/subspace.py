"""The joint NIID-MSL fit, on a few pixels of each camera, with objects as missing entries.

The fit never sees an object, so spare rank has nothing to absorb.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.scene.views import pooled, split_views
from niidmsl_cli.settings import Settings
from niidmsl_cli.solver import Mixture

# Automatic rank is at most this for one camera, and two more for each further one.
GENEROUS_RANK = 5
FRAMES_PER_COMPONENT = 8
ITERATIONS = 6
START_COLUMNS = 256
# A component stays if it stands this far above the noise's largest singular value...
ABOVE_NOISE = 2.5
# ...and moves the average pixel by this many grey levels.
LEAST_EFFECT = 1.0
# With fewer entries in view than this share, a frame keeps the coefficients of all the cameras.
LEAST_SEEN = 0.2


@dataclass(frozen=True)
class Observations:
    """One camera's probed values (columns, probes, channels), and a guess where they are NaN."""

    name: str
    values: np.ndarray
    guess: np.ndarray
    present: np.ndarray
    step: float


@dataclass(frozen=True)
class Course:
    """How one camera's background varies."""

    # (frames present, rank), of unit mean square. The first follows the brightness of the scene.
    coefficients: np.ndarray
    noise: dict[str, Mixture]


def fit_jointly(
    cameras: Sequence[Observations], settings: Settings
) -> tuple[solver.Fit, list[Course]]:
    views = [split_views(camera.values, camera.name, settings) for camera in cameras]
    start = _start(cameras, settings.rank)
    fit = solver.fit(
        [view for named in views for view in named.values()],
        len(start),
        noise=settings.noise,
        iterations=settings.iterations or ITERATIONS,
        seed=settings.seed,
        threads=settings.threads,
        step=min(camera.step for camera in cameras),
        start=start,
    )
    bases, mixtures, courses = iter(fit.bases), iter(fit.noise), []
    for camera, named in zip(cameras, views, strict=True):
        basis = np.concatenate([next(bases) for _ in named])
        noise = {name: next(mixtures) for name in named}
        coefficients = fit.coefficients.T[camera.present]
        if len(cameras) > 1:
            values = np.concatenate(list(named.values())).T[camera.present]
            coefficients = _own(coefficients, basis, values, pooled(noise))
        courses.append(Course(_principal(coefficients, basis), noise))
    return fit, courses


def _start(cameras: Sequence[Observations], ceiling: int | None) -> np.ndarray:
    """The leading directions that stand out from the noise, as coefficients (rank, columns)."""
    columns = len(cameras[0].values)
    filled = np.hstack(
        [np.where(np.isnan(c.values), c.guess, c.values).reshape(columns, -1) for c in cameras]
    )
    some = filled[:: -(-columns // START_COLUMNS)]
    mean = some.mean(axis=0)
    # The mean is taken out of the product and put back, since float32 would round the rest away.
    rest = some - mean
    along = (rest @ mean).astype(np.float64)
    gram = rest @ rest.T + along + along[:, None] + float(mean @ mean)
    energies, directions = np.linalg.eigh(gram)
    energies, directions = energies[::-1], directions[:, ::-1]
    noise = np.median(energies) * (1 + (len(some) / some.shape[1]) ** 0.5) ** 2
    strong = (energies > ABOVE_NOISE**2 * noise) & (energies > LEAST_EFFECT**2 * some.size)
    ceiling = ceiling or GENEROUS_RANK + 2 * (len(cameras) - 1)
    rank = min(np.count_nonzero(strong), ceiling, columns // FRAMES_PER_COMPONENT)
    return directions[:, : max(rank, 1)].T @ some @ filled.T


def _own(shared: np.ndarray, basis: np.ndarray, values: np.ndarray, noise: Mixture) -> np.ndarray:
    """Each frame's coefficients by this camera alone, so that no other can pull them off."""
    basis = np.asfortranarray(basis, np.float32)
    seen = np.isfinite(values).mean(axis=1) >= LEAST_SEEN
    frames = zip(values, shared, seen, strict=True)
    return np.array(
        [solver.project(basis, v, noise, start) if ok else start for v, start, ok in frames]
    )


def _principal(coefficients: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The same backgrounds' coefficients along this camera's own principal directions."""
    triangle = np.linalg.qr(basis).R
    directions, sizes, _ = np.linalg.svd(coefficients @ triangle.T, full_matrices=False)
    frames = len(coefficients)
    rank = np.count_nonzero(sizes > LEAST_EFFECT * (frames * len(basis)) ** 0.5)
    if not rank:  # a black scene
        return np.ones((frames, 1))
    directions[:, 0] *= np.copysign(1, directions[:, 0].sum())
    return np.ascontiguousarray(directions[:, :rank] * frames**0.5)
