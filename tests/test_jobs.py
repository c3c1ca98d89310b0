"""Long work: its progress, its result, and cancelling it."""

import io
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from detviz._support import jobs
from detviz._support.jobs import Job, map_with_progress, progress
from detviz._support.threads import in_parallel


def test_a_job_shows_its_outermost_stage_while_it_runs():
    halfway, go_on = threading.Event(), threading.Event()

    def step(number):
        with progress("Inner", 5) as inner:
            inner.advance(5)
            if number == 2:
                halfway.set()
                go_on.wait(30)
        return -number

    job = Job(lambda: map_with_progress(step, range(4), "Outer"))
    assert halfway.wait(30)
    assert not job.wait(0)
    assert (job.progress.label, job.progress.done, job.progress.total) == ("Outer", 2, 4)
    go_on.set()
    assert job.result() == [0, -1, -2, -3]


def test_cancelling_stops_every_thread_of_the_job_and_nothing_else():
    started, go_on, steps = threading.Event(), threading.Event(), []

    def step(number):
        started.set()
        go_on.wait(30)
        steps.append(number)

    job = Job(lambda: in_parallel(step, range(100)))
    assert started.wait(30)
    job.cancel()
    go_on.set()
    with pytest.raises(CancelledError):
        job.result()
    assert 1 <= len(steps) <= 8
    assert in_parallel(abs, [-1, -2]) == [1, 2]


def test_a_job_raises_what_its_work_raised():
    with pytest.raises(ZeroDivisionError):
        Job(lambda: 1 / 0).result()


@pytest.mark.parametrize(("is_terminal", "in_job", "drawn"), [(1, 0, True), (0, 0, False), (1, 1, False)])
def test_long_work_draws_a_bar_only_where_someone_waits_for_it(monkeypatch, is_terminal, in_job, drawn):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(jobs, "BAR_AFTER_SECONDS", 0)

    def work():
        return map_with_progress(abs, range(3), "Measuring")

    assert (Job(work).result() if in_job else work()) == [0, 1, 2]
    assert ("Measuring" in stream.getvalue()) == drawn
