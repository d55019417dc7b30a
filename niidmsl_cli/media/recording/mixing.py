"""Refusing files that are several cameras', and naming the pattern of each camera."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from math import inf
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.recording.evidence import carries_on, is_same_view
from niidmsl_cli.media.recording.joints import Joint
from niidmsl_cli.media.recording.readings import Readings, camera_words
from niidmsl_cli.media.time.dates import full_name
from niidmsl_cli.media.video.file import VideoFile

# The joints whose pictures are looked at, and the patterns that a message lists.
MOST_EXAMINED, MOST_NAMED = 5, 8
# Seconds. A folder that is in use again this soon is not one for an hour of the day.
HALF_A_DAY = 12 * 3600
# Longer numbers, as in C0001.MP4, count clips.
CAMERA_NUMBER = re.compile(r"(?<![^\W_])(?:c|cam|camera|ch|channel)[ _-]?\d\d?(?![^\W_])", re.I)


def refuse_several_cameras(joints: Sequence[Joint], readings: Readings) -> None:
    """Cameras have different names, and either record at once or show different views."""
    series = {file: reading.series for file, reading in readings.of_file.items()}
    counts = Counter(series.values())
    parts = {joint.later for joint in joints if joint.is_part}
    coinciding, renamed = [], []
    for joint in joints:
        one, other = series[joint.earlier], series[joint.later]
        if one == other or joint.repeat is not None or joint.is_part:
            continue
        do_recur = min(counts[one], counts[other]) > 1
        if readings.are_tags and not do_recur:
            continue  # Unrelated files that were exported together.
        are_named_apart = do_recur or camera_words(one) != camera_words(other)
        if joint.overruns and joint.step < joint.earlier.duration / 2:
            if not readings.are_tags and (are_named_apart or joint.earlier in parts):
                _refuse(joint.earlier, joint.later, "cover the same time", series)
            coinciding.append(joint)
        elif are_named_apart:
            renamed.append(joint)
    _refuse_folders_in_turn(joints, readings, series)
    for suspects, are_alike, reason in (
        (coinciding, carries_on, "cover the same time"),
        (renamed, is_same_view, "show different views"),
    ):
        examined = [suspects[index] for index in spread(len(suspects), MOST_EXAMINED)]
        unlike = [joint for joint in examined if not are_alike(joint.earlier, joint.later)]
        if 2 * len(unlike) > len(examined):
            _refuse(unlike[0].earlier, unlike[0].later, reason, series)


def refuse_numbered_cameras(files: Sequence[VideoFile]) -> None:
    """Without times, only the cameras' numbers in the names and their views tell them apart."""
    cameras = defaultdict(list)
    for file in files:
        cameras[tuple(CAMERA_NUMBER.findall(full_name(file.path)))].append(file)
    pairs = list(pairwise(cameras.values()))[:MOST_EXAMINED]
    unlike = [(one[-1], other[0]) for one, other in pairs if not is_same_view(one[-1], other[0])]
    if 2 * len(unlike) > len(pairs):
        series: dict[VideoFile, str] = {}
        for own in cameras.values():
            series |= dict.fromkeys(own, _covering_paths([full_name(file.path) for file in own]))
        _refuse(*unlike[0], "show different views", series)


def _refuse_folders_in_turn(
    joints: Sequence[Joint], readings: Readings, series: dict[VideoFile, str]
) -> None:
    """Cameras with folders of their own are told apart even if their views are alike."""
    left_at: dict[Path, float] = {}
    for joint in joints:
        old, new = (Path(series[file]).parent for file in (joint.earlier, joint.later))
        instant = readings.of_file[joint.later].instant
        if old != new and not joint.repeated:
            if instant - left_at.get(new, -inf) < HALF_A_DAY:
                _refuse(joint.earlier, joint.later, "are in folders that take turns", series)
            left_at[old] = instant


def _refuse(one: VideoFile, other: VideoFile, reason: str, series: dict[VideoFile, str]) -> None:
    folder = Path(os.path.commonpath([full_name(file.path.parent) for file in series]))
    shown = folder if one.path.is_absolute() else Path(os.path.relpath(folder))
    names = {Path(*Path(own).parts[len(folder.parts) :]).as_posix() for own in series.values()}
    patterns = [f"'{shown / pattern}'" for pattern in _patterns(sorted(names))]
    listed = " ".join(patterns[:MOST_NAMED]) + " and so on" * (len(patterns) > MOST_NAMED)
    raise InputError(
        f"{one.path} and {other.path} {reason}, so they are not one camera's "
        f"recording; give `rgb` one of these patterns, or `bgsub --views` several: {listed}"
    )


def _patterns(names: Sequence[str]) -> Sequence[str]:
    """If words tell the cameras apart, what varies among one camera's names is a counter."""
    cameras = defaultdict(list)
    for name in names:
        cameras[camera_words(name)].append(name)
    if len(cameras) == 1:
        return names
    return list(map(_covering_paths, cameras.values()))


def _covering_paths(names: Sequence[str]) -> str:
    return "/".join(map(_covering, zip(*(name.split("/") for name in names), strict=False)))


def _covering(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    start = _shared_start(names)
    return f"{start}*{_shared_start([name[len(start) :][::-1] for name in names])[::-1]}"


def _shared_start(names: Sequence[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in shared)
