"""Score masks that are already on disk, whichever tool wrote them."""

import json
import logging
from contextlib import closing
from pathlib import Path
from typing import Any

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import Format, read_roi
from niidmsl_cli.progress import Progress, silent
from niidmsl_cli.scoring.labels import binary, looks_like_footage
from niidmsl_cli.scoring.layouts import open_masks
from niidmsl_cli.scoring.scorer import Scorer
from niidmsl_cli.scoring.series import MaskSeries
from niidmsl_cli.scoring.truth import open_truth

logger = logging.getLogger(__name__)


def evaluate(
    masks: Path,
    truth: Path,
    *,
    first_frame: int | None = None,
    step: int | None = None,
    scale: float = 1.0,
    roi: Path | None = None,
    progress: Progress = silent,
) -> Scorer:
    """Score a folder or a video of masks.

    `first_frame` numbers mask and truth videos, and `step` is the masks' spacing. Without them,
    a `masks.mkv` in its output folder is numbered as its job numbered it.
    """
    job = _job_numbering(masks) if first_frame is None and step is None else None
    first, step, truth_first, last = job or (first_frame or 0, step or 1, first_frame or 0, None)
    with closing(open_masks(masks, first, step)) as series:
        if last not in (None, series.numbers[-1]):
            raise InputError(
                f"{masks}: its job's frames are not evenly numbered; "
                "score the files of --write mask-frames instead"
            )
        example = series.read(series.numbers[0])
        if looks_like_footage(example):
            raise InputError(f"{series.describe(series.numbers[0])}: this is a picture, not a mask")
        height, width = example.shape
        region = read_roi(roi, Format(width, height, scale=scale)) if roi else None
        with open_truth(
            truth, series.numbers, width, height, scale=scale, roi=region, first_frame=truth_first
        ) as annotations:
            scorer = Scorer(annotations)
            _score(series, example.shape, scorer, progress)
    for warning in annotations.warnings:
        logger.warning(warning)
    return scorer


def _score(series: MaskSeries, shape: tuple[int, ...], scorer: Scorer, progress: Progress) -> None:
    numbers = scorer.truth.numbers.tolist()
    for done, number in enumerate(numbers, 1):
        values = series.read(number)
        if values.shape != shape:
            raise InputError(f"{series.describe(number)}: is not the size of the first mask")
        scorer.update(number, binary(values))
        progress("Scoring", done, len(numbers))


def _job_numbering(masks: Path) -> tuple[int, int, int, int] | None:
    """For our own masks.mkv: its first number, its step, the footage's first number, its last."""
    if masks.name != "masks.mkv":
        return None
    folder = masks.resolve().parent
    try:
        report: Any = json.loads((folder.parent / "report.json").read_bytes())
        camera = {camera["name"]: camera for camera in report["cameras"]}[folder.name]
        settings = report["settings"]
        numbers = camera["first_frame"], settings["step"], settings["first_frame"]
        return *numbers, camera["last_frame"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
