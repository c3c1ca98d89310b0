"""What the front end is told once, and what it may ask."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from detviz.analysis.query import LARGEST_EXACT_INTEGER, Condition, Filter, LazyTable, Value
from detviz.charts.kinds import Block
from detviz.widgets.glossary import Term
from detviz.widgets.shell.blocks import Field

__all__ = [
    "About",
    "Choices",
    "ConfidenceControl",
    "Export",
    "ExportedPage",
    "JobStatus",
    "Opening",
    "Page",
    "Panel",
    "Query",
    "State",
    "StoredColumn",
    "TableLayout",
    "encode",
    "listed",
]


class State(msgspec.Struct, frozen=True):
    """The reader's choices. Every request carries them, so an answer never depends on its timing."""

    section: str = ""
    scope: int | None = None  # a position in `About.scopes`
    iou_threshold: float | None = None
    confidence: float | str | dict[str, float] | None = None
    options: dict[str, Value] = {}


class Choices(State, frozen=True):
    """The traits that both sides can set."""

    selection_filter: Filter | None = None
    height: int = 650
    _epoch: int = 0


class Query(msgspec.Struct, frozen=True, omit_defaults=True):
    table: str
    where: tuple[Condition, ...] = ()
    having: tuple[Filter, ...] = ()  # keep rows whose image holds a row of any of these
    text: str = ""
    search: tuple[str, ...] = ()  # the columns in which to look for `text`
    sort: str = ""
    descending: bool = False

    def run(self, table: LazyTable) -> LazyTable:
        """Filter, search and sort, as js/src/data/query.ts does in an export."""
        table = table.where(self.where)
        table = table.search(self.text, self.search) if self.text else table
        if order := next((condition for condition in self.where if condition.ordered), None):
            return table.in_order_of(order)
        return table.sort(self.sort, descending=self.descending) if self.sort else table


class Panel(msgspec.Struct):
    """One picture with the shapes of up to two tables drawn on it."""

    title: str = ""
    objects: str = ""
    detections: str = ""
    focus_object: str = ""  # columns of the row being shown that name a row of each table to bring forward
    focus_detection: str = ""
    neutral: bool = False  # objects belong to no one model, so they take no outcome's colour
    color: str = ""
    image: str = (
        ""  # a column that names another image than the row's own, sized by `<column>_width` and so on
    )


class TableLayout(msgspec.Struct):
    """How the rows of a table are shown. Rows with `x1 y1 x2 y2` are crops; others are whole images."""

    noun: tuple[str, str]  # singular, plural
    tile: Sequence[Panel]
    scenes: dict[str, Sequence[Panel]]  # the viewer's layouts, by name
    title: str  # the column that names a row
    badges: Sequence[str] = ()  # columns of glossary terms; the first that a row has is shown
    details: Sequence[Field] = ()
    why: str = ""  # a column with a sentence, for the viewer
    crops: bool = True
    sort: str = ""
    descending: bool = False
    download: Sequence[str] = ()  # the columns of its CSV
    # The terms that its shapes have as `outcome`, where those are not a detector's.
    legend: Sequence[str] | None = None
    place: str = ""  # a column that says where a row is, for a line of its own on its tile
    identity: str = "row"  # the column that names the same row at every operating point


class ConfidenceControl(msgspec.Struct):
    """Where the confidence control stands on one page."""

    value: float | None = None  # None where classes or models differ
    text: str = ""  # the value with the digits that make it true, or what is shown in place of one
    best: float | str | None = None  # what its "Best F1" button sets
    is_best: bool = False


class About(msgspec.Struct):
    title: str
    subtitle: str
    sections: Sequence[str]
    layouts: dict[str, TableLayout] = {}  # by table name
    scopes: Sequence[tuple[str, Value]] = ()
    operating_point: bool = True  # whether the header offers IoU and confidence
    terms: dict[str, Term] = {}  # added to the glossary
    editable: bool = False  # whether labels can be edited, which takes a kernel
    # The tables whose images a kernel can write as a data set, each with a sentence on what goes with them.
    exports: dict[str, str] = {}
    searchable: Sequence[str] = ()  # the tables whose rows the action `similar` finds look-alikes of


class Page(msgspec.Struct):
    """One section, in one state."""

    confidence_control: ConfidenceControl
    blocks: Sequence[Block]
    sections: Sequence[str] | None = None  # as they are now, since an action may add one


class JobStatus(msgspec.Struct):
    """How far some long work has come. Work that does not count its steps has a `total` of 0."""

    id: int
    label: str = ""
    done: int = 0
    total: int = 0


class Opening(msgspec.Struct):
    """All that the first paint needs, since the kernel may be busy."""

    about: About
    state: State
    page: Page
    version: str = ""  # of the front end's assets
    summary: str = ""  # the CSS class of the static summary, which the live widget hides


class StoredColumn(msgspec.Struct, omit_defaults=True):
    """A column in an exported file: numbers, or positions in `values`, or else those `values` themselves."""

    type: Literal["int8", "int16", "int32", "float64"] | None = None
    planes: Sequence[int] = ()  # where the file holds each byte of the numbers, the lowest first
    divisor: int = 1
    values: Sequence[Any] | None = None  # the position -1 is a missing value


class ExportedPage(msgspec.Struct):
    section: str
    scope: int | None
    options: dict[str, Value]  # the setting of the section's controls that shows it
    page: Page


class Export(msgspec.Struct):
    """All that an exported file holds, beside its pictures and the bytes of its columns."""

    about: About
    state: State
    note: str
    pages: Sequence[ExportedPage]
    tables: dict[str, dict[str, StoredColumn]]
    scopes: Sequence[Sequence[int]]  # the image rows of each


def listed(values: Any) -> list[Any]:
    """A column as JSON values."""
    array = np.asarray(values)
    if array.dtype.kind in "iu" and array.size and np.abs(array).max() > LARGEST_EXACT_INTEGER:
        return array.astype(str).tolist()
    return array.tolist()


def encode(value: Any) -> str:
    """JSON, with NaN as null."""
    return msgspec.json.encode(value, enc_hook=_plain).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        table = value.reset_index() if value.index.name else value
        return {str(name): listed(column) for name, column in table.items()}
    if isinstance(value, np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return listed(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is pd.NA or callable(value):
        return None
    return str(value)
