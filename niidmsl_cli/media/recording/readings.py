"""When each of a recording's files began, by weighing its name against its tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from niidmsl_cli.media.time.clock import seconds_between
from niidmsl_cli.media.time.dates import Name, Stated, full_name, read_name
from niidmsl_cli.media.video.file import VideoFile

# Seconds. A recorder names a file and writes its tag at slightly different moments.
TAG_TOLERANCE = 3.0
# Hours from UTC that are in use. A name is in local time, and a tag should be in UTC.
ZONES = (*range(-11, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
LAST_NUMBER = re.compile(r"\d+(?=[^\d/]*\.\w+$)")

# What may name a camera. Other words with digits in them are counters, sizes or checksums.
CAMERA_WORD = re.compile(
    r"(?<![^\W_])(?:(?:cam|camera|ch|channel)[ _-]?\d+|[^\W\d_]+)(?![^\W_])", re.IGNORECASE
)

Names = dict[VideoFile, Name]


@dataclass(frozen=True)
class Reading:
    clock: datetime
    resolution: float
    instant: float  # Seconds on a scale that orders the files, also when the clocks go back.
    series: str  # The path, with * for what changes from each of a camera's files to the next.
    doubt: str | None = None  # Why `clock` cannot be given as the time of day.


@dataclass
class Readings:
    of_file: dict[VideoFile, Reading] = field(default_factory=dict)
    are_tags: bool = False
    notes: list[str] = field(default_factory=list)


def take_readings(files: Sequence[VideoFile], pattern: str | None) -> Readings:
    """From the names, or failing those from the tags. `files` are in the order of their names."""
    names, doubt = _read_names(files, pattern)
    if names:
        return _from_names(names, doubt)
    readings = Readings(are_tags=True)
    for file in files:
        if file.tag:
            series = LAST_NUMBER.sub("*", full_name(file.path))
            readings.of_file[file] = Reading(*file.tag, _instant(file.tag), series)
    return readings


def camera_words(series: str) -> tuple[str, ...]:
    return tuple(CAMERA_WORD.findall(series.rpartition(".")[0]))


def _from_names(names: Names, rival: str | None) -> Readings:
    readings, zones = Readings(), {}
    owners: dict[Stated, VideoFile] = {}
    for file, name in sorted(names.items(), key=lambda one: _instant(one[1].stated)):
        doubt = rival
        if file.tag:
            # A tool that splits a video copies its tag to every part.
            owner = owners.setdefault(file.tag, file)
            zones[file] = _zone(names[owner].stated, owner)
            if zones[file] is None and not name.is_certain:
                doubt = (
                    f"the name of {owner.path.name} says {names[owner].stated.clock.isoformat()} "
                    f"but its tag says {file.tag.clock.isoformat()}"
                )
        readings.of_file[file] = Reading(*name.stated, _instant(name.stated), name.series, doubt)
    if all(zones.get(file) is not None for file in names):
        for file, reading in readings.of_file.items():
            instant = reading.instant - 3600 * (zones[file] or 0)
            readings.of_file[file] = replace(reading, instant=instant)
    if hours := next(filter(None, zones.values()), None):
        readings.notes.append(
            f"the time in the name is {hours:+g} h from the one in the tag, as local time is from "
            "UTC; times of day follow the name"
        )
    return readings


def _read_names(files: Sequence[VideoFile], pattern: str | None) -> tuple[Names, str | None]:
    """With the day or the month first, as suits the files, and a doubt if the other does too."""

    def support(names: Names) -> tuple[int, bool]:
        return len(names), any(_zone(one.stated, file) is not None for file, one in names.items())

    def span(names: Names) -> float:
        instants = [_instant(one.stated) for one in names.values()]
        return max(instants, default=0) - min(instants, default=0)

    orders = [
        {file: name for file in files if (name := read_name(file.path, pattern, is_month_first))}
        for is_month_first in (False, True)
    ]
    best, other = sorted(orders, key=lambda names: (support(names), -span(names)), reverse=True)
    for file, name in best.items() if support(best) == support(other) else ():
        if (rival := other.get(file, name)) != name:
            dates = " or ".join(sorted(str(one.stated.clock.date()) for one in (name, rival)))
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


def _instant(stated: Stated) -> float:
    return stated.clock.replace(tzinfo=stated.clock.tzinfo or UTC).timestamp()
