"""Cutting a long JSON list of objects into shorter lists, without parsing it."""

import re
from itertools import pairwise
from typing import Any

__all__ = ["Span", "as_list", "spans"]

_BETWEEN_ENTRIES = re.compile(rb'\}\s*(,)\s*\{\s*"')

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
