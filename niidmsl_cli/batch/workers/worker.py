"""The job function, the same on a local process and on a cluster."""

import os
import socket
import time

from niidmsl_cli.batch import ledger
from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.errors import NiidmslError
from niidmsl_cli.pipeline.run import run_job
from niidmsl_cli.runtime.progress import Progress


def run_task(task: Task, progress: Progress) -> Outcome:
    """Run one job. Whatever goes wrong is returned, so that the other jobs go on."""
    host = socket.gethostname()
    if not (task.batch_folder / ledger.LEDGER).is_dir():
        return Outcome.failure(
            f"{host} does not see {task.batch_folder}; workers need a shared file system"
        )
    started = time.perf_counter()
    try:
        result = run_job(task.job, progress)
        outcome = Outcome(
            "partial" if result.partial else "done",
            warnings=result.report["warnings"],
            cameras=result.report["cameras"],
            seconds=round(time.perf_counter() - started, 3),
            worker=f"{host}:{os.getpid()}",
        )
        ledger.record(task, outcome)
    except (NiidmslError, OSError) as error:
        return Outcome.failure(str(error))
    except MemoryError:
        return Outcome.failure("out of memory; try fewer --jobs")
    except Exception as error:
        return Outcome.failure(f"unexpected {type(error).__name__}: {error}")
    return outcome
