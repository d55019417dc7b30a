"""A first clean picture of the scene, from small frames under one light.

Each place starts from the frame that others agree with most, in colour and in texture. That can
be an object that rested there, so blobs whose outline lies in the plate are then replaced.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.filters import box_mean
from niidmsl_cli.masks.ghosts import edges, ghost_scores
from niidmsl_cli.masks.morphology import closed, dilated, eroded
from niidmsl_cli.scene import texture
from niidmsl_cli.scene.planes import largest_difference
from niidmsl_cli.scene.texture import matches

MOST_FRAMES = 48
# Agreeing in texture counts this many times as much as agreeing in colour, which plain objects do.
TEXTURE_WEIGHT = 8.0
CHANCE_MATCHES = 0.04
# In grey levels, for noiseless footage.
LEAST_AGREEMENT, LEAST_CHANGE = 1.0, 12.0
# A ghost score this high replaces a blob. Each factor e of lost agreement costs as much again.
GHOST = 0.08
# The lighter or the darker part of a blob is weaker proof than the whole.
PART_PENALTY = 0.1
PATCH_RADIUS, TEXTURE_RADIUS = 2, 3
PADDING = 3


@dataclass(frozen=True)
class Plate:
    mosaic: np.ndarray  # pieces of real frames, which keep the texture of leaves and water
    mean: np.ndarray  # the mean of the frames that are close to the mosaic


def find_plate(frames: np.ndarray) -> Plate:
    """`frames` is (n, 3, h, w)."""
    chosen = frames[np.linspace(0, len(frames) - 1, min(len(frames), MOST_FRAMES)).astype(int)]
    noise = _noise(chosen)
    support = _log_support(chosen, max(LEAST_AGREEMENT, 1.5 * noise))
    mosaic = np.take_along_axis(chosen, support.argmax(axis=0)[None, None], axis=0)[0]
    _replace_ghosts(mosaic, chosen, support, max(LEAST_CHANGE, 3 * noise))
    return Plate(mosaic, _mean_near(frames, mosaic, max(8.0, 6 * noise)))


def _noise(frames: np.ndarray) -> float:
    """How far a typical patch is from the next frame's, when nothing passes."""
    if len(frames) < 2:
        return 0.0
    steps = np.abs(np.diff(texture.every_other(frames), axis=0)).mean(axis=1)
    patches = np.stack([cv2.blur(step, (5, 5))[::4, ::4] for step in steps])
    return float(np.median(np.sort(patches, axis=0)[len(patches) // 10]))


def _log_support(frames: np.ndarray, agreement: float) -> np.ndarray:
    """(n, h, w): how well the other frames agree with each frame at each place."""
    margins = ((0, 0), (0, 0), (PADDING, PADDING), (PADDING, PADDING))
    colours = np.pad(texture.every_other(frames), margins, "symmetric")
    alike, matched = _agreement(colours, np.pad(texture.slopes(frames), margins), agreement)
    matched = np.maximum(matched - CHANCE_MATCHES * len(frames), 0)
    support = np.log(alike + TEXTURE_WEIGHT * matched + 0.1, dtype=np.float32)
    inner = support.reshape(len(frames), *colours.shape[2:])[:, PADDING:-PADDING, PADDING:-PADDING]
    return np.stack([cv2.resize(plane, frames.shape[:1:-1]) for plane in inner])


def _replace_ghosts(
    mosaic: np.ndarray, frames: np.ndarray, support: np.ndarray, change: float
) -> None:
    frame_edges = [edges(frame) for frame in frames]
    plate_edges, plate_support = edges(mosaic), support.max(axis=0)

    def scores(index: int) -> np.ndarray:
        prior = GHOST * (support[index] - plate_support)
        return _judge(frames[index], mosaic, frame_edges[index], plate_edges, prior, change)

    proof = np.array([np.maximum(scores(n) - GHOST, 0).sum() for n in range(len(frames))])
    for index in np.argsort(-proof)[: np.count_nonzero(proof)]:
        ghosts = dilated(scores(index) > GHOST).view(bool)
        if ghosts.any():
            np.copyto(mosaic, frames[index], where=ghosts)
            np.copyto(plate_support, support[index], where=ghosts)
            plate_edges = edges(mosaic)


def _judge(
    frame: np.ndarray,
    plate: np.ndarray,
    frame_edges: np.ndarray,
    plate_edges: np.ndarray,
    prior: np.ndarray,
    change: float,
) -> np.ndarray:
    """The ghost score of each blob in which the frame differs from the plate."""
    difference = cv2.blur(largest_difference(frame, plate), (3, 3))
    blobs = difference > np.maximum(change, 0.3 * dilated(difference))
    if not blobs.any():
        return np.zeros_like(difference)
    blobs = closed(blobs)
    # Beside a true ghost the two agree. Elsewhere the outline cuts through a camouflaged object.
    unsettled = eroded(difference, 4) > 0.3 * change
    frame_edges = np.maximum(frame_edges, plate_edges * unsettled)
    scores = ghost_scores(blobs, frame_edges, plate_edges, prior)
    # A slow object still touches its own ghost, but one is lighter and the other darker.
    inside = eroded(blobs, 2)
    frame_edges = np.maximum(frame_edges, 1.5 * plate_edges * inside)
    lighter = cv2.blur((frame - plate).sum(axis=0), (3, 3)) > 0
    for part in (blobs & lighter, blobs & ~lighter):
        scores = np.maximum(
            scores, ghost_scores(part, frame_edges, plate_edges, prior) - PART_PENALTY
        )
    return scores


@kernel
def _agreement(
    colours: np.ndarray, slopes: np.ndarray, agreement: float
) -> tuple[np.ndarray, np.ndarray]:
    """How many other frames each frame's patches resemble in colour, and match in texture."""
    count, width, size = len(colours), colours.shape[3], colours[0, 0].size
    values = colours.reshape(count, 3, size)
    alike, matched = np.zeros((count, size), np.float32), np.zeros((count, size), np.float32)
    distance, unit = np.empty(size, np.float32), np.float32(1 / (3 * agreement))
    for first in range(count):
        for second in range(first):
            a, b = values[first], values[second]
            for i in range(size):
                total = abs(a[0, i] - b[0, i]) + abs(a[1, i] - b[1, i]) + abs(a[2, i] - b[2, i])
                distance[i] = total * unit
            patches = box_mean(distance, width, np.int64(PATCH_RADIUS))
            same = matches(slopes[first], slopes[second])
            for frame in (first, second):
                likeness, found = alike[frame], matched[frame]
                for i in range(size):
                    nearness = np.float32(1) / (np.float32(1) + patches[i] * patches[i])
                    likeness[i] += nearness * nearness
                    found[i] += same[i]
    for frame in range(count):
        smooth = box_mean(matched[frame], width, np.int64(TEXTURE_RADIUS))
        for i in range(size):
            matched[frame, i] = smooth[i]
    return alike, matched


def _mean_near(frames: np.ndarray, plate: np.ndarray, reach: float) -> np.ndarray:
    total, weights = plate * 1e-6, np.full(plate.shape[1:], 1e-6, np.float32)
    for frame in frames:
        weight = np.maximum(1 - largest_difference(frame, plate) / reach, 0)
        total += weight * frame
        weights += weight
    return total / weights
