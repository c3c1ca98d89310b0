"""Answers the front end's calls: pages, rows and regions."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from detviz._support.threads import in_parallel
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block
from detviz.errors import ComparisonError, InputError
from detviz.widgets.shell.blocks import Later
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import Page, Query, State, encode, listed
from detviz.widgets.shell.recent import Recent

__all__ = ["Answerer"]

Answer = tuple[Any, bytes]  # a value for JSON, and a buffer that may be empty
MAX_REGION_SIDE = 4096


class Answerer:
    """`actions` are further methods, by name, that may change what the content shows."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.actions: dict[str, Callable[..., Any]] = {}
        self._pages: Recent[Sequence[Block]] = Recent(4)
        self._selections: Recent[LazyTable] = Recent(4)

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
            return encode({"value": value, "has_buffer": bool(buffer)}), buffer
        except (InputError, ComparisonError) as error:
            return encode({"error": str(error)}), b""
        except Exception as error:  # an unanswered call would leave the widget waiting for ever
            return encode({"error": f"{type(error).__name__}: {error}"}), b""

    def _answer(self, method: str, params: dict[str, Any]) -> Answer:
        if method == "region":
            long_side = min(params["long_side"], MAX_REGION_SIDE)
            region = self.content.pixels.region(params["image"], params["window"], long_side)
            return region._replace(jpeg=b"")._asdict(), region.jpeg
        state = msgspec.convert(params.pop("state"), State)
        methods: dict[str, Callable[..., Any]] = {"page": self.page, "later": self.later, "rows": self.rows}
        return (methods | self.actions)[method](state, **params), b""

    def page(self, state: State) -> Page:
        return Page(self.content.dial(state), self._blocks(state))

    def later(self, state: State, position: int) -> Sequence[Block]:
        block = self._blocks(state)[position]
        assert isinstance(block, Later)
        return block.compute()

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

    def _blocks(self, state: State) -> Sequence[Block]:
        return self._pages.get(encode(state), lambda: self.content.blocks(state))
