"""Long work that reports its progress and can be cancelled.

The work only counts its steps, with `progress` or `map_with_progress`. Called directly, it then shows a
progress bar. Run as a `Job`, it has its own thread, and whoever started it reads the progress and may cancel.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from detviz._support.threads import abandon_when, stop_if_abandoned

__all__ = ["Job", "Progress", "map_with_progress", "progress"]

Item = TypeVar("Item")
Result = TypeVar("Result")

BAR_AFTER_SECONDS = 2.0


class Progress:
    """How many steps of one stage of the work are done. Several threads may advance it."""

    def __init__(self, label: str, total: int, *, with_bar: bool) -> None:
        self.label, self.total, self.done = label, total, 0
        self._bar_at = time.monotonic() + BAR_AFTER_SECONDS if with_bar else float("inf")
        self._bar: Any = None
        self._lock = threading.Lock()

    def advance(self, steps: int = 1) -> None:
        """Count finished steps. Cancelled work ends here, with a `CancelledError`."""
        with self._lock:
            self.done += steps
            if self._bar is not None:
                self._bar.update(steps)
            elif time.monotonic() >= self._bar_at and self.done < self.total:
                from tqdm.auto import tqdm  # slow to import, and most work is over before it is needed

                # disable=None draws in terminals and notebooks, but not into a log file.
                self._bar = tqdm(
                    desc=self.label, total=self.total, initial=self.done, leave=False, disable=None
                )
        stop_if_abandoned()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class Job(Generic[Result]):
    """Starts `work` on a thread of its own.

    >>> Job(lambda: map_with_progress(abs, [-1, 2], "Measuring")).result()
    [1, 2]
    """

    def __init__(self, work: Callable[[], Result]) -> None:
        self.progress: Progress | None = None  # of the stage under way, if it counts its steps
        self._cancelled = threading.Event()
        self._outcome: Future[Result] = Future()
        threading.Thread(target=self._run, args=(work,), name="detviz-job", daemon=True).start()

    def cancel(self) -> None:
        """Ask the work to stop at its next step. Work that has no step left still finishes."""
        self._cancelled.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Returns whether the work has ended within this time."""
        return not wait([self._outcome], seconds).not_done

    def result(self) -> Result:
        """Waits for what the work returns or raises. Cancelled work raises `CancelledError`."""
        return self._outcome.result()

    def _run(self, work: Callable[[], Result]) -> None:
        _job.set(self)
        abandon_when(self._cancelled)
        try:
            self._outcome.set_result(work())
        except BaseException as error:
            self._outcome.set_exception(error)


_job: ContextVar[Job[Any] | None] = ContextVar("job", default=None)
_within_stage: ContextVar[bool] = ContextVar("within_stage", default=False)


@contextmanager
def progress(label: str, total: int) -> Iterator[Progress]:
    """A stage of `total` steps, such as `progress("Resampling", 1000)`. Only the outermost stage is shown."""
    job, is_shown = _job.get(), not _within_stage.get()
    stage = Progress(label, total, with_bar=is_shown and job is None)
    if is_shown and job is not None:
        job.progress = stage
    token = _within_stage.set(True)
    try:
        stop_if_abandoned()
        yield stage
    finally:
        _within_stage.reset(token)
        stage.close()
        if is_shown and job is not None:
            job.progress = None


def map_with_progress(
    function: Callable[[Item], Result], items: Collection[Item], label: str
) -> list[Result]:
    """`function` of each item in turn, as a stage with one step per item."""
    results = []
    with progress(label, len(items)) as stage:
        for item in items:
            results.append(function(item))
            stage.advance()
    return results
