"""Separators for a camera and for aligned cameras. Either is a group of views of the same pixels.

A plain camera is a group of one view, and a stack has a view for each channel.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import cast

import numpy as np

from niidmsl_cli.imaging.channels import composite
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.engine.separator import ViewSeparator
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.multiview.channels import ChannelModels, Composite
from niidmsl_cli.scene.multiview.consensus import Consensus
from niidmsl_cli.scene.multiview.fusion import separate_views, union
from niidmsl_cli.scene.types import CameraModel, Separation, Separator, Stretch


class CameraSeparator:
    """A camera with one view."""

    def __init__(self, views: Sequence[ViewSeparator | Separator], settings: Settings) -> None:
        """The published method's views are separators by themselves."""
        self._views = views
        self.adaptive_views = [view for view in views if isinstance(view, ViewSeparator)]
        self._consensus = Consensus(settings)

    @property
    def stretches(self) -> list[Stretch]:
        return self._views[0].stretches

    @property
    def warnings(self) -> list[str]:
        return [warning for view in self._views for warning in view.warnings]

    def separate(self, frame: Frame) -> Separation:
        if views := dict(enumerate(self.adaptive_views)):
            return self.joined(frame, separate_views(views, frame.sensors, self._consensus))
        pairs = zip(cast(list[Separator], self._views), frame.sensors, strict=True)
        return self.joined(frame, [view.separate(sensor) for view, sensor in pairs])

    def joined(self, frame: Frame, results: Sequence[Separation]) -> Separation:
        """The frame's result from those of its views."""
        return results[0]

    def still(self) -> np.ndarray:
        return self._views[0].still()

    def model(self) -> CameraModel:
        return self._views[0].model()


class ChannelSeparator(CameraSeparator):
    """A camera whose channels are separate sensors."""

    def __init__(
        self,
        views: Sequence[ViewSeparator | Separator],
        settings: Settings,
        model: ChannelModels,
        format: Format,
    ) -> None:
        super().__init__(views, settings)
        self._model, self._format = replace(model, views=[]), format
        self._timeline = Timeline()
        self._numbers: dict[tuple[int, int], int] = {}  # by a view's index and its scene
        self._lead = 0  # the view whose scenes count, for as long as it has a picture

    @property
    def stretches(self) -> list[Stretch]:
        return self._timeline.stretches

    def joined(self, frame: Frame, results: Sequence[Separation]) -> Composite:
        self._format = frame.format  # a stream's levels may change
        number = self._number([result.scene for result in results])
        if number is None and any(view.is_silent for view in self.adaptive_views):
            self._timeline.add_undecided(frame.number)
        else:
            self._timeline.add(frame.number, number)
        mask = union([result.mask for result in results])
        coarse = union([result.coarse_mask for result in results])
        return Composite(frame, results, self._format, mask, find_runs(mask), coarse, number)

    def still(self) -> np.ndarray:
        return composite([view.still() for view in self._views])

    def model(self) -> ChannelModels:
        levels = [sensor.levels for sensor in self._format.sensors]
        return replace(self._model, views=[view.model() for view in self._views], levels=levels)

    def _number(self, scenes: Sequence[int | None]) -> int | None:
        """The scene's number. Another view that takes the lead continues the present scene."""
        shown = {view: scene for view, scene in enumerate(scenes) if scene is not None}
        if not shown:
            return None
        known = [view for view in (self._lead, *shown) if view in shown]
        self._lead = known[0]
        new = max(self._numbers.values(), default=0) + 1
        number = self._numbers.setdefault((self._lead, shown[self._lead]), new)
        for key in shown.items():
            self._numbers.setdefault(key, number)
        return number


class AlignedSeparator:
    """Separates cameras that see the same pixels, in step."""

    def __init__(self, cameras: Sequence[CameraSeparator], consensus: Consensus) -> None:
        self._cameras, self.consensus = cameras, consensus
        keys = count()
        self._views = [{next(keys): view for view in one.adaptive_views} for one in cameras]

    def separate(self, frames: Mapping[int, Frame]) -> dict[int, Separation]:
        """One instant's frames, by the camera's index. Their results all have the same mask."""
        views = {key: view for index in frames for key, view in self._views[index].items()}
        sensors = [sensor for frame in frames.values() for sensor in frame.sensors]
        results = iter(separate_views(views, sensors, self.consensus))
        return {
            index: self._cameras[index].joined(frame, [next(results) for _ in frame.sensors])
            for index, frame in frames.items()
        }
