"""Work that is put off, so that another thread can do it, or nobody."""

import contextlib
import os
import threading
from collections.abc import Callable
from typing import Any, Self

_THREAD_NAME = "niidmsl deferred work"


class Deferred[Value]:
    """Calling it gives `function(*arguments)`, which is worked out once, by the first caller.

    The arguments must not change meanwhile. They are released afterwards. A copy or a pickle holds
    either the work or its value.
    """

    _value: Value

    def __init__(self, function: Callable[..., Value], *arguments: Any) -> None:
        self._work: tuple[Callable[..., Value], tuple[Any, ...]] | None = function, arguments
        self._lock = threading.Lock()

    def __call__(self) -> Value:
        with self._lock:
            if self._work:
                self._value = self._work[0](*self._work[1])
                self._work = None
        return self._value

    def begin(self) -> Self:
        """Start the work on a thread of its own."""
        threading.Thread(target=self._attempt, name=_THREAD_NAME).start()
        return self

    def _attempt(self) -> None:
        with contextlib.suppress(Exception):  # the work remains, and fails again for its caller
            self()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def ready[Value](value: Value) -> Deferred[Value]:
    return Deferred(_same, value)


def _same[Value](value: Value) -> Value:
    return value


def _finish_begun_work() -> None:
    """A forked child has none of these threads, so their locks would stay held in it for ever."""
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME and thread.is_alive():
            thread.join()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_begun_work)
