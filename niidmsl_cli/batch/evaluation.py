"""Score another tool's masks for a whole data set, and summarise them as a batch does."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from niidmsl_cli.batch.discovery import discover_truths
from niidmsl_cli.batch.summary import SUMMARY_FILES, summarise, write_summaries
from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.errors import InputError, NiidmslError
from niidmsl_cli.media import listing
from niidmsl_cli.pipeline.job import REPORT_FILE, Job
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scoring import evaluate

logger = logging.getLogger(__name__)

# A video's name, its truth, and the masks that may be its own.
Pairing = tuple[PurePosixPath, Path, list[Path]]


def pair_data_set(masks: Path, truth: Path) -> list[Pairing]:
    """Each video of the data set `truth`; nothing if the paths are not those of a data set."""
    if not (masks.is_dir() and truth.is_dir()) or listing.image_groups(masks):
        return []
    truths = discover_truths(truth)
    by_video = defaultdict(list)
    for names, path in _mask_sets(masks) if truths else ():
        by_video[names[-1]].append((names, path))
    # A video of the same name in another category is not this one.
    categories = {name.parent.name.casefold() for name in truths}
    pairings = []
    for name, own in truths.items():
        category, found = name.parent.name.casefold(), by_video[name.name.casefold()]
        exact = [path for names, path in found if category in names[:-1]]
        loose = [path for names, path in found if categories.isdisjoint(names[-2:-1])]
        is_unique = sum(other.name == name.name for other in truths) == 1
        pairings.append((name, own, exact or (loose if is_unique else [])))
    return pairings


def evaluate_data_set(
    pairings: Sequence[Pairing],
    options: Mapping[str, Any],
    out: Path | None,
    overwrite: bool,
    progress: Progress,
) -> dict[str, Any]:
    """What summary.json holds. The summaries are written only if there is an `out`."""
    if not any(found for *_, found in pairings):
        name = pairings[0][0]
        raise InputError(
            "no masks are named after the data set's videos; expected a folder such as "
            f"{name.parent.name}/{name.name}/ or a file such as {name.name}.mkv"
        )
    if out is None:
        return _summary(pairings, options, progress)
    inputs = [path for _, truth, found in pairings for path in (truth, *found)]
    with OutputFolder(out, overwrite=overwrite, inputs=inputs) as folder:
        folder.expect(SUMMARY_FILES)
        summary = _summary(pairings, options, progress)
        write_summaries(folder.path, summary, ())
    return summary


def _summary(
    pairings: Sequence[Pairing], options: Mapping[str, Any], progress: Progress
) -> dict[str, Any]:
    results = []
    for done, (name, truth, found) in enumerate(pairings):
        progress("Videos", done, len(pairings))
        outcome = _score(name.name, truth, found, options)
        if outcome.error:
            logger.warning("%s failed: %s", name, outcome.error)
        job = Job((tuple(found) if len(found) != 1 else found[0],), truths=(truth,))
        results.append((Task(name, job, Path(), ""), outcome))
    progress("Videos", len(pairings), len(pairings))
    return summarise(results)


def _score(name: str, truth: Path, found: list[Path], options: Mapping[str, Any]) -> Outcome:
    if len(found) != 1:
        rivals = " and ".join(map(str, found[:2]))
        return Outcome.failure(f"{rivals} could both be its masks" if found else "has no masks")
    started = time.perf_counter()
    try:
        scorer = evaluate(found[0], truth, **options)
    except NiidmslError as error:
        return Outcome.failure(str(error))
    scores = scorer.scores()
    return Outcome(
        "partial" if scorer.partial else "done",
        warnings=scorer.warnings,
        cameras=[{"name": name, "frames": scores["frames"], "events": None, "scores": scores}],
        seconds=round(time.perf_counter() - started, 3),
    )


def _mask_sets(top: Path) -> Iterator[tuple[list[str], Path]]:
    """Each folder of numbered images and each clip, after the lower-case names that lead to it."""
    seen = set()
    for place, subfolders, _ in os.walk(top, followlinks=True):
        folder = Path(place)
        if folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        names = [name.casefold() for name in (top.absolute().name, *folder.relative_to(top).parts)]
        if own := _written_masks(folder):
            is_in_job = (folder.parent / REPORT_FILE).is_file() and len(names) > 1
            yield names[:-1] if is_in_job else names, own
            subfolders.clear()
            continue
        groups = listing.image_groups(folder)
        clips = listing.list_clips(folder, groups)
        if groups and groups[0][0] not in clips:
            yield names, folder
        for clip in clips:
            yield [*names, Path(clip).stem.casefold()], folder / clip


def _written_masks(folder: Path) -> Path | None:
    """The masks in a camera's output folder."""
    frames, video = folder / "masks", folder / "masks.mkv"
    if frames.is_dir() and listing.image_groups(frames):
        return frames
    return video if video.is_file() else None
