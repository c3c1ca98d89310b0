"""Putting off an interrupt through the few steps that it would leave broken for the life of the kernel."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

__all__ = ["import_whole", "uninterrupted"]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """An interrupt that arrives within the block takes effect at its end."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # no KeyboardInterrupt can come here
        return
    received = []
    signal.signal(signal.SIGINT, lambda *arguments: received.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])


def import_whole(module: str) -> Any:
    """Libraries such as NumPy cannot be imported again once their import was cut short."""
    with uninterrupted():
        return import_module(module)
