"""A frame's way through the engine: its scene, evidence and mask, and what is learnt from it."""

from dataclasses import replace

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import to_planes
from niidmsl_cli.imaging.pose import STILL
from niidmsl_cli.imaging.runs import NO_RUNS
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.deferred import Deferred, ready
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.result import FrameResult, Masks
from niidmsl_cli.scene.engine.segmentation import segment
from niidmsl_cli.scene.engine.selection import Selection
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.engine.upkeep import LiveScene
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.fitted import SceneLibrary
from niidmsl_cli.scene.model.rendering import Rendering
from niidmsl_cli.scene.types import Stretch
from niidmsl_cli.scene.views import view_names


class ViewSeparator:
    """`observe` and then `conclude` each frame. The decision between them may heed other views."""

    def __init__(
        self,
        model: SceneLibrary,
        format: Format,
        settings: Settings,
        roi: np.ndarray | None,
        sampled_until: float,
    ) -> None:
        views = tuple(model.noise) or view_names(model.name, model.channels, settings)
        # A refit runs beside the frames, on one thread.
        settings = replace(settings, threads=1)
        self._setup = ViewSetup(format, model.factor, settings, roi, views)
        self._model, self._sampled_until = replace(model, scenes=[]), sampled_until
        self._timeline = Timeline()
        self._selection = Selection(model.scenes, self._setup, self._timeline)
        size = -(-model.height // model.factor), -(-model.width // model.factor)
        self._mask = self._nothing = ready(np.zeros(size, np.uint8))
        self._latest: FrameResult | None = None  # that showed a scene
        # The share of --absorb-after that each frame counts for, if not its time. At 0, a scene
        # learns nothing once it has warmed up.
        self.learning_rate: float | None = None

    @property
    def setup(self) -> ViewSetup:
        return self._setup

    @property
    def stretches(self) -> list[Stretch]:
        return self._timeline.stretches

    @property
    def warnings(self) -> list[str]:
        return self._timeline.warnings(self._model.name, self._setup.settings.aligned)

    def observe(self, frame: Frame) -> Sighting | None:
        if frame.format.levels != self._setup.format.levels:
            self._start_afresh(frame.format.levels)
        return self._selection.observe(frame, self._mask)

    def _start_afresh(self, levels: tuple[float, float]) -> None:
        """The scenes are on a scale that no longer holds."""
        self._setup = replace(self._setup, format=replace(self._setup.format, levels=levels))
        self._selection = Selection([], self._setup, self._timeline)
        self._mask, self._latest = self._nothing, None

    @property
    def is_silent(self) -> bool:
        return self._selection.current is None or self._selection.current.is_silent

    def conclude(
        self, frame: Frame, seen: Sighting | None, probability: Deferred[np.ndarray] | None
    ) -> FrameResult:
        """Make the frame's result from what `observe` gave, and learn from it."""
        scene, timeline = self._selection.current, self._timeline
        if seen is None or scene is None:
            timeline.add(frame.number, None)
            return self._card_result(frame)
        if scene.is_silent:
            timeline.add_undecided(frame.number)
            self._mask = probability = self._nothing
            result = self._result(scene, seen, None, probability)
        else:
            self._selection.drop_cards()
            timeline.add(frame.number, self._number(scene))
            probability = probability or self._nothing
            references = scene.background.small_object_references(seen)
            self._mask = Deferred(segment, seen, probability, references, self._setup)
            result = self._latest = self._result(scene, seen, scene.number, probability)
        is_sampled = frame.time <= self._sampled_until and not scene.is_new
        scene.learn(seen, self._mask, probability, not is_sampled, self.learning_rate)
        return result

    def still(self) -> np.ndarray:
        """The background as it ended; or, if all of it was read ahead, the commonest one."""
        if self._latest and self._latest.frame.time > self._sampled_until:
            return self._latest.background_image()
        format = self._setup.format
        if not (library := self._selection.library):
            return np.zeros((*format.shape, 3), np.uint8)
        commonest = max(library, key=lambda scene: scene.frames)
        return commonest.background.typical_rendering().rgb()

    def model(self) -> SceneLibrary:
        library = sorted(self._selection.library, key=lambda scene: -scene.frames)
        return replace(self._model, scenes=[scene.background.adapted() for scene in library])

    def _number(self, scene: LiveScene) -> int:
        if scene.number is None:
            scene.number = max((one.scene or 0 for one in self.stretches), default=0) + 1
        return scene.number

    def _card_result(self, frame: Frame) -> FrameResult:
        """A card is its own background."""
        setup, latest = self._setup, self._selection.library[0].background
        format, factor = setup.format, setup.factor
        planes = to_planes(frame.pixels(factor), format)
        rendering = Rendering(planes, detail.blank(format) if factor > 1 else (), 1, factor, format)
        masks = ready(Masks(NO_RUNS, self._nothing(), self._nothing(), setup))
        noise = latest.scene.noise, latest.noise
        return FrameResult(frame, None, *noise, masks, rendering, STILL)

    def _result(
        self,
        scene: LiveScene,
        seen: Sighting,
        number: int | None,
        probability: Deferred[np.ndarray],
    ) -> FrameResult:
        rendering = scene.background.render(seen)
        masks = Deferred(_masks, seen, rendering, self._mask, probability, self._setup)
        noise = scene.background.scene.noise, seen.evidence.noise
        return FrameResult(seen.frame, number, *noise, masks, rendering, seen.pose, scene.nudges)


def _masks(
    seen: Sighting,
    rendering: Rendering,
    mask: Deferred[np.ndarray],
    probability: Deferred[np.ndarray],
    setup: ViewSetup,
) -> Masks:
    runs = rendering.full_size_runs(mask(), seen.frame, seen.pose, seen.evidence)
    coarse = seen.pose.mask_to_frame(mask())
    return Masks(runs, coarse, probability(), setup)
