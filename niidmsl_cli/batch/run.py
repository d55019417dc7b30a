"""A whole batch: plan, skip what is finished, run the rest, summarise."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from niidmsl_cli.batch import export, ledger
from niidmsl_cli.batch.plan import plan
from niidmsl_cli.batch.summary import SUMMARY_FILES, summarise, write_summaries
from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.batch.workers import cluster
from niidmsl_cli.batch.workers.local import run_locally
from niidmsl_cli.batch.workers.stalls import STALL_TIMEOUT
from niidmsl_cli.batch.workers.worker import run_task
from niidmsl_cli.errors import OutputError
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.runtime.resources import available_cores, memory_limit

# Bytes that a job is taken to need, when choosing how many to run at once.
JOB_MEMORY = 1e9

logger = logging.getLogger(__name__)


def run_batch(
    sources: Sequence[Path],
    out: Path,
    chosen: Mapping[str, Any],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    stall_timeout: float = STALL_TIMEOUT,
    overwrite: bool = False,
    export_cdnet: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run every job under `sources` with the `chosen` settings; return what summary.json holds."""
    tasks = plan(sources, out, chosen, export.NEEDED_OUTPUTS if export_cdnet else ())
    if export_cdnet:
        export.check_exportable(tasks)
    if not overwrite:
        _refuse_to_replace(out, tasks)
    outcomes = {task.name: found for task in tasks if (found := ledger.earlier_outcome(task))}
    pending = [task for task in tasks if task.name not in outcomes]
    at_once = len(pending) if jobs else int(min(len(pending), memory_limit() / JOB_MEMORY))
    jobs, threads = share_cores(available_cores(), at_once, jobs, chosen.get("threads"))
    with ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(cluster.connect(scheduler))
            remote = _with_threads(pending, chosen.get("threads", 1))
            ended = cluster.run_on_cluster(run_task, remote, client, stall_timeout)
        else:
            ended = run_locally(run_task, _with_threads(pending, threads), jobs, stall_timeout)
        inputs = (path for task in tasks for path in task.job.input_paths())
        folder = stack.enter_context(OutputFolder(out, overwrite=True, inputs=inputs))
        folder.expect(SUMMARY_FILES)
        (out / ledger.LEDGER).mkdir(parents=True, exist_ok=True)
        for task in pending:  # or a failing job could remove a parent from under another
            task.folder.parent.mkdir(parents=True, exist_ok=True)
        progress("Jobs", len(outcomes), len(tasks))
        for task, outcome in stack.enter_context(closing(ended)):
            outcomes[task.name] = outcome
            _log(task, outcome)
            progress("Jobs", len(outcomes), len(tasks))
        results = [(task, outcomes[task.name]) for task in tasks]
        for task in pending:
            if outcomes[task.name].error:
                _tidy(task)
        summary = summarise(results)
        pages = {str(task.name) for task in tasks if "report" in task.job.settings.write}
        write_summaries(folder.path, summary, pages)
        if export_cdnet:
            export.export_cdnet(folder.path, results)
    return summary


def share_cores(cores: int, pending: int, jobs: int | None, threads: int | None) -> tuple[int, int]:
    """Processes, and threads for each. Only choosing both can ask for more than the cores."""
    jobs = max(1, min(pending, jobs or cores // (threads or 1)))
    return jobs, threads or max(1, cores // jobs)


def _refuse_to_replace(out: Path, tasks: Sequence[Task]) -> None:
    if any(out.glob("*")) and not (out / ledger.LEDGER).is_dir():
        raise OutputError(
            f"{out} holds something other than a batch; add --overwrite or choose another with -o"
        )
    changed = [task for task in tasks if ledger.would_replace_other_results(task)]
    if changed:
        more = f" (and {len(changed) - 1} more)" if changed[1:] else ""
        raise OutputError(
            f"{changed[0].folder}{more} holds results from other inputs or settings; "
            "add --overwrite to redo the jobs that changed, or choose another folder with -o"
        )


def _with_threads(tasks: Sequence[Task], threads: int) -> list[Task]:
    return [
        replace(task, job=replace(task.job, settings=replace(task.job.settings, threads=threads)))
        for task in tasks
    ]


def _tidy(failed: Task) -> None:
    """Leave no trace of a failed job."""
    OutputFolder(failed.folder, overwrite=True).discard()
    with suppress(OSError):
        os.removedirs(failed.folder.parent)


def _log(task: Task, outcome: Outcome) -> None:
    if outcome.error:
        logger.warning("%s failed: %s", task.name, outcome.error)
    else:
        logger.debug("%s took %.1f s on %s", task.name, outcome.seconds, outcome.worker)
    level = logging.WARNING if outcome.status == "partial" else logging.DEBUG
    for warning in outcome.warnings:
        logger.log(level, "%s: %s", task.name, warning)
