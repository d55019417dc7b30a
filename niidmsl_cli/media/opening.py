"""From a path, an array or a URL to footage, importing only the reader that it needs."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, takewhile
from pathlib import Path
from stat import S_ISDIR

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import listing
from niidmsl_cli.media.images.hyperstack import Plane
from niidmsl_cli.media.images.sequence import ArraySource, ImageFolder
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.subfolders import videos_by_subfolder, with_subfolders
from niidmsl_cli.media.time.dates import read_name
lazy from niidmsl_cli.media.images.stack import TiffStack
lazy from niidmsl_cli.media.live.connection import Connection
lazy from niidmsl_cli.media.live.stream import LiveStream
lazy from niidmsl_cli.media.recording.recording import Recording


def open_source(
    footage: str | Path | tuple[Path, ...] | np.ndarray,
    *,
    fps: float | None = None,
    first_frame: int = 0,
    scale: float = 1.0,
    threads: int = 1,
    start_clock: datetime | None = None,
    time_pattern: str | None = None,
    plane: Plane = None,
) -> Source:
    """Open a video, a TIFF stack, an array of frames, a recording's files, or a folder of any.

    `fps` replaces the footage's own timing. `first_frame` numbers frames that have no number in
    their name. `threads` is how many a video decoder may use. `start_clock` is when the first
    frame was taken, and `time_pattern` is how names state their times. `plane` chooses within
    images that have depth.
    """
    source: Source
    if isinstance(footage, np.ndarray):
        source = ArraySource(footage, fps, first_frame, scale)
    else:
        given = footage if isinstance(footage, tuple) else (Path(footage),)
        try:
            name = recording_name(given, time_pattern)
            place, paths, left_out = _files_of(given, time_pattern)
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error
        groups = [] if paths else listing.image_groups(Path(place))
        named = paths or [Path(place, image) for group in groups for image in group]
        if time_pattern and not any(read_name(path, time_pattern) for path in named):
            raise InputError(f"{named[0]}: does not match --time-pattern {time_pattern}")
        if not paths:
            return ImageFolder(
                name,
                Path(place),
                groups,
                fps,
                first_frame,
                scale,
                plane,
                start_clock=start_clock,
                time_pattern=time_pattern,
                left_out=left_out,
            )
        if paths[0].suffix.lower() in listing.TIFF_SUFFIXES:
            source = TiffStack(name, place, paths, fps, first_frame, scale, plane)
            if time_pattern and (dated := read_name(paths[0], time_pattern)):
                start_clock = start_clock or dated.stated.clock
        else:
            return Recording(
                name,
                place,
                paths,
                fps=fps,
                first_frame=first_frame,
                scale=scale,
                threads=threads,
                start_clock=start_clock,
                time_pattern=time_pattern,
                left_out=left_out,
            )
    if start_clock:
        source.clock.set(0.0, start_clock)
    return source


def open_stream(
    address: str,
    *,
    timeout: float,
    reconnect: float | None = None,
    tls_verify: bool = True,
    fps: float | None = None,
    first_frame: int = 0,
    scale: float = 1.0,
    start_clock: datetime | None = None,
    is_spooled: bool = False,
) -> LiveStream:
    """Open `-` (standard input) or a URL, waiting at most `timeout` seconds for any frame.

    Clips can be cut only from a stream that `is_spooled`.
    """
    connection = Connection(address, timeout, tls_verify)
    return LiveStream(connection, reconnect, fps, first_frame, scale, start_clock, is_spooled)


def recording_name(paths: Path | Sequence[Path], time_pattern: str | None = None) -> str:
    """The words that the files' names start with, times aside, or else their folder's name."""
    paths = [paths] if isinstance(paths, Path) else paths
    if len(paths) == 1:
        return listing.camera_name(paths[0])
    names = (read_name(path, time_pattern) for path in paths)
    series = [Path(one.series) if one else path for one, path in zip(names, paths, strict=True)]
    words = [re.findall(r"[^\W_]+", one.stem) for one in series]
    shared = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
    name = "_".join(column[0] for column in shared)
    if not name and len(folders := {one.parent.name for one in series}) == 1:
        name = folders.pop().strip("*.")
    return name or listing.camera_name(Path(os.path.commonpath(map(Path.absolute, paths))))


def _files_of(
    given: Sequence[Path], time_pattern: str | None
) -> tuple[str, list[Path], str | None]:
    """A label, the clips in the order of their names, and a warning if any are left out.

    There are no clips if the label is an image folder.
    """
    groups, skipped = [], []
    for one in given:
        # Among several, a mistyped name is an error, unlike a damaged file.
        is_folder = S_ISDIR(one.stat().st_mode) if len(given) > 1 else one.is_dir()
        clips, subfolders = _clips_in(one, time_pattern) if is_folder else ([one], [])
        groups.append(clips or [one] * (len(given) > 1))
        skipped += subfolders
    paths = list(dict.fromkeys(chain.from_iterable(groups)))
    if len(given) > 1:
        if len({listing.DIGITS.sub("", str(path)) for path in paths}) == 1:
            paths.sort(key=listing.natural_order)  # a shell puts 10 before 2
        label = f"{paths[0]} and {len(paths) - 1} more"
    else:
        label = str(listing.frame_folder(given[0]))
    left_out = f"left out the videos in {_some(skipped)}" if skipped else None
    if len(paths) == 1:
        return str(paths[0]), paths, left_out
    if _are_channel_stacks(paths):
        return label, paths, left_out
    for path in paths:
        if path.suffix.lower() in listing.IMAGE_SUFFIXES or path.is_dir():
            raise InputError(
                f"{path}: only videos are joined into a recording; name one TIFF stack or one "
                "folder of images, stacks of numbered channels (a_c1.tif, a_c2.tif), "
                "or use `niidmsl batch`"
            )
    return label, paths, left_out


def _are_channel_stacks(paths: Sequence[Path]) -> bool:
    """Whether they are stacks whose names have the same numbers, but for a channel's."""
    names = [path.name for path in paths]
    others = {tuple(listing.DIGITS.findall(listing.CHANNEL_TAG.sub("", name))) for name in names}
    is_each_tagged = len(listing.by_tag(names, listing.CHANNEL_TAG)) == len(paths)
    return len(others) == 1 and is_each_tagged and all(map(listing.is_stack, paths))


def _clips_in(sequence: Path, time_pattern: str | None) -> tuple[list[Path], list[Path]]:
    """The videos or stacks that a folder stands for, and the subfolders whose videos it does not.

    It stands for none if its images are the frames.
    """
    folder = listing.frame_folder(sequence)
    groups = listing.image_groups(folder)
    if listing.are_frames(folder, groups):
        return [], list(videos_by_subfolder(folder))
    names = [name for name in listing.list_clips(folder, groups) if not listing.is_truth_name(name)]
    names = names or listing.list_files(folder, listing.VIDEO_SUFFIXES)  # Such as face_mask.mp4.
    clips, skipped = with_subfolders(folder, [folder / name for name in names], time_pattern)
    if not (clips or groups):
        below = f"; name one of the subfolders that do: {_some(skipped)}" if skipped else ""
        raise InputError(f"{folder}: holds no numbered images and no video{below}")
    return sorted(clips, key=listing.natural_order), skipped


def _some(folders: Sequence[Path], most: int = 5) -> str:
    more = f" and {len(folders) - most} more" if len(folders) > most else ""
    return ", ".join(map(str, folders[:most])) + more
