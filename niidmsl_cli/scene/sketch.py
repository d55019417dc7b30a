"""A first look at a sample, at small size: roughly the background, and what hides it."""

from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.masks.morphology import closed, dilated, eroded
from niidmsl_cli.media import Format
from niidmsl_cli.media.resample import resize
from niidmsl_cli.scene import lighting, texture
from niidmsl_cli.scene.planes import largest_difference, to_planes
from niidmsl_cli.scene.plate import Plate, find_plate

# A short sample can afford larger frames.
SKETCH_PIXELS, SKETCH_BUDGET = 24_000, 1_600_000
# Leaves and waves only move colours about, by this share of the frame's size or this many pixels.
SWAY_SHARE, LEAST_SWAY = 1 / 80, 2
# In grey levels: a change, and the range of the novelty that marks an object.
LEAST_CHANGE, LEAST_NOVELTY, SURE_NOVELTY = 10, 12, 26
# A blob is an object if this share of it is novel.
NOVEL_SHARE = 0.05
# Every place is taken to show its background in this share of the frames.
QUIET_SHARE = 0.1
QUIET_FRAMES = 32
# Footage that never gets this bright has every constant in grey levels scaled down, this far.
WELL_EXPOSED, LEAST_EXPOSURE = 80, 0.25


@dataclass(frozen=True)
class Sketch:
    plates: np.ndarray  # (states, 3, rows, columns)
    states: np.ndarray  # (n,): which plate each frame shows
    gains: np.ndarray  # (n, 3): and how brightly
    hidden: np.ndarray  # (n, rows, columns) uint8: where objects hide it
    exposure: float  # below 1 for footage that uses only the darkest grey levels


def sketch(pixels: np.ndarray, format: Format, empty: np.ndarray | None) -> Sketch:
    """`pixels` is (n, h, w, channels), and so is `empty`, footage of the empty scene."""
    height, width = pixels.shape[1:3]
    factor = round((height * width / max(SKETCH_PIXELS, SKETCH_BUDGET / len(pixels))) ** 0.5) or 1
    size = max(height // factor, texture.LEAST_SIDE), max(width // factor, texture.LEAST_SIDE)
    frames = _small(pixels, format, *size)
    brightest = np.quantile(frames[:: max(len(frames) // 8, 1), :, ::3, ::3], 0.999)
    exposure = float(np.clip(brightest / WELL_EXPOSED, LEAST_EXPOSURE, 1))
    if exposure < 1:
        np.minimum(frames / exposure, 255, out=frames)
    slopes = texture.slopes(frames)
    plates, gains = [], np.empty((len(frames), 3), np.float32)
    if empty is not None:
        clean = _small(empty, format, *size) / exposure
        plates.append(Plate(clean[0], np.median(clean, axis=0)))
        states = np.zeros(len(frames), np.int64)
        gains = lighting.gains(frames, slopes, plates[0].mean)
    else:
        rough = lighting.gains(frames, slopes, frames[lighting.clearest(frames, slopes)])
        states = np.unique(lighting.states(rough), return_inverse=True)[1]
        for state in range(states.max() + 1):
            members = states == state
            relative = rough[members] / np.median(rough[members], axis=0)
            plates.append(find_plate(frames[members] / relative[..., None, None]))
            gains[members] = lighting.gains(frames[members], slopes[members], plates[-1].mean)
    hidden = _objects(frames, plates, states, gains, empty is not None)
    means = np.stack([plate.mean for plate in plates]) * exposure
    return Sketch(means, states, gains, hidden, exposure)


def _small(pixels: np.ndarray, format: Format, rows: int, columns: int) -> np.ndarray:
    frames = np.empty((len(pixels), 3, rows, columns), np.float32)
    for source, frame in zip(pixels, frames, strict=True):
        to_planes(resize(source, columns, rows), format, frame)
    return frames


def _objects(
    frames: np.ndarray, plates: list[Plate], states: np.ndarray, gains: np.ndarray, certain: bool
) -> np.ndarray:
    """Blobs that differ from the plate and bring colours of their own.

    A place that always differs is restless, unless the plate is `certain` and the place is still.
    """
    sway = max(round(SWAY_SHARE * frames[0, 0].size ** 0.5), LEAST_SWAY)
    darkest = [np.stack([eroded(plane, sway) for plane in plate.mosaic]) for plate in plates]
    lightest = [np.stack([dilated(plane, sway) for plane in plate.mosaic]) for plate in plates]
    change, novelty = np.empty((2, len(frames), *frames.shape[2:]), np.float32)
    for index, (frame, state) in enumerate(zip(frames, states, strict=True)):
        gain = gains[index, :, None, None]
        lit = np.minimum(plates[state].mean * gain, 255)
        nearest = np.minimum(np.maximum(frame, darkest[state] * gain), lightest[state] * gain)
        change[index] = cv2.blur(largest_difference(frame, lit), (3, 3))
        novelty[index] = cv2.blur(largest_difference(frame, np.minimum(nearest, 255)), (3, 3))

    quiet_change, quiet_novelty = _quiet(change), _quiet(novelty)
    if certain:
        steps = map(largest_difference, frames, np.roll(frames, 1, axis=0))
        stir = _quiet(np.stack(list(steps)))
        quiet_change, quiet_novelty = np.minimum([quiet_change, quiet_novelty], stir)
    # Change that stays in the plate's colours may be all that a crowded place ever shows.
    usual = np.minimum(2 * quiet_change, 0.6 * quiet_change + 5 * quiet_novelty)
    changed = np.maximum(LEAST_CHANGE, usual)
    strongest = np.quantile(novelty.max(axis=(1, 2)), 0.75)
    least = max(strongest / 2, 5 * np.median(change[:, ::5, ::5]))
    novel = np.maximum(np.clip(least, LEAST_NOVELTY, SURE_NOVELTY), 4 * quiet_novelty)
    hidden = np.zeros(change.shape, np.uint8)
    for index in range(len(frames)):
        seeds = novelty[index] > novel
        if seeds.any():
            count, found = cv2.connectedComponents(closed(change[index] > changed))
            labels = found.astype(np.intp)
            areas = np.bincount(labels.ravel())
            objects = np.bincount(labels[seeds], minlength=count) > NOVEL_SHARE * areas
            objects[0] = False
            hidden[index] = dilated(objects.take(labels) | seeds)
    return hidden


def _quiet(maps: np.ndarray) -> np.ndarray:
    some = np.stack([cv2.blur(one, (5, 5)) for one in maps[:: max(len(maps) // QUIET_FRAMES, 1)]])
    return np.sort(np.moveaxis(some, 0, -1))[..., int(QUIET_SHARE * len(some))]
