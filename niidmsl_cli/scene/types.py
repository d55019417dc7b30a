"""What the pipeline and a background method exchange.

Shapes: (H, W) is a camera's frame size and (h, w) its working size, `factor` times smaller.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from niidmsl_cli.media import Format, Frame, Picture
from niidmsl_cli.settings import Settings

if TYPE_CHECKING:  # the sample is read while the solver is still being imported
    from niidmsl_cli.solver import Mixture


@dataclass
class CameraSample:
    """The frames that one camera contributes to the fit.

    Its n columns are the same instants for all cameras, spread evenly and ascending.
    """

    name: str
    format: Format
    factor: int
    numbers: np.ndarray  # (n,) int64
    times: np.ndarray  # (n,) float64, on this camera's own clock
    pixels: np.ndarray  # (n, h, w, channels) at the input's depth; ignore where not present
    present: np.ndarray  # (n,) bool: False where this camera has no frame
    pictures: dict[int, Picture] = field(default_factory=dict)  # a few columns, if factor > 1
    roi: np.ndarray | None = None  # (H, W) uint8
    empty: "CameraSample | None" = None  # footage of the empty scene


class Separation(Protocol):
    """One frame's result. It never changes, so it may be used later, on another thread."""

    @property
    def frame(self) -> Frame: ...

    @property
    def mask(self) -> np.ndarray:
        """(H, W) uint8, 0 or 255."""

    @property
    def coarse_mask(self) -> np.ndarray:
        """(h, w) uint8, 0 or 255."""

    def difference(self) -> np.ndarray:
        """(channels, h, w) float32: frame - background on the 0-255 display scale."""

    def background(self) -> Picture:
        """At full size."""

    def residual(self) -> np.ndarray:
        """(H, W) uint8: the largest |frame - background| over the channels."""


class Tracker(Protocol):
    """Separates one camera's frames in order, on one thread at a time."""

    @property
    def warnings(self) -> list[str]: ...

    def separate(self, frame: Frame) -> Separation: ...

    def still(self) -> np.ndarray:
        """(H, W, 3) uint8: the one clean background."""


class CameraModel(Protocol):
    """What was learnt about one camera."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def channels(self) -> int: ...

    @property
    def factor(self) -> int: ...

    @property
    def noise(self) -> dict[str, "Mixture"]:
        """By view name (the camera's, or R, G and B), on the 0-255 display scale."""

    def tracker(self, format: Format, settings: Settings, roi: np.ndarray | None) -> Tracker: ...


@dataclass
class Scene:
    """The result of one joint fit."""

    cameras: Sequence[CameraModel]
    rank: int
    iterations: int
    bounds: list[float]
    warnings: list[str] = field(default_factory=list)
    # How the footage was read, which new footage must match. The pipeline fills these in.
    scale: float = 1.0
    levels: list[tuple[float, float]] = field(default_factory=list)  # one for each camera
