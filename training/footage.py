"""Moments of real footage, as the engine sees it in long clips, in short ones and live."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.methods import working_factor
from niidmsl_cli.scoring import open_truth
from training.crops import SIDE
from training.moments import OBJECT, UNKNOWN, Moment, moments
from training.patterns import between
from training.scenes import EMPTY, PUBLISHED, labels_folder

MOST_LABELLED = 100
# Short excerpts of each scene, and the most of its height and width that they keep.
EXCERPTS, EXCERPT_SIZE = 10, (128, 160)


def real_moments(
    random: Generator, data: Path, name: str, settings: Settings
) -> Iterator[list[Moment]]:
    """Those of the whole clip at two sizes, and then those of all its excerpts."""
    pixels, labels = _read(data, name, settings)
    yield list(moments(pixels, labels, settings))
    if min(pixels.shape[1:3]) >= 2 * SIDE:
        small = np.stack([shrink(one, 2) for one in pixels])
        halved = {n: _resized(one, small.shape[1:3]) for n, one in labels.items()}
        yield list(moments(small, halved, settings))
    excerpts = (
        _excerpt(random, pixels, labels, replace(settings, online=turn % 3 > 0))
        for turn in range(EXCERPTS)
    )
    yield [moment for excerpt in excerpts for moment in excerpt]


def _read(data: Path, name: str, settings: Settings) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The frames at working size, and the labels of some by their index."""
    truth_path, first = PUBLISHED.get(name) or (labels_folder(name), 0)
    with open_source(data / name, first_frame=first) as source:
        format = source.format
        wanted = np.arange(len(source.numbers))[EMPTY.get(name, slice(None))]
        factor = working_factor(format, settings)
        pixels = np.stack([frame.pixels(factor) for frame in source.read(wanted)])
        if name in EMPTY:
            nothing = np.zeros(pixels.shape[1:3], np.uint8)
            return pixels, dict.fromkeys(spread(len(pixels), MOST_LABELLED).tolist(), nothing)
        with open_truth(data / truth_path, source.numbers, format.width, format.height) as truth:
            labels = {}
            for number in truth.numbers[spread(len(truth.numbers), MOST_LABELLED)].tolist():
                is_object, is_known = truth.labels(number)
                full = np.where(is_known, is_object, UNKNOWN).astype(np.uint8)
                labels[int(source.numbers.searchsorted(number))] = _resized(full, pixels.shape[1:3])
    return pixels, labels


def _resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    objects, unknown = (
        cv2.resize((labels == kind).astype("f"), shape[::-1], interpolation=cv2.INTER_AREA)
        for kind in (OBJECT, UNKNOWN)
    )
    return np.select([objects >= 0.5, objects + unknown > 0.3], [OBJECT, UNKNOWN]).astype(np.uint8)


def _excerpt(
    random: Generator, pixels: np.ndarray, labels: dict[int, np.ndarray], settings: Settings
) -> Iterator[Moment]:
    """Around a labelled frame. Slow objects stay partly in such a clip's background."""
    chosen = int(random.choice(list(labels)))
    length = round(between(random, 2, 60) if settings.online else between(random, 8, 60))
    first = max(chosen - (length if settings.online else random.integers(length)), 0)
    end = min(first + length + 1, len(pixels))
    places = np.argwhere(labels[chosen] == OBJECT)
    middle = random.choice(places) if len(places) else random.integers(pixels.shape[1:3])
    top, left = (
        max(min(at - side // 2, whole - side), 0)
        for at, side, whole in zip(middle, EXCERPT_SIZE, pixels.shape[1:3], strict=True)
    )
    part = np.s_[top : top + EXCERPT_SIZE[0], left : left + EXCERPT_SIZE[1]]
    known = {n - first: one[part].copy() for n, one in labels.items() if first <= n < end}
    return moments(pixels[first:end, *part].copy(), known, settings)
