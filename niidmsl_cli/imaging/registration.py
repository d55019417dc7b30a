"""Measure how a camera moves, and undo it.

A motion is an affine map (2, 3) from the scene's pixels to a frame's, at working size.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np


class _Still(np.ndarray):
    """No motion is told by its identity, which copies and pickles therefore keep."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        return "STILL" if self is STILL else np.asarray(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return self if self is STILL else np.array(self)


STILL: np.ndarray = np.eye(2, 3).view(_Still)
CORNERS, LEAST_CORNERS = 120, 10
# A motion is believed if this share of the corners follow it, within this many pixels...
CONSENSUS, CORNER_TOLERANCE = 0.25, 1.5
# ...and they spread over this share of the frame each way, which one object's corners do not.
SPREAD = 0.4
# In pixels. Less is left to the noise model, since undoing it would blur the frame.
LEAST_SHIFT = 0.6
# The camera is still if this share of the tiles is this much closer to the picture left unmoved.
TILES, STAYING_SHARE, CLEARLY = (12, 12), 0.15, 0.8
FLOW: dict[str, Any] = {
    "winSize": (13, 13),
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}
PYRAMID_LEVELS = 3
# A camera shakes if it has moved in this share of so many frames, spread over a clip.
SHAKEN_SHARE, SURVEYED_FRAMES = 0.2, 12
# Past this share of the frame's size, the camera looks somewhere else.
FARTHEST_SHAKE = 0.12


class Landmarks:
    """Corners of a grey uint8 picture, to be found again in frames."""

    def __init__(self, picture: np.ndarray) -> None:
        self._picture = _evenly_lit(picture)
        self._corners = cv2.goodFeaturesToTrack(picture, CORNERS, 0.005, max(picture.shape) / 30)

    def motion(self, frame: np.ndarray, expected: bool = False) -> np.ndarray | None:
        """None if the corners agree on none. An `expected` motion needs less agreement."""
        if self._corners is None or len(self._corners) < LEAST_CORNERS:
            return None
        frame = _evenly_lit(frame)
        motion, agreeing = self._follow(frame, (0, 0), PYRAMID_LEVELS)
        if len(agreeing) < len(self._corners) / 2:
            # Fine texture vanishes from the pyramid, but gives a sharp peak of correlation.
            guess, _ = cv2.phaseCorrelate(
                self._picture.astype(np.float32), frame.astype(np.float32)
            )
            tries = (motion, agreeing), self._follow(frame, guess, 0)
            motion, agreeing = max(tries, key=lambda found: len(found[1]))
        if len(agreeing) < max(LEAST_CORNERS, 0 if expected else CONSENSUS * len(self._corners)):
            return None
        if shift(motion, frame.shape) < LEAST_SHIFT / 2:
            return STILL
        unmoved, moved = self._misfit(frame), self._misfit(registered(frame, motion))
        if np.mean(unmoved < CLEARLY * moved) > STAYING_SHARE:  # it is a tree or a crowd that moves
            return STILL
        extent = np.ptp(agreeing, axis=0) / frame.shape[::-1]
        is_proven = extent.min() > SPREAD and moved.mean() < CLEARLY * unmoved.mean()
        return motion if expected or is_proven else None

    def _follow(
        self, frame: np.ndarray, guess: Sequence[float], levels: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The motion that most corners agree on, and those corners."""
        start = self._corners + np.array(guess, np.float32)
        places, found, _ = cv2.calcOpticalFlowPyrLK(
            self._picture, frame, self._corners, start, maxLevel=levels, **FLOW
        )
        corners, places = self._corners[found > 0], places[found > 0]
        if len(corners) >= LEAST_CORNERS:
            motion, agree = cv2.estimateAffine2D(
                corners, places, ransacReprojThreshold=CORNER_TOLERANCE, maxIters=300
            )
            if motion is not None:
                return motion, corners[agree.ravel() > 0]
        return STILL, corners[:0]

    def _misfit(self, frame: np.ndarray) -> np.ndarray:
        """The mean difference from the picture in each tile."""
        difference = cv2.absdiff(frame, self._picture)
        return cv2.resize(difference, TILES, interpolation=cv2.INTER_AREA) + 1.0


def shift(motion: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far a motion moves the frame's corners on average, in pixels."""
    height, width = shape[:2]
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return float(np.hypot(*((motion - STILL) @ corners)).mean())


def is_far(motion: np.ndarray, shape: tuple[int, ...], times: int = 1) -> bool:
    """Whether the motion, made so many times, would leave the scene."""
    return times * shift(motion, shape) > FARTHEST_SHAKE * max(shape[:2])


def registered(image: np.ndarray, motion: np.ndarray, scale: float = 1) -> np.ndarray:
    """A frame's image in the scene's coordinates. It is `scale` times the working size."""
    return _warp(image, motion, scale, cv2.WARP_INVERSE_MAP)


def unregistered(image: np.ndarray, motion: np.ndarray, scale: float = 1) -> np.ndarray:
    """The inverse of `registered`."""
    return _warp(image, motion, scale, 0)


def unregistered_mask(mask: np.ndarray, motion: np.ndarray, scale: int = 1) -> np.ndarray:
    if motion is STILL:
        return mask
    return cv2.threshold(unregistered(mask, motion, scale), 127, 255, cv2.THRESH_BINARY)[1]


def unseen(motion: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Where the scene has pixels that the moved camera does not see."""
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(np.full(shape, 255, np.uint8), motion, shape[::-1], flags=flags) < 255


def registered_clip(frames: np.ndarray, motions: Sequence[np.ndarray]) -> np.ndarray:
    """Frames (n, h, w, channels), each border filled from the nearest frame that saw it."""
    if all(motion is STILL for motion in motions):
        return frames
    clip = np.stack(list(map(registered, frames, motions)))
    gaps = [unseen(motion, frames.shape[1:3]) for motion in motions]
    forwards = list(pairwise(range(len(clip))))
    for source, target in (*forwards, *(pair[::-1] for pair in reversed(forwards))):
        filled = gaps[target] & ~gaps[source]
        clip[target][filled] = clip[source][filled]
        gaps[target] &= ~filled
    return clip


def shakes(greys: list[np.ndarray]) -> bool:
    """Whether the camera moves between frames spread over a clip."""
    shifts = [shift(step, greys[0].shape) for step in _steps(greys)]
    return sum(size > LEAST_SHIFT for size in shifts) > SHAKEN_SHARE * len(greys)


def roams(greys: list[np.ndarray]) -> bool:
    """Whether it pans or zooms away from where it was."""
    pose = np.eye(3)
    for step in _steps(greys):
        pose = np.vstack([step, [0, 0, 1]]) @ pose
        if is_far(pose[:2], greys[0].shape):
            return True
    return False


def _steps(greys: list[np.ndarray]) -> list[np.ndarray]:
    """The motions from each frame to the next, where they can be found."""
    landmarks = Landmarks(median(greys))
    if sum(landmarks.motion(grey) is STILL for grey in greys) > (1 - SHAKEN_SHARE) * len(greys):
        return []
    steps = (Landmarks(earlier).motion(later) for earlier, later in pairwise(greys))
    return [step for step in steps if step is not None]


def steady_view(greys: list[np.ndarray]) -> np.ndarray:
    """A sharp picture of the scene from the camera's middle position."""
    views = [Landmarks(grey) for grey in greys[:: max(len(greys) // 3, 1)]]
    tries = [[view.motion(grey) for grey in greys] for view in views]
    motions = max(tries, key=lambda found: sum(motion is not None for motion in found))
    pairs = [(grey, move) for grey, move in zip(greys, motions, strict=True) if move is not None]
    if not pairs:
        return median(greys)
    middle = np.vstack([np.median([move for _, move in pairs], axis=0), [0, 0, 1]])
    return median([registered(grey, move @ np.linalg.inv(middle)) for grey, move in pairs])


def median(greys: list[np.ndarray]) -> np.ndarray:
    """The median of each pixel, by a sorting network: many times as fast as NumPy's."""
    layers = list(greys)
    for turn in range(len(layers)):
        for i in range(turn % 2, len(layers) - 1, 2):
            layers[i : i + 2] = np.minimum(*layers[i : i + 2]), np.maximum(*layers[i : i + 2])
    return layers[len(layers) // 2]


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    """Brightness over that of the surroundings, since optical flow takes light for motion."""
    around = cv2.blur(grey, (max(grey.shape) // 8 | 1,) * 2)
    return cv2.divide(cv2.add(grey, 8), cv2.add(around, 8), scale=110)


def _warp(image: np.ndarray, motion: np.ndarray, scale: float, flags: int) -> np.ndarray:
    if motion is STILL:
        return image
    matrix = motion * [1, 1, scale]
    size = image.shape[1], image.shape[0]
    flags |= cv2.INTER_LINEAR
    warped = cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped.reshape(image.shape)
