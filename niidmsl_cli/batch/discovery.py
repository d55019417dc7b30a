"""Find the footage in folders of videos and in data-set trees, and the truth beside it."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from niidmsl_cli.batch.ledger import LEDGER
from niidmsl_cli.batch.task import Entry
from niidmsl_cli.errors import InputError
from niidmsl_cli.media import listing
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.staging import RECORD
from niidmsl_cli.scoring.layouts import is_truth_folder, truth_subfolder

_TRUTH_ENDINGS = ("_truth", "_gt", "-truth", "-gt")

# The path that gives a job its name, its footage, and its truth.
Found = tuple[Path, Path, Path | None]


def discover(source: Path, settings: Settings) -> list[Entry]:
    """One entry for each video, stack or image sequence at or below `source`."""
    source = Path(os.path.normpath(source.absolute()))
    if source.is_dir():
        found = list(_search(source, frozenset()))
        if not found:
            raise InputError(f"{source}: holds no video and no numbered images")
    else:
        found = [(source.with_suffix(""), source, truth_beside(source))]
    entries = []
    for place, footage, truth in found:
        top = source if source in place.parents else place.parent
        name = PurePosixPath(top.name or "root", *place.relative_to(top).parts)
        entries.append(Entry(name, (footage,), (truth,) if truth else (), settings))
    return entries


def discover_truths(data_set: Path) -> dict[PurePosixPath, Path]:
    """The truth of each video below a folder, under its job's name. The footage may be absent."""
    top = Path(os.path.normpath(data_set.absolute()))
    found = {place: truth for place, _, truth in _search(top, frozenset()) if truth}
    for place, subfolders, _ in os.walk(top):
        folder = Path(place)
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        if folder in found or is_truth_folder(folder) or folder in found.values():
            subfolders.clear()
        elif _has_numbered_truth(folder):
            found[folder] = folder
    return {
        PurePosixPath(top.name or "root", *place.relative_to(top).parts): truth
        for place, truth in sorted(found.items())
        if top in place.parents
    }


def truth_beside(footage: Path) -> Path | None:
    """The truth of one video or sequence folder, if it lies where `discover` would find it."""
    try:
        if footage.is_dir():
            folder = listing.sequence_folder(footage)
            return folder if _holds_masks(folder) else None
        clips = _clips(footage.parent, listing.image_groups(footage.parent))
        return next((truth for _, clip, truth in clips if clip == footage), None)
    except InputError, OSError:
        return None  # the job itself will say what is wrong with the path


def _search(folder: Path, ancestors: frozenset[Path]) -> Iterator[Found]:
    try:
        real = folder.resolve()
        is_output = any((folder / marker).exists() for marker in (RECORD, LEDGER))
        if real in ancestors or (ancestors and is_output):
            return
        frames = listing.frame_folder(folder)
        groups = listing.image_groups(frames)
        if listing.are_frames(frames, groups):
            yield listing.sequence_folder(folder), folder, truth_beside(folder)
            if frames != folder:
                return
        clips = _clips(folder, groups if frames == folder else listing.image_groups(folder))
        yield from clips
        truths = {truth for _, _, truth in clips}
        with os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir())
    except InputError, OSError:
        yield folder, folder, None  # as a job, it fails with the reason
        return
    for subfolder in (folder / name for name in names if not name.startswith(".")):
        if subfolder not in truths and not is_truth_folder(subfolder):
            yield from _search(subfolder, ancestors | {real})


def _holds_masks(folder: Path) -> bool:
    beside = any(listing.is_truth_name(names[0]) for names in listing.image_groups(folder))
    return beside or truth_subfolder(folder) is not None


def _clips(folder: Path, groups: list[list[str]]) -> list[Found]:
    """The videos and stacks directly in a folder, but for those that are another's truth."""
    paths = [folder / name for name in listing.list_clips(folder, groups)]
    if not paths:
        return []
    truths = _truths_by_stem(folder, paths)
    paired = {truths.get(path.stem) for path in paths}
    clips = [path for path in paths if path not in paired]
    if len(clips) == 1 and clips[0].stem not in truths and _has_numbered_truth(folder):
        return [(folder, clips[0], folder)]
    return [(clip.with_suffix(""), clip, truths.get(clip.stem)) for clip in clips]


def _has_numbered_truth(folder: Path) -> bool:
    subfolder = truth_subfolder(folder)
    return bool(listing.image_groups(subfolder)) if subfolder else _holds_masks(folder)


def _truths_by_stem(folder: Path, clips: list[Path]) -> dict[str, Path]:
    """Truth named after its video: `clip_truth.mkv`, `truth/clip.mkv`, or a folder so named."""
    truths: dict[str, Path] = {}
    for path in (*clips, *folder.glob("*[-_]*/")):
        stem = path.name if path.is_dir() else path.stem
        truths |= {stem.removesuffix(end): path for end in _TRUTH_ENDINGS if stem.endswith(end)}
    if subfolder := truth_subfolder(folder):
        truths |= {path.name: path for path in subfolder.iterdir() if path.is_dir()}
        names = listing.list_files(subfolder, listing.CLIP_SUFFIXES)
        truths |= {Path(name).stem: subfolder / name for name in names}
    return truths
