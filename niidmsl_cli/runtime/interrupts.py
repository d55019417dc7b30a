"""Ctrl-C at moments when stopping at once would lose something."""

import signal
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
