"""Who does a long job's pieces of work: this process, local processes or a Dask cluster."""

import uuid
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from niidmsl_cli.batch.task import Outcome
from niidmsl_cli.batch.workers import cluster
from niidmsl_cli.batch.workers.local import run_locally
from niidmsl_cli.batch.workers.stalls import STALL_TIMEOUT
from niidmsl_cli.batch.workers.worker import attempt
from niidmsl_cli.errors import InputError, NiidmslError
from niidmsl_cli.parts.finishing import LOSSES_FILE
from niidmsl_cli.parts.identity import digest
from niidmsl_cli.parts.shelf import Piece, Shelf
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.job import Job
from niidmsl_cli.pipeline.run import OpenJob, open_job
from niidmsl_cli.runtime.progress import Progress

CARRY_ON = "--resume carries on from the parts that are finished"
_COUNTED_STAGES = "Separating", "Clips", "Overlay"


class Step(Protocol):
    """A piece of work. It can be pickled, and its key changes if its results would."""

    @property
    def frames(self) -> int:
        """Its size, for showing progress."""

    def key(self, cameras: Sequence[Camera]) -> str: ...

    def do(self, opened: OpenJob, folder: Path, progress: Progress) -> None: ...


@dataclass(frozen=True)
class Workers:
    """Without processes or a cluster's client, the work is done here."""

    processes: int = 0
    threads: int = 1
    client: Any = None


@dataclass(frozen=True)
class _Errand:
    run: str  # distinguishes this run from others that the same worker has served
    job: Job
    identity: str
    key: str
    step: Step


class Crew:
    def __init__(
        self, opened: OpenJob, identity: str, workers: Workers, resumes: bool, progress: Progress
    ) -> None:
        self._opened, self._identity, self._workers = opened, identity, workers
        self._resumes, self._progress = resumes, progress
        self._shelf, self._run = Shelf(opened.out), uuid.uuid4().hex

    def get(self, stage: str, steps: Sequence[Step]) -> list[Piece]:
        """Each step's piece. Only those that the folder does not have yet are made."""
        keys = [digest(self._identity, step.key(self._opened.cameras)) for step in steps]
        found = self._shelf.find(keys, self._resumes)
        found = {key: piece for key, piece in found.items() if LOSSES_FILE not in piece.files}
        pending = {key: step for key, step in zip(keys, steps, strict=True) if key not in found}
        total = sum(step.frames for step in steps)
        done = total - sum(step.frames for step in pending.values())
        for key in pending:
            self._shelf.discard(key)

        def show(more: int) -> None:
            self._progress(stage, done + more, total)

        if steps:
            show(0)
        workers = self._workers
        is_shared = workers.client or (workers.processes > 1 and len(pending) > 1)
        with closing(self._send(pending) if is_shared else self._do(pending, show)) as finished:
            for step in finished:
                done += step.frames
                show(0)
        found |= self._shelf.find(list(pending), published=False)
        if len(found) < len(set(keys)):
            raise NiidmslError(f"{self._opened.out}: finished parts have gone; {CARRY_ON}")
        return [found[key] for key in keys]

    def _do(self, pending: dict[str, Step], show: Callable[[int], None]) -> Generator[Step]:
        for key, step in pending.items():

            def progress(stage: str, done: int, total: int | None, size: int = step.frames) -> None:
                if stage in _COUNTED_STAGES and total:
                    show(size * done // total)

            with self._shelf.drafting(key) as folder:
                step.do(self._opened, folder, progress)
            yield step

    def _send(self, pending: dict[str, Step]) -> Generator[Step]:
        opened, workers = self._opened, self._workers
        offsets = tuple(camera.offset for camera in opened.cameras)
        settings = replace(
            opened.settings.without_questions(), threads=workers.threads, offset=offsets
        )
        job = replace(opened.job, out=self._shelf.out, settings=settings)
        job = _from_anywhere(job) if workers.client else job
        errands = [_Errand(self._run, job, self._identity, *pair) for pair in pending.items()]
        ended = (
            cluster.run_on_cluster(_serve, errands, workers.client, STALL_TIMEOUT)
            if workers.client
            else run_locally(_serve, errands, workers.processes, STALL_TIMEOUT)
        )
        with closing(ended):
            for errand, outcome in ended:
                if outcome.error:
                    raise NiidmslError(f"a part failed: {outcome.error}; {CARRY_ON}")
                yield errand.step


def _from_anywhere(job: Job) -> Job:
    """A cluster's workers have working directories of their own."""

    def absolute(value: Any) -> Any:
        if isinstance(value, Path):
            return value.absolute()
        return tuple(map(absolute, value)) if type(value) is tuple else value

    return replace(job, inputs=absolute(job.inputs), settings=job.settings.from_anywhere())


def _serve(errand: _Errand, progress: Progress) -> Outcome:
    assert errand.job.out
    shelf = Shelf(errand.job.out)

    def run() -> Outcome:
        if not shelf.find([errand.key], published=False):  # a lost worker may have finished it
            opened = _opened(errand.run, errand.job)
            if digest(errand.identity, errand.step.key(opened.cameras)) != errand.key:
                raise InputError("the footage has changed since the run began")
            with shelf.drafting(errand.key) as folder:
                errand.step.do(opened, folder, progress)
        return Outcome("done")

    return attempt(run, shelf.work)


@lru_cache(maxsize=1)
def _opened(run: str, job: Job) -> OpenJob:
    """Indexing a day's files takes longer than a part does, so a worker does it once."""
    return open_job(job, ExitStack())
