"""What the default method knows about one camera. Its fields are what model.npz stores."""

from dataclasses import dataclass

import numpy as np

from niidmsl_cli.masks.noise import PLANES
from niidmsl_cli.media import Format
from niidmsl_cli.scene.detail import Detail, shapes
from niidmsl_cli.scene.types import Tracker
from niidmsl_cli.settings import Settings
from niidmsl_cli.solver import Mixture


@dataclass(frozen=True, eq=False)
class LearntCamera:
    name: str
    width: int
    height: int
    channels: int
    factor: int
    noise: dict[str, Mixture]
    basis: np.ndarray  # (rank, 3, h, w); the first component is the scene under typical light
    coefficients: np.ndarray  # (n, rank), of the sampled frames
    noise_map: np.ndarray  # (7, h, w): see masks.noise
    probes: np.ndarray  # flat positions of the pixels that give a frame its coefficients
    detail: Detail  # empty if factor is 1
    shakes: bool
    exposure: float  # see Sketch

    def __post_init__(self) -> None:
        """Kernels do not check bounds, so arrays from a file must fit each other."""
        if self.factor < 1 or (self.factor > 1 and self.factor % 2) or not 0 < self.exposure <= 1:
            raise ValueError("impossible factor or exposure")
        size = -(-self.height // self.factor), -(-self.width // self.factor)
        rank, frames = max(len(self.basis), 1), max(len(self.coefficients), 1)
        wanted = [
            ((rank, 3, *size), np.float32),
            ((frames, rank), np.float64),
            ((PLANES, *size), np.float32),
            ((max(len(self.probes), 1),), np.int64),
            *((shape, np.int16) for shape in shapes(self.height, self.width) if self.factor > 1),
        ]
        arrays = self.basis, self.coefficients, self.noise_map, self.probes, *self.detail
        if [(array.shape, array.dtype) for array in arrays] != wanted:
            raise ValueError("the arrays do not fit each other")
        if self.probes.min() < 0 or self.probes.max() >= size[0] * size[1]:
            raise ValueError("a probe lies outside the frame")

    def tracker(self, format: Format, settings: Settings, roi: np.ndarray | None) -> Tracker:
        from niidmsl_cli.scene.tracker import AdaptiveTracker

        return AdaptiveTracker(self, format, settings, roi)
