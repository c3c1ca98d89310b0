"""Text for terminals and logs: users' text never moves the cursor, changes a colour or starts a line."""

import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any
from unicodedata import combining, east_asian_width
from urllib.parse import quote

from detviz._support.formats import score

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["cell_text", "escape_surrogates", "printable", "text_table"]

# Control characters, line separators, marks that reorder text, and bytes that a file name failed to decode.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def escape_surrogates(text: str) -> str:
    r"""With escapes, as in a URL, for what neither a table nor JSON can hold.

    That is a byte of a file's name that is not UTF-8, or half of an emoji.

    >>> escape_surrogates("caf\udce9, café, \ud83d")
    'caf%E9, café, %ED%A0%BD'
    """

    def escape(found: re.Match[str]) -> str:
        is_byte = "\udc80" <= found[0] <= "\udcff"
        return quote(found[0], errors="surrogateescape" if is_byte else "surrogatepass")

    return text if text.isascii() or not _SURROGATE.search(text) else _SURROGATE.sub(escape, text)


def printable(text: object) -> str:
    r"""The text on one line, with escapes for whatever a terminal would act on.

    >>> print(printable("café\x1b[2J\n"))
    café\x1b[2J\n
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def text_table(table: "pd.DataFrame", headings: Mapping[str, str] | None = None) -> str:
    """Aligned columns, numbers to the right. `headings` chooses and names them; a named index is one too.

    >>> import pandas as pd
    >>> print(text_table(pd.DataFrame({"class": ["cat", "zebra"], "ap": [0.5, None], "tp": [1200, 0]})))
    class     ap     tp
    cat    0.500  1,200
    zebra    n/a      0
    """
    table = table.reset_index() if any(table.index.names) else table
    columns = []
    for key, heading in (headings or {name: name for name in table.columns}).items():
        cells = [printable(heading), *map(cell_text, table[key])]
        width = max(map(_width, cells))
        align = str.rjust if table[key].dtype.kind in "iuf" else str.ljust
        columns.append([align(cell, width - _width(cell) + len(cell)) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def cell_text(value: Any) -> str:
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return score(float(value)).replace("−", "-")
    return printable(value)


def _width(text: str) -> int:
    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)
