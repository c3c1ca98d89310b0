"""Spreading work over threads, which all stop when the caller is interrupted."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import Any, TypeVar, cast

__all__ = ["abandon_when", "in_parallel", "stop_if_abandoned", "together"]

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_THREAD = 50_000  # rows; fewer are done before another thread has woken
MAX_THREADS = 8  # the kernels are bound by memory bandwidth beyond this

# One for each job and each call of `in_parallel` that this thread works for, however deeply nested.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], *, rows: int = WORTH_A_THREAD
) -> list[Result]:
    """Map over threads, in order. However it ends, no thread is still at work on it.

    The caller works through the items too, so a nested call never waits for a free thread. After an
    interrupt, a running item ends at its own next `in_parallel` item or `stop_if_abandoned`.
    `rows` is the length of the arrays that each item works on, where they may be too short for threads.
    """
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}
    abandoned = Event()

    def work() -> None:
        while True:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                stop_if_abandoned()
                results[position] = function(item)
            except Exception as error:
                errors[position] = error
                waiting.clear()

    def help_out() -> None:
        abandon_when(abandoned)
        work()

    helpers: list[Future[None]] = []
    try:
        for _ in range(min(len(waiting), _threads() if rows >= WORTH_A_THREAD else 1) - 1):
            helpers.append(_pool().submit(copy_context().run, help_out))
        work()
        _join(helpers)
    except BaseException:
        abandoned.set()
        _join(helpers)
        raise
    if errors:
        raise errors[min(errors)]  # the first, as a loop would
    return results


def together(
    first: Callable[[], Item], second: Callable[[], Result], *, rows: int = WORTH_A_THREAD
) -> tuple[Item, Result]:
    """Run two independent steps at once."""
    one, other = in_parallel(lambda step: step(), cast(list[Callable[[], Any]], [first, second]), rows=rows)
    return one, other


def abandon_when(event: Event) -> None:
    """Once the event is set, `stop_if_abandoned` raises in this thread and in those that help it."""
    _abandoned.set((*_abandoned.get(), event))


def stop_if_abandoned() -> None:
    """For a long loop within one item: an interrupt reaches only the main thread."""
    if any(abandoned.is_set() for abandoned in _abandoned.get()):
        raise CancelledError


def _join(helpers: list[Future[None]]) -> None:
    if started := [helper for helper in helpers if not helper.cancel()]:
        wait(started)


@cache
def _threads() -> int:
    return min(os.cpu_count() or 1, MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    """Kept between calls: a new thread shares its parent's core for longer than most kernels run."""
    return ThreadPoolExecutor(2 * _threads(), thread_name_prefix="detviz")  # with room for nested calls


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_pool.cache_clear)
