"""Run tasks on long-lived local processes, replacing any that dies.

`ProcessPoolExecutor` will not do: when one of its workers dies, every pending job fails.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.batch.worker import run_task

# How long a worker that was told to stop gets to remove its unfinished files.
_SECONDS_TO_STOP = 3


def run_locally(tasks: Sequence[Task], jobs: int) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome as it ends. Closing the generator stops the workers."""
    waiting = deque(tasks)
    workers: list[_Worker] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                with _ctrl_c_deferred():
                    workers.append(_Worker(waiting.popleft()))
            ready = wait([worker.connection for worker in workers])
            worker = next(worker for worker in workers if worker.connection in ready)
            finished = worker.task, worker.outcome()
            if waiting and worker.process.is_alive():
                worker.assign(waiting.popleft())
            else:
                _stop([worker])
                workers.remove(worker)
            yield finished
    finally:
        _stop(workers)


class _Worker:
    def __init__(self, task: Task) -> None:
        # Forking would copy the locks of the libraries' threads in whatever state they are.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.start()
        theirs.close()
        self.assign(task)

    def assign(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # `outcome` reports a dead worker
            self.connection.send(task)

    def outcome(self) -> Outcome:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
        code = self.process.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return Outcome.failure(f"its process died ({cause}); if memory ran out, try fewer --jobs")


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.connection.close()
        worker.process.terminate()
    deadline = time.monotonic() + _SECONDS_TO_STOP
    for worker in workers:
        worker.process.join(max(0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.join()


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Processes started meanwhile inherit the block, so Ctrl-C is the parent's alone to handle."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it lifts the block
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _serve(connection: Connection) -> None:
    # A job's warnings are in its outcome.
    logging.getLogger("niidmsl_cli").addHandler(logging.NullHandler())
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        while True:
            connection.send(run_task(connection.recv()))
    except (EOFError, ConnectionError, KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os._exit(0)  # unloading the numeric libraries takes longer than a small job


def _stop_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)
