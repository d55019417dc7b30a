"""One job of a batch, and what became of it. Both can be pickled."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.job import Job
from niidmsl_cli.runtime.progress import Progress


@dataclass(frozen=True)
class Entry:
    """Footage that was found in a folder or listed in a manifest."""

    name: PurePosixPath  # ends in <category>/<video>
    inputs: tuple[Path | tuple[Path, ...], ...]  # a tuple holds one camera's files
    truths: tuple[Path, ...]
    settings: Settings


@dataclass(frozen=True)
class Task:
    name: PurePosixPath  # its folder within the batch's
    job: Job
    batch_folder: Path
    fingerprint: str

    @property
    def folder(self) -> Path:
        return self.batch_folder / self.name

    @property
    def category(self) -> str:
        return self.name.parent.name


@dataclass(frozen=True)
class Outcome:
    status: str  # "done", "partial" (damaged input) or "failed"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    cameras: list[dict[str, Any]] = field(default_factory=list)  # as in report.json
    seconds: float | None = None
    worker: str | None = None  # host and process
    skipped: bool = False  # an earlier run finished it

    @classmethod
    def failure(cls, error: str) -> Outcome:
        return cls("failed", " ".join(error.splitlines()))


# What a worker does with a task. It can be pickled, and returns its failures.
type Work[Given] = Callable[[Given, Progress], Outcome]
