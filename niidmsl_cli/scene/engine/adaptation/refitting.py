"""Fit a scene again, on another thread, from a bounded reservoir of its past frames."""

from dataclasses import dataclass, replace

import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.runtime.resources import release_free_memory
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.learning.estimation import Initialisation, choose_probes, fit_scenes
from niidmsl_cli.scene.learning.initialisation import initialise
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.types import CameraSample

# The reservoir is thinned to half when it holds this many frames. They come to lie up to this
# many frames apart, and from then on the older half goes instead.
CAPACITY, LONGEST_STRIDE = 64, 64
# The scenes that are not showing keep about this many frames between them.
PAUSED_CAPACITY = 2 * CAPACITY
# Up to this age in frames, a scene that started from nothing is initialised anew at each refit.
YOUTH = 256
# Its first fit is at this age, and the next whenever its age has doubled.
FIRST_FIT = 8


@dataclass(frozen=True)
class KeptFrame:
    age: int
    pixels: np.ndarray
    pose: Pose
    occluded: np.ndarray
    gain: float


@dataclass(frozen=True)
class Refit:
    scene: Scene
    # If not, it only knows how the background varies, and the level must stay as it has adapted.
    has_own_level: bool


class Refitter:
    """A fit is taken up a fixed number of frames after it began, so no mask depends on timing."""

    def __init__(self, setup: ViewSetup, is_new: bool) -> None:
        self._setup, self._is_new = setup, is_new
        self._reservoir: list[KeptFrame] = []
        self._age, self._stride = 0, 1 if is_new else YOUTH // CAPACITY
        self._next_fit = FIRST_FIT if is_new else YOUTH
        self._pending: tuple[int, Deferred[Refit]] | None = None

    @property
    def wants_frame(self) -> bool:
        return self._age % self._stride == 0

    def keep(self, pixels: np.ndarray, pose: Pose, occluded: np.ndarray, gain: float) -> None:
        self._reservoir.append(KeptFrame(self._age, pixels, pose, occluded.copy(), gain))

    def forget(self, replaced: np.ndarray) -> None:
        """The background has changed at these places, so the past frames no longer show it."""
        for kept in self._reservoir:
            kept.occluded[replaced] = 255

    def thin(self, scenes: int) -> None:
        """While another of so many scenes shows, keep only a share of the memory for them all."""
        kept = spread(len(self._reservoir), PAUSED_CAPACITY // scenes)
        self._reservoir = [self._reservoir[index] for index in kept]

    def advance(self, level: np.ndarray, views: tuple[str, ...]) -> Refit | None:
        """Call once for each frame. `level` is the background at unit gain."""
        self._age += 1
        refit = None
        if self._pending and self._age >= self._pending[0]:
            refit, self._pending = self._pending[1](), None
            release_free_memory()
        if self._age >= self._next_fit:
            self._begin(level, views)
            self._next_fit += min(self._age, CAPACITY // 2 * LONGEST_STRIDE)
        if len(self._reservoir) >= CAPACITY:
            is_sparse = self._stride >= LONGEST_STRIDE
            self._reservoir = (
                self._reservoir[CAPACITY // 2 :] if is_sparse else self._reservoir[::2]
            )
            self._stride = min(2 * self._stride, LONGEST_STRIDE)
        return refit

    def _begin(self, level: np.ndarray, views: tuple[str, ...]) -> None:
        # In a scene's very first frames the camera may still be turning or setting its exposure.
        kept = [one for one in self._reservoir if one.age >= min(self._age // 8, FIRST_FIT // 2)]
        setup = self._setup
        ages, pixels = np.array([one.age for one in kept]), np.stack([one.pixels for one in kept])
        sample = CameraSample(
            "", setup.format, setup.factor, ages, pixels, np.ones(len(kept), bool), roi=setup.roi
        )
        if self._is_new and self._age <= YOUTH:
            fitting = Deferred(self._from_nothing, sample, views)
        else:
            occluded = np.stack([one.occluded for one in kept])
            gains = np.array([[one.gain] * 3 for one in kept], np.float32)
            poses = [one.pose for one in kept]
            probes = choose_probes(pixels, setup.region, setup.settings.seed)
            start = Initialisation(
                sample, views, pixels, poses, level.copy(), gains, occluded, probes
            )
            fitting = Deferred(self._from_masks, start)
        self._pending = self._age + max(len(kept), FIRST_FIT) // 2, fitting.begin()

    def _from_nothing(self, sample: CameraSample, views: tuple[str, ...]) -> Refit:
        settings = self._setup.settings
        return Refit(fit_scenes([initialise(sample, views, settings)], settings)[0], True)

    def _from_masks(self, start: Initialisation) -> Refit:
        start = replace(start, pixels=registration.registered_clip(start.pixels, start.poses))
        return Refit(fit_scenes([start], self._setup.settings, rounds=1)[0], False)
