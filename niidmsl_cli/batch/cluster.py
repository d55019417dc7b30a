"""Run tasks on a Dask distributed cluster that shares our file system."""

import logging
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.batch.worker import run_task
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


def run_on_cluster(
    tasks: Sequence[Task], client: Any
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome as it ends. Dask reruns the jobs of a lost worker."""
    from distributed import KilledWorker, as_completed

    futures = dict(zip(client.map(run_task, tasks, pure=False), tasks, strict=True))
    suspects = []
    for future in as_completed(futures, loop=client.loop):
        if future.status == "error" and isinstance(future.exception(), KilledWorker):
            suspects.append(futures[future])
        else:
            yield futures[future], _outcome(future)
    # Dask also blames the jobs that merely waited on the workers that another job killed.
    for task in suspects:
        yield task, _outcome(client.submit(run_task, task, pure=False))


def _outcome(future: Any) -> Outcome:
    from distributed import KilledWorker

    try:
        return future.result()
    except CancelledError:
        raise NiidmslError(
            "the Dask scheduler was lost or restarted; run the batch again to resume it"
        ) from None
    except KilledWorker:
        return Outcome.failure("every worker that took it died; see the workers' logs")
    except Exception as error:
        return Outcome.failure(f"the cluster could not run it: {type(error).__name__}: {error}")
