"""Everything that is learnt from one camera's sample, around the joint fit."""

from collections.abc import Iterator

import cv2
import numpy as np

from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.noise import NoiseSurvey
from niidmsl_cli.masks.rules import rules_for
from niidmsl_cli.masks.segmenter import Segmenter
from niidmsl_cli.scene import detail, shake
from niidmsl_cli.scene.basis import BasisSums
from niidmsl_cli.scene.model import LearntCamera
from niidmsl_cli.scene.planes import compose, resized, shrunk_roi, to_grey, to_planes
from niidmsl_cli.scene.sketch import sketch
from niidmsl_cli.scene.subspace import Course, Observations
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import pooled, quantisation_step, typical_variance

PROBES = 1200
# Objects are left out of the fit with this many pixels around them.
OBJECT_MARGIN = 3
# With the empty scene at hand, a place hidden more often than this is learnt from that alone.
MOSTLY_HIDDEN = 0.5
BLEND_REACH = 4.0


class Study:
    """Alternates between what hides the background and what the background is."""

    def __init__(self, sample: CameraSample, seed: int) -> None:
        self.warnings: list[str] = []
        self._sample, self._format = sample, sample.format
        self._pixels = sample.pixels if sample.present.all() else sample.pixels[sample.present]
        self._empty = sample.empty.pixels if sample.empty else None
        self._height, self._width = self._pixels.shape[1:3]
        self._landmarks: shake.Landmarks | None = None
        self._motions = self._steady()
        self._sketch = sketch(self._pixels, self._format, self._empty)
        size = self._width, self._height
        self._hidden: np.ndarray = np.stack(
            [cv2.resize(one, size, interpolation=cv2.INTER_NEAREST) for one in self._sketch.hidden]
        )
        self._probes = self._choose_probes(seed)

    def observations(self) -> Observations:
        rows, columns = np.divmod(self._probes, self._width)
        channels, present = self._format.channels, self._sample.present
        seen = to_planes(self._pixels[:, rows, columns], self._format)[:channels].transpose(1, 2, 0)
        plates, states, gains = self._sketch.plates, self._sketch.states, self._sketch.gains
        small = rows * plates.shape[2] // self._height, columns * plates.shape[3] // self._width
        rough = (plates[:, :, *small][states] * gains[..., None])[:, :channels].transpose(0, 2, 1)
        shown = self._hidden[:, rows, columns, None] == 0
        values = np.full((len(present), *seen.shape[1:]), np.nan, np.float32)
        values[present] = np.where(shown | ~shown.any(), seen, np.nan)
        guess = np.broadcast_to(rough.mean(axis=0), values.shape).copy()
        guess[present] = rough
        step = quantisation_step(self._sample)
        return Observations(self._sample.name, values, guess, present, step)

    def solve(self, course: Course) -> None:
        """Every pixel's basis and noise, from the frames that show it."""
        self._course = course
        if self._empty is not None:
            taken = (self._hidden > 0).mean(axis=0) > MOSTLY_HIDDEN
            self._hidden |= dilated(taken, OBJECT_MARGIN)
        sums = BasisSums(course.coefficients.shape[1], self._height, self._width)
        frame = np.empty((3, self._height, self._width), np.float32)
        for pixels, now, hidden in zip(
            self._pixels, course.coefficients, self._hidden, strict=True
        ):
            sums.add(to_planes(pixels, self._format, frame), now, hidden)
        prior = self._prior()
        self._basis = sums.solve(prior)
        if self._empty is not None:
            _blend_in(self._basis[0], prior, self._hidden.min(axis=0) > 0)
        survey = NoiseSurvey(self._height, self._width)
        for frame, background, hidden in self._replay():
            survey.add(frame, background, hidden)
        self._noise_map = survey.noise(typical_variance(pooled(course.noise)))

    def find_objects(self) -> None:
        """Replace the sketch's idea of what hides the background with real masks."""
        # Shadows are not objects, but they must stay out of the background all the same.
        rules = rules_for(self._format.channels, self._sketch.exposure)
        rules = rules._replace(deep_shade=1.0)
        segmenter = Segmenter(self._noise_map, self._basis[0], rules)
        nothing = np.zeros((self._height, self._width), np.uint8)
        for frame, background, hidden in self._replay():
            mask = segmenter.mask(frame, background, nothing, 1.0)
            hidden[:] = dilated(mask, OBJECT_MARGIN)

    def model(self) -> LearntCamera:
        return LearntCamera(
            self._sample.name,
            self._format.width,
            self._format.height,
            self._format.channels,
            self._sample.factor,
            self._course.noise,
            self._basis,
            self._course.coefficients,
            self._noise_map,
            self._probes,
            self._detail() if self._sample.factor > 1 else (),
            self._landmarks is not None,
            self._sketch.exposure,
        )

    def _steady(self) -> list[np.ndarray]:
        """Bring the frames of a shaking camera to one position, and return their motions."""
        count = len(self._pixels)
        spread = np.linspace(0, count - 1, min(count, shake.SURVEYED_FRAMES)).astype(int)
        greys = [to_grey(self._pixels[index], self._format) for index in spread]
        shakes, roams = shake.survey(greys)
        if roams:
            self.warnings.append(shake.moving_camera_warning(self._sample.name))
        if not shakes:
            return [shake.STILL] * count
        if self._empty is None:
            self._landmarks = shake.Landmarks(shake.steady_view(greys))
        else:
            self._landmarks = shake.Landmarks(to_grey(self._empty[0], self._format))
        views = (to_grey(pixels, self._format) for pixels in self._pixels)
        found = (self._landmarks.motion(view, expected=True) for view in views)
        motions = [shake.STILL if motion is None else motion for motion in found]
        self._pixels = shake.steadied_clip(self._pixels, motions)
        return motions

    def _choose_probes(self, seed: int) -> np.ndarray:
        """Flat positions inside the region of interest, leaving out bars and overlays."""
        allowed = np.ones((self._height, self._width), bool)
        if self._sample.roi is not None:
            allowed = shrunk_roi(self._sample.roi, self._sample.factor) > 0
        order = np.random.default_rng(seed).permutation(np.flatnonzero(allowed))[: 4 * PROBES]
        values = self._pixels.reshape(len(self._pixels), allowed.size, -1)[:, order, 0]
        alive = order[values.min(axis=0) < values.max(axis=0)]
        return np.sort((alive if len(alive) >= len(order) / 4 else order)[:PROBES])

    def _prior(self) -> np.ndarray:
        """The first component as the sketch, or the empty scene, has it."""
        brightness, rough = self._course.coefficients[:, 0], self._sketch
        shares = rough.gains * brightness[:, None] / len(brightness)
        plates = rough.plates
        if self._empty is not None:
            plates = np.mean([to_planes(one, self._format) for one in self._empty], axis=0)[None]
        level = sum(
            plate * shares[rough.states == state].sum(axis=0)[:, None, None]
            for state, plate in enumerate(plates)
        )
        return resized(np.asarray(level, np.float32), self._height, self._width)

    def _replay(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each frame, its background and what hides that. The first two are reused."""
        frame, background = np.empty((2, 3, self._height, self._width), np.float32)
        frames = zip(self._pixels, self._course.coefficients, self._hidden, strict=True)
        for pixels, coefficients, hidden in frames:
            compose(self._basis, coefficients, background)
            yield to_planes(pixels, self._format, frame), background, hidden

    def _detail(self) -> detail.Detail:
        sample, known = self._sample, detail.blank(self._format)
        position = np.cumsum(sample.present) - 1
        brightness = self._course.coefficients[:, 0]
        sightings = [
            (picture, self._motions[n], brightness[n], self._hidden[n] == 0)
            for picture, n in ((p, position[column]) for column, p in sample.pictures.items())
        ]
        if sample.empty:
            gain = np.mean(brightness) / self._sketch.gains.mean()
            everywhere = np.ones((self._height, self._width), bool)
            sightings += [
                (p, shake.STILL, gain, everywhere) for p in sample.empty.pictures.values()
            ]
        total = np.full((self._height, self._width), 1e-6, np.float32)
        for picture, motion, gain, shown in sightings:
            weight = shown * np.float32(gain**2)
            total += weight
            picture = detail.steadied(picture, motion, sample.factor)
            known = detail.blended(known, picture, weight / total, float(gain), sample.factor)
        return known


def _blend_in(level: np.ndarray, empty: np.ndarray, unseen: np.ndarray) -> None:
    """Where `level` is the empty scene's, give it the light of its surroundings."""
    seen = (~unseen).astype(np.float32)
    weights = cv2.GaussianBlur(seen, (0, 0), BLEND_REACH) + 0.02
    for plane, known in zip(level, empty, strict=True):
        offset = cv2.GaussianBlur((plane - known) * seen, (0, 0), BLEND_REACH) / weights
        plane += offset * unseen
