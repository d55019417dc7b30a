"""A frame's way through the engine: its scene, evidence and mask, and what is learnt from it."""

from dataclasses import replace

import numpy as np

from niidmsl_cli.masks import decision
from niidmsl_cli.masks.flicker import FlickerFilter
from niidmsl_cli.media import Format, Frame
from niidmsl_cli.scene import detail, registration
from niidmsl_cli.scene.backdrop import Backdrop
from niidmsl_cli.scene.engine.background import Background, Observation
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.engine.result import FrameResult
from niidmsl_cli.scene.engine.selection import Selection
from niidmsl_cli.scene.fitted import SceneLibrary
from niidmsl_cli.scene.planes import to_image, to_planes
from niidmsl_cli.scene.types import Stretch
from niidmsl_cli.scene.views import view_names
from niidmsl_cli.settings import Settings


class SceneSeparator:
    def __init__(
        self,
        model: SceneLibrary,
        format: Format,
        settings: Settings,
        roi: np.ndarray | None,
        foreseen: float,
    ) -> None:
        views = tuple(model.noise) or view_names(model.name, model.channels, settings)
        # A refit runs beside the frames, on one thread.
        self._camera = Camera(format, model.factor, replace(settings, threads=1), roi, views)
        self._model, self._foreseen = model, foreseen
        self._selection = Selection(model.scenes, self._camera)
        self._foreseen_scenes = set(self._selection.library)
        size = -(-model.height // model.factor), -(-model.width // model.factor)
        self._mask = self._nothing = np.zeros(size, np.uint8)
        self._flicker = FlickerFilter()
        self._latest: FrameResult | None = None  # that showed a scene

    @property
    def camera(self) -> Camera:
        return self._camera

    @property
    def stretches(self) -> list[Stretch]:
        return self._selection.timeline.stretches

    @property
    def warnings(self) -> list[str]:
        found = self._selection.timeline.warnings(self._model.name)
        if self._camera.settings.aligned:
            return [one.replace("masks there are empty", "other views decide") for one in found]
        return found

    def separate(self, frame: Frame) -> FrameResult:
        seen = self.observe(frame)
        views = [] if seen is None or self.is_warming_up else [seen.evidence]
        sensitivity = self._camera.settings.sensitivity
        return self.conclude(
            frame, seen, decision.probability(views, sensitivity) if views else None
        )

    def observe(self, frame: Frame) -> Observation | None:
        return self._selection.observe(frame, self._mask)

    @property
    def is_warming_up(self) -> bool:
        return self._selection.current is None or self._selection.current.is_warming_up

    def conclude(
        self, frame: Frame, seen: Observation | None, probability: np.ndarray | None
    ) -> FrameResult:
        """Make the frame's result from what `observe` gave, and learn from it."""
        scene, timeline = self._selection.current, self._selection.timeline
        if seen is None or scene is None:
            timeline.add(frame.number, None)
            return self._card_result(frame)
        if scene.is_warming_up:
            timeline.add_undecided(frame.number)
            self._mask = probability = self._nothing
            result = self._result(scene, seen, None, probability)
        else:
            self._selection.drop_cards()
            timeline.add(frame.number, self._number(scene))
            probability = self._nothing if probability is None else probability
            found = scene.add_specks(decision.mask_of(probability), seen)
            self._mask = self._flicker.steady(found, seen.evidence)
            if self._camera.region is not None:
                self._mask = self._mask & self._camera.region
            result = self._latest = self._result(scene, seen, scene.number, probability, self._mask)
        is_foreseen = frame.time <= self._foreseen and scene in self._foreseen_scenes
        scene.learn(seen, self._mask, probability, refits=not is_foreseen)
        return result

    def still(self) -> np.ndarray:
        """The background as it ended; or, if all of it was read ahead, the commonest one."""
        if self._latest and self._latest.frame.time > self._foreseen:
            return self._latest.background_image()
        format = self._camera.format
        stills = replace(self._model, scenes=self.model().scenes[:1]).stills(format)
        return stills[0] if stills else np.zeros((format.height, format.width, 3), np.uint8)

    def model(self) -> SceneLibrary:
        library = sorted(self._selection.library, key=lambda scene: -scene.frames)
        return replace(self._model, scenes=[scene.snapshot() for scene in library])

    def _number(self, scene: Background) -> int:
        if scene.number is None:
            scene.number = max((one.scene or 0 for one in self.stretches), default=0) + 1
        return scene.number

    def _card_result(self, frame: Frame) -> FrameResult:
        """A card is its own background."""
        format, factor, latest = (
            self._camera.format,
            self._camera.factor,
            self._selection.library[0],
        )
        planes = to_planes(frame.pixels(factor), format)
        image = to_image(planes)
        backdrop = Backdrop(image, detail.blank(format) if factor > 1 else (), 1, factor, format)
        mask, empty = np.zeros((format.height, format.width), np.uint8), self._nothing
        noise = latest.scene.noise, latest.noise
        return FrameResult(
            frame, mask, empty, None, *noise, empty, backdrop, registration.STILL, planes
        )

    def _result(
        self,
        scene: Background,
        seen: Observation,
        number: int | None,
        probability: np.ndarray,
        coarse: np.ndarray | None = None,
    ) -> FrameResult:
        camera, backdrop, motion = self._camera, scene.backdrop(seen), seen.motion
        coarse = self._nothing if coarse is None else coarse
        mask = backdrop.full_mask(coarse, seen.frame, motion)
        coarse = mask if camera.factor == 1 else registration.unregistered_mask(coarse, motion)
        if camera.roi is not None:
            mask, coarse = mask & camera.roi, coarse & camera.region
            probability = probability & camera.region
        noise = scene.scene.noise, seen.evidence.noise
        frame, planes = seen.frame, seen.evidence.background
        return FrameResult(
            frame, mask, coarse, number, *noise, probability, backdrop, motion, planes
        )
