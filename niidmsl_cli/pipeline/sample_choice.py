"""Choose the frames that the model is learnt from."""

from collections.abc import Sequence

import numpy as np

from niidmsl_cli.errors import UsageError
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.selection import ABSENT, align_cameras
from niidmsl_cli.media.source import Source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.recorded_time import recorded_times

# With this many keyframes evenly spread, the sample has one frame near each. Those are the first
# so many after a keyframe in turn, since keyframes have a noise of their own and flicker a phase.
LEAST_KEYFRAMES, PHASES = 48, 4
# The surroundings of a short selection give up to this share of the sample.
SURROUNDING_SHARE = 0.5
# Fewer keyframes will do there, so that a few seconds do not cost the decoding of minutes.
LEAST_SURROUNDING_KEYFRAMES = 12


def choose_sample(cameras: Sequence[Camera], settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Each source's position at each instant or `ABSENT`, and which instants are selected."""
    openings = [opening(camera) for camera in cameras]
    around = list(map(_surroundings, cameras))
    size = methods.sample_size(settings, sum(map(len, [*openings, *around])))
    outer = _at_instants(cameras, around, int(SURROUNDING_SHARE * size) if size > 3 else 0)
    if len(cameras) == 1 and outer.size:
        outer = _near_keyframes(
            cameras[0].source, around[0], outer[0], LEAST_SURROUNDING_KEYFRAMES
        )[None]
    inner = _at_instants(cameras, openings, size - outer.shape[1])
    if len(cameras) == 1 and not (settings.fit_frames or settings.paper):
        inner = _near_keyframes(cameras[0].source, openings[0], inner[0], LEAST_KEYFRAMES)[None]
    for camera, own in zip(cameras, inner, strict=True):
        _check(camera, own)
    chosen = np.hstack([inner, outer])
    clocks = [c.source.times[own] + c.offset for c, own in zip(cameras, chosen, strict=True)]
    order = np.where(chosen == ABSENT, np.inf, clocks).min(axis=0).argsort(kind="stable")
    return chosen[:, order], order < inner.shape[1]


def opening(camera: Camera) -> np.ndarray:
    """The positions of the selected frames to learn from. Later ones are learnt as they come."""
    if camera.studied is not None:
        return camera.studied
    selected = camera.selected
    count = int(recorded_times(camera.source.times[selected]).searchsorted(_span(camera)))
    return selected[: max(count, methods.sample_size(camera.settings, len(selected)))]


def sampled_until(camera: Camera) -> float:
    """How far into its selection a camera's sample reaches."""
    return float(camera.source.times[opening(camera)[-1]])


def _span(camera: Camera) -> float:
    """Seconds of footage to learn from: as long as an object may rest unabsorbed."""
    settings = camera.settings
    return max(settings.absorb_after or 0, settings.usual_rest(camera.format.rate))


def _surroundings(camera: Camera) -> np.ndarray:
    """The positions nearest to a selection that make up the span which it lacks."""
    settings, selected, times = camera.settings, camera.selected, camera.source.times
    stepped = np.arange(selected[0] % settings.step, len(times), settings.step)
    is_settled = settings.paper or camera.background or camera.studied is not None
    if is_settled or len(stepped) == len(selected):
        return selected[:0]
    clock = recorded_times(times[stepped])
    start, end = clock[stepped.searchsorted(selected[[0, -1]])]
    spare = _span(camera) - (end - start)
    # Half lies on each side, unless the footage ends sooner on one.
    before = min(max(spare / 2, spare - (clock[-1] - end)), start)
    near = stepped[(clock >= start - before) & (clock <= end + spare - before)]
    return near[(near < selected[0]) | (near > selected[-1])]


def _at_instants(
    cameras: Sequence[Camera], candidates: Sequence[np.ndarray], count: int
) -> np.ndarray:
    """(cameras, instants): one of each camera's candidate positions, or `ABSENT`."""
    seen = [index for index, own in enumerate(candidates) if len(own)]
    if not (seen and count):
        return np.empty((len(cameras), 0), np.int64)
    clocks = [cameras[n].source.times[candidates[n]] + cameras[n].offset for n in seen]
    aligned = align_cameras(clocks, count)
    chosen = np.full((len(cameras), aligned.shape[1]), ABSENT)
    for index, own in zip(seen, aligned, strict=True):
        chosen[index] = np.where(own == ABSENT, ABSENT, candidates[index][own])
    return chosen


def _near_keyframes(
    source: Source, candidates: np.ndarray, chosen: np.ndarray, least: int
) -> np.ndarray:
    """Candidates that are quick to decode instead of the chosen, if enough span the same time."""
    keyframes = source.keyframes(int(candidates[-1]) + 1)
    starts = np.union1d([0], candidates.searchsorted(keyframes))
    longest = np.diff(starts, append=len(candidates)).max()
    if longest * least > len(candidates) or len(starts) * 2 * PHASES > len(candidates):
        return chosen
    starts = starts[spread(len(starts), len(chosen))]
    return np.unique(candidates.take(starts + np.arange(len(starts)) % PHASES, mode="clip"))


def _check(camera: Camera, chosen: np.ndarray) -> None:
    if len(camera.selected) < 2 and not camera.background and camera.studied is None:
        raise UsageError(
            f"{camera.footage.label}: only one frame is selected and a background needs at "
            "least two; check --start, --end and --step"
        )
    if np.all(chosen == ABSENT):
        raise UsageError(
            f"{camera.footage.label}: is not seen at any of the {len(chosen)} instants to "
            "learn from; raise --fit-frames or check --offset"
        )
