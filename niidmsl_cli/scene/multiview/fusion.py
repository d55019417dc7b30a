"""One mask from several views of the same pixels: a stack's channels, or aligned cameras."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import cast

import cv2
import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.channels import composite
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.background import Observation
from niidmsl_cli.scene.engine.result import FrameResult
from niidmsl_cli.scene.engine.separator import SceneSeparator
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.multiview.channels import ChannelModels, Composite
from niidmsl_cli.scene.multiview.consensus import Consensus
from niidmsl_cli.scene.types import Separation, Separator, Stretch


class ChannelSeparator:
    def __init__(
        self, model: ChannelModels, format: Format, views: Sequence[Separator], sensitivity: float
    ) -> None:
        self.views = views
        self._consensus = Consensus(sensitivity)
        self._model, self._format = model, format
        self._timeline = Timeline()
        self._numbers: dict[tuple[int, int], int] = {}  # by a view's index and its scene
        self._lead = 0  # the view whose scenes count, for as long as it has a picture

    @property
    def stretches(self) -> list[Stretch]:
        return self._timeline.stretches

    @property
    def warnings(self) -> list[str]:
        return [warning for view in self.views for warning in view.warnings]

    def separate(self, frame: Frame) -> Separation:
        if isinstance(self.views[0], SceneSeparator):
            return AlignedSeparator([self], self._consensus).separate({0: frame})[0]
        # The published method: a pixel is foreground if it is so in any view.
        pairs = zip(self.views, frame.sensors, strict=True)
        return self.joined(frame, [view.separate(channel) for view, channel in pairs])

    def joined(self, frame: Frame, results: Sequence[Separation]) -> Composite:
        """The frame's result from those of its channels."""
        self._format = frame.format  # a stream's levels may change
        number = self._number([result.scene for result in results])
        if number is None and any(getattr(view, "is_warming_up", False) for view in self.views):
            self._timeline.add_undecided(frame.number)
        else:
            self._timeline.add(frame.number, number)
        mask = _union([result.mask for result in results])
        coarse = _union([result.coarse_mask for result in results])
        return Composite(frame, results, self._format, mask, find_runs(mask), coarse, number)

    def still(self) -> np.ndarray:
        return composite([view.still() for view in self.views])

    def model(self) -> ChannelModels:
        levels = [sensor.levels for sensor in self._format.sensors]
        return replace(self._model, views=[view.model() for view in self.views], levels=levels)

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

    def __init__(self, cameras: Sequence[Separator], consensus: Consensus) -> None:
        self._cameras, self._consensus = cameras, consensus
        each = (one.views if isinstance(one, ChannelSeparator) else [one] for one in cameras)
        numbers = count()
        self._views = [{next(numbers): cast(SceneSeparator, one) for one in own} for own in each]

    def separate(self, frames: Mapping[int, Frame]) -> dict[int, Separation]:
        """One instant's frames, by the camera's index. Their results all have the same mask."""
        views = {key: view for index in frames for key, view in self._views[index].items()}
        sensors = [sensor for frame in frames.values() for sensor in frame.sensors]
        results = iter(_fused(views, sensors, self._consensus))
        return {
            index: camera.joined(frame, [next(results) for _ in camera.views])
            if isinstance(camera := self._cameras[index], ChannelSeparator)
            else next(results)
            for index, frame in frames.items()
        }


def _fused(
    keyed: Mapping[int, SceneSeparator], frames: Sequence[Frame], consensus: Consensus
) -> list[FrameResult]:
    """A view with a blank screen, or one that is still learning its noise, has no say."""
    keys, views = list(keyed), list(keyed.values())
    seen = [view.observe(frame) for view, frame in zip(views, frames, strict=True)]
    evidence = {
        index: _in_frame(one)
        for index, one in enumerate(seen)
        if one and not views[index].is_warming_up
    }
    if not evidence:
        return [
            view.conclude(frame, one, None)
            for view, frame, one in zip(views, frames, seen, strict=True)
        ]
    camera = views[0].camera
    probability = consensus.probability({keys[index]: one for index, one in evidence.items()})
    results = [
        view.conclude(
            frame, one, Deferred(registration.registered, probability, one.motion) if one else None
        )
        for view, frame, one in zip(views, frames, seen, strict=True)
    ]
    coarse = _union([results[index].coarse_mask for index in evidence])
    mask = coarse
    if camera.factor > 1:
        outlines = [results[index].mask for index in evidence]
        mask = _sharpest(outlines, list(evidence.values()), probability, camera.factor)
    runs = find_runs(mask)
    return [
        result.with_masks(runs, coarse, probability, view.camera)
        for view, result in zip(views, results, strict=True)
    ]


def _in_frame(seen: Observation) -> Evidence:
    """In the frame's coordinates. Each view's scene has its own, once the camera has moved."""
    evidence, motion = seen.evidence, seen.motion
    if motion is registration.STILL:
        return evidence

    def moved(planes: np.ndarray, scale: float = 1) -> np.ndarray:
        # Whole pixels: interpolation would smooth the noise that the residual is judged by.
        matrix, size = motion * [1, 1, scale], planes.shape[:-3:-1]
        warped = [
            cv2.warpAffine(one, matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
            for one in planes.reshape(-1, *planes.shape[-2:])
        ]
        return np.reshape(warped, planes.shape)

    noise = copy.copy(evidence.noise)
    noise.deviation, noise.weights = moved(noise.deviation), moved(noise.weights, 0.5)
    return Evidence(
        moved(evidence.frame), moved(evidence.background), noise, moved(evidence.previous)
    )


def _sharpest(
    masks: Sequence[np.ndarray], evidence: Sequence[Evidence], probability: np.ndarray, factor: int
) -> np.ndarray:
    """Each stretch of an outline from the view that shows it best, and all small objects."""
    union = _union(masks)
    if not cv2.hasNonZero(union):
        return union
    height, width = union.shape

    def enlarged(coarse: np.ndarray) -> np.ndarray:
        large = cv2.resize(coarse, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
        return large[:height, :width]

    best = np.argmax([cv2.blur(one.excess, (3, 3)) for one in evidence], axis=0)
    near, result = dilated(decision.mask_of(probability)), union.copy()
    for index, mask in enumerate(masks):
        cv2.copyTo(mask, enlarged(near * (best == index)), result)
    return result


def _union(masks: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(cv2.max, masks)
