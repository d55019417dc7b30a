"""The job function, the same on a local process and on a cluster."""

import os
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from niidmsl_cli.batch import ledger
from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.errors import NiidmslError
from niidmsl_cli.pipeline.run import run_job
from niidmsl_cli.runtime.interrupts import interrupts_unwrapped
from niidmsl_cli.runtime.progress import Progress


def run_task(task: Task, progress: Progress) -> Outcome:
    """Run one job. Whatever goes wrong is returned, so that the other jobs go on."""
    if earlier := ledger.earlier_outcome(task):  # its worker was lost before it could answer
        return replace(earlier, skipped=False)

    def run() -> Outcome:
        started = time.perf_counter()
        result = run_job(task.job, progress)
        outcome = Outcome(
            "partial" if result.partial else "done",
            warnings=result.report["warnings"],
            cameras=result.report["cameras"],
            seconds=round(time.perf_counter() - started, 3),
            worker=f"{socket.gethostname()}:{os.getpid()}",
        )
        ledger.record(task, outcome)
        return outcome

    return attempt(run, task.batch_folder / ledger.LEDGER)


def attempt(run: Callable[[], Outcome], shared: Path) -> Outcome:
    """Its outcome or its failure. `shared` is a folder that this machine must see."""
    if not shared.is_dir():
        return Outcome.failure(
            f"{socket.gethostname()} does not see {shared.parent}; "
            "workers need a shared file system"
        )
    try:
        with interrupts_unwrapped():
            return run()
    except (NiidmslError, OSError) as error:
        return Outcome.failure(str(error))
    except MemoryError:
        return Outcome.failure("out of memory; try fewer --jobs")
    except Exception as error:
        return Outcome.failure(f"unexpected {type(error).__name__}: {error}")
