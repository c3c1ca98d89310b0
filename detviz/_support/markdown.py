"""Markdown for a pull request, in which users' text stays text."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from detviz._support.files import PathLike, atomic_write, check_replaceable
from detviz._support.plain_text import cell_text, printable

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["check_markdown", "document", "markdown_table", "markdown_text", "write_markdown"]

MARK = "<!-- detviz -->"  # by which a file is known as an earlier output, and a bot finds its own comment


def markdown_text(text: object) -> str:
    r"""A joiner follows @ and #, so that a name mentions nobody and links to no issue.

    >>> print(markdown_text("a|b <i>_c_"))
    a\|b \<i\>\_c\_
    """
    plain = re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", printable(text))
    return re.sub(r"[@#](?=\w)|:(?=//)", "\\g<0>\N{WORD JOINER}", plain)


def markdown_table(table: "pd.DataFrame") -> str:
    rule = ["---:" if dtype.kind in "iuf" else "---" for dtype in table.dtypes]
    cells = [[markdown_text(cell_text(value)) for value in row] for row in table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (map(markdown_text, table.columns), rule, *cells))


def document(title: str, *parts: "str | pd.DataFrame") -> str:
    """A heading, and then paragraphs of plain text and tables."""
    blocks = [markdown_text(part) if isinstance(part, str) else markdown_table(part) for part in parts]
    return "\n\n".join([f"{MARK}\n### {markdown_text(title)}", *filter(None, blocks)]) + "\n"


def check_markdown(path: PathLike) -> None:
    check_replaceable(path, MARK.encode(), "Markdown that detviz wrote")


def write_markdown(text: str, path: PathLike) -> Path:
    check_markdown(path)
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")
    return Path(path).expanduser()
