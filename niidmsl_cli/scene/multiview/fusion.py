"""One mask from several views of the same pixels: a stack's channels, or aligned cameras."""

import copy
from collections.abc import Mapping, Sequence
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import Evidence, Past
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.result import FrameResult
from niidmsl_cli.scene.engine.separator import ViewSeparator
from niidmsl_cli.scene.multiview.consensus import Consensus


def separate_views(
    keyed: Mapping[int, ViewSeparator], frames: Sequence[Frame], consensus: Consensus
) -> list[FrameResult]:
    """A view with a blank screen, or one that is still learning its noise, has no say."""
    keys, views = list(keyed), list(keyed.values())
    seen = [view.observe(frame) for view, frame in zip(views, frames, strict=True)]
    if len(views) == 1:  # only the work that needs frame order; the result does the rest when asked
        alone = Deferred(consensus.pooled, [seen[0].evidence]) if seen[0] else None
        return [views[0].conclude(frames[0], seen[0], alone)]
    evidence = {
        index: _in_frame(one)
        for index, one in enumerate(seen)
        if one and not views[index].is_silent
    }
    if not evidence:
        return [
            view.conclude(frame, one, None)
            for view, frame, one in zip(views, frames, seen, strict=True)
        ]
    setup = views[0].setup
    probability = consensus.probability({keys[index]: one for index, one in evidence.items()})
    results = [
        view.conclude(frame, one, Deferred(one.pose.to_scene, probability) if one else None)
        for view, frame, one in zip(views, frames, seen, strict=True)
    ]
    coarse = union([results[index].coarse_mask for index in evidence])
    mask = coarse
    if setup.factor > 1:
        outlines = [results[index].mask for index in evidence]
        mask = _sharpest(outlines, list(evidence.values()), probability, setup.factor)
    runs = find_runs(mask)
    return [
        result.with_masks(runs, coarse, probability, view.setup)
        for view, result in zip(views, results, strict=True)
    ]


def _in_frame(seen: Sighting) -> Evidence:
    """In the frame's coordinates. Each view's scene has its own, once the camera has moved."""
    evidence, pose = seen.evidence, seen.pose
    if pose.is_still:
        return evidence

    def moved(planes: np.ndarray, scale: float = 1) -> np.ndarray:
        # Whole pixels: interpolation would smooth the noise that the residual is judged by.
        each = planes.reshape(-1, *planes.shape[-2:])
        warped = [pose.to_frame(one, scale, blends=False) for one in each]
        return np.reshape(warped, planes.shape)

    noise = copy.copy(evidence.noise)
    noise.deviation, noise.weights = moved(noise.deviation), moved(noise.weights, 0.5)
    noise.spread, noise.traffic = moved(noise.spread, 0.5), moved(noise.traffic, 0.5)
    previous, earlier, sway = evidence.past
    past = Past(moved(previous), moved(earlier), moved(sway, 0.5))
    return Evidence(moved(evidence.frame), moved(evidence.background), noise, past)


def _sharpest(
    masks: Sequence[np.ndarray], evidence: Sequence[Evidence], probability: np.ndarray, factor: int
) -> np.ndarray:
    """Each stretch of an outline from the view that shows it best, and all small objects."""
    result = union(masks)
    if not cv2.hasNonZero(result):
        return result
    height, width = result.shape

    def enlarged(coarse: np.ndarray) -> np.ndarray:
        large = cv2.resize(coarse, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
        return large[:height, :width]

    best = np.argmax([cv2.blur(one.significance, (3, 3)) for one in evidence], axis=0)
    near, result = dilated(decision.mask_of(probability)), result.copy()
    for index, mask in enumerate(masks):
        cv2.copyTo(mask, enlarged(near * (best == index)), result)
    return result


def union(masks: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(cv2.max, masks)
