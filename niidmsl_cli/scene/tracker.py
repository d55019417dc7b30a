"""Separate one camera's frames in order, adapting to what the sample did not show."""

from functools import cached_property

import cv2
import numpy as np

from niidmsl_cli.masks import specks
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.masks.rules import rules_for
from niidmsl_cli.masks.segmenter import Segmenter
from niidmsl_cli.media import Format, Frame
from niidmsl_cli.scene import detail, lighting, shake, texture
from niidmsl_cli.scene.background import Background, typical_backdrop
from niidmsl_cli.scene.model import LearntCamera
from niidmsl_cli.scene.planes import shrunk_roi, to_grey, to_planes
from niidmsl_cli.scene.separation import FrameResult, shaken_mask
from niidmsl_cli.settings import Settings

# The background adapts every so many frames, or so many seconds if that comes first.
FRAMES_PER_UPKEEP, SECONDS_PER_UPKEEP = 8, 1.0
UPKEEPS_PER_DETAIL = 4
DETAIL_RATE = np.float32(0.1)
# With evidence in this share of the frame, ask whether the camera or the light has changed.
DISTURBED = 0.15
# The answer must leave less than this share of the evidence.
CALMED = 0.6
# A crowd stays disturbed, so ask again only after this many frames, unless the share has leapt.
FRAMES_BETWEEN_CHECKS, LEAP = 25, 0.1
# The floors of the noise are set again once the log brightness has moved this far on average.
RELIT = 0.15
# Warn if the mask covers this share of the frame, in this share of the frames.
SWAMPED, SWAMPED_FRAMES = 0.6, 0.6


class AdaptiveTracker:
    def __init__(
        self, model: LearntCamera, format: Format, settings: Settings, roi: np.ndarray | None
    ) -> None:
        self._model, self._format, self._sensitivity = model, format, settings.sensitivity
        self._roi = roi
        self._coarse_roi = None if roi is None else shrunk_roi(roi, model.factor)
        self._background = Background(model, format, settings.absorb_after)
        rules = rules_for(model.channels, model.exposure)
        self._segmenter = Segmenter(model.noise_map, model.basis[0], rules)
        self._brightness, self._next_floors = _glance(model.basis[0]), 0
        self._frame = np.empty_like(model.basis[0])
        self._mask = np.zeros(model.basis.shape[2:], np.uint8)
        self._motion, self._shakes, self._roams = shake.STILL, model.shakes, False
        self._frames = self._swamped_frames = self._upkeeps = self._next_upkeep = 0
        self._upkeep_time: float | None = None
        self._next_check, self._checked_disturbance = 0, 0.0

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

    def separate(self, frame: Frame) -> FrameResult:
        pixels, before = frame.pixels(self._model.factor), self._mask
        if self._shakes:
            self._find_camera(pixels)
        self._segment(pixels, before)
        if self._is_check_due():
            self._explain_disturbance(pixels, before)
            self._next_check = self._frames + FRAMES_BETWEEN_CHECKS
            self._checked_disturbance = self._segmenter.disturbed
        result = self._result(frame)
        self._adapt(frame)
        self._frames += 1
        self._swamped_frames += cv2.countNonZero(self._mask) > SWAMPED * self._mask.size
        return result

    def still(self) -> np.ndarray:
        return typical_backdrop(self._model, self._format).rgb()

    @cached_property
    def _landmarks(self) -> shake.Landmarks:
        image = typical_backdrop(self._model, self._format).image
        return shake.Landmarks(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))

    @cached_property
    def _speck_limits(self) -> np.ndarray:
        sharpness = detail.sharpness(self._model.detail, self._model.factor)
        limits = specks.speck_limits(sharpness, np.sqrt(self._model.noise_map[1]))
        return limits / np.float32(self._sensitivity / self._model.exposure)

    def _segment(self, pixels: np.ndarray, before: np.ndarray) -> None:
        frame, background = self._frame, self._background
        to_planes(shake.steadied(pixels, self._motion), self._format, frame)
        background.fit(frame, before)
        self._follow_brightness()
        if self._motion is not shake.STILL:
            np.copyto(frame, background.planes, where=shake.unseen(self._motion, before.shape))
        # The low floors of a dim sample do not suit the same scene once it is lit.
        sensitivity = self._sensitivity / min(max(background.gain, 1), 1 / self._model.exposure)
        self._mask = self._segmenter.mask(frame, background.planes, before, sensitivity)

    def _follow_brightness(self) -> None:
        """Thresholds that suit the day would miss everything at night."""
        if self._frames >= self._next_floors:
            brightness = _glance(self._background.planes)
            if np.abs(brightness - self._brightness).mean() > RELIT:
                self._segmenter.expect(self._background.planes)
                self._brightness = brightness
                self._next_floors = self._frames + FRAMES_PER_UPKEEP

    def _find_camera(self, pixels: np.ndarray) -> None:
        """A frame in which the landmarks are lost keeps the last motion."""
        motion = self._landmarks.motion(to_grey(pixels, self._format), expected=self._shakes)
        if motion is not None:
            self._motion = motion
            self._roams |= shake.is_far(motion, pixels.shape)

    def _is_check_due(self) -> bool:
        disturbed = self._segmenter.disturbed
        self._checked_disturbance = min(self._checked_disturbance, disturbed)
        has_leapt = disturbed > self._checked_disturbance + LEAP
        return disturbed > DISTURBED and (has_leapt or self._frames >= self._next_check)

    def _explain_disturbance(self, pixels: np.ndarray, before: np.ndarray) -> None:
        """Take up a jolt of the camera or a new light, if that calms the frame."""
        goal, background = CALMED * self._segmenter.disturbed, self._background

        def calms() -> bool:
            self._segment(pixels, before)
            return self._segmenter.disturbed < goal

        if not self._shakes:
            self._find_camera(pixels)
            if self._motion is not shake.STILL:
                self._shakes = calms()
                if self._shakes:
                    return
                self._motion = shake.STILL
                self._segment(pixels, before)
        # Each new light is judged against the learnt scene, so that errors never pile up.
        earlier = background.light
        if earlier is not None:
            background.relight(None)
            if calms():
                return
        light = lighting.new_light(self._frame, background.planes, self._mask)
        if light is not None:
            background.relight(light)
            if calms():
                return
        if background.light is not earlier:
            background.relight(earlier)
            self._segment(pixels, before)

    def _result(self, frame: Frame) -> FrameResult:
        factor, backdrop = self._model.factor, self._background.backdrop()
        if factor > 1 and self._motion is shake.STILL:
            contrast, scores = backdrop.peak_contrast(frame), self._segmenter.scores
            self._mask = specks.add_specks(self._mask, scores, contrast, self._speck_limits)
        mask = backdrop.full_mask(self._mask, frame, self._motion)
        coarse = mask if factor == 1 else shaken_mask(self._mask, self._motion)
        if self._roi is not None:
            mask, coarse = mask & self._roi, coarse & self._coarse_roi
        return FrameResult(frame, mask, coarse, backdrop, self._motion)

    def _adapt(self, frame: Frame) -> None:
        seconds = 0.0 if self._upkeep_time is None else max(frame.time - self._upkeep_time, 0)
        if self._frames < self._next_upkeep and seconds < SECONDS_PER_UPKEEP:
            return
        self._upkeep_time, self._next_upkeep = frame.time, self._frames + FRAMES_PER_UPKEEP
        self._upkeeps += 1
        background, factor = self._background, self._model.factor
        renewed = background.adapt(self._frame, self._mask, self._segmenter.scores, seconds)
        if factor > 1 and (self._upkeeps % UPKEEPS_PER_DETAIL == 0 or renewed.any()):
            shown = dilated(self._mask, 2) == 0
            rates = np.maximum(DETAIL_RATE * shown, renewed)
            picture = detail.steadied(frame.picture(), self._motion, factor)
            background.detail = detail.blended(
                background.detail, picture, rates, background.gain, factor
            )


def _glance(planes: np.ndarray) -> np.ndarray:
    """Log brightness at a few places."""
    return np.log(np.abs(planes[1, ::16, ::16]) + texture.DARK)
