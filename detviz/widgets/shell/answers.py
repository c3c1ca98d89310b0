"""Answers the front end's calls: pages, rows, regions, and the progress of jobs."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import msgspec
import numpy as np

from detviz._support.jobs import Job
from detviz._support.threads import in_parallel
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.errors import ComparisonError, InputError
from detviz.widgets.shell.blocks import Later
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import JobStatus, Page, Query, State, encode, listed
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.writing import ExportOutcome, export_job

__all__ = ["Answerer"]

Answer = tuple[Any, bytes]  # a value for JSON, and a buffer that may be empty
MAX_REGION_SIDE = 4096
BRIEF_SECONDS = 0.03  # a job that ends within this time is answered like any other call


class Answerer:
    """`actions` are further methods, by name, that may change what the content shows.

    A method that takes long returns a `Job`. Its caller is told the progress, and polls for the result, so
    other calls are answered meanwhile. The job's work must not rely on the widget's lock.
    """

    def __init__(self, content: Content) -> None:
        self.content = content
        self.actions: dict[str, Callable[..., Any]] = {"export_selection": self.export_selection}
        self._pages: Recent[Sequence[Block]] = Recent(4)
        self._selections: Recent[LazyTable] = Recent(4)
        self._jobs: dict[int, Job[Any]] = {}  # until their results are fetched

    def cancel_jobs(self) -> None:
        for job in list(self._jobs.values()):
            job.cancel()

    def forget(self) -> None:
        self._pages.clear()
        self._selections.clear()

    def answer_all(self, calls: list[dict[str, Any]]) -> tuple[str, list[bytes]]:
        """A JSON list with a value or an error for each call, and the buffers of those that have one."""
        regions = [call for call in calls if call["method"] == "region"]
        decoded = iter(in_parallel(self._attempt, regions))  # Pillow releases the GIL
        answers = [next(decoded) if call["method"] == "region" else self._attempt(call) for call in calls]
        return f"[{','.join(text for text, _ in answers)}]", [buffer for _, buffer in answers if buffer]

    def _attempt(self, call: dict[str, Any]) -> tuple[str, bytes]:
        try:
            value, buffer = self._answer(call["method"], dict(call["params"]))
            if isinstance(value, Job):
                return encode(self._job_answer(value)), b""
            return encode({"value": value, "has_buffer": bool(buffer)}), buffer
        except CancelledError:
            return encode({"cancelled": True}), b""
        except (InputError, ComparisonError) as error:
            return encode({"error": str(error)}), b""
        except Exception as error:  # an unanswered call would leave the widget waiting for ever
            return encode({"error": f"{type(error).__name__}: {error}"}), b""

    def _job_answer(self, job: Job[Any]) -> dict[str, Any]:
        """The job's result if it has ended, and otherwise its progress."""
        if job.wait(BRIEF_SECONDS):
            self._jobs.pop(id(job), None)
            return {"value": job.result()}
        self._jobs[id(job)], stage = job, job.progress
        counts = () if stage is None else (stage.label, stage.done, stage.total)
        return {"job": JobStatus(id(job), *counts)}

    def _answer(self, method: str, params: dict[str, Any]) -> Answer:
        if method == "poll":
            job = self._jobs[params["id"]]
            if params["cancel"]:
                job.cancel()
            return job, b""
        if method == "region":
            long_side = min(params["long_side"], MAX_REGION_SIDE)
            region = self.content.pixels.region(params["image"], params["window"], long_side)
            return region._replace(jpeg=b"")._asdict(), region.jpeg
        state = msgspec.convert(params.pop("state"), State)
        methods: dict[str, Callable[..., Any]] = {"page": self.page, "later": self.later, "rows": self.rows}
        return (methods | self.actions)[method](state, **params), b""

    def page(self, state: State) -> Page:
        return Page(self.content.confidence_control(state), self._blocks(state), self.content.about.sections)

    def later(self, state: State, position: int) -> Job[Sequence[Block]]:
        block = self._blocks(state)[position]
        assert isinstance(block, Later)
        return Job(block.compute)

    def rows(
        self, state: State, query: Any, columns: list[str], offset: int, limit: int | None
    ) -> dict[str, Any]:
        """A page of a query. Columns that the table lacks, such as outlines for boxes, are left out."""
        wanted = msgspec.convert(query, Query)
        if limit is None:
            table = self.content.select(state, wanted)
        else:  # scrolling asks for the same query again and again
            table = self._selections.get(encode([state, wanted]), lambda: self.content.select(state, wanted))
        shown = table.take(slice(offset, None if limit is None else offset + limit))
        present = [name for name in ("row", *columns) if name == "row" or name in table.columns]
        return {"total": len(table), "columns": {name: listed(shown[name]) for name in present}}

    def export_selection(
        self, state: State, query: Any, path: str, format: str, overwrite: bool
    ) -> Job[ExportOutcome]:
        wanted = msgspec.convert(query, Query)
        images = np.unique(np.asarray(self.content.select(state, wanted)["image"], np.int64))
        write = self.content.writer(state, wanted.table, images)
        return export_job(lambda: write(path, format, overwrite), path)

    def _blocks(self, state: State) -> Sequence[Block]:
        return self._pages.get(encode(state), lambda: self.content.blocks(state))
