"""Numbers as text. js/src/data/format.ts gives the same; both run tests/fixtures/formats.json.

Exact halves round to the even digit, as Python, pandas and pycocotools print them.
"""

import math
from collections.abc import Callable
from typing import Literal

__all__ = ["Format", "formatted", "percent", "score", "signed"]

# score 0.442; percent 44 %; count 1,245; number 3.14; delta +0.021; signed_percent +8.0 %; signed_count +12;
# exact 0.99812, with every digit; text as it is; term by its label in the glossary.
Format = Literal[
    "score", "percent", "count", "number", "delta", "signed_percent", "signed_count", "exact", "text", "term"
]
PERCENT = "\N{NARROW NO-BREAK SPACE}%"


def formatted(value: float, format: Format) -> str:
    """
    >>> formatted(1245, "count"), formatted(-0.5, "delta"), formatted(math.nan, "score")
    ('1,245', '−0.500', 'n/a')
    """
    if math.isnan(value):
        return "n/a"
    digits = _DIGITS[format](abs(float(value)))
    if not any(digit in digits for digit in "123456789"):
        return digits
    return ("−" if value < 0 else "+" if format in _SIGNED else "") + digits


def score(value: float) -> str:
    return formatted(value, "score")


def signed(value: float) -> str:
    return formatted(value, "delta")


def percent(value: float) -> str:
    return formatted(value, "percent")


def _whole_percent(value: float) -> str:
    """Nearly none and nearly all never read as none and all."""
    rounded = round(100 * value)
    return (
        "<1" if rounded == 0 < value else ">99" if rounded == 100 and value < 1 else str(rounded)
    ) + PERCENT


def _every_digit(value: float) -> str:
    spellings = (f"{value:.{digits}f}" for digits in range(3, 21))
    return next((text for text in spellings if float(text) == value), repr(value))


_SIGNED = ("delta", "signed_percent", "signed_count")
_DIGITS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(("score", "delta"), "{:.3f}".format),
    **dict.fromkeys(("count", "signed_count"), "{:,.0f}".format),
    "percent": _whole_percent,
    "signed_percent": lambda value: f"{100 * value:.1f}{PERCENT}",
    "number": lambda value: f"{value:,.{3 if value < 1 else 2}f}".rstrip("0").rstrip("."),
    "exact": _every_digit,
}
