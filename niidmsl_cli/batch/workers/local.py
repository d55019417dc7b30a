"""Run tasks on long-lived local processes, replacing any that dies or hangs.

A job that crashes or hangs must fail alone. `ProcessPoolExecutor` fails every pending job when one
worker dies, `multiprocessing.Pool` then waits for ever, and neither can stop one hung job.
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
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from niidmsl_cli.batch.task import Outcome, Work
from niidmsl_cli.batch.workers.stalls import SECONDS_BETWEEN_CHECKS, StallTimer, on_advance
from niidmsl_cli.runtime.library_logs import silence_libraries
from niidmsl_cli.runtime.resources import share_one_heap

# How long a worker that was told to stop gets to remove its unfinished files.
_SECONDS_TO_STOP = 3


def run_locally[Task](
    work: Work[Task], tasks: Sequence[Task], jobs: int, stall_timeout: float
) -> Generator[tuple[Task, Outcome]]:
    """Yield each task with its outcome as it ends. Closing the generator stops the workers."""
    waiting = deque(tasks)
    workers: list[_Worker[Task]] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                with _ctrl_c_deferred():
                    workers.append(_Worker(work, waiting.popleft(), stall_timeout))
            ready = wait([worker.connection for worker in workers], SECONDS_BETWEEN_CHECKS)
            for worker in list(workers):
                task = worker.task
                outcome = worker.receive() if worker.connection in ready else worker.check()
                if outcome is None:
                    continue
                if waiting and worker.is_usable:
                    worker.assign(waiting.popleft())
                else:
                    _stop([worker])
                    workers.remove(worker)
                yield task, outcome
    finally:
        _stop(workers)


class _Worker[Task]:
    def __init__(self, work: Work[Task], task: Task, stall_timeout: float) -> None:
        self.is_usable, self._work = True, work
        self._timer = StallTimer(stall_timeout)
        # Forking would copy the locks of the libraries' threads in whatever state they are.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.start()
        theirs.close()
        self.assign(task)

    def assign(self, task: Task) -> None:
        self.task = task
        self._timer.reset()
        with suppress(OSError):  # `receive` reports a dead worker
            self.connection.send(partial(self._work, task))

    def check(self) -> Outcome | None:
        """A failure, if the worker has been silent for too long."""
        self.is_usable = not self._timer.has_expired()
        return None if self.is_usable else self._timer.failure()

    def receive(self) -> Outcome | None:
        """The job's outcome, or None if it has only advanced."""
        self._timer.reset()
        try:
            return self.connection.recv()
        except EOFError, OSError:
            self.process.join()
        self.is_usable = False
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
        worker.process.join(_SECONDS_TO_STOP)  # a dead network disk can outlast even a kill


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
    share_one_heap()
    silence_libraries()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, _interrupt_once)
        with suppress(EOFError, ConnectionError):
            while True:
                progress = on_advance(lambda: connection.send(None))
                connection.send(connection.recv()(progress))
        time.sleep(_SECONDS_TO_STOP)  # a signal follows a closed connection, and must land here
    os._exit(0)  # unloading the numeric libraries takes longer than a small job


def _interrupt_once(number: int, frame: object) -> None:
    """A second interruption would cut short the removal of unfinished files."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _stop_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)
