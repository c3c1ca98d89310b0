"""The widget that every result shares: a few synced choices, and answers to the front end's calls."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import msgspec
import pandas as pd
import traitlets
from IPython.display import display

from detviz._support.files import PathLike
from detviz._support.plain_text import printable
from detviz.analysis.query import Filter
from detviz.errors import unknown_name
from detviz.matching.settings import checked_iou
from detviz.widgets.shell.answers import Answerer
from detviz.widgets.shell.assets import LOADER, shared_assets
from detviz.widgets.shell.cells import close_when_replaced
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.export import write_html
from detviz.widgets.shell.protocol import Opening, Query, State, encode
from detviz.widgets.shell.recent import Recent
from detviz.widgets.shell.summary import summary_bundle

__all__ = ["Shell"]


def _scope_to_json(scope: Any, widget: "Shell") -> int | None:
    return None if scope is None else list(widget.content.about.scopes).index(scope)


def _scope_from_json(position: int | None, widget: "Shell") -> Any:
    return None if position is None else widget.content.about.scopes[position]


class Shell(anywidget.AnyWidget):
    """Shows some `Content`. Its public traits can be set, observed and linked from Python."""

    section = traitlets.Unicode(help="The title of the section shown.").tag(sync=True)
    scope = traitlets.Any(help="A (tag, value) pair, or None for all images.").tag(
        sync=True, to_json=_scope_to_json, from_json=_scope_from_json
    )
    iou_threshold = traitlets.Any(help="From 0.1 to 1.").tag(sync=True)
    confidence = traitlets.Any(help="A number, a number per class name, or 'auto'.").tag(sync=True)
    options = traitlets.Dict(help="The values of the controls within sections.").tag(sync=True)
    selection_filter = traitlets.Any(help="What `selection` holds, as a filter; None for nothing.").tag(
        sync=True
    )
    height = traitlets.Int(650, min=320, help="In pixels.").tag(sync=True)

    _assets = anywidget.WidgetTrait().tag(sync=True)
    _opening = traitlets.Unicode().tag(sync=True)  # an `Opening`, as JSON
    _epoch = traitlets.Int().tag(sync=True)  # rises when earlier answers no longer hold

    def __init__(self, content: Content, **traits: Any) -> None:
        """A widget that is only exported is given `_connect=False`, and reaches no front end."""
        self._connect = traits.pop("_connect", True)
        settable = ("section", "scope", "iou_threshold", "confidence", "options", "height", "layout")
        if unknown := [name for name in traits if name not in settable]:
            raise unknown_name("trait", unknown[0], settable)
        self.content, self.answerer = content, Answerer(content)
        self._lock = threading.RLock()  # with subshells, messages arrive on another thread than cells run on
        self._replies: Recent[tuple[str, list[bytes]]] = Recent(2)
        # As text: anywidget would watch a path for changes, and so keep every widget alive.
        self._esm = LOADER.read_text(encoding="utf-8")
        start = msgspec.structs.asdict(content.start) | {"scope": _scope_from_json(content.start.scope, self)}
        self._own_layout = ipywidgets.Layout(width="100%", margin="0")
        super().__init__(**({"layout": self._own_layout} | start | traits), _assets=shared_assets())
        self.on_msg(self._on_message)

    def open(self) -> None:
        """Fill in the first screen before the comm opens, so that it travels with the widget."""
        if self._connect:
            self._opening = self._opening or self._describe_opening()
            super().open()

    def close(self) -> None:
        """Stop its jobs and take it off the page, after which its memory can be freed."""
        if hasattr(self, "_own_layout"):  # `__del__` also closes a widget whose arguments were refused
            self.answerer.cancel_jobs()
            self._own_layout.close()
        super().close()

    def _describe_opening(self) -> str:
        about, page = self.content.introduction(), self.answerer.page(self.state)
        return encode(Opening(about, self.state, page, self._assets.version, self._summary_class))

    @property
    def state(self) -> State:
        return State(
            self.section, _scope_to_json(self.scope, self), self.iou_threshold, self.confidence, self.options
        )

    def refresh(self) -> None:
        """Tell the front end that the content changed."""
        with self._lock:
            self.answerer.forget()
            self._epoch += 1

    # The selection

    @property
    def selection(self) -> pd.DataFrame:
        """The rows behind the number that was clicked, at the current scope and thresholds.

        Set it to rows of a result's table, such as `report.objects.query("outcome == 'fn'")`, or to None.
        """
        if self.selection_filter is None:
            return pd.DataFrame()
        chosen = msgspec.convert(self.selection_filter, Filter)
        source = self.content.about.layouts[chosen.table]
        query = Query(chosen.table, chosen.where, sort=source.sort, descending=source.descending)
        with self._lock:
            return self.content.select(self.state, query).frame()

    @selection.setter
    def selection(self, rows: pd.DataFrame | None) -> None:
        opened = self.selection_filter["table"] if self.selection_filter else None
        with self._lock:
            chosen = None if rows is None else self.content.filter_for(self.state, rows, opened)
        self.selection_filter = chosen

    # Traits are checked when they are set, so that a mistake shows in the cell that made it.

    @traitlets.validate("section")
    def _check_section(self, proposal: Any) -> str:
        if proposal.value not in self.content.about.sections:
            raise unknown_name("section", proposal.value, self.content.about.sections)
        return proposal.value

    @traitlets.validate("scope")
    def _check_scope(self, proposal: Any) -> Any:
        scope = tuple(proposal.value) if isinstance(proposal.value, list) else proposal.value
        if scope is not None and scope not in self.content.about.scopes:
            raise unknown_name("scope", scope, [None, *self.content.about.scopes])
        return scope

    @traitlets.validate("iou_threshold")
    def _check_iou(self, proposal: Any) -> float | None:
        return round(checked_iou(proposal.value), 12) if self.content.about.operating_point else None

    @traitlets.validate("confidence")
    def _check_confidence(self, proposal: Any) -> Any:
        with self._lock:
            return self.content.checked_confidence(proposal.value, self.iou_threshold)

    @traitlets.validate("options")
    def _check_options(self, proposal: Any) -> dict[str, Any]:
        self.content.check_options(proposal.value)
        return proposal.value

    @traitlets.validate("selection_filter")
    def _check_filter(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        plain = msgspec.json.decode(encode(proposal.value))
        table = msgspec.convert(plain, Filter).table
        if table not in self.content.about.layouts:
            raise unknown_name("table", table, self.content.about.layouts)
        return plain

    # Leaving Python

    def _on_message(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        if message.get("kind") == "assets":  # from a host that cannot reach another widget's model
            self.send({"kind": "assets"}, [shared_assets().archive])
        elif message.get("kind") == "calls":
            with self._lock:
                # A batch is sent again when its reply is overdue, and must not act twice.
                answers, buffers = self._replies.get(
                    message["id"], lambda: self.answerer.answer_all(message["calls"])
                )
            self.send({"kind": "answers", "id": message["id"]}, [answers.encode(), *buffers])

    def to_html(self, path: PathLike, *, image_budget_mb: float = 20, attributes: Sequence[str] = ()) -> Path:
        """Write every section and scope, at the current operating point, as one offline file.

        Of the source's attributes, which may be private, it holds those named and the one on screen.
        """
        with self._lock:
            state = self.state
            content = self.content.for_export(
                state, [attributes] if isinstance(attributes, str) else attributes
            )
        return write_html(content, state, path, image_budget_mb)  # the widget answers meanwhile

    @property
    def _summary_class(self) -> str:
        return f"detviz-summary-{id(self):x}"

    def _display_as_output(self) -> None:
        """Display a widget that nobody holds a reference to, for as long as the cell's output lasts."""
        close_when_replaced(self)
        self._ipython_display_()

    def _ipython_display_(self) -> None:
        """Two outputs: a summary that outlives the kernel, then the widget, which hides it while it runs."""
        display(summary_bundle(self.content, self._summary_class), raw=True)
        bundle, metadata = self._repr_mimebundle_() or ({}, {})
        display(bundle, metadata=metadata, raw=True)

    def __repr__(self) -> str:
        return printable(f"<{type(self).__name__}: {self.content.about.title}>")
