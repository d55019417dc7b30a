"""Finding the footage in a folder, and telling frames from truth by their names."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, pairwise
from pathlib import Path

lazy import tifffile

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
        *(".cine", ".ser"),
    }
)
CLIP_SUFFIXES = VIDEO_SUFFIXES | TIFF_SUFFIXES
FRAME_FOLDERS = ("input", "in")
TRUTH_WORDS = frozenset(
    {"gt", "groundtruth", "truth", "segmented", "mask", "masks", "label", "labels", "bin", "roi"}
)
DIGITS = re.compile(r"[0-9]+")
DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]+)?")
CHANNEL_TAG = re.compile(r"(?<![a-z])(?:c|ch|chan|channel|w)[ _-]?([0-9]+)", re.IGNORECASE)
PLANE_TAG = re.compile(r"(?<![a-z])z[ _-]?([0-9]+)", re.IGNORECASE)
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


def is_stack(path: Path) -> bool:
    """Whether a file is a TIFF of several frames, and not one image with its previews."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    try:
        with tifffile.TiffFile(path) as tiff:
            later = (page for page in islice(tiff.pages, 1, None) if not page.aspage().is_reduced)
            stated = (tiff.imagej_metadata or {}).get("images", 1)
            return stated > 1 or next(later, None) is not None
    except Exception:  # Damage raises many kinds; whoever reads the file reports it.
        return False


def is_still(path: Path) -> bool:
    """Whether a file holds one image."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not (path.is_dir() or is_stack(path))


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


def check_file(path: Path) -> None:
    """Refuse what cannot be a video or a stack, before a decoder waits on it or guesses."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if not path.is_file():
        raise InputError(f"{path}: is not a regular file; send a pipe to standard input, as `-`")
    if size == 0:
        raise InputError(f"{path}: is empty")
    if path.suffix.lower() in IMAGE_SUFFIXES - TIFF_SUFFIXES:
        raise InputError(
            f"{path}: is an image, so only one frame; pass the folder of numbered images"
        )


def camera_files(given: Sequence[Path]) -> Path | tuple[Path, ...]:
    """One camera's path, or its several files."""
    paths = tuple(path for pattern in given for path in _matching_files(pattern))
    return paths[0] if len(paths) == 1 else paths


def _matching_files(pattern: Path) -> list[Path]:
    """The videos that a path with `*` in it stands for. A path that exists is only itself."""
    if "*" not in str(pattern) or os.path.lexists(pattern):
        return [pattern]
    root = Path(pattern.anchor)
    wildcards = re.sub(r"\*+", "*", glob.escape(str(pattern.relative_to(root))).replace("[*]", "*"))
    found = (path for path in root.glob(wildcards) if not path.name.startswith("."))
    videos = [path for path in found if path.suffix.lower() in VIDEO_SUFFIXES]
    return sorted(videos, key=natural_order) or [pattern]


def natural_order(path: Path) -> list[str | int]:
    """A key by which `part2` comes before `part10`."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def frame_folder(folder: Path) -> Path:
    """The `input/` or `in/` of a sequence folder; any other folder is its own."""
    names = (spelt for name in FRAME_FOLDERS for spelt in (name, name.title(), name.upper()))
    return next((folder / name for name in names if (folder / name).is_dir()), folder)


def sequence_folder(folder: Path) -> Path:
    """The inverse of `frame_folder`."""
    return folder.parent if folder.name.lower() in FRAME_FOLDERS else folder


def camera_name(path: Path) -> str:
    """The file's stem or the folder's name; for `input/` and `in/`, the parent's."""
    if not path.is_dir():
        return path.stem
    return sequence_folder(Path(os.path.normpath(path.absolute()))).name or "camera"


def image_groups(folder: Path) -> list[list[str]]:
    """Numbered images grouped by the text around their numbers: frames first, largest first."""
    groups = defaultdict(list)
    for name in list_files(folder, IMAGE_SUFFIXES):
        stem = name.rpartition(".")[0]
        pattern = DIGITS.sub("/", stem.lower())
        if "/" in pattern:
            groups[pattern].append(name)
    return sorted(groups.values(), key=lambda names: (is_truth_name(names[0]), -len(names)))


def split_channels(groups: list[list[str]]) -> dict[str, list[str]]:
    """The images of each channel, such as `c0` of `t000_c0.tif`; nothing if there is only one."""
    names = [name for group in groups if not is_truth_name(group[0]) for name in group]
    channels = _split(names, CHANNEL_TAG)
    return channels if sum(map(len, channels.values())) >= len(groups[0] if groups else ()) else {}


def split_planes(names: list[str]) -> list[list[str]]:
    """The images of each plane in depth, such as `z01` of `t000_z01.tif`."""
    return list(_split(names, PLANE_TAG).values()) or [names]


def by_tag(names: Sequence[str], tag: re.Pattern[str]) -> dict[str, list[str]]:
    """The names that have a tag, under its last occurrence in them, in the order of its numbers."""
    found = defaultdict(list)
    for name in names:
        for match in list(tag.finditer(name.rpartition(".")[0]))[-1:]:
            found[int(match[1]), match[0].lower()].append(name)
    return {text: found[number, text] for number, text in sorted(found)}


def _split(names: list[str], tag: re.Pattern[str]) -> dict[str, list[str]]:
    """A tag is an axis if the names' other numbers count frames, and repeat as it changes."""
    parts = by_tag(names, tag)
    counters = [{tuple(DIGITS.findall(tag.sub("", n))) for n in part} for part in parts.values()]
    if len(parts) > 1 and len(set.intersection(*counters)) > 1:
        return parts
    return {}


def are_frames(folder: Path, groups: list[list[str]]) -> bool:
    """Whether `image_groups` are footage, rather than masks, stacks or the videos' thumbnails."""
    if not groups or is_truth_name(groups[0][0]) or is_stack(folder / groups[0][0]):
        return False
    return len(groups[0]) > max(1, len(list_files(folder, VIDEO_SUFFIXES)))


def list_clips(folder: Path, groups: list[list[str]]) -> list[str]:
    """Sorted names of the videos and TIFF stacks in a folder that has these `image_groups`."""
    stills = {name for names in groups if not is_stack(folder / names[0]) for name in names}
    return [
        name
        for name in list_files(folder, CLIP_SUFFIXES)
        if name not in stills
        if Path(name).suffix.lower() in VIDEO_SUFFIXES or is_stack(folder / name)
    ]


def order_series(folder: Path, names: list[str]) -> Series:
    """Sort one of `image_groups` and find the number in its names that counts the frames."""
    rows = _sorted_rows(names, DIGITS, int)
    counters = (
        list(column)
        for column in reversed(list(zip(*(fields for fields, _ in rows), strict=True)))
        if column[-1] < LARGEST_NUMBER and all(a < b for a, b in pairwise(column))
    )
    numbers = next(counters, None)
    # Without a counter the names may be seconds, where 7.25 comes before 7.5.
    if numbers is None and not _twins(seconds := _sorted_rows(names, DECIMAL, Decimal)):
        rows = seconds
    if twins := _twins(rows):
        raise InputError(
            f"{folder}: {twins} have the same frame number; "
            "move one set of images to another folder"
        )
    return Series(folder, [name for _, name in rows], numbers)


def _sorted_rows(names: list[str], number: re.Pattern[str], kind: type) -> list[tuple[list, str]]:
    """Each name after the numbers in it."""
    return sorted((list(map(kind, number.findall(n.rpartition(".")[0]))), n) for n in names)


def _twins(rows: list[tuple[list, str]]) -> str | None:
    return next((f"{a[1]} and {b[1]}" for a, b in pairwise(rows) if a[0] == b[0]), None)
