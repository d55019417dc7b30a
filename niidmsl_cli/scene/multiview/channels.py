"""A camera whose channels are separate sensors: a model and a separator each, and one result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.channels import composite, tints
from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.scene.types import CameraModel, Separation
lazy from niidmsl_cli.solver import Mixture


@dataclass(frozen=True, eq=False)
class ChannelModels:
    """`channels` is that of the composite."""

    name: str
    views: list[CameraModel]
    levels: list[tuple[float, float]]  # one for each view

    @property
    def width(self) -> int:
        return self.views[0].width

    @property
    def height(self) -> int:
        return self.views[0].height

    @property
    def channels(self) -> int:
        return 3

    @property
    def factor(self) -> int:
        return self.views[0].factor

    @property
    def rank(self) -> int:
        return max(view.rank for view in self.views)

    @property
    def bounds(self) -> list[float]:
        return self.views[0].bounds

    @property
    def noise(self) -> dict[str, Mixture]:
        return {name: one for view in self.views for name, one in view.noise.items()}

    def stills(self, format: Format) -> list[np.ndarray]:
        """Only of the commonest scene, since each channel counts its own."""
        each = [view.stills(one) for view, one in zip(self.views, format.sensors, strict=True)]
        return [composite([stills[0] for stills in each])] if all(each) else []

    def check(self) -> None:
        for view, (low, high) in zip(self.views, self.levels, strict=True):
            view.check()
            if not 0 < high - low < np.inf:
                raise ValueError("impossible levels")
        kinds = {(type(one), one.width, one.height, one.factor) for one in self.views}
        is_grey = all(one.channels == 1 for one in self.views)
        if not (isinstance(self.name, str) and len(self.views) > 1 == len(kinds) and is_grey):
            raise ValueError("the channels do not fit each other")


@dataclass(frozen=True, eq=False)
class Composite:
    """One frame's result in all channels. Its pictures are in the frame's false colours."""

    frame: Frame
    views: Sequence[Separation]
    format: Format
    mask: np.ndarray
    runs: np.ndarray
    coarse_mask: np.ndarray
    scene: int | None

    @property
    def aim(self) -> Pose:
        return self.views[0].aim

    @property
    def noise(self) -> dict[str, Mixture]:
        return {name: one for view in self.views for name, one in view.noise.items()}

    def place_weights(self) -> None:
        """Each of the views has its own."""

    def probability(self) -> np.ndarray:
        return reduce(cv2.max, (view.probability() for view in self.views))

    def difference(self) -> np.ndarray:
        planes = np.concatenate([view.difference() for view in self.views])
        return np.tensordot(tints(len(planes)), planes, 1)

    def coarse_background(self) -> np.ndarray:
        return composite([view.coarse_background() for view in self.views])

    def background(self) -> Picture:
        return self.format.picture(self.background_image())

    def background_image(self) -> np.ndarray:
        return composite([view.background_image() for view in self.views])

    def background_values(self) -> np.ndarray:
        return np.concatenate([view.background_values() for view in self.views])

    def residual(self) -> np.ndarray:
        return reduce(cv2.max, (view.residual() for view in self.views))


def sensors_of(separation: Separation) -> Sequence[Separation]:
    """The result of each of the frame's `sensors`."""
    return separation.views if isinstance(separation, Composite) else [separation]


def sensor_models(model: CameraModel) -> Sequence[CameraModel]:
    return model.views if isinstance(model, ChannelModels) else [model]
