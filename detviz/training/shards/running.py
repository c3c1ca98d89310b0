"""Running tasks on an executor whose workers may be lost."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import TypeVar

from detviz.errors import InputError

__all__ = ["run_all"]

Result = TypeVar("Result")

ATTEMPTS = 2


def run_all(tasks: Sequence[Callable[[], Result]], executor: Executor | None) -> list[Result]:
    """The results in order. A task that fails is submitted again, and in the end is run in this process.

    So a lost worker or a broken pool changes no result, and a fault is raised with its own traceback.
    """
    results: dict[int, Result] = {}
    failure = None
    for _ in range(ATTEMPTS):
        futures: dict[int, Future[Result]] = {}
        try:
            with suppress(Exception):  # each kind of executor has an error of its own for being closed
                for row, task in enumerate(tasks):
                    if executor is not None and row not in results:
                        futures[row] = executor.submit(task)
            for row, future in futures.items():
                try:
                    results[row] = future.result()
                except InputError:
                    raise
                except Exception as error:
                    failure = error
        finally:
            for future in futures.values():
                future.cancel()
    if failure is not None and (left := len(tasks) - len(results)):
        warnings.warn(
            f"detviz: the executor failed with {failure!r}. Shards left to this process: {left}.",
            stacklevel=3,
        )
    return [results[row] if row in results else task() for row, task in enumerate(tasks)]
