"""Messages and progress on standard error, results on standard output."""

import json
import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import click
lazy from tqdm import tqdm

from niidmsl_cli.runtime.progress import Progress, silent

# Without a terminal, a line this often shows that a long job is alive.
_SECONDS_BETWEEN_LINES = 10
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt}, {remaining} left"
_COUNTER = "{desc}: {n_fmt} in {elapsed}"


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    WRONG_USAGE = 2
    PARTIAL = 3
    INTERRUPTED = 130


def printable(line: str) -> str:
    """One line, whatever the file names in it hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


@contextmanager
def console(quiet: bool = False, verbose: bool = False) -> Iterator[Progress]:
    """Show the package's log messages, and yield a callback that shows progress.

    Warnings are always shown, information unless `quiet`, and details if `verbose`.
    """
    display = _Display()
    logger = logging.getLogger("niidmsl_cli")
    logger.setLevel(logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO)
    logger.addHandler(display)
    try:
        yield silent if quiet else display.advance
    finally:
        logger.removeHandler(display)
        logger.setLevel(logging.NOTSET)
        display.end_stage()


class _Display(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._guard = threading.Lock()
        self._is_terminal = sys.stderr.isatty()
        self._stage = ""
        self._bar: Any = None
        self._last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        with self._guard:
            if self._bar is not None:
                self._bar.clear()
            say(prefix + record.getMessage())

    def advance(self, stage: str, done: int, total: int | None) -> None:
        with self._guard:
            if self._is_terminal:
                self._draw_bar(stage, done, total)
            elif stage != self._stage or self._line_is_due():
                say(f"{stage}: {done}/{total}" if total else f"{stage}: {done}")
                self._last_line = time.monotonic()
            self._stage = stage

    def end_stage(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _line_is_due(self) -> bool:
        return time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES

    def _draw_bar(self, stage: str, done: int, total: int | None) -> None:
        if stage != self._stage:
            self.end_stage()
            layout = _BAR if total else _COUNTER
            self._bar = tqdm(desc=printable(stage), total=total, leave=False, bar_format=layout)
        self._bar.update(done - self._bar.n)
