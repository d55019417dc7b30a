"""From a path, an array or a URL to footage, importing only the reader that it needs."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import listing
from niidmsl_cli.media.images import ArraySource, ImageFolder
from niidmsl_cli.media.source import Source

if TYPE_CHECKING:
    from niidmsl_cli.media.stream import LiveStream


def open_source(
    footage: str | Path | np.ndarray,
    *,
    fps: float | None = None,
    first_frame: int = 0,
    scale: float = 1.0,
    threads: int = 1,
) -> Source:
    """Open a video, a TIFF stack, a folder of images, a sequence folder or an array of frames.

    `fps` replaces the footage's own timing. `first_frame` numbers frames that have no number in
    their name. `threads` is how many a video decoder may use.
    """
    if isinstance(footage, np.ndarray):
        return ArraySource(footage, fps, first_frame, scale)
    path = Path(footage)
    try:
        name = listing.camera_name(path)
        if path.is_dir():
            folder = listing.frame_folder(path)
            groups = listing.image_groups(folder)
            clip = _clip_in(folder, groups)
            if clip is None:
                return ImageFolder(name, folder, groups, fps, first_frame, scale)
            path = clip
        _check_file(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if path.suffix.lower() in listing.TIFF_SUFFIXES:
        from niidmsl_cli.media.stack import TiffStack

        return TiffStack(name, path, fps, first_frame, scale)
    from niidmsl_cli.media.video import VideoFile

    return VideoFile(name, path, fps, first_frame, scale, threads)


def open_stream(
    address: str,
    *,
    timeout: float,
    reconnect: float | None = None,
    tls_verify: bool = True,
    fps: float | None = None,
    first_frame: int = 0,
    scale: float = 1.0,
) -> "LiveStream":
    """Open `-` (standard input) or a URL, waiting at most `timeout` seconds for any frame."""
    from niidmsl_cli.media.connection import Connection
    from niidmsl_cli.media.stream import LiveStream

    return LiveStream(Connection(address, timeout, tls_verify), reconnect, fps, first_frame, scale)


def _clip_in(folder: Path, groups: list[list[str]]) -> Path | None:
    """The one video or stack that a folder stands for, or None if its images are the frames."""
    if listing.are_frames(folder, groups):
        return None
    clips = [name for name in listing.list_clips(folder, groups) if not listing.is_truth_name(name)]
    clips = clips or listing.list_files(folder, listing.VIDEO_SUFFIXES)  # Such as face_mask.mp4.
    if len(clips) == 1:
        return folder / clips[0]
    if clips:
        raise InputError(
            f"{folder}: holds {len(clips)} videos; name one, such as {folder / clips[0]}, "
            "or use `niidmsl batch`"
        )
    if not groups:
        raise InputError(f"{folder}: holds no numbered images and no video")
    return None


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path}: is not a regular file; `niidmsl apply` reads pipes, as `-`")
    if size == 0:
        raise InputError(f"{path}: is empty")
    if path.suffix.lower() in listing.IMAGE_SUFFIXES - listing.TIFF_SUFFIXES:
        raise InputError(
            f"{path}: is an image, so only one frame; pass the folder of numbered images"
        )
