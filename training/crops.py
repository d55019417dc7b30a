"""A square of a clip, in float32, for objects and troubles to be painted on."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.features import features_of
from niidmsl_cli.masks.noise import PlaceNoise
from training.footage import OBJECT, UNKNOWN, Clip
from training.patterns import between

SIDE = 96


@dataclass
class Noise:
    """The parts of a `PlaceNoise` that evidence reads."""

    variances: np.ndarray
    weights: np.ndarray
    deviation: np.ndarray


@dataclass
class Crop:
    frames: list[np.ndarray]  # the latest first, each (SIDE, SIDE, 3)
    background: np.ndarray
    labels: np.ndarray  # (n, SIDE, SIDE), of the first n frames
    noise: Noise
    is_grey: bool

    def features(self) -> np.ndarray:
        """Of a crop of two frames."""
        images = (np.clip(one, 0, 255) for one in (*self.frames, self.background))
        frame, before, background = (np.stack(cv2.split(self._seen(one))) for one in images)
        previous = (before - background).mean(axis=0)
        return features_of(Evidence(frame, background, cast(PlaceNoise, self.noise), previous))

    def _seen(self, image: np.ndarray) -> np.ndarray:
        return cv2.transform(image, np.full((3, 3), 1 / 3)) if self.is_grey else image


def cut(random: Generator, clip: Clip, is_empty: bool) -> Crop:
    """Near an object if there is one; or, if `is_empty`, with the clip's objects left out."""
    index = random.integers(len(clip.frames))
    labels = clip.labels[index]
    top, left = (random.integers(-SIDE // 4, side - SIDE // 2) for side in labels.shape)
    places = np.argwhere(labels[::3, ::3] == OBJECT)
    if len(places) and not is_empty and random.random() < 0.7:
        top, left = 3 * places[random.integers(len(places))] - random.integers(8, SIDE - 8, 2)
    top, left = (
        np.clip(a, 0, n - SIDE) // 2 * 2 for a, n in zip((top, left), labels.shape, strict=True)
    )
    square = np.s_[top : top + SIDE, left : left + SIDE]
    across, is_turned = random.choice([1, -1]), random.random() < 0.1

    def placed(image: np.ndarray) -> np.ndarray:
        image = cv2.flip(image, 1) if across < 0 else image
        return cv2.transpose(image) if is_turned else np.ascontiguousarray(image)

    frame, before, background = (
        placed(images[index][square]).astype(np.float32)
        for images in (clip.frames, clip.previous, clip.backgrounds)
    )
    labels = placed(labels[square]).copy()
    if is_empty and labels.any():
        covered = cv2.dilate(labels, None, iterations=12)[..., None] > 0
        frame, before = (np.where(covered, background, one) for one in (frame, before))
        labels[:] = 0
    weights = clip.noise.weights[:, :, top // 2 :, left // 2 :][:, :, : SIDE // 2, : SIDE // 2]
    weights = weights[..., ::across].swapaxes(2, 3 if is_turned else 2)
    noise = Noise(clip.noise.variances, weights, placed(clip.noise.deviation[square]))
    is_grey = bool((background[::16, ::16, 0] == background[::16, ::16, 2]).all())
    crop = Crop([frame, before], background, labels[None], noise, is_grey)
    _recolour(random, crop)
    if crop.is_grey and not is_grey:  # an object may have differed in colour alone
        faint = np.abs((crop.frames[0] - crop.background).mean(axis=2))[labels == OBJECT]
        if len(faint) and faint.mean() < 2 * crop.noise.deviation.mean():
            labels[labels == OBJECT] = UNKNOWN
    return crop


def _recolour(random: Generator, crop: Crop) -> None:
    """Another camera: other colours and contrast, and noise that is not quite as it was learnt."""
    order = random.permutation(3) if random.random() < 0.3 else np.arange(3)
    crop.is_grey |= random.random() < 0.15
    gain = between(random, 0.55, 1.2) if random.random() < 0.85 else random.uniform(1.2, 2)
    matrix = np.zeros((3, 4))
    matrix[range(3), order] = gain * (1 + 0.06 * random.standard_normal(3) * (not crop.is_grey))
    if random.random() < 0.15:  # haze
        matrix[:, 3] = random.uniform(0, 255 * max(1 - gain, 0.1))
    if crop.is_grey and random.random() < 0.15:  # as a thermal camera shows dark clothes
        matrix = np.column_stack([-matrix[:, :3], np.full(3, 255 * min(gain, 1))])
    crop.frames = [cv2.transform(frame, matrix) for frame in crop.frames]
    crop.background = cv2.transform(crop.background, matrix)
    crop.noise.weights = np.ascontiguousarray(crop.noise.weights[order])
    scale_noise(crop, gain * between(random, 0.7 if random.random() < 0.7 else 0.3, 1.25))


def scale_noise(crop: Crop, factor: float) -> None:
    variances = crop.noise.variances.copy()
    variances[:-1] = np.minimum(variances[:-1] * factor**2, variances[-1] / 2)
    crop.noise = Noise(variances, crop.noise.weights, crop.noise.deviation * np.float32(factor))


def overlap(top: int, left: int, height: int, width: int) -> tuple[tuple[slice, ...], ...]:
    """Where a patch at this place lies in the crop, and the part of the patch that does."""
    (a, b), (c, d) = (
        (min(max(v, 0), SIDE) for v in (s, s + n)) for s, n in ((top, height), (left, width))
    )
    return np.s_[a:b, c:d], np.s_[a - top : a - top + b - a, c - left : c - left + d - c]
