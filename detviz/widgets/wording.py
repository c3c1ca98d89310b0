"""Numbers as they read in sentences, cards and facts."""

import math
from collections.abc import Sequence

from detviz.analysis.query import Filter
from detviz.widgets.glossary import Term
from detviz.widgets.shell.blocks import Card, Fact, Span

__all__ = [
    "ENOUGH_OBJECTS",
    "counted",
    "joined",
    "metric_card",
    "metric_fact",
    "percent",
    "plural",
    "score",
    "signed",
]

ENOUGH_OBJECTS = 10  # to single out a class without blaming chance


def score(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.3f}"


def signed(value: float) -> str:
    """
    >>> signed(0.0214), signed(-0.5)
    ('+0.021', '−0.500')
    """
    return "n/a" if math.isnan(value) else f"{value:+z.3f}".replace("-", "−")


def percent(value: float) -> str:
    """Whole percents, except that nearly none and nearly all never read as none and all."""
    if math.isnan(value):
        return "n/a"
    rounded = round(100 * value)
    text = "<1" if rounded == 0 < value else ">99" if rounded == 100 and value < 1 else str(rounded)
    return f"{text}\N{NARROW NO-BREAK SPACE}%"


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


def metric_card(term: Term, value: float, behind: Span) -> Card:
    """A score that opens the rows that `behind` counts."""
    return Card(term.label, score(value), term.hint, behind.text, behind.opens, behind.count, meter=value)


def metric_fact(term: Term, value: float, opens: Filter | None = None) -> Fact:
    """A score; with `opens`, a count."""
    if opens is None:
        return Fact(term.label, score(value), term.hint)
    return Fact(f"{term.label}s", f"{int(value):,}", term.hint, opens, int(value))
