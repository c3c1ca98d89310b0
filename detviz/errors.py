"""The errors that detviz raises for a user to act on."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["ComparisonError", "InputError", "NoSuchTableError", "a_few", "unknown_name"]


class InputError(ValueError):
    """A file, object or setting cannot be evaluated. The message says where, what and the fix."""


class NoSuchTableError(InputError, AttributeError):
    """A table that this geometry lacks. `hasattr` and `inspect.getmembers` take it as absent."""


class ComparisonError(ValueError):
    """Reports cannot be compared. The message says what differs and the fix."""


def a_few(values: Iterable[object], limit: int = 5) -> str:
    """List the first values for a message.

    >>> a_few(range(9), limit=3)
    '0, 1, 2 and 6 more'
    """
    listed = list(values)
    shown = ", ".join(repr(value) for value in listed[:limit]) or "none"
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit:,} more"


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a misspelt name, with the nearest valid one.

    >>> print(unknown_name("class", "persn", ["person", "car"]))
    Unknown class 'persn'. Did you mean 'person'? Choose from: 'person', 'car'.
    """
    choices = list(known)
    spellings = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {a_few(choices, 12)}.")
