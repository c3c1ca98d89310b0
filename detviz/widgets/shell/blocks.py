"""What a section is made of, beside charts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
import pandas as pd
from typing_extensions import Self

from detviz._support.formats import Format
from detviz.analysis.query import Condition, Filter
from detviz.charts.kinds import Block, Opens
from detviz.errors import unknown_name

__all__ = [
    "Action",
    "Button",
    "Card",
    "Cards",
    "Controls",
    "Dropdown",
    "Empty",
    "Fact",
    "Facts",
    "Field",
    "Gallery",
    "Later",
    "Lead",
    "Notices",
    "NumberInput",
    "Span",
    "Switch",
    "Table",
    "TextSearch",
    "Tone",
    "Traits",
    "walk",
]

Tone = Literal["", "good", "warn", "bad"]
Traits = Annotated[dict[str, Any], "Partial<Choices>"]  # values for some of the widget's traits


class Span(msgspec.Struct):
    """Words in a sentence that stand out, and may open their `count` rows."""

    text: str
    opens: Filter | None = None
    count: int | None = None
    hint: str = ""


class Lead(Block):
    """Plain sentences. A section opens with one that says what its numbers show."""

    parts: Sequence[str | Span]
    quiet: bool = False  # an explanation rather than a conclusion
    tone: Tone = ""  # sets it in a coloured banner


class Card(msgspec.Struct):
    label: str
    value: str
    hint: str = ""
    note: str = ""  # under the value; for a card that opens rows, it says how many
    opens: Filter | None = None
    count: int | None = None
    color: str = ""
    meter: float | None = None  # 0 to 1
    tone: Tone = ""


class Cards(Block):
    cards: Sequence[Card]


class Fact(msgspec.Struct):
    label: str
    value: str
    hint: str = ""
    opens: Filter | None = None
    count: int | None = None


class Facts(Block):
    facts: Sequence[Fact]


class Notices(Block):
    notices: Sequence[str]


class Empty(Block):
    """Stands in for content when there is nothing to show, and says why."""

    text: str


class Field(msgspec.Struct):
    """A column as it is shown. The label and hint default to the glossary's for `key`."""

    key: str
    format: Format = "score"
    label: str = ""
    hint: str = ""
    opens: Opens = None  # a filter that the table's `keys` narrow to the row, or a list with one per row
    sets: Sequence[Traits | None] | None = None  # per row, traits that a click on the cell sets
    bar: str = ""  # a colour, to draw the value (0 to 1) as a small bar too


class Table(Block):
    """Sortable, searchable and downloadable. It holds its `data`, or pages through the rows of a filter."""

    fields: Sequence[Field]
    data: pd.DataFrame | None = None  # a named index counts as a column
    rows: Filter | None = None  # its first field opens the viewer
    keys: Sequence[str] = ()
    search: Sequence[str] = ()
    sort: str = ""
    descending: bool = False
    page_size: int = 12


class Gallery(Block):
    """The rows of a filter as pictures. It scrolls with its section, so it goes last."""

    rows: Filter
    orders: dict[str, tuple[str, bool]] = msgspec.field(default_factory=dict)  # label -> (column, descending)
    search: Sequence[str] = ()
    # label -> an image must hold a row of one of these. The first choice applies only together with a class.
    having: dict[str, Sequence[Filter]] = msgspec.field(default_factory=dict)
    classes: Sequence[str] = ()  # offered to narrow `having`
    # label -> a condition on objects, offered for the choices of `having` that `having_objects` has too.
    attributes: dict[str, Condition] = msgspec.field(default_factory=dict)
    having_objects: dict[str, Filter] = msgspec.field(default_factory=dict)
    scene: str = ""  # the viewer's first layout


class Switch(Block):
    """Alternatives that the reader switches between, without asking the kernel."""

    cases: dict[str, Sequence[Block]]
    start: str = ""  # the case that it opens on, if not the first


class Dropdown(msgspec.Struct, tag_field="kind", tag="dropdown"):
    key: str  # in the widget's `options`
    label: str
    choices: Sequence[str]
    value: str

    @classmethod
    def of(
        cls, options: Mapping[str, Any], key: str, label: str, choices: Sequence[str], default: int = 0
    ) -> Self:
        """At the value that the reader has given it."""
        value = options.get(key) or choices[default]
        if value not in choices:
            raise unknown_name(f"value of the option {key!r}:", value, choices)
        return cls(key, label, choices, value)


class NumberInput(msgspec.Struct, tag_field="kind", tag="number"):
    key: str
    label: str
    value: float | str  # text is what the reader typed, where that is no number


class Button(msgspec.Struct, tag_field="kind", tag="button"):
    label: str
    sets: Traits
    primary: bool = False


class Controls(Block):
    controls: Sequence[Dropdown | NumberInput | Button]


class Action(Block):
    """A button that calls one of the widget's actions, and then sets some traits. It takes a kernel."""

    label: str
    method: str
    then_sets: Traits


class TextSearch(Block):
    """A box for words, which opens the objects that look like them. It takes a kernel."""

    label: str
    example: str


class Later(Block):
    """Blocks that are slow to compute. The rest of the section paints first, with `waiting` here."""

    compute: Callable[[], Sequence[Block]]
    waiting: str = "Working…"


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Every block, including those inside a `Switch`."""
    for block in blocks:
        yield block
        if isinstance(block, Switch):
            for case in block.cases.values():
                yield from walk(case)
