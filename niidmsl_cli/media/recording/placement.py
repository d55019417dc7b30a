"""Laying a recording's files on one time axis, with their gaps and overlaps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.recording.readings import PART_NUMBER, Reading, Readings, take_readings
from niidmsl_cli.media.time.clock import Anchor, Clock, seconds_between
from niidmsl_cli.media.video.file import VideoFile

# Seconds. Names and tags are rounded, so files that seem this far apart may touch.
JOINT_TOLERANCE = 1.05
# Two files hold the same packets if their sizes match, and take at least this many values.
TELLING_SIZES = 5
# A folder holds several cameras if more of its files than this coincide with another's.
COINCIDING_SHARE = 0.25


@dataclass(slots=True)
class Placed:
    file: VideoFile
    start: float  # The time of the file's first frame.
    skipped: int = 0  # Frames at its start that an earlier file has covered.

    @property
    def end(self) -> float:
        return self.start + self.file.duration


@dataclass
class Layout:
    files: list[Placed] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock)
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    overlaps: list[str] = field(default_factory=list)
    has_lost_frames: bool = False  # Most of a file was left out, and it is no proven repeat.


def lay_out(
    files: Sequence[VideoFile], after_loss: Collection[VideoFile], start_clock: datetime | None
) -> Layout:
    """`files` are in the order of their names; those `after_loss` follow an unreadable one."""
    readings = take_readings(files)
    dated = readings.of_file
    undated = [file for file in files if file not in dated]
    ordered = sorted((file for file in files if file in dated), key=lambda one: dated[one].instant)
    layout = Layout(notes=readings.notes)
    stated = _place_dated(ordered, readings, layout)
    for file in undated:
        layout.files.append(Placed(file, layout.files[-1].end if layout.files else 0))
    if dated and undated:
        layout.notes.append(
            f"{len(undated)} of {len(files)} files, such as {undated[0].path.name}, state no time "
            "and were put last"
        )
    elif len(stated) < len(layout.files) > 1:
        layout.notes.append(
            f"the files do not each state a time, so they were joined end to end, from "
            f"{layout.files[0].file.path.name} to {layout.files[-1].file.path.name}"
        )
    unknown = {*after_loss, *(undated if dated else ())}
    anchors = _anchors(layout.files, stated, unknown, start_clock)
    layout.clock = Clock(anchors, readings.are_tags and not start_clock)
    layout.notes += _clock_notes(list(stated.values()), start_clock)
    return layout


def _place_dated(
    files: Sequence[VideoFile], readings: Readings, layout: Layout
) -> dict[VideoFile, Reading]:
    """Returns the readings of the placed files, but for parts that only repeat the first's."""
    stated: dict[VideoFile, Reading] = {}
    coinciding: list[tuple[Path, Path]] = []
    origin = 0.0  # The instant of time 0, by the latest reading.
    for file in files:
        reading = readings.of_file[file]
        if not layout.files:
            placed = Placed(file, 0.0)
        else:
            last = layout.files[-1]
            before = readings.of_file[last.file]
            is_numbered = readings.are_tags or PART_NUMBER.search(file.path.stem)
            if is_numbered and (reading.instant, reading.camera) == (before.instant, before.camera):
                layout.files.append(Placed(file, last.end))
                continue
            start = reading.instant + file.lead - origin
            placed, is_unexplained = _place(file, start, reading.resolution, last, layout)
            layout.has_lost_frames |= is_unexplained
            if is_unexplained and reading.camera != before.camera:
                coinciding.append((last.file.path, file.path))
        if placed.skipped < file.timeline.frames:
            layout.files.append(placed)
            stated[file] = reading
            origin = reading.instant + file.lead - placed.start
    if len(coinciding) > COINCIDING_SHARE * len(files):
        first, second = coinciding[0]
        raise InputError(
            f"{first} and {second.name} cover the same time, so they are not one camera's "
            "recording; name one camera's files, or use `niidmsl batch`"
        )
    return stated


def _place(
    file: VideoFile, start: float, resolution: float, last: Placed, layout: Layout
) -> tuple[Placed, bool]:
    """Put a file after the last. Also says if most of it is left out without being a repeat."""
    tolerance = max(resolution - JOINT_TOLERANCE, JOINT_TOLERANCE)
    names = last.file.path.name, file.path.name
    if start - last.end > tolerance:
        length = _spelt(start - last.end)
        layout.gaps.append(f"a gap of {length} between {names[0]} and {names[1]}")
        return Placed(file, start), False
    repeat = None
    if last.end - start > file.period / 2:
        repeat = _repeat_start(last.file, file, start - last.start, tolerance)
    if repeat is not None:
        start = last.start + repeat
    elif last.end - start <= tolerance or not last.file.is_timed:
        return Placed(file, last.end), False
    skipped = int(np.searchsorted(start + file.times, last.end - file.period / 2))
    frames = file.timeline.frames
    layout.overlaps.append(
        f"{names[1]} overlaps {names[0]} by {_spelt(min(last.end - start, file.duration))}; "
        f"left out {skipped} of its {frames} frames"
    )
    return Placed(file, start, skipped), repeat is None and 2 * skipped > frames


def _repeat_start(
    earlier: VideoFile, later: VideoFile, expected: float, tolerance: float
) -> float | None:
    """The time in one file from which another holds the same packets, if near the expected."""
    timeline, sizes = earlier.timeline, later.timeline.sizes
    times = earlier.times[timeline.frame_of_packet[timeline.keyframes]]
    for index in np.flatnonzero(np.abs(times - expected) <= tolerance):
        # The first packet of a file may also carry the codec's headers.
        shared = timeline.sizes[timeline.keyframes[index] :][1 : len(sizes)]
        is_same = np.array_equal(shared, sizes[1 : len(shared) + 1])
        if is_same and len(np.unique(shared)) >= TELLING_SIZES:
            return float(times[index])
    return None


def _anchors(
    files: Sequence[Placed],
    stated: dict[VideoFile, Reading],
    unknown: Collection[VideoFile],
    given: datetime | None,
) -> list[Anchor]:
    """An anchor wherever running on from the last would contradict a file's reading."""
    first = stated.get(files[0].file)
    origin = first.clock + timedelta(seconds=files[0].file.lead) if first else None
    anchors = [Anchor(0.0, given or (None if first and first.doubt else origin))]
    for earlier, placed in pairwise(files):
        file, (time, clock) = placed.file, anchors[-1]
        running = clock and clock + timedelta(seconds=placed.start - time)
        if reading := stated.get(file):
            clock = reading.clock + timedelta(seconds=file.lead)
            if given and origin:
                clock = given + timedelta(seconds=seconds_between(origin, clock))
            if reading.doubt and not given:
                clock = None
            elif running and -1e-3 < seconds_between(clock, running) < reading.resolution - 1e-3:
                continue
        elif file in unknown or earlier.file.timeline.is_broken:
            clock = None  # nothing says how much is missing
        else:
            continue
        lead = float(file.times[placed.skipped])
        anchors.append(Anchor(placed.start + lead, clock and clock + timedelta(seconds=lead)))
    return anchors


def _clock_notes(readings: Sequence[Reading], given: datetime | None) -> list[str]:
    doubts = [reading.doubt for reading in readings if reading.doubt]
    if doubts and not given:
        scope = f" for {len(doubts)} of {len(readings)} files" if len(readings) > 1 else ""
        return [f"{doubts[0]}, so no time of day is given{scope}; set it with --start-clock"]
    if given and readings and not readings[0].doubt:
        first = readings[0]
        if abs(seconds_between(first.clock, given)) > first.resolution:
            return [f"times of day follow --start-clock; the file says {first.clock.isoformat()}"]
    return []


def _spelt(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))
