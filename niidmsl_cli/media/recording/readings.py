"""When each of a recording's files began, by weighing its name against its tags."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise

from niidmsl_cli.media.time.clock import seconds_between
from niidmsl_cli.media.time.dates import Name, Stated, read_name
from niidmsl_cli.media.video.file import VideoFile

# Seconds. A recorder names a file and writes its tag at slightly different moments.
TAG_TOLERANCE = 3.0
# Hours from UTC that are in use. A name is in local time, and a tag should be in UTC.
ZONES = (*range(-11, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
PART_NUMBER = re.compile(r"[-_ .]+(?:part|seg|segment)?[-_ ]?\d+$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    clock: datetime
    resolution: float
    instant: float  # Seconds on a scale that orders the files, also when the clocks go back.
    camera: str = ""  # What else the name says.
    doubt: str | None = None  # Why `clock` cannot be given as the time of day.


@dataclass
class Readings:
    of_file: dict[VideoFile, Reading] = field(default_factory=dict)
    are_tags: bool = False
    notes: list[str] = field(default_factory=list)


def take_readings(files: Sequence[VideoFile]) -> Readings:
    """From the names, or failing those from the tags. `files` are in the order of their names."""
    names = {file: name for file in files if (name := read_name(file.path)).readings}
    readings = _from_names(names) if names else _from_tags(files)
    if _are_too_close(readings):
        source = "tags" if readings.are_tags else "names"
        note = f"the times in the files' {source} are too close together to be their starts"
        return Readings(notes=[note])
    return readings


def _from_tags(files: Sequence[VideoFile]) -> Readings:
    tagged = {file: Reading(*file.tag, _instant(file.tag.clock)) for file in files if file.tag}
    return Readings(tagged, are_tags=True)


def _from_names(names: dict[VideoFile, Name]) -> Readings:
    order, rival = _date_order(names)
    stated = {file: name.readings[order] for file, name in names.items() if order in name.readings}
    readings, zones = Readings(), {}
    owners: dict[Stated, VideoFile] = {}
    for file, (clock, resolution) in sorted(stated.items(), key=lambda one: _instant(one[1].clock)):
        doubt = rival
        if file.tag:
            # A tool that splits a video copies its tag to every part.
            owner = owners.setdefault(file.tag, file)
            zones[file] = _zone(stated[owner], owner)
            if zones[file] is None:
                doubt = (
                    f"the name of {owner.path.name} says {stated[owner].clock.isoformat()} "
                    f"but its tag says {file.tag.clock.isoformat()}"
                )
        camera = PART_NUMBER.sub("", names[file].rest)
        readings.of_file[file] = Reading(clock, resolution, _instant(clock), camera, doubt)
    if all(zones.get(file) is not None for file in stated):
        for file, reading in readings.of_file.items():
            instant = reading.instant - 3600 * (zones[file] or 0)
            readings.of_file[file] = replace(reading, instant=instant)
    if hours := next(filter(None, zones.values()), None):
        readings.notes.append(
            f"the time in the name is {hours:+g} h from the one in the tag, as local time is from "
            "UTC; times of day follow the name"
        )
    return readings


def _date_order(names: dict[VideoFile, Name]) -> tuple[str, str | None]:
    """The order of day, month and year that suits the names, and a doubt if another does too."""
    counts = Counter(order for name in names.values() for order in name.readings)
    orders = [order for order, count in counts.items() if count == max(counts.values())]

    def stated(order: str) -> dict[VideoFile, Stated]:
        return {file: one.readings[order] for file, one in names.items() if order in one.readings}

    def is_confirmed(order: str) -> bool:
        return any(_zone(one, file) is not None for file, one in stated(order).items())

    def span(order: str) -> float:
        instants = [_instant(one.clock) for one in stated(order).values()]
        return max(instants) - min(instants)

    best, *others = sorted(list(filter(is_confirmed, orders)) or orders, key=span)
    for other in others:
        for file, (clock, _) in stated(best).items():
            if (rival := stated(other).get(file)) and rival.clock != clock:
                dates = " or ".join(sorted(str(one.date()) for one in (clock, rival.clock)))
                return best, f"the date in the name of {file.path.name} may be {dates}"
    return best, None


def _zone(name: Stated, file: VideoFile) -> float | None:
    """The hours by which a name is ahead of the file's tag, or None if they disagree."""
    if file.tag is None:
        return None
    lead = seconds_between(file.tag.clock, name.clock)
    for hours in (0,) if name.clock.tzinfo else ZONES:
        for tagged_after in (0, file.duration):  # phones tag a file when they close it
            error = 3600 * hours - lead - tagged_after
            if -TAG_TOLERANCE <= error < name.resolution + TAG_TOLERANCE:
                return hours
    return None


def _are_too_close(readings: Readings) -> bool:
    """Whether the names hold counters, or the tags the times of an export."""
    ordered = sorted(readings.of_file.items(), key=lambda one: one[1].instant)
    is_close = [
        step < file.duration / 2 and (readings.are_tags or step <= 1)
        for (file, earlier), (_, later) in pairwise(ordered)
        if (step := later.instant - earlier.instant) and earlier.camera == later.camera
    ]
    return 2 * sum(is_close) > len(is_close)


def _instant(clock: datetime) -> float:
    return clock.replace(tzinfo=clock.tzinfo or UTC).timestamp()
