"""Checks on what a model file holds. Each raises ValueError or TypeError."""

from collections.abc import Mapping, Sequence

import numpy as np

from niidmsl_cli.scene.types import CameraModel
from niidmsl_cli.solver import Mixture

# No fit of grey levels gives more, and the square of this still fits in float32.
_LARGEST = 1e15


def check_camera(camera: CameraModel) -> None:
    sizes = camera.width, camera.height, camera.channels, camera.factor
    if not isinstance(camera.name, str) or any(type(size) is not int or size < 1 for size in sizes):
        raise ValueError("impossible name or size")
    if camera.channels not in (1, 3) or (camera.factor > 1 and camera.factor % 2):
        raise ValueError("impossible channels or factor")


def check_arrays(*arrays: tuple[np.ndarray, tuple[int, ...], type]) -> None:
    """Each array with the shape and the type that it must have."""
    for array, shape, kind in arrays:
        if not isinstance(array, np.ndarray) or (array.shape, array.dtype) != (shape, kind):
            raise ValueError("the arrays do not fit each other")
        if not (array.flags.c_contiguous and np.abs(array).max() < _LARGEST):
            raise ValueError("an array holds impossible numbers")


def check_factors(basis: np.ndarray, coefficients: np.ndarray) -> None:
    if basis.any() and not coefficients.any():
        raise ValueError("no frame shows the background")


def check_noise(noise: Mapping[str, Mixture], bounds: Sequence[float], channels: int) -> None:
    if len(noise) not in (1, channels) or not all(isinstance(one, float) for one in bounds):
        raise ValueError("impossible views or bounds")
    for mixture in noise.values():
        shape = (len(mixture.weights),)
        check_arrays(
            (mixture.weights, shape, np.float64),
            (mixture.variances, shape, np.float64),
            (mixture.shared, shape, np.int64),
        )
        if min(mixture.weights.min(), mixture.variances.min()) <= 0:
            raise ValueError("a weight or a variance is not positive")
