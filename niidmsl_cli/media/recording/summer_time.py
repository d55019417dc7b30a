"""The hour that names in local time go through twice, when summer time ends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import groupby
from zoneinfo import ZoneInfo, available_timezones

from niidmsl_cli.media.recording.joints import JOINT_TOLERANCE, join
from niidmsl_cli.media.recording.readings import Reading
from niidmsl_cli.media.video.file import VideoFile

HOUR = 3600
Run = list[VideoFile]


def is_repeated_hour(clock: datetime) -> bool:
    """Whether this time has no zone, and occurs twice in some part of the world."""
    return not clock.tzinfo and _occurs_twice(clock.replace(minute=30, second=0, microsecond=0))


def unfold(readings: Mapping[VideoFile, Reading]) -> dict[VideoFile, Reading]:
    """Where such an hour holds two runs of files, put one an hour after the other."""
    files = sorted(readings, key=lambda file: readings[file].instant)
    hours = [list(group) for _, group in groupby(files, lambda one: readings[one].instant // HOUR)]
    unfolded, delay = {}, 0
    for before, hour, after in zip([[], *hours], hours, [*hours[1:], []], strict=False):
        second = set(_second_pass(before[-1:], hour, after[:1], readings))
        for file in hour:
            instant = readings[file].instant + delay + HOUR * (file in second)
            unfolded[file] = replace(readings[file], instant=instant)
        delay += HOUR * bool(second)
    return unfolded


def _second_pass(before: Run, hour: Run, after: Run, readings: Mapping[VideoFile, Reading]) -> Run:
    def step(earlier: VideoFile, later: VideoFile) -> float:
        return readings[later].instant - readings[earlier].instant

    def touch(earlier: Run, later: Run, delay: int = 0) -> bool:
        if not (earlier and later):
            return False
        return abs(step(earlier[-1], later[0]) + delay - earlier[-1].duration) <= JOINT_TOLERANCE

    def joined(passes: Sequence[Run]) -> int:
        first, second = passes
        return touch(before, first) + touch(first, second, HOUR) + touch(second, after)

    early: Run = []
    late: Run = []
    for file in hour:
        run = next((one for one in (early, late) if not one or touch(one, [file])), None)
        if run is None:
            return []
        run.append(file)
    if not late or not is_repeated_hour(readings[late[0]].clock):
        return []
    covering = [file for file in early if step(file, late[0]) >= 0][-1]
    joint = join(covering, late[0], step(covering, late[0]), readings[late[0]].resolution)
    if not joint.overruns:
        return (
            early
            if touch(late, early, HOUR) and joined([late, early]) > joined([early, late])
            else []
        )
    if readings[covering].series != readings[late[0]].series:
        return []
    orders = sorted([(early, late), (late, early)], key=lambda one: one[0][0].path.stat().st_mtime)
    return max(orders, key=joined)[1]


@cache
def _occurs_twice(clock: datetime) -> bool:
    return any(
        clock.replace(tzinfo=zone).timestamp() < clock.replace(tzinfo=zone, fold=1).timestamp()
        for zone in _zones()
    )


@cache
def _zones() -> list[ZoneInfo]:
    return list(map(ZoneInfo, available_timezones()))
