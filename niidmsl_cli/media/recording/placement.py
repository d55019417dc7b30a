"""Laying a recording's files on one time axis, with their gaps and overlaps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import pairwise

from niidmsl_cli.media.recording.joints import Joint, find_joints
from niidmsl_cli.media.recording.mixing import refuse_numbered_cameras, refuse_several_cameras
from niidmsl_cli.media.recording.rates import correct_rate
from niidmsl_cli.media.recording.readings import Reading, Readings, take_readings
from niidmsl_cli.media.recording.summer_time import is_repeated_hour, unfold
from niidmsl_cli.media.time.clock import Anchor, Clock, seconds_between
from niidmsl_cli.media.time.dates import seems_dated
from niidmsl_cli.media.video.file import VideoFile

# If fewer files than this are too long for their times, the others' times are still trusted.
RARE_SHARE = 0.25


@dataclass(slots=True)
class Placed:
    file: VideoFile
    start: float  # The time of the file's first frame.
    skipped: int = 0  # Frames at its start that repeat an earlier file.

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
    rate: Fraction | None = None  # The usual one, if that of the files' headers was wrong.


def lay_out(
    files: Sequence[VideoFile],
    after_loss: Collection[VideoFile],
    start_clock: datetime | None,
    time_pattern: str | None,
) -> Layout:
    """`files` are in the order of their names; those `after_loss` follow an unreadable one."""
    readings, joints = _usable_readings(files, time_pattern)
    dated = readings.of_file
    undated = [file for file in files if file not in dated]
    refuse_numbered_cameras(undated)
    layout = Layout(notes=readings.notes)
    if joints and all(file.is_timed for file in dated):
        _explain_overruns(joints, readings, layout)
    if dated:
        layout.files.append(Placed(joints[0].earlier if joints else next(iter(dated)), 0.0))
    for joint in joints:
        _place(joint, layout)
    parts = {joint.later for joint in joints if joint.is_part}
    stated = {one.file: dated[one.file] for one in layout.files if one.file not in parts}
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
    doubt = None if start_clock else _doubt(files[0], list(stated.values()), readings)
    layout.clock = Clock(anchors, readings.are_tags and not start_clock, doubt)
    layout.notes += filter(None, [doubt, _contradiction(list(stated.values()), start_clock)])
    return layout


def _usable_readings(
    files: Sequence[VideoFile], time_pattern: str | None
) -> tuple[Readings, list[Joint]]:
    """There are none if the names hold counters or the tags the times of an export."""
    readings = take_readings(files, time_pattern)
    if len(readings.of_file) < 2:
        return readings, []
    readings.of_file = unfold(readings.of_file)
    joints = find_joints(readings.of_file)
    refuse_several_cameras(joints, readings)
    is_close = [
        joint.overruns and (readings.are_tags or joint.step <= joint.tolerance)
        for joint in joints
        if not joint.is_copy
    ]
    if any(is_close) and 2 * sum(is_close) >= len(is_close):
        source = "tags" if readings.are_tags else "names"
        note = f"the times in the files' {source} are too close together to be their starts"
        return Readings(notes=[note]), []
    return readings, joints


def _explain_overruns(joints: Sequence[Joint], readings: Readings, layout: Layout) -> None:
    """More footage than fits between two times means a wrong rate, or a clock that went back."""
    stated_rate, dated = 1 / joints[0].earlier.period, readings.of_file
    layout.rate = None if readings.are_tags else correct_rate(joints, readings)
    if layout.rate:
        layout.notes.append(
            f"the files say {stated_rate:.4g} frames/s, but the times in their names show "
            f"{float(layout.rate):.4g}, which was used (set it with --fps)"
        )
    overrunning = [
        joint
        for joint in joints
        if joint.overruns and not is_repeated_hour(dated[joint.later].clock)
    ]
    if len(overrunning) < max(sum(joint.fits for joint in joints), 1):
        return  # The rate is right, so each file's own time holds.
    first = overrunning[0]
    doubt = (
        f"{first.earlier.path.name} does not end before {first.later.path.name} starts "
        "(if its frame rate is wrong, give --fps)"
    )
    is_rare = len(overrunning) < RARE_SHARE * len(joints)
    for joint in overrunning if is_rare else joints:
        for file in (joint.earlier, joint.later):
            dated[file] = replace(dated[file], doubt=doubt)


def _place(joint: Joint, layout: Layout) -> None:
    file, start = joint.later, layout.files[-1].end
    earlier, later = joint.earlier.path.name, file.path.name
    if earlier == later:  # Their folders have the rest of the time.
        earlier, later = str(joint.earlier.path), str(file.path)
    if joint.repeated:
        layout.overlaps.append(
            f"{later} overlaps {earlier} by {_spelt(joint.repeated * file.period)}; "
            f"left out {joint.repeated} of its {file.timeline.frames} frames"
        )
    elif joint.overruns:
        layout.overlaps.append(
            f"{later} says it starts {_spelt(-joint.gap)} before {earlier} ends, but it is not "
            "seen to repeat that file, so every frame was kept"
        )
    elif joint.gap > joint.tolerance:
        layout.gaps.append(f"a gap of {_spelt(joint.gap)} between {earlier} and {later}")
        start += joint.gap
    if not joint.is_copy:
        layout.files.append(Placed(file, start - float(file.times[joint.repeated]), joint.repeated))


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
            elif (
                running
                and running.utcoffset() == clock.utcoffset()
                and -1e-3 < seconds_between(clock, running) < reading.resolution - 1e-3
            ):
                continue
        elif file in unknown or earlier.file.timeline.is_broken:
            clock = None  # nothing says how much is missing
        else:
            continue
        lead = float(file.times[placed.skipped])
        anchors.append(Anchor(placed.start + lead, clock and clock + timedelta(seconds=lead)))
    return anchors


def _doubt(first: VideoFile, stated: Sequence[Reading], readings: Readings) -> str | None:
    if doubts := [reading.doubt for reading in stated if reading.doubt]:
        scope = f" for {len(doubts)} of {len(stated)} files" if len(stated) > 1 else ""
        return f"{doubts[0]}, so no time of day is given{scope}; set it with --start-clock"
    if readings.are_tags and not stated and seems_dated(first.path):
        return (
            f"no time of day is given, as the name {first.path.name} is not in a known form; "
            "describe it with --time-pattern, or use --start-clock"
        )
    return None


def _contradiction(stated: Sequence[Reading], given: datetime | None) -> str | None:
    if not (given and stated) or (first := stated[0]).doubt:
        return None
    if abs(seconds_between(first.clock, given)) <= first.resolution:
        return None
    return f"times of day follow --start-clock; the file says {first.clock.isoformat()}"


def _spelt(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))
