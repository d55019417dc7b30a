"""Separate one camera's frames in order, adapting to what the sample did not show."""

import cv2
import numpy as np

from niidmsl_cli.masks import specks
from niidmsl_cli.masks.rules import rules_for
from niidmsl_cli.masks.segmenter import Segmenter
from niidmsl_cli.media import Format, Frame
from niidmsl_cli.scene import detail, lighting, shake
from niidmsl_cli.scene.model import LearntCamera
from niidmsl_cli.scene.planes import compose, shrunk_roi, to_grey, to_image, to_planes
from niidmsl_cli.scene.probes import Probes
from niidmsl_cli.scene.separation import Backdrop, FrameResult, shaken_mask
from niidmsl_cli.scene.upkeep import Upkeep
from niidmsl_cli.settings import Settings

FRAMES_PER_UPKEEP, FRAMES_PER_DETAIL = 4, 32
DETAIL_RATE = np.float32(0.1)
# With evidence in this share of the frame, ask whether the camera or the light has changed.
DISTURBED = 0.15
# The answer must leave less than this share of the evidence.
CALMED = 0.6
# A crowd stays disturbed, so ask again only after this many frames, unless the share has leapt.
FRAMES_BETWEEN_CHECKS, LEAP = 8, 0.1
# In dimmer light than the sample's, the threshold falls with this power of the gain, this far.
DIMMING, DIMMEST = 0.5, 0.4
# Warn if the mask covers this share of the frame, in this share of the frames.
SWAMPED, SWAMPED_FRAMES = 0.6, 0.6


class AdaptiveTracker:
    def __init__(
        self, model: LearntCamera, format: Format, settings: Settings, roi: np.ndarray | None
    ) -> None:
        self._model, self._format, self._sensitivity = model, format, settings.sensitivity
        self._basis, self._detail = model.basis.copy(), model.detail
        self._roi = roi
        self._coarse_roi = None if roi is None else shrunk_roi(roi, model.factor)
        self._segmenter = Segmenter(model.noise_map, model.basis[0], rules_for(model.channels))
        if model.factor > 1:
            sharpness = detail.sharpness(model.detail, model.factor)
            limits = specks.speck_limits(sharpness, np.sqrt(model.noise_map[1]))
            self._speck_limits = limits / np.float32(settings.sensitivity)
        self._probes = Probes(model)
        self._upkeep = Upkeep(self._basis[0], settings.absorb_after)
        self._frame, self._background = np.empty((2, *model.basis.shape[1:]), np.float32)
        self._mask = np.zeros(model.basis.shape[2:], np.uint8)
        self._gain = 1.0
        self._light: np.ndarray | None = None  # a gain (3, h, w) that the sample never showed
        self._motion, self._shakes = shake.STILL, model.shakes
        self._landmarks: shake.Landmarks | None = None
        self._frames = self._swamped_frames = self._next_check = 0
        self._last_upkeep: float | None = None
        self._roams = False

    @property
    def warnings(self) -> list[str]:
        name = self._model.name
        if self._roams:
            return [shake.moving_camera_warning(name)]
        if self._swamped_frames > SWAMPED_FRAMES * self._frames:
            return [
                f"{name}: most of the picture is foreground most of the time; if the camera "
                "moves, its masks cannot be trusted"
            ]
        return []

    def push(self, frame: Frame) -> list[FrameResult]:
        pixels, before = frame.pixels(self._model.factor), self._mask
        calm = self._segmenter.disturbed
        if self._shakes:
            self._find_camera(pixels)
        self._separate(pixels, before)
        disturbed = self._segmenter.disturbed
        if disturbed > DISTURBED and (self._frames >= self._next_check or disturbed > calm + LEAP):
            self._next_check = self._frames + FRAMES_BETWEEN_CHECKS
            self._explain_disturbance(pixels, before)
        result = self._result(frame)
        self._adapt(frame)
        self._frames += 1
        self._swamped_frames += cv2.countNonZero(self._mask) > SWAMPED * self._mask.size
        return [result]

    def flush(self) -> list[FrameResult]:
        return []

    def still(self) -> np.ndarray:
        return self._typical().rgb()

    def _typical(self) -> Backdrop:
        """The learnt background, under the sample's light on its brighter side."""
        model = self._model
        brightness = model.coefficients[:, 0]
        alike = np.abs(brightness / np.quantile(brightness, 0.75, method="nearest") - 1) < 0.1
        typical = model.coefficients[alike].mean(axis=0)
        planes = np.empty_like(self._frame)
        compose(model.basis, typical, planes)
        return Backdrop(to_image(planes), model.detail, typical[0], model.factor, self._format)

    def _separate(self, pixels: np.ndarray, before: np.ndarray) -> None:
        to_planes(shake.steadied(pixels, self._motion), self._format, self._frame)
        coefficients = self._probes.coefficients(self._frame, before)
        self._gain = float(coefficients[0])
        compose(self._basis, coefficients, self._background)
        self._upkeep.uncover(self._frame, self._background, self._gain)
        if self._motion is not shake.STILL:
            np.copyto(self._frame, self._background, where=shake.unseen(self._motion, before.shape))
        sensitivity = self._sensitivity / min(max(self._gain, DIMMEST), 1) ** DIMMING
        self._mask = self._segmenter.mask(self._frame, self._background, before, sensitivity)

    def _find_camera(self, pixels: np.ndarray) -> None:
        """A frame in which the landmarks are lost keeps the last motion."""
        if self._landmarks is None:
            self._landmarks = shake.Landmarks(
                cv2.cvtColor(self._typical().image, cv2.COLOR_RGB2GRAY)
            )
        motion = self._landmarks.motion(to_grey(pixels, self._format), expected=self._shakes)
        if motion is not None:
            self._motion = motion
            self._roams |= shake.is_far(motion, pixels.shape)

    def _explain_disturbance(self, pixels: np.ndarray, before: np.ndarray) -> None:
        """Take up a jolt of the camera or a new light, if that calms the frame."""
        goal = CALMED * self._segmenter.disturbed
        if not self._shakes:
            self._find_camera(pixels)
            if shake.shift(self._motion, pixels.shape) > shake.LEAST_SHIFT:
                self._separate(pixels, before)
                self._shakes = self._segmenter.disturbed < goal
                if self._shakes:
                    return
                self._motion = shake.STILL
                self._separate(pixels, before)
            self._motion = shake.STILL
        # Each new light is judged against the learnt scene, so that errors never pile up.
        earlier = self._light
        if earlier is not None:
            self._relight(None, pixels, before)
        if self._segmenter.disturbed >= goal:
            light = lighting.new_light(self._frame, self._background, self._mask)
            if light is not None:
                self._relight(light, pixels, before)
        if self._segmenter.disturbed >= goal and self._light is not earlier:
            self._relight(earlier, pixels, before)

    def _relight(self, light: np.ndarray | None, pixels: np.ndarray, before: np.ndarray) -> None:
        if self._light is not None:
            self._basis /= self._light
        if light is not None:
            self._basis *= light
        self._light = light
        self._probes.follow(self._basis)
        self._separate(pixels, before)

    def _result(self, frame: Frame) -> FrameResult:
        factor, image = self._model.factor, to_image(self._background)
        backdrop = Backdrop(image, self._detail, self._gain, factor, self._format)
        if factor > 1 and self._motion is shake.STILL:
            contrast, scores = backdrop.peak_contrast(frame), self._segmenter.scores
            self._mask = specks.add_specks(self._mask, scores, contrast, self._speck_limits)
        mask = backdrop.full_mask(self._mask, frame, self._motion)
        coarse = mask if factor == 1 else shaken_mask(self._mask, self._motion)
        if self._roi is not None:
            mask, coarse = mask & self._roi, coarse & self._coarse_roi
        return FrameResult(frame, mask, coarse, backdrop, self._motion)

    def _adapt(self, frame: Frame) -> None:
        if self._frames % FRAMES_PER_UPKEEP:
            return
        seconds = 0.0 if self._last_upkeep is None else max(frame.time - self._last_upkeep, 0)
        self._last_upkeep = frame.time
        scores, renewed = self._segmenter.scores, self._upkeep.renewed
        self._upkeep.update(self._frame, self._background, self._mask, scores, self._gain, seconds)
        self._probes.follow(self._basis)
        if self._detail and (renewed.any() or self._frames % FRAMES_PER_DETAIL == 0):
            shown = cv2.dilate(self._mask, None, iterations=2) == 0
            rates = np.maximum(DETAIL_RATE * shown, renewed)
            factor = self._model.factor
            picture = detail.steadied(frame.picture(), self._motion, factor)
            self._detail = detail.blended(self._detail, picture, rates, self._gain, factor)
            renewed[:] = False
