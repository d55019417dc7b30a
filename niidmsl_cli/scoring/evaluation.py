"""Score masks that are already on disk, whichever tool wrote them."""

import json
import logging
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.images.stills import looks_like_footage
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.scoring.labels import binary
from niidmsl_cli.scoring.layouts import open_masks
from niidmsl_cli.scoring.scorer import Scorer
from niidmsl_cli.scoring.series import MaskSeries
from niidmsl_cli.scoring.truth import open_truth

logger = logging.getLogger(__name__)


class _Job(NamedTuple):
    first: int  # of the masks' frame numbers
    last: int
    step: int
    footage_first: int
    scale: float


def evaluate(
    masks: Path,
    truth: Path,
    *,
    first_frame: int | None = None,
    step: int | None = None,
    scale: float | None = None,
    roi: Path | None = None,
    progress: Progress = silent,
) -> Scorer:
    """Score a folder or a video of masks.

    `first_frame` numbers mask and truth videos, and `step` is the masks' spacing. Without them,
    a `masks.mkv` in its output folder is numbered as its job numbered it. Masks in their output
    folder have that job's `scale` too.
    """
    job = _job_of(masks)
    scale = scale or (job.scale if job else 1.0)
    if job and masks.is_file() and first_frame is None and step is None:
        first, step, truth_first, last = job.first, job.step, job.footage_first, job.last
    else:
        first, step, truth_first, last = first_frame or 0, step or 1, first_frame or 0, None
    with closing(open_masks(masks, first, step)) as series:
        if last not in (None, series.numbers[-1]) and not series.damage:
            raise InputError(
                f"{masks}: its job's frames are not evenly numbered; "
                "score the files of --write mask-frames instead"
            )
        number, example = series.first_readable(series.numbers)
        if looks_like_footage(example):
            raise InputError(f"{series.describe(number)}: this is a picture, not a mask")
        height, width = example.shape
        region = read_roi(roi, Format(width, height, scale=scale)) if roi else None
        with open_truth(
            truth, series.numbers, width, height, scale=scale, roi=region, first_frame=truth_first
        ) as annotations:
            scorer = Scorer(annotations)
            _score(series, example.shape, scorer, progress)
    scorer.lacks_masks = bool(series.damage)
    scorer.warnings += [*series.damage, *annotations.warnings]
    for warning in scorer.warnings:
        logger.warning(warning)
    return scorer


def _score(series: MaskSeries, shape: tuple[int, ...], scorer: Scorer, progress: Progress) -> None:
    numbers = scorer.truth.numbers.tolist()
    faint, has_foreground = None, False
    for done, number in enumerate(numbers, 1):
        values = series.read(number)
        if values is None:
            continue
        if values.shape != shape:
            raise InputError(f"{series.describe(number)}: is not the size of the first mask")
        mask = binary(values)
        scorer.update(number, mask)
        has_foreground = has_foreground or bool(mask.any())
        if not (has_foreground or faint) and values.any():
            faint = f"{series.describe(number)}: the value {values.max()} counts as background"
        progress("Scoring", done, len(numbers))
    if faint and not has_foreground:
        scorer.warnings.append(f"{faint}, so every mask is empty; mark foreground with 255")


def _job_of(masks: Path) -> _Job | None:
    """The job that wrote these masks, if they are still in its output folder."""
    if masks.name not in ("masks.mkv", "masks"):
        return None
    folder = masks.resolve().parent
    try:
        report: Any = json.loads((folder.parent / "report.json").read_bytes())
        camera = {camera["name"]: camera for camera in report["cameras"]}[folder.name]
        settings = (report["settings"][key] for key in ("step", "first_frame", "scale"))
        return _Job(camera["first_frame"], camera["last_frame"], *settings)
    except OSError, ValueError, LookupError, TypeError:
        return None
