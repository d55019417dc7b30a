"""Frames with their backgrounds and noise, from the product's own fit, and what is true of them.

Truth says what hides the background, so no earlier weights have a part in the next ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import compose, to_image, to_planes
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.source import Source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.learning.estimation import Initialisation, choose_probes, fit_scenes
from niidmsl_cli.scene.learning.initialisation import registered_frames
from niidmsl_cli.scene.methods import working_factor
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import CHANNEL_NAMES
from niidmsl_cli.scoring import open_truth
from training.folds import EMPTY

BACKGROUND, OBJECT, UNKNOWN = 0, 1, 2
FRAMES, MOMENT = 64, 30


@dataclass(frozen=True)
class Clip:
    """Images are (n, h, w, 3) uint8."""

    frames: np.ndarray
    previous: np.ndarray  # the frame before each
    backgrounds: np.ndarray
    labels: np.ndarray  # (n, h, w)
    noise: PlaceNoise


def real_clips(data: Path, name: str) -> Iterator[Clip]:
    """Frames from all over the footage and, if it has objects, a moment of it by itself."""
    with open_source(data / name) as source:
        width, height = source.format.width, source.format.height
        if name in EMPTY:
            numbers = source.numbers[1:][spread(min(EMPTY[name], len(source.numbers)) - 1, FRAMES)]
            yield from _clips(source, numbers, np.zeros((len(numbers), height, width), np.uint8))
            return
        with open_truth(data / name, source.numbers, width, height) as truth:
            moment = truth.numbers[max(len(truth.numbers) - MOMENT, 0) // 2 :][:MOMENT]
            for numbers in (truth.numbers[spread(len(truth.numbers), FRAMES)], moment):
                pairs = map(truth.labels, numbers.tolist())
                labels = np.array([np.where(known, on, UNKNOWN) for on, known in pairs], np.uint8)
                yield from _clips(source, numbers, labels, is_brief=numbers is moment)


def _clips(
    source: Source, numbers: np.ndarray, labels: np.ndarray, is_brief: bool = False
) -> Iterator[Clip]:
    """At working size and, if that is large enough and the clip not brief, at half of it."""
    indices = source.numbers.searchsorted(numbers)
    before = np.maximum(indices - 1, 0)
    wanted = np.union1d(indices, before)
    read = [frame.pixels() for frame in source.read(wanted)]
    first = working_factor(source.format, Settings())
    for factor in (first,) if is_brief else (first, 2 * first):
        size = source.format.width // factor, source.format.height // factor
        if factor == first or min(size) >= 96:
            small = np.stack([resize(one, *size) for one in read])
            known = [cv2.resize(one, size, interpolation=cv2.INTER_NEAREST_EXACT) for one in labels]
            frames, previous = (small[wanted.searchsorted(one)] for one in (indices, before))
            yield fitted_clip(frames, previous, known, is_brief)


def fitted_clip(
    pixels: np.ndarray, previous: np.ndarray, labels: list[np.ndarray], is_brief: bool
) -> Clip:
    """In a brief clip, slow objects stay partly in the background, as they do in the product."""
    count, height, width, channels = pixels.shape
    format = Format(width, height, channels)
    sample = CameraSample("", format, 1, np.arange(count), pixels, np.ones(count, bool))
    pixels, poses = registered_frames(pixels, sample)
    if any(not pose.is_still for pose in poses):
        previous = registered_frames(previous, sample)[0]
        labels = [_registered_labels(*pair) for pair in zip(labels, poses, strict=True)]
    known = np.stack(labels)
    scored = (known != UNKNOWN).any(axis=0)
    hidden = np.stack([dilated((one != BACKGROUND) & scored, 3) for one in known])
    median = np.sort(pixels[::2], axis=0)[len(pixels) // 4]
    plate = to_planes(median, format)
    if is_brief:
        hidden = _hidden_from_median(pixels, median, known)
    gains, probes = np.ones((count, 3), np.float32), choose_probes(pixels, None, 0)
    start = Initialisation(
        sample, CHANNEL_NAMES[channels], pixels, poses, plate, gains, hidden, probes
    )
    (scene,) = fit_scenes([start], Settings(threads=1), rounds=1)
    known[:, (known == OBJECT).all(axis=0)] = UNKNOWN  # it never moved
    return Clip(
        np.repeat(pixels, 3 // channels, axis=3),
        np.repeat(previous, 3 // channels, axis=3),
        np.stack([to_image(compose(scene.basis, now)) for now in scene.coefficients]),
        known,
        PlaceNoise(list(scene.noise.values()), scene.residual_counts, (height, width)),
    )


def _hidden_from_median(pixels: np.ndarray, median: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What differs from the median along the objects' paths. Labels that it cannot bear out go."""
    gaps = np.abs(pixels.astype(np.int16) - median).max(axis=3).astype(np.float32)
    limit, paths = 8 + 3 * np.median(gaps), dilated((labels == OBJECT).any(axis=0), 2) > 0
    differs = np.stack([(cv2.blur(gap, (3, 3)) > limit) & paths for gap in gaps])
    for known, changed in zip(labels, differs, strict=True):
        is_object = known == OBJECT
        known[is_object & (dilated(changed & is_object, 6) == 0)] = UNKNOWN
        known[changed & (dilated(is_object, 6) == 0)] = UNKNOWN  # a ghost that stands by itself
    return np.stack([dilated(one, 2) for one in differs])


def _registered_labels(labels: np.ndarray, pose: Pose) -> np.ndarray:
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(
        labels, pose.matrix[:2], labels.shape[::-1], flags=flags, borderValue=UNKNOWN
    )
