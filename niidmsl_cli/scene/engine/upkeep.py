"""Keep a scene's background in step with the frames that show it."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum

import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import compose
from niidmsl_cli.imaging.pose import STILL
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import BLUR_REACH
from niidmsl_cli.masks.noise import FRAMES_PER_COUNT, count_residuals, forget_oldest
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.engine.adaptation.drift import follow_drift, per_unit_gain
from niidmsl_cli.scene.engine.adaptation.refitting import Refit, Refitter
from niidmsl_cli.scene.engine.background import Background, Sighting
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import MUCH_CHANGED
from niidmsl_cli.scene.recorded_time import longest_step

# It adapts every so many frames, and the weights of the noise every so many of those updates.
FRAMES_PER_UPDATE, UPDATES_PER_WEIGHTS = FRAMES_PER_COUNT, 8
# A scene that starts from one picture adapts to each of this many frames, to learn its noise.
WARM_UP = 5


class Origin(Enum):
    FITTED = "a sample or a saved model"
    FIRST = "a camera's first frame"
    INTERRUPTION = "a frame that no known scene explains, which may be a flash or part of a pan"
    NUDGE = "a known scene, a few pixels along"


class LiveScene:
    def __init__(
        self,
        scene: Scene,
        setup: ViewSetup,
        origin: Origin = Origin.FITTED,
        kept: np.ndarray | None = None,
    ) -> None:
        """`kept` is where a new scene's picture lies behind an object."""
        self._setup, self._kept, self.is_new = setup, kept, origin is not Origin.FITTED
        self.background = Background(scene, setup, self.is_new)
        self._warm_up = WARM_UP if origin in (Origin.FIRST, Origin.INTERRUPTION) else 0
        self._silence = 1 if origin is Origin.FIRST else self._warm_up
        self._refitter = Refitter(setup, is_new=self._warm_up > 0)
        self._counted: np.ndarray | None = None  # the residuals that were counted last
        self._time: float | None = None
        self._seconds = 0.0  # since the last update
        self._step = float(1 / setup.format.rate)  # the seconds that the latest frame counted for
        self.frames = 0  # that it has learnt from
        self.number: int | None = None  # once it has been reported
        self.nudges = STILL  # from the first scene that had its number

    @property
    def is_warming_up(self) -> bool:
        return self.frames < self._warm_up

    @property
    def is_silent(self) -> bool:
        """Whether it is too young to give a mask."""
        return self.frames < self._silence

    @property
    def is_provisional(self) -> bool:
        """Whether it has given no mask yet."""
        return 0 < self._silence >= self.frames

    def pause(self, scenes: int) -> None:
        """Another of so many scenes shows."""
        self._time = self._counted = None
        self._refitter.thin(scenes)
        self.background.pause()

    def learn(
        self,
        seen: Sighting,
        mask: Callable[[], np.ndarray],
        probability: Callable[[], np.ndarray],
        refits: bool,
        rate: float | None,
    ) -> None:
        """Images are in the scene's coordinates. Without `refits`, the fit saw this frame.

        `rate` is `ViewSeparator.learning_rate`.
        Most frames' images are not asked for, so they can be made later, on other threads.
        """
        background = self.background
        self._advance_clock(seen.frame.time, rate)
        background.remember(seen)
        if rate == 0 and not (self.is_provisional or self.is_warming_up):
            background.objects = mask()
            return
        background.absorption.time_uncovered(seen.uncovered)
        is_due = self.is_warming_up or self.frames % FRAMES_PER_UPDATE == 0
        is_kept = refits and self._refitter.wants_frame
        # Robust coefficients can do with an older mask, unless objects cover much of the scene.
        if is_due or is_kept or seen.evidence.disturbance > MUCH_CHANGED:
            background.objects = mask()
        if is_due or is_kept:
            occluded = seen.evidence.occluded(mask() | decision.suspects(probability()))
            if self.is_warming_up and self._kept is not None:
                occluded = occluded | self._kept
            if is_kept:
                pixels = seen.frame.pixels(self._setup.factor)
                self._refitter.keep(pixels, seen.pose, occluded, seen.gain)
            if is_due:
                self._update(seen, mask(), occluded)
        self.frames += 1
        fit = background.scene
        if refits and (refit := self._refitter.advance(fit.basis[0], tuple(fit.noise))):
            self._adopt(refit, seen, mask())

    def _advance_clock(self, time: float, rate: float | None) -> None:
        if rate is not None:
            self._seconds += rate * self._setup.absorb_after
        elif self._time is not None and time > self._time:
            self._step = min(time - self._time, longest_step(self._step))
            self._seconds += self._step
        self._time = time

    def _update(self, seen: Sighting, mask: np.ndarray, occluded: np.ndarray) -> None:
        background, evidence = self.background, seen.evidence
        level, counts = background.scene.basis[0], background.scene.residual_counts
        if self.frames or not self.is_warming_up:  # a new scene's first frame is its background
            self._counted = np.zeros_like(level) if self._counted is None else self._counted
            count_residuals(evidence.whole_frame, evidence.background, self._counted, counts)
        follow_drift(level, evidence, occluded, seen.gain)
        replaced = background.absorption.update(level, evidence, mask, seen.gain, self._seconds)
        if replaced.any():
            self._refitter.forget(replaced)
            background.detail.forget(replaced)
        if self._kept is not None and not self.is_warming_up:
            self._kept = self._kept * (occluded > 0)
        is_round = self.frames % (FRAMES_PER_UPDATE * UPDATES_PER_WEIGHTS) == 0
        if is_round or self.is_warming_up:
            forget_oldest(counts)
            earlier = None if self.is_warming_up else background.noise
            background.noise = background.scene.place_noise(earlier)
        background.detail.learn(seen.frame, seen.pose, mask, seen.gain, is_round)
        self._seconds = 0.0
        background.level_changed()

    def _adopt(self, refit: Refit, seen: Sighting, mask: np.ndarray) -> None:
        """Change to a new fit, without a jump in the background wherever that is to be kept."""
        background, scene = self.background, refit.scene
        before, kept = compose(background.scene.basis, seen.coefficients), np.ones(mask.shape, bool)
        if refit.has_own_level:
            kept = self._places_to_keep(seen, mask)
        else:
            scene = replace(scene, residual_counts=background.scene.residual_counts)
        background.take(scene)
        now = background.probes.coefficients(before, np.zeros_like(mask))
        gap = before - compose(scene.basis, now)
        has_changed = np.abs(gap).max(axis=0) > 3 * background.noise.deviation + 3
        background.detail.forget(~kept & has_changed)
        background.scene.basis[0] += gap * kept * np.float32(per_unit_gain(float(now[0])))
        brighter = seen.gain * per_unit_gain(float(now[0]))
        background.absorption.rescale(brighter)
        background.detail.rescale(brighter)
        background.probes.remember(now)
        background.gain = float(now[0])
        background.level_changed()

    def _places_to_keep(self, seen: Sighting, mask: np.ndarray) -> np.ndarray:
        """What is plainly an object, or has been absorbed, stays so in a new fit."""
        pictures = seen.evidence.frame, seen.evidence.background
        blobs = ghosts.judge(mask, *map(ghosts.edges, pictures))
        objects = dilated(blobs.where(blobs.ghost < -ghosts.SURE_GHOST / 2), BLUR_REACH)
        objects = objects if self._kept is None else objects | self._kept
        return self.background.absorption.places() | (objects > 0)
