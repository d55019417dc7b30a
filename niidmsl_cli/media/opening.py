"""From a path, an array or a URL to footage, importing only the reader that it needs."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, takewhile
from pathlib import Path
from stat import S_ISDIR
from typing import TYPE_CHECKING

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import listing
from niidmsl_cli.media.images.hyperstack import Plane
from niidmsl_cli.media.images.sequence import ArraySource, ImageFolder
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.time.dates import read_name

if TYPE_CHECKING:
    from niidmsl_cli.media.live.stream import LiveStream


def open_source(
    footage: str | Path | tuple[Path, ...] | np.ndarray,
    *,
    fps: float | None = None,
    first_frame: int = 0,
    scale: float = 1.0,
    threads: int = 1,
    start_clock: datetime | None = None,
    plane: Plane = None,
) -> Source:
    """Open a video, a TIFF stack, an array of frames, a recording's files, or a folder of any.

    `fps` replaces the footage's own timing. `first_frame` numbers frames that have no number in
    their name. `threads` is how many a video decoder may use. `start_clock` is when the first
    frame was taken. `plane` chooses within images that have depth.
    """
    source: Source
    if isinstance(footage, np.ndarray):
        source = ArraySource(footage, fps, first_frame, scale)
    else:
        given = footage if isinstance(footage, tuple) else (Path(footage),)
        try:
            name, (place, paths) = recording_name(given), _files_of(given)
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error
        if not paths:
            groups = listing.image_groups(Path(place))
            source = ImageFolder(name, Path(place), groups, fps, first_frame, scale, plane)
        elif paths[0].suffix.lower() in listing.TIFF_SUFFIXES:
            from niidmsl_cli.media.images.stack import TiffStack

            source = TiffStack(name, place, paths, fps, first_frame, scale, plane)
        else:
            from niidmsl_cli.media.recording.recording import Recording

            return Recording(
                name,
                place,
                paths,
                fps=fps,
                first_frame=first_frame,
                scale=scale,
                threads=threads,
                start_clock=start_clock,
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
) -> "LiveStream":
    """Open `-` (standard input) or a URL, waiting at most `timeout` seconds for any frame.

    Clips can be cut only from a stream that `is_spooled`.
    """
    from niidmsl_cli.media.live.connection import Connection
    from niidmsl_cli.media.live.stream import LiveStream

    connection = Connection(address, timeout, tls_verify)
    return LiveStream(connection, reconnect, fps, first_frame, scale, start_clock, is_spooled)


def recording_name(paths: Path | Sequence[Path]) -> str:
    """The words that the files' names start with, times aside, or else their folder's name."""
    paths = [paths] if isinstance(paths, Path) else paths
    if len(paths) == 1:
        return listing.camera_name(paths[0])
    words = [re.findall(r"[^\W_]+", read_name(path).rest) for path in paths]
    shared = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
    name = "_".join(column[0] for column in shared)
    return name or listing.camera_name(Path(os.path.commonpath(map(Path.absolute, paths))))


def _files_of(given: Sequence[Path]) -> tuple[str, list[Path]]:
    """A label, and the clips in the order of their names; none if the label is an image folder."""
    if len(given) > 1:
        # A mistyped name is an error, unlike a damaged file.
        listed = (_clips_in(one) if S_ISDIR(one.stat().st_mode) else [one] for one in given)
        groups = [clips or [one] for one, clips in zip(given, listed, strict=True)]
        paths = list(dict.fromkeys(chain.from_iterable(groups)))
        if len({listing.DIGITS.sub("", str(path)) for path in paths}) == 1:
            paths.sort(key=listing.natural_order)  # a shell puts 10 before 2
        label = f"{paths[0]} and {len(paths) - 1} more"
    elif given[0].is_dir():
        paths, label = _clips_in(given[0]), str(listing.frame_folder(given[0]))
    else:
        paths = list(given)
    if len(paths) == 1:
        return str(paths[0]), paths
    if _are_channel_stacks(paths):
        return label, paths
    for path in paths:
        if path.suffix.lower() in listing.IMAGE_SUFFIXES or path.is_dir():
            raise InputError(
                f"{path}: only videos are joined into a recording; name one TIFF stack or one "
                "folder of images, stacks of numbered channels (a_c1.tif, a_c2.tif), "
                "or use `niidmsl batch`"
            )
    return label, paths


def _are_channel_stacks(paths: Sequence[Path]) -> bool:
    """Whether they are stacks whose names have the same numbers, but for a channel's."""
    names = [path.name for path in paths]
    others = {tuple(listing.DIGITS.findall(listing.CHANNEL_TAG.sub("", name))) for name in names}
    is_each_tagged = len(listing.by_tag(names, listing.CHANNEL_TAG)) == len(paths)
    return len(others) == 1 and is_each_tagged and all(map(listing.is_stack, paths))


def _clips_in(sequence: Path) -> list[Path]:
    """The videos or stacks that a folder stands for; none if its images are the frames."""
    folder = listing.frame_folder(sequence)
    groups = listing.image_groups(folder)
    if listing.are_frames(folder, groups):
        return []
    clips = [name for name in listing.list_clips(folder, groups) if not listing.is_truth_name(name)]
    clips = clips or listing.list_files(folder, listing.VIDEO_SUFFIXES)  # Such as face_mask.mp4.
    if not (clips or groups):
        raise InputError(f"{folder}: holds no numbered images and no video")
    return sorted((folder / name for name in clips), key=listing.natural_order)
