"""Counts and lists as they read in sentences."""

from collections.abc import Sequence

from detviz.analysis.query import Filter
from detviz.widgets.shell.blocks import Span

__all__ = ["ENOUGH_OBJECTS", "counted", "joined", "plural"]

ENOUGH_OBJECTS = 10  # to single out a class without blaming chance


def plural(count: float, noun: str, nouns: str = "") -> str:
    """
    >>> plural(1, "object"), plural(1245, "class", "classes")
    ('1 object', '1,245 classes')
    """
    return f"{int(count):,} {noun if count == 1 else nouns or noun + 's'}"


def counted(count: float, noun: str, opens: Filter, nouns: str = "") -> Span:
    """A count in a sentence, which opens its rows."""
    return Span(plural(count, noun, nouns), opens, int(count))


def joined(words: Sequence[str]) -> str:
    """
    >>> joined(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
