"""How kernels are compiled and spread over threads."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
from numba.core import event

__all__ = ["in_parallel", "kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8  # the kernels are bound by memory bandwidth beyond this


def kernel(function: Function) -> Function:
    """Compile a plain loop over arrays. It releases the GIL and is cached on disk where that is possible."""
    # No fastmath: overlaps must round exactly as pycocotools' do.
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**options)(function)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over threads, in order. An interrupt waits only for the items already running."""
    work = list(items)
    threads = min(len(work), os.cpu_count() or 1, MAX_THREADS)
    if threads <= 1:
        return [function(item) for item in work]
    # A pool per call survives a fork and nested use, and costs a fraction of a millisecond.
    with ThreadPoolExecutor(threads, thread_name_prefix="detviz") as pool:
        return list(pool.map(function, work))


class _CompilationNotice(event.Listener):
    """Explains the pause of a first evaluation. numba sends no event for a kernel found in its cache."""

    shown = False

    def on_start(self, started: event.Event) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith("detviz."):
            self.shown = True
            print("detviz: compiling for this machine, once; this takes a few seconds.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
