"""A square of a moment or of an invented clip, for objects and troubles to be painted on."""

from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from niidmsl_cli.masks.evidence import LAG, Evidence, Past
from niidmsl_cli.masks.network.features import features_of
from niidmsl_cli.masks.noise import PlaceNoise, least_deviation
from training.moments import OBJECT, UNKNOWN, Moment
from training.patterns import between

SIDE = 96


@dataclass(frozen=True)
class Noise:
    """The parts of a `PlaceNoise` that the features read."""

    variances: np.ndarray
    weights: np.ndarray
    frame_weights: np.ndarray
    traffic: np.ndarray
    spread: np.ndarray
    deviation: np.ndarray

    def scaled(self, factor: float, least: float = 0) -> Noise:
        variances = self.variances.copy()
        variances[:-1] = np.clip(variances[:-1] * factor**2, least**2, variances[-1] / 2)
        spread, deviation = (
            np.maximum(one * np.float32(factor), np.float32(least))
            for one in (self.spread, self.deviation)
        )
        return replace(self, variances=variances, spread=spread, deviation=deviation)


@dataclass
class Canvas:
    """Pictures are float32 (SIDE, SIDE, 3)."""

    frames: list[np.ndarray]
    times: np.ndarray  # of the frames; the scene is arranged around time 0
    background: np.ndarray
    labels: np.ndarray  # (n, SIDE, SIDE), of the first n frames
    deviation: np.ndarray  # of the noise
    is_grey: bool

    @property
    def is_clip(self) -> bool:
        """If so, the engine has yet to see it, and will find a background of its own."""
        return len(self.labels) > 1


@dataclass
class Crop(Canvas):
    """A frame, and then the two of its past."""

    noise: Noise
    sway: np.ndarray

    def scale_noise(self, factor: float) -> None:
        self.noise = self.noise.scaled(factor)
        self.sway[1] *= factor
        self.deviation = np.maximum(self.noise.deviation, self._least_deviation())

    def features(self) -> np.ndarray:
        frame, *past, background = (np.clip(one, 0, 255) for one in (*self.frames, self.background))
        mean = np.full((1, 3), 1 / 3)
        residuals = Past(*(cv2.transform(one - background, mean) for one in past), self.sway)
        planes = (
            np.stack([cv2.transform(one, mean)] * 3 if self.is_grey else cv2.split(one))
            for one in (frame, background)
        )
        noise = cast(PlaceNoise, self.noise.scaled(1, self._least_deviation()))
        return features_of(Evidence(*planes, noise, residuals))

    def _least_deviation(self) -> float:
        return max(least_deviation(float(self.background[::8, ::8].mean())), 0.1)


def cut(random: Generator, moment: Moment, is_empty: bool) -> Crop:
    """Mostly near an object or a decoy; or, if `is_empty`, with the objects left out."""
    labels = moment.labels
    top, left = (random.integers(-SIDE // 4, side - SIDE // 2) for side in labels.shape)
    is_near_object = not is_empty and random.random() < 0.6
    places = 2 * np.argwhere(labels[::2, ::2] == OBJECT) if is_near_object else ()
    places = moment.decoys if not len(places) and random.random() < 0.7 else places
    if len(places):
        top, left = places[random.integers(len(places))] - random.integers(8, SIDE - 8, 2)
    top, left = (
        np.clip(a, 0, n - SIDE) // 2 * 2 for a, n in zip((top, left), labels.shape, strict=True)
    )
    is_turned = random.random() < 0.1

    def placed(image: np.ndarray, factor: int = 1) -> np.ndarray:
        part = image[top // factor :, left // factor :][: SIDE // factor, : SIDE // factor]
        return (part.swapaxes(0, 1) if is_turned else part).astype(np.float32, order="C")

    background, labels = placed(moment.background), placed(labels).astype(np.uint8)
    frames = [placed(moment.frame), *(background + placed(one)[..., None] for one in moment.past)]
    if is_empty and labels.any():
        covered = cv2.dilate(labels, None, iterations=12)[..., None] > 0
        frames = [np.where(covered, background, one) for one in frames]
        labels[:] = 0
    whole = moment.noise
    weights = placed(whole.weights.transpose(2, 3, 0, 1), 2).transpose(2, 3, 0, 1)
    maps = placed(whole.traffic, 2), placed(whole.spread, 2), placed(whole.deviation)
    noise = Noise(whole.variances, weights, whole.frame_weights, *maps)
    is_grey = bool((background[::16, ::16, 0] == background[::16, ::16, 2]).all())
    times = np.array([0, -1, -random.integers(LAG, 2 * LAG) - 1])
    sway = np.stack([placed(one, 2) for one in moment.sway])
    crop = Crop(frames, times, background, labels[None], noise.deviation, is_grey, noise, sway)
    _recolour(random, crop)
    if crop.is_grey and not is_grey:  # an object may have differed in colour alone
        faint = np.abs((crop.frames[0] - crop.background).mean(axis=2))[labels == OBJECT]
        if len(faint) and faint.mean() < 2 * crop.deviation.mean():
            labels[labels == OBJECT] = UNKNOWN
    return crop


def _recolour(random: Generator, crop: Crop) -> None:
    """Another camera: other colours and contrast, and noise that is not quite as it was learnt."""
    order = random.permutation(3) if random.random() < 0.3 else np.arange(3)
    crop.is_grey |= random.random() < 0.15
    gain = between(random, 0.55, 1.2) if random.random() < 0.85 else random.uniform(1.2, 2)
    is_foggy = random.random() < 0.17
    gain = between(random, 0.2, 0.8) if is_foggy else gain
    matrix = np.zeros((3, 4))
    matrix[range(3), order] = gain * (1 + 0.06 * random.standard_normal(3) * (not crop.is_grey))
    matrix[:, 3] = is_foggy * random.uniform(0.2, 1) * 255 * (1 - gain)
    if crop.is_grey and random.random() < 0.1:  # as a thermal camera shows dark clothes
        matrix = np.column_stack([-matrix[:, :3], np.full(3, 255 * min(gain, 1))])
    crop.frames = [cv2.transform(frame, matrix) for frame in crop.frames]
    crop.background = cv2.transform(crop.background, matrix)
    crop.noise = replace(crop.noise, weights=np.ascontiguousarray(crop.noise.weights[order]))
    crop.scale_noise(gain * between(random, 0.8 if random.random() < 0.8 else 0.4, 1.25))


def overlap(top: int, left: int, height: int, width: int) -> tuple[tuple[slice, ...], ...]:
    """Where a patch at this place lies in the crop, and the part of the patch that does."""
    (a, b), (c, d) = (
        (min(max(v, 0), SIDE) for v in (s, s + n)) for s, n in ((top, height), (left, width))
    )
    return np.s_[a:b, c:d], np.s_[a - top : a - top + b - a, c - left : c - left + d - c]
