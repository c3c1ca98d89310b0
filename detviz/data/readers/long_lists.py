"""Cutting a long JSON list of objects into shorter lists, or into lines, without parsing it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from detviz.engine.lines import break_lines

__all__ = ["Span", "as_lines", "as_list", "spans"]

_BETWEEN_ENTRIES = re.compile(rb'\}\s*(,)\s*(\{)\s*"')
BLOCK = 1 << 21  # bytes; few enough for the cache, and each block waits twice for the GIL

Span = tuple[int, int]


def spans(text: Any, size: int) -> list[Span]:
    """Pieces of about `size` bytes, between the commas that part two entries.

    A comma that only seems to do so leaves a piece that is not JSON, which its parser then refuses.

    >>> text = b'[{"a": 1}, {"a": 2}, {"a": 3}]'
    >>> [b"".join(as_list(text, span)) for span in spans(text, 12)]
    [b'[{"a": 1}, {"a": 2}]', b'[ {"a": 3}]']
    """
    commas = [-1]
    while (start := commas[-1] + size) < len(text) - size // 4:
        if not (found := _BETWEEN_ENTRIES.search(text, start)):
            break
        commas.append(found.start(1))
    return [(comma + 1, end) for comma, end in pairwise([*commas, len(text)])]


def as_list(text: Any, span: Span) -> list[Any]:
    """The parts that make a piece a list of its own."""
    start, end = span
    return [b"[" if start else b"", text[start:end], b"]" if end < len(text) else b""]


def as_lines(text: Any, span: Span) -> Iterator[Any]:
    """The parts of a piece with one entry on each line.

    All entries must be parted as the first two are. If not, some line is not JSON, and its parser refuses it.

    >>> b"".join(as_lines(b'[{"a":\\n1}, {"a": 2}, {"a": 3}]', (0, 30)))
    b'{"a": 1}\\n {"a": 2}\\n {"a": 3}'
    """
    start, end = text.find(b"{", *span), text.rfind(b"}", *span) + 1
    if not (found := _BETWEEN_ENTRIES.search(text, start, end)):
        yield text[start:end].replace(b"\n", b" ")
        return
    back, ahead = found.start(1) - found.start(), found.start(2) - found.start(1)
    yield text[start : start + back].replace(b"\n", b" ")
    letters = np.frombuffer(text, np.uint8)
    for first in range(start + back, end - ahead, BLOCK):
        block = np.empty(min(BLOCK, end - ahead - first), np.uint8)
        break_lines(letters[first:], letters[first - back :], letters[first + ahead :], block)
        yield block
    yield text[end - ahead : end].replace(b"\n", b" ")
