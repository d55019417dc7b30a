"""A first clean picture of the scene, from small frames under one light.

Each place starts from the frame that others agree with most, in colour and in texture. That can
be an object that rested there, so ghosts are then replaced, and a tie goes to what came first.
"""

from collections.abc import Callable

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import closed, dilated, eroded
from niidmsl_cli.imaging.planes import largest_difference, stacked
from niidmsl_cli.imaging.registration import median
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.kernels.arrays import Floats2, Floats3
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.learning import texture
from niidmsl_cli.scene.learning.texture import matches
from niidmsl_cli.scene.learning.threads import mapped

MOST_FRAMES = 48
# Agreeing in texture counts this many times as much as agreeing in colour, which plain objects do.
TEXTURE_WEIGHT = 8.0
# The least difference of two appearances, in grey levels of well-exposed footage.
LEAST_CHANGE = 12.0
# A ghost score this high replaces a blob. Each factor e of lost agreement costs as much again.
GHOST = 0.08
# The footage is followed through up to this many periods, of at least this many frames.
PERIODS, PERIOD_FRAMES = 8, 25
# Bare ground looks the same in at least this share of a period's frames.
STEADY_SHARE = 0.7


def find_reference(frames: np.ndarray, numbers: np.ndarray, threads: int) -> np.ndarray:
    """(3, h, w) from frames (n, 3, h, w) with these numbers."""
    # Footage that never gets bright is judged as if it did.
    exposure = np.clip(
        np.quantile(frames[spread(len(frames), 8), :, ::3, ::3], 0.999) / 80, 0.25, 1
    )
    frames = frames / np.float32(exposure) if exposure < 1 else frames
    chosen = frames[spread(len(frames), MOST_FRAMES)]
    noise = _noise(chosen)
    change = max(LEAST_CHANGE, 3 * noise)
    support = _log_support(chosen, max(1.0, 1.5 * noise))
    reference = np.take_along_axis(chosen, support.argmax(axis=0)[None, None], axis=0)[0]
    _replace_ghosts(reference, chosen, support, change, threads)
    opening = max(int(numbers.searchsorted(numbers[0] + PERIOD_FRAMES)), 3)
    if 2 * opening < len(frames):
        periods = np.array_split(frames, min(len(frames) // opening, PERIODS))
        _follow_time(reference, [frames[:opening], *periods], change)
    return _mean_near(frames, reference, max(8.0, 6 * noise)) * np.float32(exposure)


def enlarge(
    reference: np.ndarray, frames: np.ndarray, at_size: Callable[[int], np.ndarray]
) -> np.ndarray:
    """The reference at the size in which `at_size` gives each of the small frames."""
    chosen = spread(len(frames), MOST_FRAMES // 2)
    distances = np.stack(
        [cv2.blur(largest_difference(frames[n], reference), (3, 3)) for n in chosen]
    )
    # At each place, the median of the frames that are closest to the reference.
    closest = distances.argsort(axis=0)[: min(5, len(chosen) // 3) | 1].astype(np.uint8)
    larger = stacked(at_size, chosen)
    size = larger.shape[:1:-1]
    picks = (cv2.resize(one, size, interpolation=cv2.INTER_NEAREST_EXACT) for one in closest)
    level = median([np.take_along_axis(larger, one[None, None], axis=0)[0] for one in picks])
    # Objects of a pixel or two in the small frames could not be judged there.
    largest = (8 * size[0] / reference.shape[2]) ** 2
    for index in spread(len(larger) - 1, 4):
        frame, steps = larger[index], largest_difference(*larger[index : index + 2])
        differs = closed(largest_difference(frame, level) > LEAST_CHANGE)
        blobs = ghosts.judge(differs, ghosts.edges(frame), ghosts.edges(level))
        is_small = (blobs.area < largest) & (blobs.mean(steps) < LEAST_CHANGE)
        found = blobs.where((blobs.ghost > ghosts.SURE_GHOST) & is_small)
        np.copyto(level, frame, where=dilated(found, 2).view(bool))
    return level


def _noise(frames: np.ndarray) -> float:
    """How far a typical patch is from the next frame's, when nothing passes."""
    if len(frames) < 2:
        return 0.0
    steps = np.abs(np.diff(texture.every_other(frames), axis=0)).mean(axis=1)
    patches = np.stack([cv2.blur(step, (5, 5))[::4, ::4] for step in steps])
    return float(np.median(np.sort(patches, axis=0)[len(patches) // 10]))


def _log_support(frames: np.ndarray, agreement: float) -> np.ndarray:
    """(n, h, w): how well the other frames agree with each frame at each place."""
    colours, gradients = texture.every_other(frames), texture.gradients(frames)
    alike, matched = np.zeros((2, len(frames), *colours.shape[2:]), np.float32)
    for first in range(len(frames)):
        for second in range(first):
            patches = cv2.blur(_distance(colours[first], colours[second], agreement), (5, 5))
            same = matches(gradients[first], gradients[second]).reshape(patches.shape)
            _add_agreement(patches, same, alike[first], matched[first])
            _add_agreement(patches, same, alike[second], matched[second])
    by_chance = 0.04 * len(frames)
    matched = np.maximum(np.stack([cv2.blur(one, (7, 7)) for one in matched]) - by_chance, 0)
    support = np.log(alike + TEXTURE_WEIGHT * matched + 0.1, dtype=np.float32)
    return stacked(lambda plane: cv2.resize(plane, frames.shape[:1:-1]), support)


def _replace_ghosts(
    reference: np.ndarray, frames: np.ndarray, support: np.ndarray, change: float, threads: int
) -> None:
    frame_edges = mapped(ghosts.edges, list(frames), threads)
    reference_edges, reference_support = ghosts.edges(reference), support.max(axis=0)

    def scores(index: int) -> np.ndarray:
        lost = GHOST * (reference_support - support[index])
        best = np.zeros_like(lost)
        for blobs, penalty in _differences(
            frames[index], reference, frame_edges[index], reference_edges, change
        ):
            score = blobs.ghost - penalty - np.maximum(blobs.mean(lost), 0) * blobs.caution
            best = np.maximum(best, np.append(0, score[1:]).take(blobs.labels))
        return best

    proof = np.array(
        mapped(lambda n: np.maximum(scores(n) - GHOST, 0).sum(), range(len(frames)), threads)
    )
    for index in np.argsort(-proof)[: np.count_nonzero(proof)]:
        found = dilated(scores(index) > GHOST).view(bool)
        if found.any():
            np.copyto(reference, frames[index], where=found)
            np.copyto(reference_support, support[index], where=found)
            reference_edges = ghosts.edges(reference)


def _follow_time(reference: np.ndarray, periods: list[np.ndarray], change: float) -> None:
    """What came later is the object, however long it stays, unless the outlines deny it."""
    shown = np.zeros(reference.shape[1:], np.float32)  # where the reference has been seen so far
    for period in periods:
        frames = period[spread(len(period), 9)]
        usual = median(list(frames))
        steady = np.array([largest_difference(one, usual) < change for one in frames], "f").mean(0)
        edges = ghosts.edges(usual), ghosts.edges(reference)
        for blobs, _ in _differences(usual, reference, *edges, change)[:1]:
            needed = np.where(blobs.mean(shown) < 0.5, 0, ghosts.SURE_GHOST)
            is_bare = blobs.ghost > needed + np.maximum(STEADY_SHARE - blobs.mean(steady), 0)
            is_bare &= ghosts.shared_texture(blobs, usual, reference) < ghosts.ONLY_LIGHT
            np.copyto(reference, usual, where=dilated(blobs.where(is_bare)).view(bool))
        shown[largest_difference(usual, reference) < change] = 1


def _differences(
    frame: np.ndarray,
    reference: np.ndarray,
    frame_edges: np.ndarray,
    reference_edges: np.ndarray,
    change: float,
) -> list[tuple[ghosts.Blobs, float]]:
    """The blobs in which a frame differs from the reference, whole and in parts, with a penalty."""
    difference = cv2.blur(largest_difference(frame, reference), (3, 3))
    differs = difference > np.maximum(change, 0.3 * dilated(difference))
    if not differs.any():
        return []
    mask = closed(differs)
    # Beside a true ghost the two agree. Elsewhere the outline cuts through a camouflaged object.
    frame_edges = np.maximum(frame_edges, reference_edges * (eroded(difference, 4) > 0.3 * change))
    whole = ghosts.judge(mask, frame_edges, reference_edges)
    # A slow object still touches its own ghost, but one is lighter and the other darker.
    frame_edges = np.maximum(frame_edges, 1.5 * reference_edges * eroded(mask, 2))
    lighter = cv2.blur((frame - reference).sum(axis=0), (3, 3)) > 0
    parts = (
        ghosts.judge(mask & side, frame_edges, reference_edges) for side in (lighter, ~lighter)
    )
    return [(whole, 0.0), *((part, GHOST) for part in parts)]


@kernel
def _distance(first: Floats3, second: Floats3, unit: float) -> np.ndarray:
    result = np.empty(first.shape[1:], np.float32)
    a, b, out = first.reshape(3, -1), second.reshape(3, -1), result.reshape(-1)
    for i in range(len(out)):
        total = abs(a[0, i] - b[0, i]) + abs(a[1, i] - b[1, i]) + abs(a[2, i] - b[2, i])
        out[i] = total * np.float32(1 / (3 * unit))
    return result


@kernel
def _add_agreement(distances: Floats2, same: Floats2, alike: Floats2, matched: Floats2) -> None:
    for y in range(len(distances)):
        for x in range(distances.shape[1]):
            nearness = np.float32(1) / (np.float32(1) + distances[y, x] * distances[y, x])
            alike[y, x] += nearness * nearness
            matched[y, x] += same[y, x]


def _mean_near(frames: np.ndarray, reference: np.ndarray, reach: float) -> np.ndarray:
    total, weights = reference * 1e-6, np.full(reference.shape[1:], 1e-6, np.float32)
    for frame in frames:
        weight = np.maximum(1 - largest_difference(frame, reference) / reach, 0)
        total += weight * frame
        weights += weight
    return total / weights
