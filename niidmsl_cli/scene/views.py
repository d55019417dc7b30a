"""How frames become the solver's views: one for each camera, or one for each channel."""

from collections.abc import Mapping

import numpy as np

from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.settings import Settings
from niidmsl_cli.solver import Mixture

CHANNEL_NAMES = {1: ("grey",), 3: ("R", "G", "B")}


def split_views(frames: np.ndarray, camera: str, settings: Settings) -> dict[str, np.ndarray]:
    """Matrices (values, frames) by view name, from frames (n, ..., channels). Not a copy."""
    if settings.views == "cameras":
        return {camera: frames.reshape(len(frames), -1).T}
    planes = frames.reshape(len(frames), -1, frames.shape[-1]).T
    return dict(zip(CHANNEL_NAMES[len(planes)], planes, strict=True))


def pooled(noise: Mapping[str, Mixture]) -> Mixture:
    """The noise of a value drawn from any of the views."""
    weights = np.concatenate([mixture.weights for mixture in noise.values()]) / len(noise)
    variances = np.concatenate([mixture.variances for mixture in noise.values()])
    shared = np.concatenate([mixture.shared for mixture in noise.values()])
    order = np.argsort(variances, kind="stable")
    return Mixture(weights[order], variances[order], shared[order])


def typical_variance(noise: Mixture) -> float:
    """That of the component which the median entry belongs to."""
    return float(noise.variances[np.searchsorted(np.cumsum(noise.weights), 0.5)])


def quantisation_step(sample: CameraSample) -> float:
    """On the display scale."""
    low, high = sample.format.levels
    return 255 / (high - low) if sample.pixels.dtype.kind == "u" else 0.0
