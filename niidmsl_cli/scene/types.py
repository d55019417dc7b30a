"""What the pipeline and a background method exchange.

Shapes: (H, W) is a camera's frame size and (h, w) its working size, `factor` times smaller.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.pose import Pose
lazy from niidmsl_cli.solver import Mixture


@dataclass
class CameraSample:
    """The frames that one camera contributes to a fit.

    Its n columns are the same instants for all cameras, in time order.
    """

    name: str
    format: Format
    factor: int
    numbers: np.ndarray  # (n,) int64
    pixels: np.ndarray  # (n, h, w, channels) at the input's depth; ignore where not present
    present: np.ndarray  # (n,) bool: False where this camera has no frame
    pictures: dict[int, Picture] = field(default_factory=dict)  # a few columns, if factor > 1
    roi: np.ndarray | None = None  # (H, W) uint8
    empty: CameraSample | None = None  # footage of the empty scene
    # If the channels are separate sensors, their samples hold the pixels and the pictures.
    views: list[CameraSample] = field(default_factory=list)


@dataclass
class Stretch:
    """Consecutive frames that show one scene, or that have no usable picture."""

    first_frame: int
    last_frame: int
    scene: int | None  # numbered from 1 as they first appear

    @property
    def usable(self) -> bool:
        return self.scene is not None


class Separation(Protocol):
    """One frame's result. It never changes, so it may be used later, on another thread."""

    @property
    def frame(self) -> Frame: ...

    @property
    def mask(self) -> np.ndarray:
        """(H, W) uint8, 0 or 255."""

    @property
    def runs(self) -> np.ndarray:
        """The same as `imaging.runs`, which is quicker for a large frame."""

    @property
    def coarse_mask(self) -> np.ndarray:
        """(h, w) uint8, 0 or 255."""

    @property
    def scene(self) -> int | None:
        """The number of the scene that the frame shows; None if its mask says nothing."""

    @property
    def aim(self) -> Pose:
        """Where the camera points, relative to when that scene first showed."""

    @property
    def noise(self) -> dict[str, Mixture]:
        """The components that judged this frame, by view; see `CameraModel.noise`."""

    def place_weights(self) -> np.ndarray | None:
        """(channels, components, h / 2, w / 2): their weights at each place, if those differ."""

    def probability(self) -> np.ndarray:
        """(H, W) uint8 from 0 to 255, above 127 exactly where the mask is on."""

    def difference(self) -> np.ndarray:
        """(channels, h, w) float32: frame - background on the 0-255 display scale."""

    def coarse_background(self) -> np.ndarray:
        """(h, w, 3) uint8 RGB. Frames with the same background may share the array."""

    def background(self) -> Picture:
        """At full size."""

    def background_image(self) -> np.ndarray:
        """The same as (H, W, 3) uint8 RGB."""

    def background_values(self) -> np.ndarray:
        """(channels, H, W) float32 in the input's units; a plane for each channel of a stack."""

    def residual(self) -> np.ndarray:
        """(H, W) uint8: the largest |frame - background| over the channels."""


class CameraModel(Protocol):
    """What is known about one camera. The figures of the fit are those of its first scene."""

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
    def rank(self) -> int: ...

    @property
    def bounds(self) -> list[float]:
        """The variational bound at each iteration."""

    @property
    def noise(self) -> dict[str, Mixture]:
        """By view name (the camera's, or R, G and B), on the 0-255 display scale."""

    def stills(self, format: Format) -> list[np.ndarray]:
        """(H, W, 3) uint8: a typical background of each scene."""

    def check(self) -> None:
        """Raise ValueError unless kernels, which do not check bounds, can use the arrays."""


class Separator(Protocol):
    """Separates one camera's frames in order, on one thread at a time."""

    @property
    def warnings(self) -> list[str]: ...

    @property
    def stretches(self) -> list[Stretch]: ...

    def separate(self, frame: Frame) -> Separation: ...

    def still(self) -> np.ndarray:
        """(H, W, 3) uint8: the one clean background."""

    def model(self) -> CameraModel:
        """As it has adapted so far. It holds until the next frame is separated."""


@dataclass(frozen=True)
class Model:
    """What model.npz holds: the cameras, and how their footage was read."""

    cameras: Sequence[CameraModel]
    scale: float
    levels: list[tuple[float, float]]  # one for each camera
    network: str = ""  # the digest of the weights that made it, if that is known
