"""Finding the footage in a folder, and telling frames from truth by their names."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from niidmsl_cli.errors import InputError

TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".webp", ".jp2")
}
VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv"),
        *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".ogv", ".nut", ".dv", ".dav"),
        *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m", ".ivf", ".gif"),
    }
)
FRAME_FOLDERS = ("input", "in")
TRUTH_WORDS = frozenset(
    {"gt", "groundtruth", "truth", "segmented", "mask", "masks", "label", "labels", "bin", "roi"}
)
DIGITS = re.compile(r"[0-9]+")
LARGEST_NUMBER = 2**62


@dataclass(frozen=True)
class Series:
    """Images whose names differ only in their numbers, in numeric order."""

    folder: Path
    names: list[str]
    numbers: list[int] | None  # None when no number in the names counts the frames.


def is_truth_name(name: str) -> bool:
    """Whether a file is named like ground truth: `gt000001.png`, `hand_segmented_00247.BMP`."""
    return not TRUTH_WORDS.isdisjoint(re.findall(r"[a-z]+", name.rpartition(".")[0].lower()))


def list_files(folder: Path, suffixes: frozenset[str]) -> list[str]:
    """Sorted names of the files with these suffixes in any case, without hidden ones like `._*`."""
    try:
        with os.scandir(folder) as entries:
            return sorted(
                entry.name
                for entry in entries
                if not entry.name.startswith(".")
                and entry.name[entry.name.rfind(".") :].lower() in suffixes
                and entry.is_file()
            )
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from error


def frame_folder(folder: Path) -> Path:
    """The `input/` or `in/` of a sequence folder; any other folder is its own."""
    return next((folder / name for name in FRAME_FOLDERS if (folder / name).is_dir()), folder)


def camera_name(path: Path) -> str:
    """The file's stem or the folder's name; for `input/` and `in/`, the parent's."""
    if not path.is_dir():
        return path.stem
    folder = Path(os.path.normpath(path.absolute()))
    return (folder.parent if folder.name in FRAME_FOLDERS else folder).name or "camera"


def image_groups(folder: Path) -> list[list[str]]:
    """Numbered images grouped by the text around their numbers: frames first, largest first."""
    groups = defaultdict(list)
    for name in list_files(folder, IMAGE_SUFFIXES):
        stem = name.rpartition(".")[0]
        pattern = DIGITS.sub("/", stem.lower())
        if "/" in pattern:
            groups[pattern].append(name)
    return sorted(groups.values(), key=lambda names: (is_truth_name(names[0]), -len(names)))


def order_series(folder: Path, names: list[str]) -> Series:
    """Sort one of `image_groups` and find the number in its names that counts the frames."""
    rows = sorted(
        ([int(digits) for digits in DIGITS.findall(name.rpartition(".")[0])], name)
        for name in names
    )
    for (fields, name), (next_fields, next_name) in pairwise(rows):
        if fields == next_fields:
            raise InputError(
                f"{folder}: {name} and {next_name} have the same frame number; "
                "move one set of images to another folder"
            )
    counters = (
        list(column)
        for column in reversed(list(zip(*(fields for fields, _ in rows), strict=True)))
        if column[-1] < LARGEST_NUMBER and all(a < b for a, b in pairwise(column))
    )
    return Series(folder, [name for _, name in rows], next(counters, None))
