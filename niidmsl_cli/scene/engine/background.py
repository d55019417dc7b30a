"""One scene's background as it stands, and frames beside it."""

from dataclasses import dataclass, replace

import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import compose, to_planes
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.history import History
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.adaptation.absorption import Absorption
from niidmsl_cli.scene.engine.adaptation.fine_detail import FineDetail
from niidmsl_cli.scene.engine.coefficients import Probes
from niidmsl_cli.scene.engine.light import KnownLight
from niidmsl_cli.scene.engine.setup import ViewSetup
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.model.rendering import Rendering

# The background is composed again once it is this many grey levels off, on average.
STALE = 0.3


@dataclass(frozen=True)
class Sighting:
    """A frame beside one scene's background. Making it teaches the scene nothing."""

    frame: Frame
    pose: Pose
    coefficients: np.ndarray
    evidence: Evidence
    uncovered: np.ndarray | None  # where it shows what an absorbed object had covered

    @property
    def gain(self) -> float:
        return float(self.coefficients[0])


class Background:
    """`LiveScene` changes its parts as the footage goes on."""

    def __init__(self, scene: Scene, setup: ViewSetup, is_new: bool) -> None:
        self._setup, self.shape = setup, scene.basis.shape[2:]
        self.absorption = Absorption(self.shape, setup.absorb_after, scene.rests)
        self.detail = FineDetail(scene.detail, setup, self.shape, is_new)
        self._history = History(self.shape)
        self.take(scene)
        self.pause()

    def take(self, scene: Scene) -> None:
        """Change to this fit."""
        counts = scene.residual_counts.copy()
        basis = scene.basis.copy()
        self.scene = replace(scene, basis=basis, residual_counts=counts, detail=(), rests=None)
        self.noise = self.scene.place_noise()
        self.probes = Probes(scene, self._setup.format.channels)
        self._light = KnownLight(scene)
        self._sizes = np.sqrt(np.square(scene.basis[:, :, ::3, ::3]).mean(axis=(1, 2, 3)))

    def pause(self) -> None:
        """Another scene shows, so nothing of the latest frame holds for the next."""
        self.objects = np.zeros(self.shape, np.uint8)  # the latest mask that was asked for
        self.gain: float | None = None
        self._history.pause()
        self._composed: tuple[np.ndarray, np.ndarray] | None = None  # coefficients, background
        self._rendering: Rendering | None = None
        self.detail.release()

    def level_changed(self) -> None:
        self.probes.follow(self.scene.basis)
        self._composed = None

    def observe(self, frame: Frame, pose: Pose) -> Sighting:
        setup = self._setup
        planes = to_planes(pose.to_scene(frame.pixels(setup.factor)), setup.format)
        found = self.probes.coefficients(planes, self.objects)
        if not self._composed or np.linalg.norm((found - self._composed[0]) * self._sizes) > STALE:
            self._composed = found, compose(self.scene.basis, found)
        found, background = self._composed
        background, uncovered = self.absorption.uncover(planes, background, float(found[0]))
        background = self._light.unclipped(background, planes, float(found[0]))
        if not pose.is_still:
            np.copyto(planes, background, where=pose.unseen(self.shape))
        evidence = Evidence(planes, background, self.noise, self._history.past, setup.region)
        return Sighting(frame, pose, found, evidence, uncovered)

    def remember(self, seen: Sighting) -> None:
        """This was the latest frame."""
        self._history.add(seen.evidence.residual)
        self.probes.remember(seen.coefficients)
        self.gain = seen.gain

    def suits_light(self, seen: Sighting) -> bool:
        return self._light.includes(seen.evidence.frame, seen.gain, self.gain)

    def adapted(self) -> Scene:
        """The scene as it has adapted. Its arrays change with the next frame."""
        return replace(self.scene, detail=self.detail.planes, rests=self.absorption.state())

    def typical_rendering(self) -> Rendering:
        return self.adapted().typical_rendering(self._setup.format, self._setup.factor)

    def render(self, seen: Sighting) -> Rendering:
        """Frames that have the same background share one, and its pictures."""
        planes, setup = seen.evidence.background, self._setup
        if not self._rendering or self._rendering.planes is not planes:
            detail = self.detail.planes
            self._rendering = Rendering(planes, detail, seen.gain, setup.factor, setup.format)
        return self._rendering

    def small_object_references(
        self, seen: Sighting
    ) -> tuple[Deferred[np.ndarray], Deferred[np.ndarray]] | None:
        """At half size: the background's luma, and the contrast that such an object needs."""
        if self._setup.factor == 1 or not seen.pose.is_still:
            return None
        return self.detail.half_luma(self.render(seen)), self.detail.limits(self.noise)
