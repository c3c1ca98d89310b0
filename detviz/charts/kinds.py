"""The kinds of chart, as data. js/src/charts lays them out.

Wherever a chart takes `opens`, that is a filter over a table (`analysis.query.Filter`): one per mark, or a
single one that the chart narrows to each mark by its `key` column.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec

from detviz._support.formats import Format
from detviz.charts.colors import ACCENT, SERIES

__all__ = [
    "Bars",
    "Block",
    "ColumnChart",
    "Curve",
    "Heatmap",
    "Landmark",
    "Lane",
    "Lines",
    "Numbers",
    "Opens",
    "Positions",
    "Scatter",
    "Series",
    "Timeline",
]

Numbers = Annotated[Any, "(number | null)[]"]  # a list, an array or a Series; NaN shows as "n/a"
Positions = Annotated[Any, "number[]"]
Opens = Annotated[Any, "Filter | (Filter | null)[] | null"]


class Block(msgspec.Struct, tag_field="kind", tag=str.lower, kw_only=True):
    """One piece of a section. Two `half` blocks share a row where there is room."""

    title: str = ""
    note: str = ""  # one muted line under the title
    half: bool = False
    half_when_wide: bool = False  # for charts that need about 500 pixels


class Series(msgspec.Struct):
    """One value per category."""

    name: str
    values: Numbers
    color: str | Sequence[str] = ACCENT  # or one per category
    opens: Opens = None
    counts: Numbers | None = None  # how many rows each mark opens, where that is not its value
    low: Numbers | None = None  # an interval, drawn as a whisker
    high: Numbers | None = None


class Bars(Block):
    """Horizontal bars, one row per category. Long lists page and search."""

    categories: Sequence[str]
    series: Sequence[Series]
    format: Format = "score"
    key: str = "class"
    stacked: bool = False
    shares: bool = False  # stack each row to 100 %
    maximum: float | None = None
    support: Numbers | None = None  # shown beside each category
    support_label: str = "objects"
    hints: Sequence[str] = ()  # per category, for its tooltips
    page_size: int = 20  # rows of single bars; grouped bars get fewer


class ColumnChart(Block):
    """Vertical bars over a few ordered categories, such as bins."""

    categories: Sequence[str]
    series: Sequence[Series]
    format: Format = "score"
    key: str = ""
    x_label: str = ""
    maximum: float | None = None
    logarithmic: bool = False
    support: Numbers | None = None


class Curve(msgspec.Struct):
    name: str
    x: Numbers  # empty to use the chart's
    y: Numbers
    color: str | None = None  # "" is the text's; curves with None take turns, page by page
    points: bool = False
    opens: Opens = None  # a list opens from the points, a single filter from the legend
    counts: Numbers | int | None = None
    label_counts: bool = False


class Lines(Block):
    curves: Sequence[Curve]
    x_label: str
    y_label: str = ""
    x: Numbers = ()
    x_names: Sequence[str] = ()  # shown in place of the numbers 0, 1, 2, ... on the x axis
    format: Format = "score"
    x_range: tuple[float, float] = (0, 1)
    y_range: tuple[float, float] = (0, 1)
    marker: float | None = None  # a vertical rule, such as the current confidence
    diagonal: bool = False
    sets: Literal["", "confidence", "iou_threshold"] = ""  # the trait that a click sets to its x
    palette: Sequence[str] = SERIES  # for the curves that take turns


class Heatmap(Block):
    """Sparse cells. Each colour is scaled to its own largest value, so one kind cannot wash out another."""

    rows: Sequence[str]
    columns: Sequence[str]
    cell_row: Positions
    cell_column: Positions
    values: Numbers
    format: Format = "score"
    row_label: str = ""
    column_label: str = ""
    legend: dict[str, str] = msgspec.field(default_factory=lambda: {"": ACCENT})  # name -> colour or ""
    tones: Positions | None = None  # per cell, a position in `legend`
    opens: Opens = None  # per cell; or, with `keys`, per position in `legend`
    keys: Sequence[
        tuple[str, str]
    ] = ()  # for each of those, the table's columns that name a cell's row and column
    counts: Numbers | None = None
    sets: Annotated[Any, "Record<string, Value>[] | null"] = None  # per cell, the options that a click sets
    marked: Sequence[int] = ()  # cells to bring forward
    contrast: float = 1  # above 1, more of the colour scale goes to the highest values; 0 is one flat tint
    inverted: bool = False  # the lowest values get the strongest colour
    square: bool = False  # rows and columns are the same classes plus a last one, and page together


class Landmark(msgspec.Struct):
    """A numbered group of a scatter's points, which light up with it."""

    number: int
    name: str
    x: float
    y: float
    members: Positions  # among the points
    opens: Annotated[Any, "Filter"]
    count: int


class Scatter(Block):
    """Rows of a table as points, which a lasso opens. Both axes run from 0 to `side`, and mean nothing."""

    table: str
    rows: Positions
    x: Positions
    y: Positions
    side: int
    tones: Positions  # per point, a position in `legend`
    legend: Sequence[str]  # glossary terms; a lasso opens their rows in this order
    landmarks: Sequence[Landmark] = ()


class Lane(msgspec.Struct):
    """One track of a timeline."""

    name: str
    share: float  # of its frames that are found
    opens: Annotated[Any, "Filter"]  # its objects, which have a column `frame`
    count: int
    runs: Sequence[Sequence[int]]  # each one's first and last frame, its objects, and 1 if they are found


class Timeline(Block):
    """Runs of found and missed frames, from the frame `first` to `last`. Long lists page."""

    lanes: Sequence[Lane]
    first: int
    last: int
