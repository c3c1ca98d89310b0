"""How kernels are compiled and spread over threads."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

__all__ = ["in_parallel", "kernel", "together"]

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8  # the kernels are bound by memory bandwidth beyond this


def kernel(function: Function) -> Function:
    """Compile a plain loop over arrays. It releases the GIL and is cached on disk where that is possible."""
    # No fastmath: overlaps must round exactly as pycocotools' do.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**options)(function)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over threads, in order. An error or an interrupt waits only for the items already running.

    The caller works through the items too, so a nested call never waits for a free thread.
    """
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}

    def work() -> None:
        while True:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = function(item)
            except Exception as error:
                errors[position] = error
                waiting.clear()

    helpers = [_pool().submit(work) for _ in range(min(len(waiting), _threads()) - 1)]
    try:
        work()
    finally:
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]  # the first, as a loop would
    return results


def together(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Run two independent steps at once."""
    one, other = in_parallel(lambda step: step(), cast(list[Callable[[], Any]], [first, second]))
    return one, other


def _threads() -> int:
    return min(os.cpu_count() or 1, MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    """Kept between calls: a new thread shares its parent's core for longer than most kernels run."""
    return ThreadPoolExecutor(2 * _threads(), thread_name_prefix="detviz")  # with room for nested calls


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_pool.cache_clear)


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
