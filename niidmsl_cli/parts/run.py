"""A job that can be resumed: long footage is done in parts, and short footage in one pass."""

import logging
from contextlib import ExitStack
from dataclasses import replace

from niidmsl_cli.errors import OutputError, UsageError
from niidmsl_cli.parts.identity import IDENTITY_FILE, Identity
from niidmsl_cli.parts.means import Means
from niidmsl_cli.parts.plan import plan_parts
from niidmsl_cli.pipeline.job import KEPT_FOLDER, REPORT_FILE, Job, JobResult
from niidmsl_cli.pipeline.run import OpenJob, Watch, open_job, run_job, run_pass
from niidmsl_cli.pipeline.staging import WORK
from niidmsl_cli.runtime.progress import Progress
lazy from niidmsl_cli.parts.long_job import run_parts

logger = logging.getLogger(__name__)


def run_in_parts(job: Job, means: Means, progress: Progress, watch: Watch | None) -> JobResult:
    """As `run_job`, except that a failure keeps the finished parts, hidden in the folder."""
    if means.resume and job.overwrite:
        raise UsageError("--resume keeps earlier work and --overwrite replaces it; give only one")
    if any(isinstance(given, str) for given in job.inputs):
        _do_without(means, "a live stream")
        return run_job(job, progress, watch)
    with ExitStack() as resources:
        opened = open_job(job, resources)
        parts = plan_parts(opened.cameras)
        if len(parts) == 1 and (means.jobs or means.scheduler):
            logger.info("The footage is too short to split, so it is processed here in one pass.")
        if len(parts) > 1 and (obstacle := _obstacle(job, watch)):
            _do_without(means, f"long footage with {obstacle}")
            parts = parts[:1]
        identity = Identity(opened, parts)
        resumes = means.resume and _has_earlier_run(opened, identity)
        if len(parts) > 1:
            return run_parts(
                opened, parts, identity, replace(means, resume=resumes), resources, progress
            )
        folder = opened.folder(resources, resumes)
        (folder.path / KEPT_FOLDER).mkdir()
        (folder.path / KEPT_FOLDER / IDENTITY_FILE).write_text(identity.text(), encoding="utf-8")
        return run_pass(opened, folder, resources, progress, watch)


def _do_without(means: Means, footage: str) -> None:
    """Workers may come from a config file that `batch` shares, so they are no mistake."""
    if means.resume:
        raise UsageError(f"{footage} is processed in one pass, so it cannot take --resume")
    if means.jobs or means.scheduler:
        logger.warning("%s is processed here in one pass, and is not split", footage)


def _obstacle(job: Job, watch: Watch | None) -> str | None:
    given = {
        "--paper": job.settings.paper,
        "--truth": job.truths,
        "--write stacks": "stacks" in job.settings.write,
        "--follow": watch,
    }
    return next(filter(given.get, given), None)


def _has_earlier_run(opened: OpenJob, identity: Identity) -> bool:
    """Having checked that this job continues it. An unfinished run is the later one."""
    for place in WORK, KEPT_FOLDER:
        if (path := opened.out / place / IDENTITY_FILE).is_file():
            identity.check_continues(path)
            return True
    if (opened.out / REPORT_FILE).exists():
        raise OutputError(
            f"{opened.out}: cannot resume, as it is not a run of rgb or bgsub on stored footage; "
            "choose another folder with -o"
        )
    return False
