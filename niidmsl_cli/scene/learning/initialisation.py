"""A first look at one scene's frames: roughly its background, and what hides it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.planes import (
    CLIPPED,
    shrunk_roi,
    stacked,
    to_grey,
    to_planes,
)
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.learning import reference, texture
from niidmsl_cli.scene.learning.estimation import (
    Initialisation,
    choose_probes,
    residual_counts,
)
from niidmsl_cli.scene.learning.threads import mapped
from niidmsl_cli.scene.recognition import LIGHT_RANGE, Thumbnail, compare
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import unfitted_noise

# Pixels in each small frame, and in all of them, since a short sample can afford larger ones.
SMALL_PIXELS, PIXEL_BUDGET = 24_000, 1_600_000
NOISE_FRAMES = 24


def initialise(sample: CameraSample, views: Sequence[str], settings: Settings) -> Initialisation:
    pixels = sample.pixels if sample.present.all() else sample.pixels[sample.present]
    format, (height, width) = sample.format, pixels.shape[1:3]
    empty = _empty_scene(sample)
    if empty is None:
        sample = replace(sample, empty=None)
    pixels, poses = registered_frames(pixels, sample)
    factor = round((height * width / max(SMALL_PIXELS, PIXEL_BUDGET / len(pixels))) ** 0.5) or 1
    size = max(width // factor, texture.LEAST_SIDE), max(height // factor, texture.LEAST_SIDE)
    frames = stacked(lambda one: to_planes(resize(one, *size), format), pixels)
    thumbnails, region = list(map(Thumbnail, frames)), shrunk_roi(sample.roi, sample.factor)

    if empty is None:
        rough = _gains(thumbnails, thumbnails[texture.clearest(frames)], region)
        lit = np.flatnonzero(rough.mean(axis=1) > 1 / LIGHT_RANGE)  # dark ones bring their noise
        even = _under_one_light(frames if len(lit) == len(frames) else frames[lit], rough[lit])
        level = reference.find_reference(
            even, sample.numbers[sample.present][lit], settings.threads
        )
        if size != (width, height):
            level = reference.enlarge(
                level,
                even,
                lambda n: to_planes(pixels[lit[n]], format) / rough[lit[n], :, None, None],
            )
    else:
        level = empty
    gains = _gains(thumbnails, Thumbnail(level), region)

    def pair(index: int) -> tuple[np.ndarray, np.ndarray]:
        return to_planes(pixels[index], format), np.minimum(
            level * gains[index, :, None, None], 255
        )

    some = spread(len(pixels), NOISE_FRAMES)
    counts = residual_counts(lambda n: pair(some[n]), sample.numbers[sample.present][some])
    ladder = list(unfitted_noise(views).values())
    noise = PlaceNoise(ladder, counts, (height, width), None, float(level.mean()))

    def outliers(index: int) -> np.ndarray:
        evidence = Evidence(*pair(index), noise, region=region)
        return evidence.occluded(evidence.outliers())

    occluded = np.stack(mapped(outliers, range(len(pixels)), settings.threads))
    probes = choose_probes(pixels, region, settings.seed)
    return Initialisation(sample, views, pixels, poses, level, gains, occluded, probes)


def _empty_scene(sample: CameraSample) -> np.ndarray | None:
    """The planes of the empty scene, if it was given and is this scene."""
    if not sample.empty:
        return None
    planes = np.median([to_planes(one, sample.format) for one in sample.empty.pixels], axis=0)
    known, frames = Thumbnail(planes), sample.pixels[sample.present]
    seen = (Thumbnail(to_planes(frames[n], sample.format)) for n in spread(len(frames), 8))
    return planes if any(compare(known, one).is_gain_sure for one in seen) else None


def registered_frames(pixels: np.ndarray, sample: CameraSample) -> tuple[np.ndarray, list[Pose]]:
    """The frames of a shaking camera brought to one position, and their poses."""
    some = spread(len(pixels), registration.SURVEYED_FRAMES)
    greys = [to_grey(pixels[index], sample.format) for index in some]
    if not registration.shakes(greys):
        return pixels, [STILL] * len(pixels)
    empty = to_grey(sample.empty.pixels[0], sample.format) if sample.empty else None
    landmarks = registration.Landmarks(registration.steady_view(greys) if empty is None else empty)
    found = (landmarks.pose(to_grey(one, sample.format), expected=True) for one in pixels)
    poses = [STILL if pose is None else pose for pose in found]
    return registration.registered_clip(pixels, poses), poses


def _gains(frames: list[Thumbnail], known: Thumbnail, region: np.ndarray | None) -> np.ndarray:
    """(n, 3): each frame's light over the known one. An occluded scene takes its neighbours'."""
    found = [compare(known, frame, region) for frame in frames]
    gains = np.array([one.gain for one in found], np.float32)
    if len(sure := np.flatnonzero([one.is_gain_sure for one in found])):
        for channel in gains.T:
            channel[:] = np.interp(range(len(frames)), sure, channel[sure])
    return gains


def _under_one_light(frames: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """In place. What is clipped in a bright frame is taken from the dimmest ones."""
    scales = 1 / gains[..., None, None]
    dimmest = registration.median([frames[n] * scales[n] for n in gains.mean(axis=1).argsort()[:3]])
    for frame, scale in zip(frames, scales, strict=True):
        floor = dimmest * (frame > CLIPPED)
        np.maximum(frame * scale, floor, out=frame)
    return frames
