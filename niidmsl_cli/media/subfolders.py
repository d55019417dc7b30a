"""The videos below a folder, where a recorder keeps a folder for each day or hour."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from niidmsl_cli.media.listing import VIDEO_SUFFIXES, is_truth_name
from niidmsl_cli.media.time.dates import DATE, read_name

# Enough for a camera, a year, a month, a day, an hour, a minute and a second.
DEEPEST = 7
# Output folders, also unfinished ones, have a hidden entry whose name starts like this.
OUTPUT_MARK = ".niidmsl"


def with_subfolders(
    folder: Path, own: list[Path], time_pattern: str | None
) -> tuple[list[Path], list[Path]]:
    """A folder's `own` clips with the dated videos below it, and the subfolders that have others.

    Beside clips of its own, only subfolders that are named by numbers belong to the recording.
    """
    taken, skipped = list(own), []
    for subfolder, videos in videos_by_subfolder(folder).items():
        if own and not subfolder.name[0].isdigit():
            skipped.append(subfolder)
            continue
        for video in videos:
            if DATE.search(video.parent.relative_to(folder).as_posix()) or read_name(
                video, time_pattern
            ):
                taken.append(video)
            else:
                skipped.append(video.parent)
    return taken, list(dict.fromkeys(skipped))


def videos_by_subfolder(folder: Path) -> dict[Path, Iterator[Path]]:
    """Only subfolders that have any. Each is searched no further than its videos are taken."""
    found: dict[Path, Iterator[Path]] = {}
    for subfolder in _listed(folder)[0]:
        videos = _videos(subfolder, DEEPEST)
        if first := next(videos, None):
            found[subfolder] = chain([first], videos)
    return found


def _videos(folder: Path, depth: int) -> Iterator[Path]:
    subfolders, files = _listed(folder)
    if not any(path.name.startswith(OUTPUT_MARK) for path in files):
        shown = (path for path in files if not path.name.startswith("."))
        yield from (path for path in shown if path.suffix.lower() in VIDEO_SUFFIXES)
        for subfolder in subfolders if depth > 1 else ():
            yield from _videos(subfolder, depth - 1)


def _listed(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders that may hold footage, and all other entries."""
    _, folders, files = next(os.walk(folder), ("", [], []))
    plain = {name for name in folders if not (name.startswith(".") or is_truth_name(f"{name}."))}
    others = {*folders, *files} - plain
    return [folder / name for name in sorted(plain)], [folder / name for name in sorted(others)]
