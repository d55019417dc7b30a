"""Where data sets keep their masks."""

import re
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import listing
from niidmsl_cli.scoring.series import MaskFiles, MaskSeries, MaskVideo

ROI_FILE, TEMPORAL_ROI_FILE = "ROI.bmp", "temporalROI.txt"
# Where they lie in a camera's output folder, and in a job's.
_OUR_MASKS = ("masks/", "masks.mkv", "*/masks/", "*/masks.mkv")
_TRUTH_FOLDER = re.compile(r"ground[ _-]?truth|truth|gt", re.IGNORECASE)


def is_truth_folder(path: Path) -> bool:
    return bool(_TRUTH_FOLDER.fullmatch(path.absolute().name)) and path.is_dir()


def truth_subfolder(folder: Path) -> Path | None:
    """The `groundtruth/`, `truth/` or `gt/` inside a folder."""
    return next(filter(is_truth_folder, sorted(folder.glob("[GgTt]*"))), None)


def sidecar(truth: Path, name: str) -> Path | None:
    """A file such as ROI.bmp, spelt in any case, in the sequence folder that holds the truth."""
    folder = truth if truth.is_dir() else truth.parent
    if is_truth_folder(folder):
        folder = folder.parent if folder.name else folder.absolute().parent
    files = listing.list_files(folder, frozenset({Path(name).suffix}))
    return next((folder / file for file in files if file.lower() == name.lower()), None)


def open_masks(path: Path, first_frame: int = 0, step: int = 1) -> MaskSeries:
    """A folder of numbered masks, one numbered mask, or a file of many frames.

    Only the frames of such a file are numbered by `first_frame` and `step`.
    """
    if path.is_dir():
        return _numbered(path, _mask_names(path))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if listing.is_still(path):
        return _numbered(path.parent, [path.name])
    return MaskVideo(path, first_frame, step)


def _mask_names(folder: Path) -> list[str]:
    groups = listing.image_groups(folder)
    groups = [names for names in groups if listing.is_truth_name(names[0])] or groups
    if len(groups) > 1:
        raise InputError(
            f"{folder}: {groups[0][0]} and {groups[1][0]} belong to different sets of masks; "
            "give each set a folder of its own"
        )
    if groups:
        return groups[0]
    clips = sorted(listing.list_clips(folder, groups), key=listing.is_truth_name, reverse=True)
    written = (path for name in _OUR_MASKS for path in sorted(folder.glob(name)))
    meant = next(written, folder / clips[0] if clips else None)
    remedy = f"; did you mean {meant}?" if meant else ""
    raise InputError(f"{folder}: holds no numbered masks, such as gt000123.png{remedy}")


def _numbered(folder: Path, names: list[str]) -> MaskFiles:
    series = listing.order_series(folder, names)
    if series.numbers is None:
        raise InputError(
            f"{folder / names[0]}: put the frame's number in the name, as in gt000123.png"
        )
    return MaskFiles(folder, dict(zip(series.numbers, series.names, strict=True)))
