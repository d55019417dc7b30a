"""Ctrl-C at moments when stopping at once would lose something, or when it would get lost."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interrupts_held() -> Iterator[threading.Event]:
    """Turn Ctrl-C and a polite kill into an event, for the caller to act on when it can."""
    received = threading.Event()
    # Only the main thread is ever interrupted, and only it may set handlers.
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.signal(number, lambda *_: received.set())
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def interrupts_unwrapped() -> Iterator[None]:
    """Numba and other compiled code turn a Ctrl-C in their callbacks into another error."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
        raise


def repeat_lost_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """For `sys.unraisablehook`: Python drops a Ctrl-C that lands in a finaliser."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        # A shell's background job ignores SIGINT, and the program treats both alike.
        threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(unraisable)
