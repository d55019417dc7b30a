"""One scene's background, kept in step with the frames that show it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import CLIPPED, compose, to_planes
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import BLUR_REACH, Evidence
from niidmsl_cli.masks.noise import count_residuals, forget_oldest
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.engine.adaptation.absorption import Absorption
from niidmsl_cli.scene.engine.adaptation.drift import follow_drift, per_unit_gain
from niidmsl_cli.scene.engine.adaptation.fine_detail import FineDetail
from niidmsl_cli.scene.engine.adaptation.refitting import Refit, Refitter
from niidmsl_cli.scene.engine.camera import Camera
from niidmsl_cli.scene.engine.coefficients import Probes
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.model.rendering import Rendering
from niidmsl_cli.scene.recognition import EDGE, FEW, LIGHT_RANGE, MANY
from niidmsl_cli.scene.recorded_time import longest_step

# The background is composed again once it is this many grey levels off, on average.
STALE = 0.3
# It adapts every so many frames, and the weights of the noise every so many of those updates.
FRAMES_PER_UPDATE, UPDATES_PER_WEIGHTS = 8, 8


@dataclass(frozen=True)
class Observation:
    """A frame beside one scene's background. Making it teaches the scene nothing."""

    frame: Frame
    motion: np.ndarray
    coefficients: np.ndarray
    evidence: Evidence

    @property
    def gain(self) -> float:
        return float(self.coefficients[0])


def _is_near(gain: float, dimmest: float, brightest: float, times: float) -> bool:
    """The ends count, because a black picture's gain may be exactly 0."""
    return dimmest / times <= gain <= brightest * times


class Background:
    def __init__(
        self,
        scene: Scene,
        camera: Camera,
        is_new: bool = False,
        kept: np.ndarray | None = None,
        warm_up: int = 0,
    ) -> None:
        """A new scene is only a picture so far. `kept` is where that lies behind an object."""
        self._camera, self._kept, self.is_new = camera, kept, is_new
        self._composed: tuple[np.ndarray, np.ndarray] | None = None  # coefficients, background
        self._rendering: Rendering | None = None
        self._take(scene)
        shape = self.shape = scene.basis.shape[2:]
        rest = camera.settings.absorb_after or camera.settings.usual_rest(camera.format.rate)
        self._absorption, self._rest = Absorption(shape, rest), rest
        self._refitter = Refitter(camera, is_new=warm_up > 0)
        self._detail = FineDetail(scene.detail, camera, shape, is_new)
        self._hidden = np.zeros(shape, np.uint8)  # the latest mask that was asked for
        self._previous: np.ndarray | None = None  # the latest residual
        self._time: float | None = None
        self._gain: float | None = None  # of the latest frame
        self._seconds = 0.0  # since the last update
        self._step = float(1 / camera.format.rate)  # the seconds that the latest frame counted for
        self._warm_up = warm_up
        self.frames = 0  # that it has learnt from
        self.number: int | None = None  # once it has been reported

    @property
    def is_warming_up(self) -> bool:
        return self.frames < self._warm_up

    @property
    def is_provisional(self) -> bool:
        """No frame has been separated by it yet, so it may still prove a flash or part of a pan."""
        return 0 < self._warm_up >= self.frames

    def suits_light(self, seen: Observation) -> bool:
        """Whether some of the fitted frames were about this bright, and no flash begins or ends."""
        before = self._gain or self._typical
        is_flash = not _is_near(seen.gain, before, before, 1 + MANY)
        if is_flash:  # the coefficients follow any other jump
            clipped = int(np.count_nonzero(seen.evidence.frame > CLIPPED))
            is_flash = abs(clipped - len(self._clipped)) > FEW * seen.evidence.frame.size
        return _is_near(seen.gain, self._dimmest, self._brightest, LIGHT_RANGE) and not is_flash

    def adapted(self) -> Scene:
        """The scene as it has adapted. Its arrays change with the next frame."""
        return replace(self.scene, detail=self._detail.planes)

    def typical_image(self) -> np.ndarray:
        return self.adapted().typical_rendering(self._camera.format, self._camera.factor).image

    def pause(self, scenes: int) -> None:
        """Another of so many scenes shows, so nothing of the latest frame holds for the next."""
        self._hidden, self._previous, self._time = np.zeros_like(self._hidden), None, None
        self._gain = None
        self._refitter.thin(scenes)
        self._detail.release()
        self._composed = self._rendering = None

    def observe(self, frame: Frame, motion: np.ndarray) -> Observation:
        camera = self._camera
        pixels = registration.registered(frame.pixels(camera.factor), motion)
        planes = to_planes(pixels, camera.format)
        found = self._probes.coefficients(planes, self._hidden)
        if not self._composed or np.linalg.norm((found - self._composed[0]) * self._sizes) > STALE:
            self._composed = found, compose(self.scene.basis, found)
        found, background = self._composed
        background = self._absorption.uncover(planes, background, float(found[0]))
        if len(self._clipped) and found[0] < (1 - EDGE) * self._dimmest:
            # What was always clipped is only known to be at least this bright.
            background, places = background.copy(), self._clipped
            background.flat[places] = np.maximum(background.flat[places], planes.flat[places])
        if motion is not registration.STILL:
            np.copyto(planes, background, where=registration.unseen(motion, planes.shape[1:]))
        evidence = Evidence(planes, background, self.noise, self._previous, camera.region)
        return Observation(frame, motion, found, evidence)

    def render(self, seen: Observation) -> Rendering:
        """Frames that have the same background share one, and its pictures."""
        planes, camera = seen.evidence.background, self._camera
        if not self._rendering or self._rendering.planes is not planes:
            detail = self._detail.planes
            self._rendering = Rendering(planes, detail, seen.gain, camera.factor, camera.format)
        return self._rendering

    def small_object_references(
        self, seen: Observation
    ) -> tuple[Deferred[np.ndarray], Deferred[np.ndarray]] | None:
        """At half size: the background's luma, and the contrast that such an object needs."""
        if self._camera.factor == 1 or seen.motion is not registration.STILL:
            return None
        return self._detail.half_luma(self.render(seen)), self._detail.limits(self.noise)

    @property
    def is_due(self) -> bool:
        """Whether the background adapts to the next frame that it learns from."""
        return self.is_warming_up or self.frames % FRAMES_PER_UPDATE == 0

    def learn(
        self,
        seen: Observation,
        mask: Callable[[], np.ndarray],
        probability: Callable[[], np.ndarray],
        refits: bool,
        rate: float | None = None,
    ) -> None:
        """Images are in the scene's coordinates. Without `refits`, the fit saw this frame.

        `rate` is `SceneSeparator.learning_rate`.
        Most frames' images are not asked for, so they can be made later, on other threads.
        """
        time = seen.frame.time
        if rate is not None:
            self._seconds += rate * self._rest
        elif self._time is not None and time > self._time:
            self._step = min(time - self._time, longest_step(self._step))
            self._seconds += self._step
        self._time, self._previous = time, seen.evidence.residual
        self._probes.remember(seen.coefficients)
        self._gain = seen.gain
        if rate == 0 and not self.is_provisional:
            self._hidden = mask()
            return
        is_due, is_kept = self.is_due, refits and self._refitter.wants_frame
        # Robust coefficients can do with an older mask, unless objects cover much of the scene.
        if is_due or is_kept or seen.evidence.disturbance > MANY:
            self._hidden = mask()
        if is_due or is_kept:
            hidden = seen.evidence.hidden(mask() | decision.suspects(probability()))
            if self.is_warming_up and self._kept is not None:
                hidden = hidden | self._kept
            if is_kept:
                pixels = seen.frame.pixels(self._camera.factor)
                self._refitter.keep(pixels, seen.motion, hidden, seen.gain)
            if is_due:
                self._update(seen, mask(), hidden)
        self.frames += 1
        if refits and (
            refit := self._refitter.advance(self.scene.basis[0], tuple(self.scene.noise))
        ):
            self._adopt(refit, seen, mask())

    def _take(self, scene: Scene) -> None:
        counts = scene.residual_counts.copy()
        self.scene = replace(scene, basis=scene.basis.copy(), residual_counts=counts, detail=())
        self.noise = self.scene.place_noise()
        self._sizes = np.sqrt(np.square(scene.basis[:, :, ::3, ::3]).mean(axis=(1, 2, 3)))
        by_gain = scene.coefficients[scene.coefficients[:, 0].argsort()]
        self._dimmest, self._brightest = float(by_gain[0, 0]), float(by_gain[-1, 0])
        self._typical = float(scene.typical_coefficients()[0])
        self._clipped = np.flatnonzero(compose(scene.basis, by_gain[0]) > CLIPPED)
        self._probes = Probes(scene, self._camera.format.channels)

    def _update(self, seen: Observation, mask: np.ndarray, hidden: np.ndarray) -> None:
        evidence, level, counts = seen.evidence, self.scene.basis[0], self.scene.residual_counts
        if self.frames or not self.is_warming_up:  # a new scene's first frame is its background
            count_residuals(evidence.whole_frame, evidence.background, hidden, counts)
        follow_drift(level, evidence, hidden, seen.gain)
        replaced = self._absorption.update(level, evidence, mask, seen.gain, self._seconds)
        if replaced.any():
            self._refitter.forget(replaced)
            self._detail.forget(replaced)
        if self._kept is not None and not self.is_warming_up:
            self._kept = self._kept * (hidden > 0)
        is_round = self.frames % (FRAMES_PER_UPDATE * UPDATES_PER_WEIGHTS) == 0
        if is_round or self.is_warming_up:
            forget_oldest(counts)
            self.noise = self.scene.place_noise(None if self.is_warming_up else self.noise)
        self._detail.learn(seen.frame, seen.motion, mask, seen.gain, is_round)
        self._seconds = 0.0
        self._level_changed()

    def _level_changed(self) -> None:
        self._probes.follow(self.scene.basis)
        self._composed = None

    def _adopt(self, refit: Refit, seen: Observation, mask: np.ndarray) -> None:
        """Change to a new fit, without a jump in the background wherever that is to be kept."""
        before, scene = compose(self.scene.basis, seen.coefficients), refit.scene
        kept = (
            self._places_to_keep(seen, mask) if refit.has_own_level else np.ones(self.shape, bool)
        )
        counts = np.where(kept[::2, ::2], self.scene.residual_counts, scene.residual_counts)
        self._take(replace(scene, residual_counts=counts))
        now = self._probes.coefficients(before, np.zeros_like(mask))
        gap = before - compose(scene.basis, now)
        self._detail.forget(~kept & (np.abs(gap).max(axis=0) > 3 * self.noise.deviation + 3))
        gap *= kept
        self.scene.basis[0] += gap * np.float32(per_unit_gain(float(now[0])))
        brighter = seen.gain * per_unit_gain(float(now[0]))
        self._absorption.rescale(brighter)
        self._detail.rescale(brighter)
        self._probes.remember(now)
        self._gain = float(now[0])
        self._level_changed()

    def _places_to_keep(self, seen: Observation, mask: np.ndarray) -> np.ndarray:
        """What is plainly an object, or has been absorbed, stays so in a new fit."""
        blobs = ghosts.judge(
            mask, *map(ghosts.edges, (seen.evidence.frame, seen.evidence.background))
        )
        objects = dilated(blobs.where(blobs.ghost < -ghosts.SURE_GHOST / 2), BLUR_REACH)
        return self._absorption.places() | (
            (objects if self._kept is None else objects | self._kept) > 0
        )
