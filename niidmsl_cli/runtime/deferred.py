"""Work that is put off, so that another thread can do it, or nobody."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Deferred(Generic[Value]):
    """Calling it gives `function(*arguments)`, which is worked out once, by the first caller.

    The arguments must not change meanwhile. They are released afterwards.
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


def ready(value: Value) -> Deferred[Value]:
    return Deferred(lambda: value)
