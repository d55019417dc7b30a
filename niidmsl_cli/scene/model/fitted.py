"""What the default method knows about a camera."""

from dataclasses import dataclass, field

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.planes import compose
from niidmsl_cli.masks.noise import PlaceNoise, counts_shape
from niidmsl_cli.scene.model.detail import Detail, shapes
from niidmsl_cli.scene.model.rendering import Rendering
from niidmsl_cli.scene.model.validation import (
    check_arrays,
    check_camera,
    check_factors,
    check_noise,
)
from niidmsl_cli.solver import Mixture

REST_PLANES = 10


@dataclass(frozen=True, eq=False)
class Scene:
    """The NIID-MSL fit of one view under one kind of light."""

    basis: np.ndarray  # (rank, 3, h, w); the first component is the scene under typical light
    coefficients: np.ndarray  # (n, rank), of the fitted frames
    noise: dict[str, Mixture]  # by view, all with the same variances; the last is the objects'
    residual_counts: np.ndarray  # each place's histogram: see masks.noise
    probes: np.ndarray  # flat positions of the pixels that give a frame its coefficients
    detail: Detail = ()  # empty if the frames are at working size
    shakes: bool = False
    bounds: list[float] = field(default_factory=list)
    rests: np.ndarray | None = None  # (REST_PLANES, h, w): what is being absorbed, or has been

    def typical_coefficients(self) -> np.ndarray:
        """Those of the brighter of the usual lights."""
        brightness = self.coefficients[:, 0]
        usual = np.quantile(brightness, 0.75, method="nearest")
        return self.coefficients[np.abs(brightness - usual) <= 0.1 * abs(usual)].mean(axis=0)

    def place_noise(self, earlier: PlaceNoise | None = None) -> PlaceNoise:
        level, views = self.basis[0], list(self.noise.values())
        brightness = float(level[:, ::8, ::8].mean())
        return PlaceNoise(views, self.residual_counts, level.shape[1:], earlier, brightness)

    def typical_rendering(self, format: Format, factor: int) -> Rendering:
        typical = self.typical_coefficients()
        return Rendering(
            compose(self.basis, typical), self.detail, float(typical[0]), factor, format
        )


@dataclass(frozen=True, eq=False)
class SceneLibrary:
    """A camera's scenes, the most seen first. There are none before its first frame."""

    name: str
    width: int
    height: int
    channels: int
    factor: int
    scenes: list[Scene]

    @property
    def rank(self) -> int:
        return len(self.scenes[0].basis) if self.scenes else 0

    @property
    def bounds(self) -> list[float]:
        return self.scenes[0].bounds if self.scenes else []

    @property
    def noise(self) -> dict[str, Mixture]:
        return self.scenes[0].noise if self.scenes else {}

    def stills(self, format: Format) -> list[np.ndarray]:
        return [scene.typical_rendering(format, self.factor).rgb() for scene in self.scenes]

    def check(self) -> None:
        check_camera(self)
        size = -(-self.height // self.factor), -(-self.width // self.factor)
        fine = shapes(self.height, self.width) if self.factor > 1 else []
        for scene in self.scenes:
            rank = len(scene.basis)
            check_noise(scene.noise, scene.bounds, self.channels)
            check_arrays(
                (scene.basis, (rank, 3, *size), np.float32),
                (scene.coefficients, (len(scene.coefficients), rank), np.float64),
                (scene.residual_counts, counts_shape(*size), np.float32),
                (scene.probes, (len(scene.probes),), np.int64),
                *((one, shape, np.int16) for one, shape in zip(scene.detail, fine, strict=True)),
            )
            if scene.rests is not None:
                check_arrays((scene.rests, (REST_PLANES, *size), np.float32))
            if min(len(one.variances) for one in scene.noise.values()) < 2:
                raise ValueError("there is no noise beside the objects' component")
            check_factors(scene.basis, scene.coefficients)
            if len({one.variances.tobytes() for one in scene.noise.values()}) > 1:
                raise ValueError("the views do not share their variances")
            if scene.probes.min() < 0 or scene.probes.max() >= size[0] * size[1]:
                raise ValueError("a probe lies outside the frame")
            if scene.residual_counts.min() < 0:
                raise ValueError("a count is negative")
