"""Running one job per raster, on threads or on the user's executor."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

from detviz._support.threads import in_parallel
from detviz.errors import InputError

__all__ = ["run_jobs"]

Result = TypeVar("Result")


def run_jobs(jobs: Sequence[tuple[str, Callable[[], Result]]], executor: Executor | None) -> list[Result]:
    """The result of each (raster name, job), in order. If one fails, the whole fails and names the raster."""
    if executor is None:
        return in_parallel(lambda job: _named(*job), jobs)
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor or None; got {executor!r}.")
    # Bound in a partial, the arrays are opaque to schedulers that would walk through arguments.
    futures = [executor.submit(partial(_named, name, job)) for name, job in jobs]
    try:
        return [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


def _named(raster: str, job: Callable[[], Result]) -> Result:
    try:
        return job()
    except InputError as error:
        raise InputError(f"Raster {raster!r}: ", error) from error
    except Exception as error:
        # Exceptions have no add_note in Python 3.10, but IPython shows notes there too.
        error.__notes__ = [*getattr(error, "__notes__", ()), f"This happened on raster {raster!r}."]
        raise
