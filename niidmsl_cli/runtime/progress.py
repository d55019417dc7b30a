"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the stage's name, the steps done and the steps in all (None when not known).
Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """The default progress callback."""
