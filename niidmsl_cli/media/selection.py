"""Choosing frames: of one source by `--start`, `--end` and `--step`, of several by time."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from niidmsl_cli.errors import UsageError
from niidmsl_cli.media.source import Source

ABSENT = -1
# Matroska rounds times to a millisecond, which must not push a frame out of a selection.
TIME_TOLERANCE = 0.00051
# A camera sees an instant if it has a frame within this many of its frame periods. A half would
# do but for jitter; a whole one would hide a dropped frame.
PAIRING_REACH = 0.75

Position = int | timedelta | None


def select_frames(
    source: Source, start: Position, end: Position, step: int, offset: float = 0.0
) -> np.ndarray:
    """Indices of every `step`th frame from `start` to `end`, both included.

    A position is a frame number, or a time on the clock where the source starts at `offset`.
    """
    times = source.times + offset if offset else source.times
    indices = np.flatnonzero(within(source.numbers, times, start, end))[::step]
    if not len(indices):
        first, last = (source.clock.at(float(time)) for time in source.times[[0, -1]])
        clocks = (
            f", {first:%Y-%m-%dT%H:%M:%S} to {last:%Y-%m-%dT%H:%M:%S}" if first and last else ""
        )
        raise UsageError(
            f"{source.label}: --start and --end select nothing; its frames are numbered "
            f"{source.numbers[0]} to {source.numbers[-1]} ({times[0]:g}s to {times[-1]:g}s{clocks})"
        )
    return indices


def within(
    numbers: np.ndarray | int, times: np.ndarray | float, start: Position, end: Position
) -> np.ndarray:
    """Whether frames, or one frame, lie from `start` to `end`."""
    inside = np.ones_like(numbers, bool)
    for position, sign in ((start, 1), (end, -1)):
        if isinstance(position, timedelta):
            inside &= sign * (times - position.total_seconds()) >= -TIME_TOLERANCE
        elif position is not None:
            inside &= numbers >= position if sign > 0 else numbers <= position
    return inside


def align_cameras(times: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Choose up to `count` instants, and each camera's frame at them.

    `times[c]` holds the ascending times of camera c's frames on a common clock. Returns
    (cameras, instants) positions in those arrays, `ABSENT` where a camera has no frame. The
    instants cover every camera from end to end, and a short one gets its share of them.
    """
    periods = [float(np.median(np.diff(t))) if len(t) > 1 else 0.0 for t in times]
    # The slowest camera sets the instants; faster ones fill in where it has no frames.
    instants = np.empty(0)
    seen: list[int] = []
    for camera in np.argsort(np.negative(periods), kind="stable"):
        fresh = times[camera]
        for other in seen:
            fresh = fresh[_nearest(times[other], periods[other], fresh) == ABSENT]
        instants = np.union1d(instants, fresh)
        seen.append(camera)
    frames = np.array([_nearest(t, p, instants) for t, p in zip(times, periods, strict=True)])
    present = frames != ABSENT
    weights = (present / np.maximum(present.sum(axis=1, keepdims=True), 1)).max(axis=0)
    frames = frames[:, _spread(weights, count)]
    # A camera's last frame can be the nearest to two instants; it is used once.
    frames[:, 1:][np.diff(frames) == 0] = ABSENT
    return frames


def _nearest(times: np.ndarray, period: float, instants: np.ndarray) -> np.ndarray:
    nearest = np.interp(instants, times, np.arange(len(times))).round().astype(np.int64)
    return np.where(np.abs(times[nearest] - instants) <= PAIRING_REACH * period, nearest, ABSENT)


def _spread(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` distinct positions from first to last, as dense as the weights are large."""
    if count >= len(weights):
        return np.arange(len(weights))
    mass = np.cumsum(weights)
    ideal = np.interp(np.linspace(mass[0], mass[-1], count), mass, np.arange(len(weights)))
    steps = np.arange(count)
    skipped = np.maximum.accumulate(ideal.round().astype(np.int64) - steps)
    return np.minimum(skipped, len(weights) - count) + steps
