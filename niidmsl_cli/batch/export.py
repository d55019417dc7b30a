"""The tree of masks that the CDnet benchmark accepts."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.errors import UsageError

RESULTS = "results"
NEEDED_OUTPUTS = ("mask-frames",)


def check_exportable(tasks: Sequence[Task]) -> None:
    """Refuse, before the work, jobs that the tree has no place for."""
    owners: dict[tuple[str, str], Task] = {}
    for task in tasks:
        owner = owners.setdefault((task.category, task.name.name), task)
        if owner is not task:
            raise UsageError(
                f"--export-cdnet: {owner.name} and {task.name} would both be "
                f"{RESULTS}/{task.category}/{task.name.name}; run them as separate batches"
            )
        if len(task.job.inputs) > 1:
            raise UsageError(f"--export-cdnet takes one camera a job, and {task.name} has more")


def export_cdnet(folder: Path, results: Sequence[tuple[Task, Outcome]]) -> None:
    """Copy the masks to `results/<category>/<video>/bin%06d.png`."""
    for task, outcome in results:
        for camera in outcome.cameras:
            target = folder / RESULTS / task.category / task.name.name
            shutil.copytree(task.folder / camera["name"] / "masks", target)
