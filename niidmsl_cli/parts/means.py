"""How a long job is to be run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Means:
    """None of these changes a result. `threads` is for each worker, if the user has chosen it."""

    resume: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    threads: int | None = None
