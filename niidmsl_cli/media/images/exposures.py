"""When a folder's stills were taken, and the times that this gives them as frames."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
lazy from PIL import Image
lazy from PIL.ExifTags import IFD, Base

from niidmsl_cli.media.time.clock import Anchor, Clock, seconds_between
from niidmsl_cli.media.time.dates import EARLIEST_YEAR, read_name

# No burst has more stills in a second. Frames exported from a video may all have one time.
FASTEST_BURST = 30
# Stills at the start that may be damaged or untagged before the rest are no longer looked at.
PROBES = 3
# A time-lapse has more than this share of its intervals near their median.
REGULAR_SHARE = 0.6
# Seconds that a still stands for, at most, if motion triggers the camera.
LONGEST_TRIGGERED = 2.0


def exposure_clocks(paths: Sequence[Path], pattern: str | None) -> list[datetime | None]:
    """From the names if there is a pattern, or else from EXIF. Empty if they do not tell."""
    clocks: list[datetime | None] = []
    for path in paths:
        name = read_name(path, pattern) if pattern else None
        clocks.append((name and name.stated.clock) if pattern else _exif_clock(path))
        if len(clocks) == PROBES and not any(clocks) and not pattern:
            return []
    counts = Counter(filter(None, clocks))
    if len(counts) < 2 or max(counts.values()) > FASTEST_BURST or 2 * counts.total() < len(paths):
        return []
    # Stills that state the same second are spread over it.
    ranks: Counter[datetime] = Counter()
    for index, clock in enumerate(clocks):
        if clock:
            share = ranks[clock] / counts[clock]
            clocks[index] = clock + timedelta(seconds=share * (0.01 if clock.microsecond else 1))
            ranks[clock] += 1
    return clocks


def exposure_times(clocks: Sequence[datetime | None]) -> np.ndarray:
    """Seconds from the first still. They keep rising where the camera's clock was set back."""
    known = [(index, clock) for index, clock in enumerate(clocks) if clock]
    steps = np.zeros(len(clocks) - 1)
    for (first, earlier), (last, later) in pairwise(known):
        steps[first:last] = seconds_between(earlier, later) / (last - first)
    usual = np.median(steps[steps > 0]) if np.any(steps > 0) else 1
    return np.cumsum([0, *np.where(steps > 0, steps, usual)])


def exposure_rate(times: np.ndarray) -> float:
    """Of a time-lapse, or else within a burst, so that the pauses between bursts are gaps."""
    steps = np.diff(times)
    usual = np.median(steps)
    if np.mean(np.isclose(steps, usual, rtol=0.25)) <= REGULAR_SHARE:
        usual = min(np.quantile(steps, 0.25, method="lower"), LONGEST_TRIGGERED)
    return 1 / float(usual)


def exposure_clock(
    clocks: Sequence[datetime | None], times: np.ndarray, given: datetime | None
) -> Clock:
    """A clock that gives each still its own time, shifted so that the first is at `given`."""
    if given:
        start = exposure_clock(clocks, times, None).start or given
        clocks = [one and given + timedelta(seconds=seconds_between(start, one)) for one in clocks]
    anchors: list[Anchor] = []
    for time, clock in zip(times.tolist(), clocks, strict=True):
        if not anchors or str(Clock(anchors[-1:]).at(time)) != str(clock):
            anchors.append(Anchor(time, clock))
    return Clock(anchors, is_from_tags=not given)


def _exif_clock(path: Path) -> datetime | None:
    # Damage raises many kinds; whoever reads the pixels reports it.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        tags = image.getexif().get_ifd(IFD.Exif)
        taken, fraction, zone = (
            str(tags.get(tag, "")).strip("\0 :")
            for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
        )
        clock = datetime.fromisoformat(f"{taken.replace(':', '-', 2)}.{fraction or 0}{zone}")
        return clock if clock.year >= EARLIEST_YEAR else None
    return None
