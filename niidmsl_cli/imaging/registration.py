"""Measure how a camera moves."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.imaging.pose import STILL, Pose

CORNERS, LEAST_CORNERS = 120, 10
# A pose is believed if this share of the corners follow it, within this many pixels...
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
# It creeps if this share of them have moved from the first, by corners that spread this far.
CREEP_SHARE, CREEP_SPREAD = 0.6, 0.75
# Past this share of the frame's size, the camera looks somewhere else.
FARTHEST_SHAKE = 0.12


class Landmarks:
    """Corners of a grey uint8 picture, to be found again in frames."""

    def __init__(self, picture: np.ndarray) -> None:
        self._picture = _evenly_lit(picture)
        self._corners = cv2.goodFeaturesToTrack(picture, CORNERS, 0.005, max(picture.shape) / 30)

    def pose(self, frame: np.ndarray, expected: bool = False) -> Pose | None:
        """None if the corners agree on none. An `expected` pose needs less agreement."""
        if self._corners is None or len(self._corners) < LEAST_CORNERS:
            return None
        frame = _evenly_lit(frame)
        pose, agreeing = self._follow(frame, (0, 0), PYRAMID_LEVELS)
        if len(agreeing) < len(self._corners) / 2:
            # Fine texture vanishes from the pyramid, but gives a sharp peak of correlation.
            guess, _ = cv2.phaseCorrelate(
                self._picture.astype(np.float32), frame.astype(np.float32)
            )
            tries = (pose, agreeing), self._follow(frame, guess, 0)
            pose, agreeing = max(tries, key=lambda found: len(found[1]))
        if len(agreeing) < max(LEAST_CORNERS, 0 if expected else CONSENSUS * len(self._corners)):
            return None
        if pose.shift(frame.shape) < LEAST_SHIFT / 2:
            return STILL
        unmoved, moved = self._misfit(frame), self._misfit(pose.to_scene(frame))
        if np.mean(unmoved < CLEARLY * moved) > STAYING_SHARE:  # it is a tree or a crowd that moves
            return STILL
        extent = np.ptp(agreeing, axis=0) / frame.shape[::-1]
        is_proven = extent.min() > SPREAD and moved.mean() < CLEARLY * unmoved.mean()
        return pose if expected or is_proven else None

    def has_crept(self, frame: np.ndarray) -> bool:
        """Whether corners all over the frame have moved a little, however plain the rest is."""
        if self._corners is None:
            return False
        pose, agreeing = self._follow(_evenly_lit(frame), (0, 0), PYRAMID_LEVELS)
        if len(agreeing) < max(LEAST_CORNERS, len(self._corners) / 2) or is_far(pose, frame.shape):
            return False
        extent = np.ptp(agreeing, axis=0) / frame.shape[::-1]
        return extent.min() > CREEP_SPREAD and pose.shift(frame.shape) > 2 * LEAST_SHIFT

    def _follow(
        self, frame: np.ndarray, guess: Sequence[float], levels: int
    ) -> tuple[Pose, np.ndarray]:
        """The pose that most corners agree on, and those corners."""
        start = self._corners + np.array(guess, np.float32)
        places, found, _ = cv2.calcOpticalFlowPyrLK(
            self._picture, frame, self._corners, start, maxLevel=levels, **FLOW
        )
        corners, places = self._corners[found > 0], places[found > 0]
        if len(corners) >= LEAST_CORNERS:
            pose, agree = cv2.estimateAffine2D(
                corners, places, ransacReprojThreshold=CORNER_TOLERANCE, maxIters=300
            )
            if pose is not None:
                return Pose.of(pose), corners[agree.ravel() > 0]
        return STILL, corners[:0]

    def _misfit(self, frame: np.ndarray) -> np.ndarray:
        """The mean difference from the picture in each tile."""
        difference = cv2.absdiff(frame, self._picture)
        return cv2.resize(difference, TILES, interpolation=cv2.INTER_AREA) + 1.0


def is_far(pose: Pose, shape: tuple[int, ...], times: int = 1) -> bool:
    """Whether this move, made so many times, would leave the scene."""
    return times * pose.shift(shape) > FARTHEST_SHAKE * max(shape[:2])


def registered_clip(frames: np.ndarray, poses: Sequence[Pose]) -> np.ndarray:
    """Frames (n, h, w, channels), each border filled from the nearest frame that saw it."""
    if all(pose.is_still for pose in poses):
        return frames
    clip = np.stack(list(map(Pose.to_scene, poses, frames, strict=True)))
    gaps = [pose.unseen(frames.shape[1:3]) for pose in poses]
    forwards = list(pairwise(range(len(clip))))
    for source, target in (*forwards, *(pair[::-1] for pair in reversed(forwards))):
        filled = gaps[target] & ~gaps[source]
        clip[target][filled] = clip[source][filled]
        gaps[target] &= ~filled
    return clip


def shakes(greys: list[np.ndarray]) -> bool:
    """Whether the camera moves between frames spread over a clip."""
    if sum(map(Landmarks(greys[0]).has_crept, greys[1:])) > CREEP_SHARE * len(greys):
        return True
    shifts = [step.shift(greys[0].shape) for step in _steps(greys)]
    return sum(size > LEAST_SHIFT for size in shifts) > SHAKEN_SHARE * len(greys)


def roams(greys: list[np.ndarray]) -> bool:
    """Whether it pans or zooms away from where it was."""
    whole = STILL
    for step in _steps(greys):
        whole = Pose.of(step.matrix @ whole.matrix)
        if is_far(whole, greys[0].shape):
            return True
    return False


def _steps(greys: list[np.ndarray]) -> list[Pose]:
    """The moves from each frame to the next, where they can be found."""
    landmarks = Landmarks(median(greys))
    if sum(landmarks.pose(grey) == STILL for grey in greys) > (1 - SHAKEN_SHARE) * len(greys):
        return []
    steps = (Landmarks(earlier).pose(later) for earlier, later in pairwise(greys))
    return [step for step in steps if step is not None]


def steady_view(greys: list[np.ndarray]) -> np.ndarray:
    """A sharp picture of the scene from the camera's middle position."""
    views = [Landmarks(grey) for grey in greys[:: max(len(greys) // 3, 1)]]
    tries = [[view.pose(grey) for grey in greys] for view in views]
    poses = max(tries, key=lambda found: sum(pose is not None for pose in found))
    pairs = [(grey, move) for grey, move in zip(greys, poses, strict=True) if move is not None]
    if not pairs:
        return median(greys)
    middle = np.linalg.inv(np.median([move.matrix for _, move in pairs], axis=0))
    return median([Pose.of(move.matrix @ middle).to_scene(grey) for grey, move in pairs])


def median(greys: list[np.ndarray]) -> np.ndarray:
    """The median of each pixel, by a sorting network: many times as fast as NumPy's."""
    layers = list(greys)
    for turn in range(len(layers)):
        for i in range(turn % 2, len(layers) - 1, 2):
            layers[i : i + 2] = np.minimum(*layers[i : i + 2]), np.maximum(*layers[i : i + 2])
    return layers[len(layers) // 2]


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    """Brightness over that of the surroundings, since optical flow takes light for pose."""
    around = cv2.blur(grey, (max(grey.shape) // 8 | 1,) * 2)
    return cv2.divide(cv2.add(grey, 8), cv2.add(around, 8), scale=110)
