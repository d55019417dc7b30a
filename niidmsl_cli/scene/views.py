"""How frames become the solver's views, one for each camera or channel, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.solver import Mixture

CHANNEL_NAMES = {1: ("grey",), 3: ("R", "G", "B")}
# The fit never sees an object, so objects get a component of their own, about as wide as the
# differences between the colours of any two pictures.
OBJECT_VARIANCE = 64.0**2
# The weight in a view of a component that the fit did not give it.
UNUSED_WEIGHT = 1e-3
# A frame needs this share of its probed values in view to have coefficients of its own.
LEAST_SEEN = 0.1

Views = dict[str, np.ndarray]


def view_names(camera: str, channels: int, settings: Settings) -> tuple[str, ...]:
    return (camera,) if settings.views == "cameras" else CHANNEL_NAMES[channels]


def split_views(frames: np.ndarray, names: Sequence[str]) -> Views:
    """Matrices (values, frames) by view name, from frames (n, ..., channels). Not a copy."""
    return dict(zip(names, frames.reshape(len(frames), -1, len(names)).T, strict=True))


def fit_views(
    cameras: Sequence[Views], rank: int, settings: Settings, **options: Any
) -> tuple[solver.Fit, list[tuple[list[np.ndarray], dict[str, Mixture]]]]:
    """One fit of all the cameras' views, and each camera's bases and noise."""
    views = [view for named in cameras for view in named.values()]
    fit = solver.fit(
        views, rank, noise=settings.noise, seed=settings.seed, threads=settings.threads, **options
    )
    bases, mixtures = iter(fit.bases), iter(fit.noise)
    return fit, [
        ([next(bases) for _ in named], {name: next(mixtures) for name in named})
        for named in cameras
    ]


def pooled(noise: Mapping[str, Mixture]) -> Mixture:
    """The noise of a value drawn from any of the views, with each shared component once."""
    views = list(noise.values())
    shared, first, which = np.unique(
        np.concatenate([view.shared for view in views]), return_index=True, return_inverse=True
    )
    weights = np.bincount(which, np.concatenate([view.weights for view in views])) / len(views)
    variances = np.concatenate([view.variances for view in views])[first]
    order = np.argsort(variances, kind="stable")
    return Mixture(weights[order], variances[order], shared[order])


def with_objects(noise: Mapping[str, Mixture], number: int) -> dict[str, Mixture]:
    """Give every view all of the camera's components, and last the objects' under this number."""
    everyone = pooled(noise)
    shared = np.append(everyone.shared, number)
    variances = np.append(np.minimum(everyone.variances, OBJECT_VARIANCE / 2), OBJECT_VARIANCE)
    result = {}
    for name, view in noise.items():
        weights = np.maximum((shared[:, None] == view.shared) @ view.weights, UNUSED_WEIGHT)
        result[name] = Mixture(weights / weights.sum(), variances, shared)
    return result


def unfitted_noise(names: Sequence[str]) -> dict[str, Mixture]:
    """Variances of every size, for a scene that has not been fitted yet."""
    variances = OBJECT_VARIANCE / 6.0 ** np.arange(5, 0, -1)
    ladder = Mixture(np.full(5, 0.2), variances, np.arange(5))
    return with_objects(dict.fromkeys(names, ladder), 5)


def quantisation_step(sample: CameraSample) -> float:
    """On the display scale."""
    return sample.format.display_gain if sample.pixels.dtype.kind == "u" else 0.0
