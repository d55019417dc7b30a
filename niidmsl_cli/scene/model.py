"""What the default method knows about one camera. Its fields are what model.npz stores."""

from dataclasses import dataclass

import numpy as np

from niidmsl_cli.media import Format
from niidmsl_cli.scene.detail import Detail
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

    def tracker(self, format: Format, settings: Settings, roi: np.ndarray | None) -> Tracker:
        from niidmsl_cli.scene.tracker import AdaptiveTracker

        return AdaptiveTracker(self, format, settings, roi)
