"""The joint NIID-MSL fit, on a few pixels of each camera, with objects as missing entries.

The fit never sees an object, so spare rank has nothing to absorb.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.views import LEAST_SEEN, fit_views, pooled, split_views, with_objects
from niidmsl_cli.solver import Mixture

# Automatic rank is at most this for one camera, and two more for each further one.
MOST_AUTO_RANK = 5
FRAMES_PER_COMPONENT = 8
ITERATIONS = 6
START_COLUMNS = 256
# A component stays if it stands this far above the noise's largest singular value...
ABOVE_NOISE = 2.5
# ...and moves the average pixel by this many grey levels.
LEAST_EFFECT = 1.0
# It must also be spread over this share of a camera's probes, by their participation ratio. A
# cobweb or a slow object is too local for its coefficient to be found again in a new frame.
LEAST_BREADTH = 0.05


@dataclass(frozen=True)
class Observations:
    """One camera's probed values (columns, probes, channels), and a guess where they are NaN."""

    views: Sequence[str]
    values: np.ndarray
    guess: np.ndarray
    present: np.ndarray
    step: float


@dataclass(frozen=True)
class Variation:
    """How one camera's background varies."""

    # (frames present, rank), of unit mean square. The first follows the brightness of the scene.
    coefficients: np.ndarray
    noise: dict[str, Mixture]
    bounds: list[float]


def fit_jointly(cameras: Sequence[Observations], settings: Settings) -> list[Variation]:
    views = [split_views(camera.values, camera.views) for camera in cameras]
    start = _start(cameras, settings.rank)
    fit, parts = fit_views(
        views,
        len(start),
        settings,
        iterations=settings.iterations or ITERATIONS,
        step=min(camera.step for camera in cameras),
        start=start,
    )
    objects = max(int(view.shared.max()) for view in fit.noise) + 1
    variations = []
    for camera, named, (bases, noise) in zip(cameras, views, parts, strict=True):
        basis, coefficients = np.concatenate(bases), fit.coefficients.T[camera.present]
        if len(cameras) > 1:
            values = np.concatenate(list(named.values())).T[camera.present]
            coefficients = _own(coefficients, basis, values, pooled(noise))
        principal = _principal(coefficients, basis)
        variations.append(Variation(principal, with_objects(noise, objects), fit.bounds))
    return variations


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
    ceiling = min(
        ceiling or MOST_AUTO_RANK + 2 * (len(cameras) - 1), columns // FRAMES_PER_COMPONENT
    )
    loadings = directions[:, : max(np.count_nonzero(strong), 1)].T @ some
    squares = np.square(loadings)
    breadth = squares.sum(axis=1) ** 2 / (np.square(squares).sum(axis=1) + 1e-30)
    is_broad = np.append(True, breadth[1:] > LEAST_BREADTH * some.shape[1] / len(cameras))
    return loadings[is_broad][: max(ceiling, 1)] @ filled.T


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
