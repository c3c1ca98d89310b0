"""Counts and lists as they read in sentences."""

from collections.abc import Sequence

import pandas as pd

from detviz.analysis.query import Filter
from detviz.widgets.shell.blocks import Span

__all__ = ["ENOUGH_OBJECTS", "counted", "joined", "leaders", "plural"]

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


def leaders(values: pd.Series, verb: str, verbs: str) -> list[str | Span]:
    """Every name that has the highest value, then the verb, so that a tie names no one best.

    >>> [getattr(part, "text", part) for part in leaders(pd.Series({"a": 2, "b": 2, "c": 1}), "has", "have")]
    ['a and b', ' each have']
    """
    names = values.index[values == values.max()].tolist()
    return [Span(joined(names)), f" {verb}" if len(names) == 1 else f" each {verbs}"]
