"""Models of format 1, as today's. Each function takes the fields that one of its kinds had."""

from dataclasses import replace
from typing import Any

import numpy as np

from niidmsl_cli.masks.noise import REMEMBERED_RESIDUALS, gaussian_counts
from niidmsl_cli.scene.model.fitted import Scene, SceneLibrary
from niidmsl_cli.scene.model.validation import check_arrays, check_noise
from niidmsl_cli.scene.paper import PaperCamera
from niidmsl_cli.scene.types import Model
from niidmsl_cli.scene.views import with_objects


def model(cameras: list[Any], bounds: list[float], scale: float, levels: Any, **_: Any) -> Model:
    """The rank and the iterations follow from the rest, and the warnings were of that run."""
    with_bounds = [
        replace(camera, bounds=bounds)
        if isinstance(camera, PaperCamera)
        else replace(camera, scenes=[replace(camera.scenes[0], bounds=bounds)])
        for camera in cameras
    ]
    return Model(with_bounds, scale, levels)


def paper_camera(**fields: Any) -> PaperCamera:
    return PaperCamera(**fields, bounds=[])


def scene_library(
    noise: Any,
    basis: np.ndarray,
    coefficients: np.ndarray,
    noise_map: np.ndarray,
    probes: np.ndarray,
    detail: Any,
    shakes: bool,
    exposure: float,
    **camera: Any,
) -> SceneLibrary:
    """It had one scene, with a Gaussian at each pixel whose first three planes are variances."""
    check_arrays((noise_map, (7, *basis.shape[2:]), np.float32))
    check_noise(noise, [], camera["channels"])
    if noise_map[:3].min() < 0:
        raise ValueError("a variance is negative")
    counts = gaussian_counts(
        np.sqrt(noise_map[:3]), min(4 * len(coefficients), REMEMBERED_RESIDUALS)
    )
    noise = with_objects(noise, max(int(view.shared.max()) for view in noise.values()) + 1)
    scene = Scene(basis, coefficients, noise, counts, probes, detail, shakes)
    return SceneLibrary(**camera, scenes=[scene])
