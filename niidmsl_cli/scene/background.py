"""A tracker's working copy of the background, kept in step with the frames."""

import numpy as np

from niidmsl_cli.media import Format
from niidmsl_cli.scene.model import LearntCamera
from niidmsl_cli.scene.planes import compose, to_image
from niidmsl_cli.scene.probes import Probes
from niidmsl_cli.scene.separation import Backdrop
from niidmsl_cli.scene.upkeep import Upkeep

# The background is composed again once it is this many grey levels off, on average.
STALE = 0.3


class Background:
    def __init__(self, model: LearntCamera, format: Format, absorb_after: float) -> None:
        self._model, self._format = model, format
        self._basis = model.basis.copy()
        self._sizes = np.sqrt(np.square(model.basis[:, :, ::3, ::3]).mean(axis=(1, 2, 3)))
        self._probes = Probes(model)
        self._upkeep = Upkeep(self._basis[0], absorb_after)
        self._coefficients: np.ndarray | None = None  # of `planes`, while those are current
        self._backdrop: Backdrop | None = None
        self.planes = np.empty_like(model.basis[0])
        self.gain = 1.0
        self.detail = model.detail
        self.light: np.ndarray | None = None  # a gain (3, h, w) that the sample never showed

    def fit(self, frame: np.ndarray, hidden: np.ndarray) -> None:
        """Make `planes` this frame's background. `hidden` is where objects were a frame ago."""
        found = self._probes.coefficients(frame, hidden)
        if self._upkeep.drift.restrain(float(found[0])):
            self._changed()
            found = self._probes.coefficients(frame, hidden)
        known = self._coefficients
        if known is not None and np.linalg.norm((found - known) * self._sizes) < STALE:
            return
        compose(self._basis, found, self.planes)
        self.gain, self._backdrop = float(found[0]), None
        depends_on_frame = self._upkeep.uncover(frame, self.planes, self.gain)
        self._coefficients = None if depends_on_frame else found

    def backdrop(self) -> Backdrop:
        """A snapshot, shared by the frames that have the same background."""
        if self._backdrop is None:
            factor, image = self._model.factor, to_image(self.planes)
            self._backdrop = Backdrop(image, self.detail, self.gain, factor, self._format)
        return self._backdrop

    def relight(self, light: np.ndarray | None) -> None:
        new, old = (np.float32(1) if one is None else one for one in (light, self.light))
        change = np.asarray(new / old)
        self._basis *= change
        self._upkeep.relight(change)
        self.light = light
        self._changed()

    def adapt(
        self, frame: np.ndarray, mask: np.ndarray, scores: np.ndarray, seconds: float
    ) -> np.ndarray:
        """Learn from a frame. Returns where the background was replaced outright."""
        renewed = self._upkeep.update(frame, self.planes, mask, scores, self.gain, seconds)
        self._changed()
        return renewed

    def _changed(self) -> None:
        self._probes.follow(self._basis)
        self._coefficients = None


def typical_backdrop(model: LearntCamera, format: Format) -> Backdrop:
    """The learnt background, under the brighter of the sample's usual lights."""
    brightness = model.coefficients[:, 0]
    usual = np.quantile(brightness, 0.75, method="nearest")
    typical = model.coefficients[np.abs(brightness - usual) <= 0.1 * abs(usual)].mean(axis=0)
    planes = np.empty_like(model.basis[0])
    compose(model.basis, typical, planes)
    return Backdrop(to_image(planes), model.detail, float(typical[0]), model.factor, format)
