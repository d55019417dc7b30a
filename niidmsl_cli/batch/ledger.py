"""Which jobs are finished, and with what, so that a rerun can skip them."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.errors import InputError
from niidmsl_cli.masks.network.weights import weights_digest
from niidmsl_cli.media import listing
from niidmsl_cli.media.subfolders import videos_by_subfolder
from niidmsl_cli.pipeline.job import REPORT_FILE, Job
from niidmsl_cli.scoring.layouts import ROI_FILE, TEMPORAL_ROI_FILE, sidecar, truth_subfolder

LEDGER = ".niidmsl-batch"  # the folder of receipts; it also marks a batch's output folder


def fingerprint(job: Job) -> str:
    """Changes with the version, the weights, the settings, or any input's path, size or date."""
    settings = job.settings.as_json()
    del settings["threads"]  # never changes a result
    try:
        files = [_state(file) for path in job.input_paths() for file in _files_read(path)]
        sidecars = (sidecar(path, n) for path in job.truths for n in (ROI_FILE, TEMPORAL_ROI_FILE))
        files += [_state(path) for path in sidecars if path]
        settings["weights"] = weights_digest(job.settings.weights)
    except InputError, OSError:
        files = []  # the job will fail, and say why
    paths = [str(path.resolve()) for path in job.input_paths()]
    return _digest(json.dumps([_version(), settings, paths, files]).encode())


def record(task: Task, outcome: Outcome) -> None:
    """Leave a receipt for a job whose results are in place."""
    results = (*task.folder.glob("*"), *task.folder.glob("*/*"))
    receipt = {
        "fingerprint": task.fingerprint,
        "report": _digest((task.folder / REPORT_FILE).read_bytes()),
        "results": [path.relative_to(task.folder).as_posix() for path in results],
        "outcome": asdict(outcome),
    }
    _receipt_path(task).write_text(json.dumps(receipt), encoding="utf-8")


def earlier_outcome(task: Task) -> Outcome | None:
    """The outcome of this very job, if an earlier run finished it and its results are there."""
    receipt = _receipt(task)
    if not receipt or receipt["fingerprint"] != task.fingerprint:
        return None
    if not all((task.folder / name).exists() for name in receipt["results"]):
        return None
    is_same_run = receipt["report"] == _digest((task.folder / REPORT_FILE).read_bytes())
    return Outcome(**receipt["outcome"] | {"skipped": True}) if is_same_run else None


def would_replace_other_results(task: Task) -> bool:
    receipt = _receipt(task)
    is_other = receipt is not None and receipt["fingerprint"] != task.fingerprint
    return is_other and (task.folder / REPORT_FILE).exists()


def _receipt(task: Task) -> dict[str, Any] | None:
    try:
        return json.loads(_receipt_path(task).read_bytes())
    except OSError, ValueError:  # there is none, or a kill has cut it short
        return None


def _receipt_path(task: Task) -> Path:
    return task.batch_folder / LEDGER / f"{_digest(os.fsencode(task.name))}.json"


def _files_read(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    suffixes = listing.IMAGE_SUFFIXES | listing.VIDEO_SUFFIXES
    for folder in sorted({path, listing.frame_folder(path), truth_subfolder(path) or path}):
        yield from (folder / name for name in listing.list_files(folder, suffixes))
    for videos in videos_by_subfolder(path).values():
        yield from videos


def _state(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns


@cache
def _version() -> str:
    return version("niidmsl")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
