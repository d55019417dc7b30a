"""Run tasks on a Dask distributed cluster that shares our file system."""

import logging
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from niidmsl_cli.batch.task import Outcome, Work
from niidmsl_cli.batch.workers.stalls import SECONDS_BETWEEN_CHECKS, StallTimer, on_advance
from niidmsl_cli.errors import NiidmslError, UsageError

logger = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A Dask client, whose jobs are cancelled when it closes."""
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask; install niidmsl's `cluster` extra") from None
    # It logs a traceback for a lost connection, which we report in one line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NiidmslError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logger.info("Waiting for the cluster's first worker.")
        yield client


def run_on_cluster[Task](
    work: Work[Task], tasks: Sequence[Task], client: Any, stall_timeout: float
) -> Generator[tuple[Task, Outcome]]:
    """Yield each task with its outcome as it ends. Dask reruns the jobs of a lost worker."""
    from distributed import KilledWorker, as_completed

    run = partial(_run_watched, work, stall_timeout=stall_timeout)
    futures = dict(zip(client.map(run, tasks, pure=False), tasks, strict=True))
    suspects = []
    for future in as_completed(futures, loop=client.loop):
        task = futures.pop(future)
        if future.status == "error" and isinstance(future.exception(), KilledWorker):
            suspects.append(task)
        else:
            yield task, _outcome(future)
    # Dask also blames the jobs that merely waited on the workers that another job killed.
    for task in suspects:
        yield task, _outcome(client.submit(run, task, pure=False))


def _run_watched[Task](work: Work[Task], task: Task, stall_timeout: float) -> Outcome:
    """Run a job on a thread that can be left behind, since the worker is not ours to kill."""
    timer, abandoned = StallTimer(stall_timeout), threading.Event()
    outcomes: list[Outcome] = []

    def advance() -> None:
        if abandoned.is_set():
            raise NiidmslError("the job was given up")
        timer.reset()

    job = threading.Thread(
        target=lambda: outcomes.append(work(task, on_advance(advance))), daemon=True
    )
    job.start()
    while job.is_alive() and not timer.has_expired():
        job.join(SECONDS_BETWEEN_CHECKS)
    abandoned.set()
    return outcomes[0] if outcomes else timer.failure()


def _outcome(future: Any) -> Outcome:
    from distributed import KilledWorker

    try:
        return future.result()
    except CancelledError:
        raise NiidmslError(
            "the Dask scheduler was lost or restarted; what was finished is kept for the next run"
        ) from None
    except KilledWorker:
        return Outcome.failure("every worker that took it died; see the workers' logs")
    except Exception as error:
        return Outcome.failure(f"the cluster could not run it: {type(error).__name__}: {error}")
    finally:
        future.release()  # or Dask would run the job again if it lost the worker with the result
